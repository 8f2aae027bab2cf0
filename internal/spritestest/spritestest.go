// Package spritestest is a strict fake of a Sprites organisation.
package spritestest

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cast-runtime/cast/internal/deploytest"
)

const token = "acme/1/2/0123456789abcdef"

type object = map[string]any

// Fake is the organisation. Its lock is held while a call is handled.
type Fake struct {
	world   *deploytest.World
	mux     *http.ServeMux
	mu      sync.Mutex
	sprites map[string]*sprite
}

type sprite struct {
	name, status string
	disk         *deploytest.Disk
	files        map[string]file
	service      *service
	runtime      *deploytest.Runtime
	inside       *Inside
	// waking counts the connections that are yet to get 503.
	waking  int
	tunnels []io.Closer
}

type file struct {
	mode    string
	content []byte
}

// Start serves an organisation that has one sprite already.
func Start(w *deploytest.World) *Fake {
	f := &Fake{world: w, mux: http.NewServeMux(), sprites: map[string]*sprite{"theirs": {name: "theirs", status: "cold", inside: &Inside{}}}}
	f.mux.HandleFunc("/", func(rw http.ResponseWriter, r *http.Request) {
		w.T.Errorf("Sprites has no %s %s", r.Method, r.URL)
		rw.WriteHeader(http.StatusNotImplemented)
	})
	f.mux.HandleFunc("POST /v1/sprites", f.create)
	f.mux.HandleFunc("GET /v1/sprites/{name}/proxy", f.proxy)
	f.handle("GET", "", func(s *sprite, _ *http.Request) (int, any) { return http.StatusOK, s.json() })
	f.handle("DELETE", "", func(s *sprite, _ *http.Request) (int, any) {
		s.disk.Delete()
		delete(f.sprites, s.name)
		return http.StatusNoContent, nil
	})
	f.handleFiles()
	f.handleServices()
	w.Env["SPRITES_TOKEN"] = token
	w.Env["CAST_SPRITES_URL"] = w.Serve(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			answer(rw, http.StatusUnauthorized, "authentication failed")
			return
		}
		f.mux.ServeHTTP(rw, r)
	}), nil)
	return f
}

// handle adds a call about a sprite. One that reaches inside it wakes it.
func (f *Fake) handle(method, path string, handler func(*sprite, *http.Request) (int, any)) {
	f.mux.HandleFunc(method+" /v1/sprites/{name}"+path, func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		s := f.sprites[r.PathValue("name")]
		if s == nil {
			answer(w, http.StatusNotFound, "sprite not found")
			return
		}
		if path != "" {
			s.status = "running"
		}
		status, body := handler(s, r)
		answer(w, status, body)
	})
}

// answer sends a string as an error's message.
func answer(w http.ResponseWriter, status int, body any) {
	if message, failed := body.(string); failed {
		body = object{"error": message}
	}
	deploytest.Reply(w, status, body)
}

var spriteName = regexp.MustCompile(`^[a-z0-9-]{1,48}$`)

func (f *Fake) create(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Name     string `json:"name"`
		Settings struct {
			Auth string `json:"auth"`
		} `json:"url_settings"`
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case deploytest.Decode(r.Body, &request) != nil || !spriteName.MatchString(request.Name) || request.Settings.Auth != "sprite":
		answer(w, http.StatusBadRequest, "invalid sprite")
	case f.sprites[request.Name] != nil:
		answer(w, http.StatusConflict, "name is taken")
	default:
		s := &sprite{name: request.Name, status: "cold", disk: f.world.NewDisk(), files: map[string]file{}, inside: NewInside(f.world.T)}
		f.sprites[s.name] = s
		answer(w, http.StatusCreated, s.json())
	}
}

func (s *sprite) json() object {
	return object{"id": "sprite-" + s.name, "name": s.name, "status": s.status, "url": "https://" + s.name + "-acme.sprites.invalid"}
}

func (f *Fake) handleFiles() {
	f.handle("PUT", "/fs/write", func(s *sprite, r *http.Request) (int, any) {
		query := r.URL.Query()
		content, err := io.ReadAll(r.Body)
		switch {
		case err != nil || !query.Has("workingDir") || query.Get("mkdirParents") != "true" || !strings.HasPrefix(query.Get("path"), "/home/sprite/"):
			return http.StatusBadRequest, "cannot write there"
		case s.runtime.Running() && slices.Contains(s.service.Args[3:], query.Get("path")):
			return http.StatusBadRequest, "text file busy"
		}
		s.files[query.Get("path")] = file{query.Get("mode"), content}
		return http.StatusOK, object{"path": query.Get("path"), "size": len(content)}
	})
	f.handle("GET", "/fs/read", func(s *sprite, r *http.Request) (int, any) {
		if r.URL.Query().Get("path") != "/.sprite/logs/services/cast.log" || s.runtime == nil {
			return http.StatusNotFound, "no such file or directory"
		}
		return http.StatusOK, []byte(s.runtime.Logs())
	})
	f.handle("DELETE", "/fs/delete", func(s *sprite, r *http.Request) (int, any) {
		path := r.URL.Query().Get("path")
		if _, found := s.files[path]; !found {
			return http.StatusNotFound, "no such file or directory"
		}
		delete(s.files, path)
		return http.StatusOK, object{"deleted": []string{path}}
	})
}

// Files lists the files that were written to the sprites.
func (f *Fake) Files() (paths []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.sprites {
		for path := range s.files {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Resources implements [deploytest.Fake].
func (f *Fake) Resources() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Repeat([]string{"sprite"}, len(f.sprites))
}

// Refuse implements [deploytest.Fake].
func (f *Fake) Refuse(w http.ResponseWriter) { answer(w, http.StatusForbidden, "forbidden") }
