package spritestest

import (
	"net/http"
	"strings"

	"github.com/cast-runtime/cast/internal/deploytest"
)

type service struct {
	Cmd   string   `json:"cmd"`
	Args  []string `json:"args"`
	Needs []string `json:"needs"`

	stopped bool
}

func (f *Fake) handleServices() {
	defined := func(method, path string, handler func(*sprite) (int, any)) {
		f.handle(method, "/services/cast"+path, func(s *sprite, _ *http.Request) (int, any) {
			if s.service == nil {
				return http.StatusNotFound, "service not found"
			}
			return handler(s)
		})
	}
	f.handle("PUT", "/services/cast", f.define)
	defined("GET", "", func(s *sprite) (int, any) {
		state := object{"status": "running"}
		if s.service.stopped {
			state = object{"status": "stopped"}
		} else if !s.runtime.Running() {
			state = object{"status": "failed", "error": "exited with code 1"}
		}
		return http.StatusOK, object{"cmd": s.service.Cmd, "args": s.service.Args, "state": state}
	})
	defined("POST", "/stop", func(s *sprite) (int, any) {
		if !s.runtime.Running() {
			return http.StatusConflict, "service is not running"
		}
		s.runtime.Stop()
		s.service.stopped = true
		return http.StatusOK, []byte(`{"type":"stopped","exit_code":0}` + "\n" + `{"type":"complete"}` + "\n")
	})
	defined("DELETE", "", func(s *sprite) (int, any) {
		if s.runtime.Running() {
			f.world.T.Error("a service was deleted with no time to drain")
		}
		s.service = nil
		return http.StatusNoContent, nil
	})
}

func (f *Fake) define(s *sprite, r *http.Request) (int, any) {
	var wanted service
	if deploytest.Decode(r.Body, &wanted) != nil || wanted.Cmd != "/bin/sh" || len(wanted.Args) != 4 || strings.Contains(strings.Join(wanted.Args, " "), deploytest.Secret) {
		return http.StatusBadRequest, "invalid service"
	}
	if s.service != nil {
		return http.StatusOK, object{"message": "Service already running with that command"}
	}
	s.service = &wanted
	if settings, program := s.files[wanted.Args[2]], s.files[wanted.Args[3]]; settings.mode == "0600" && program.mode == "0755" {
		env := deploytest.ReadEnvFile(f.world.T, settings.content)
		if env["CAST_SPRITE_SOCKET"] != "/.sprite/api.sock" || env["PORT"] != "8080" {
			f.world.T.Error("the runtime would not find the sprite's socket, or not be found")
		}
		env["CAST_SPRITE_SOCKET"] = s.inside.Socket
		s.runtime = s.disk.Boot(env)
	}
	// A failure to start is no error either.
	if !s.runtime.Running() {
		return http.StatusOK, []byte(`{"type":"exit","exit_code":1}` + "\n" + `{"type":"complete"}` + "\n")
	}
	return http.StatusOK, []byte(`{"type":"started"}` + "\n" + `{"type":"complete"}` + "\n")
}
