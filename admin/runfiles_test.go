package admin_test

import (
	"fmt"
	"strings"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
)

func TestOneFileIsReadWithoutTheRunsOthers(t *testing.T) {
	const size = 100_000
	var files []ct.Object
	for i := range 50 {
		files = append(files, ct.Object{"name": fmt.Sprint(i), "text": fmt.Sprint(i, strings.Repeat("x", size))})
	}
	a := ct.Start(t, ct.Options{})
	var run, url string
	for event := range ct.Events(a.Open("POST", "/query", ct.Object{"files": files})) {
		if event.Get("type").Str == "start" {
			run, url = event.Get("run").Str, event.Get("files.7.url").Str
		}
	}
	a.Restart()
	adminURL := a.Admin.Must(200, "GET", "/admin/runs/"+run, nil).Get("files.7.url").Str
	for path, want := range map[string]any{url: files[7]["text"], adminURL: files[7]["text"], "/admin/runs/" + run: adminURL, "/runs/" + run + "/events": url} {
		var body string
		if spent := ct.Allocated(func() { body = a.Admin.Must(200, "GET", path, nil).Body }); spent > 25*size {
			t.Errorf("GET %s allocated %d times a file's size", path, spent/size)
		}
		ct.Contains(t, path, body, want.(string))
	}
}
