package spritestest

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cast-runtime/cast/internal/deploytest"
)

// Inside is the API that a sprite has for its own programs.
type Inside struct {
	Socket string

	task atomic.Bool
}

// NewInside serves it until the test ends.
func NewInside(t testing.TB) *Inside {
	dir, err := os.MkdirTemp("", "sprite") // a test's own folder has too long a name for a socket
	in := &Inside{Socket: filepath.Join(dir, "api.sock")}
	var listener net.Listener
	if err == nil {
		listener, err = net.Listen("unix", in.Socket)
	}
	if err != nil {
		t.Error(err)
		return in
	}
	mux := http.NewServeMux()
	mux.HandleFunc("PUT sprite/v1/tasks/cast", func(w http.ResponseWriter, r *http.Request) {
		var task struct {
			Expire string `json:"expire"`
		}
		err := deploytest.Decode(r.Body, &task)
		if life, unreadable := time.ParseDuration(task.Expire); err != nil || unreadable != nil || life > time.Hour {
			answer(w, http.StatusBadRequest, "invalid task")
			return
		}
		in.task.Store(true)
	})
	mux.HandleFunc("DELETE sprite/v1/tasks/cast", func(http.ResponseWriter, *http.Request) { in.task.Store(false) })
	server := &http.Server{Handler: mux}
	go func() { _ = server.Serve(listener) }() // until it is closed
	t.Cleanup(func() {
		server.Close()
		os.RemoveAll(dir)
	})
	return in
}

// Awake reports whether a task keeps the sprite from pausing.
func (in *Inside) Awake() bool { return in.task.Load() }
