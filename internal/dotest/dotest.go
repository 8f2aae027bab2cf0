// Package dotest is a strict fake of a DigitalOcean account: droplets that speak SSH, volumes, keys, MicroVMs
// behind their edge, and a container registry.
package dotest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/cast-runtime/cast/internal/deploytest"
)

// Token is the account's.
const Token = "dop_v1_0123456789abcdef"

// pageSize is less than anyone asks for, so that every list pages.
const pageSize = 2

type object = map[string]any

// account is what the two products share. Its lock is held while a call is handled.
type account struct {
	world  *deploytest.World
	mux    *http.ServeMux
	mu     sync.Mutex
	serial int
}

func (a *account) serve(w *deploytest.World) {
	a.world, a.mux = w, http.NewServeMux()
	a.mux.HandleFunc("/", func(rw http.ResponseWriter, r *http.Request) {
		w.T.Errorf("DigitalOcean has no %s %s", r.Method, r.URL)
		rw.WriteHeader(http.StatusNotImplemented)
	})
	w.Env["DIGITALOCEAN_API_TOKEN"] = Token
	w.Env["CAST_DIGITALOCEAN_URL"] = w.Serve(a.mux, &deploytest.Spec{File: "digitalocean-subset.openapi.json", Except: []string{"/v2/microvms"}})
}

// handle adds a call whose handler returns a status and what to send as JSON. A string is an error's message.
func (a *account) handle(pattern string, handler func(*http.Request) (int, any)) {
	a.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+Token {
			answer(w, http.StatusUnauthorized, "Unable to authenticate you")
			return
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		status, body := handler(r)
		answer(w, status, body)
	})
}

func answer(w http.ResponseWriter, status int, body any) {
	if message, failed := body.(string); failed {
		body = object{"id": http.StatusText(status), "message": message}
	}
	deploytest.Reply(w, status, body)
}

// Refuse answers as for a token that lacks a scope.
func (a *account) Refuse(w http.ResponseWriter) {
	answer(w, http.StatusForbidden, "You are not authorized to perform this operation")
}

func (a *account) newID() int {
	a.serial++
	return 1000 + a.serial
}

func notFound() (int, any) {
	return http.StatusNotFound, "The resource you were accessing could not be found."
}

func invalid(format string, args ...any) (int, any) {
	return http.StatusUnprocessableEntity, fmt.Sprintf(format, args...)
}

func page(r *http.Request, member string, items []object) (int, any) {
	query := r.URL.Query()
	number, _ := strconv.Atoi(query.Get("page"))
	from := min(max(number-1, 0)*pageSize, len(items))
	to := min(from+pageSize, len(items))
	links := object{}
	if to < len(items) {
		query.Set("page", strconv.Itoa(max(number, 1)+1))
		links["pages"] = object{"next": "http://" + r.Host + r.URL.Path + "?" + query.Encode()}
	}
	return http.StatusOK, object{member: append([]object{}, items[from:to]...), "links": links, "meta": object{"total": len(items)}}
}

// matches applies the filter that lists take.
func matches(r *http.Request, name string) bool {
	wanted := r.URL.Query().Get("name")
	return wanted == "" || wanted == name
}

func repeat(kind string, count int) []string { return slices.Repeat([]string{kind}, count) }
