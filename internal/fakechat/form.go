package fakechat

import (
	"io"
	"net/http"
	"strconv"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

// formFile returns the file that a multipart request has in a field.
func formFile(r *http.Request, field string) (File, bool) {
	file, header, err := r.FormFile(field)
	if err != nil {
		return File{}, false
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return File{Name: header.Filename, Data: string(data)}, err == nil
}

func fileID(message string, index int) string { return message + "-" + strconv.Itoa(index) }

func (f File) statedSize() int {
	if f.Understated {
		return 1
	}
	return len(f.Data)
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	file := s.files[r.PathValue("id")]
	s.downloads = append(s.downloads, file.Name)
	s.mu.Unlock()
	if file.Held != nil {
		select {
		case <-file.Held:
		case <-r.Context().Done():
		}
	}
	_, _ = io.WriteString(w, file.Data)
}

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.Str)
	}
	return all
}

func units(text string) int { return len(utf16.Encode([]rune(text))) }
