package a2a

import (
	"net/http"
	"slices"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
)

// writeResult answers with body, which frames the result. One with files is sent as it is encoded, so that they are
// not all in memory a second time.
func writeResult(w http.ResponseWriter, mediaType string, result, body any) error {
	if !hasFiles(result) {
		return web.WriteJSON(w, http.StatusOK, mediaType, body)
	}
	w.Header().Set("Content-Type", mediaType)
	if jsonx.MarshalWrite(w, body) == nil { // only a client that has left makes it fail
		_, _ = w.Write([]byte{'\n'})
	}
	return nil
}

func hasFiles(result any) bool {
	switch r := result.(type) {
	case *wrapped:
		return r.Task != nil && r.Task.hasFiles()
	case *task:
		return r.hasFiles()
	case taskList:
		return slices.ContainsFunc(r.Tasks, (*task).hasFiles)
	}
	return false
}

func (t *task) hasFiles() bool {
	return slices.ContainsFunc(t.Artifacts, func(a artifact) bool { return a.ID != answerID })
}
