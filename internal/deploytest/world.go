// Package deploytest holds every host to one lifecycle. A host's tests supply a strict fake of its API,
// and call [Run]. Their TestMain calls [casttest.Main].
package deploytest

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Subject is a host under test.
type Subject struct {
	// Provider and Options are as in a request to deploy.
	Provider string
	Options  map[string]string
	// Credentials are the variables without which the host must refuse before any call, naming the first.
	Credentials []string
	// Start makes a new fake, serves it with [World.Serve], and sets its address and credentials in
	// [World.Env]. It should already hold things that are not Cast's, enough to make its lists page.
	Start func(*World) Fake
}

// Fake is a platform's account. It keeps data on a [Disk], and runs each runtime with [Disk.Boot].
type Fake interface {
	// Resources gives the kind of each thing that exists now, such as "volume", Cast's or not.
	Resources() []string
	// Refuse writes an error in the platform's own shape, of a kind that is not worth retrying.
	Refuse(w http.ResponseWriter)
}

// World is the surroundings of one fake.
type World struct {
	T testing.TB
	// Env is added to the environment of the server that deploys. CAST_RUNTIME_BINARY starts as a small
	// file that passes for a static linux/amd64 program, which is quicker to ship than the real one.
	Env map[string]string

	fake Fake
	// transport is not the default one, whose connections any httptest server closes when it stops.
	transport http.Transport

	mu    sync.Mutex
	calls []string
	// fault is for the call that brings due down to zero, which is then the one struck.
	fault  Fault
	due    int
	struck string
	// release is closed to let a hung call go on.
	release chan struct{}
	// chronic strikes each call over HTTP that follows one that was served or, if it is Lost, each such read.
	chronic Fault
	flaring bool
	disks   []*Disk

	holding atomic.Bool
	// finishing counts the calls over HTTP that are taking effect with nobody to answer.
	finishing atomic.Int32
}

// NewWorld starts a fake, as [Subject.Start] does. What runs on its disks is stopped when the test ends.
func NewWorld(t testing.TB, start func(*World) Fake) *World {
	w := &World{T: t, Env: map[string]string{"CAST_RUNTIME_BINARY": StandIn(t)}}
	t.Cleanup(w.transport.CloseIdleConnections)
	w.fake = start(w)
	t.Cleanup(func() {
		w.mu.Lock()
		disks := slices.Clone(w.disks)
		w.mu.Unlock()
		for _, disk := range disks {
			disk.Delete()
		}
	})
	return w
}

// Fault is what goes wrong with a call.
type Fault string

// The faults.
const (
	None      Fault = ""
	Refused   Fault = "refused"   // not done
	Lost      Fault = "lost"      // done, but the connection breaks before the answer
	Throttled Fault = "throttled" // not done, and to be tried again
	// hung is Lost, once the suite has killed or cancelled the caller.
	hung Fault = "hung"
)

// Call counts a call to the platform, and says what is to go wrong with it. Serve does this for HTTP. A
// fake does it for a call of another kind, such as a command over SSH.
func (w *World) Call(name string) Fault { return w.wait(w.count(name, false)) }

// count passes over reads while an answer is to be lost. No action may fail for that, so they need no round each.
func (w *World) count(name string, read bool) Fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.calls = append(w.calls, name); read && w.fault == Lost {
		return None
	}
	if w.due--; w.due != 0 {
		return None
	}
	w.struck = name
	return w.fault
}

func (w *World) wait(fault Fault) Fault {
	if fault != hung {
		return fault
	}
	w.mu.Lock()
	release := w.release
	w.mu.Unlock()
	w.holding.Store(true)
	select {
	case <-release:
	case <-w.T.Context().Done():
	}
	return Lost
}

func (w *World) flare(r *http.Request, read bool) Fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.flaring = !w.flaring && r.Header.Get("Upgrade") == "" && (read || w.chronic != Lost); w.flaring {
		return w.chronic
	}
	return None
}

// isRead reports whether a call only asks the platform something.
func isRead(r *http.Request, body []byte) bool {
	if r.Method == http.MethodPost {
		return strings.Contains(r.URL.Path, "/graphql") && bytes.Contains(body, []byte(`"query":"query`))
	}
	return r.Method == http.MethodGet && r.Header.Get("Upgrade") == ""
}

// Serve serves a platform's API on loopback, with the suite's faults, and returns its URL. Traffic is
// checked against the spec, if one is given. A platform's edge is not its API: see [Runtime.ServeHTTP].
func (w *World) Serve(api http.Handler, spec *Spec) string {
	api = spec.Checking(w.T, api)
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil { // the caller was killed
			panic(http.ErrAbortHandler)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		read := isRead(r, body)
		switch fault := cmp.Or(w.count(r.Method+" "+r.URL.RequestURI(), read), w.flare(r, read)); fault {
		case None:
			api.ServeHTTP(rw, r)
		case Refused:
			w.fake.Refuse(rw)
		case Throttled:
			rw.Header().Set("Retry-After", "0")
			rw.WriteHeader(http.StatusTooManyRequests)
		default:
			w.finishing.Add(1)
			defer w.finishing.Add(-1)
			w.wait(fault)
			if r.Header.Get("Upgrade") == "" {
				api.ServeHTTP(httptest.NewRecorder(), r.WithContext(context.WithoutCancel(r.Context())))
			}
			panic(http.ErrAbortHandler)
		}
	}))
	w.T.Cleanup(server.Close)
	return server.URL
}

// Calls lists the calls so far.
func (w *World) Calls() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clip(w.calls)
}

// Inject makes the nth call from now fail, counting from 1. For [Lost], reads do not count.
func (w *World) Inject(fault Fault, nth int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fault, w.due, w.struck = fault, nth, ""
	w.release = make(chan struct{})
}
