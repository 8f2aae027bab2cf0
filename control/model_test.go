package control_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/casttest"
)

// draft is a definition, as simply as the tests need.
type draft struct {
	minor, description int
	files              [12]int // zero is no file
}

func (d draft) config() string {
	return fmt.Sprintf("version: \"1.%d\"\ndescription: d%d\n", d.minor, d.description)
}

func fileName(i int) string { return fmt.Sprintf("dir%d/file%d", i%3, i) }

func (d draft) tree() agent.Tree {
	tree := agent.Tree{"agent.yaml": {Data: []byte(casttest.Definition + d.config())}, "instructions.md": {Data: []byte("You are under test.\n")}}
	for i, content := range d.files {
		if content != 0 {
			tree[fileName(i)] = agent.File{Data: fmt.Append(nil, content)}
		}
	}
	return tree
}

// model is what the server should hold: a line of edits, a place in it, and the releases by minor version.
type model struct {
	line     []draft
	at       int
	releases map[int]draft
}

func newModel() model { return model{line: []draft{{}}, releases: map[int]draft{}} }

func (m model) edited(d draft) model {
	if d != m.line[m.at] {
		m.line = append(slices.Clone(m.line[:m.at+1]), d)
		m.at++
	}
	return m
}

func (m model) released(d draft) model {
	m.releases = maps.Clone(m.releases)
	m.releases[d.minor] = d
	return m
}

func (m model) String() string {
	var releases []string
	for _, minor := range slices.Backward(slices.Sorted(maps.Keys(m.releases))) {
		releases = append(releases, fmt.Sprintf(`["1.%d",%q]`, minor, m.releases[minor].tree().Revision()))
	}
	return fmt.Sprintf("[%q,%d,%d] [%s]", m.line[m.at].tree().Revision(), m.at, len(m.line)-1-m.at, strings.Join(releases, ","))
}

func (r runtime) observed() string {
	return r.get("/agent", "[revision,undoable,redoable]") + " " + r.get("/releases?limit=1000", "items.#.[version,revision]")
}

// action is a request, with its status and the model after it.
type action struct {
	route, body string
	status      int
	after       model
}

func (m model) next(random *rand.Rand) action {
	d, file, content := m.line[m.at], random.IntN(12), 1+random.IntN(3)
	minors := slices.Sorted(maps.Keys(m.releases))
	highest := slices.Max(append([]int{0}, minors...))
	minor := max(highest+random.IntN(4)-1, 0)
	_, taken := m.releases[minor]
	switch choice := random.IntN(12); {
	case choice == 0:
		d.description = content
		return action{"PATCH /agent", fmt.Sprintf(`{"description":"d%d"}`, content), 200, m.edited(d)}
	case choice == 1:
		d.files[file] = content
		return action{"PUT /files/" + fileName(file), fmt.Sprint(content), 200, m.edited(d)}
	case choice == 2 && d.files[file] != 0:
		d.files[file] = 0
		return action{"DELETE /files/" + fileName(file), "", 200, m.edited(d)}
	case choice == 2:
		return action{"POST /snapshots", `{"name":"here"}`, 201, m}
	case choice <= 6:
		route, to := "POST /undo", m.at-content
		if choice > 4 {
			route, to = "POST /redo", m.at+content
		}
		status := http.StatusConflict
		if to >= 0 && to < len(m.line) {
			status, m.at = 200, to
		}
		return action{route, fmt.Sprintf(`{"steps":%d}`, content), status, m}
	case choice == 7:
		cut := action{"POST /releases", fmt.Sprintf(`{"version":"1.%d"}`, minor), http.StatusUnprocessableEntity, m}
		if taken {
			cut.status = http.StatusConflict
		} else if minor >= highest && minor >= d.minor {
			d.minor = minor
			cut.status, cut.after = 201, m.edited(d).released(d)
		}
		return cut
	case choice == 8 || len(minors) == 0:
		d.minor, d.description = minor, 4+random.IntN(1e9)
		for i := range d.files {
			d.files[i] = random.IntN(4)
		}
		archive, _ := agent.Pack(d.tree())
		upload := action{fmt.Sprintf("PUT /releases/1.%d/archive", minor), string(archive), http.StatusConflict, m}
		if !taken {
			upload.status, upload.after = 200, m.released(d)
		}
		return upload
	}
	minor = minors[random.IntN(len(minors))]
	return action{fmt.Sprintf("POST /releases/1.%d/restore", minor), "", 200, m.edited(m.releases[minor])}
}

func TestRandomHistoriesAgreeWithAModel(t *testing.T) {
	for seed := range uint64(2) {
		r, m, random := start(t, casttest.Options{Config: draft{}.config()}), newModel(), rand.New(rand.NewPCG(seed, 4))
		for range 150 {
			switch d, file := m.line[m.at], random.IntN(12); random.IntN(25) {
			case 0:
				r.Restart()
			case 1: // the next request finds it
				d.files[file] = 1 + random.IntN(3)
				r.edit(fileName(file), fmt.Sprint(d.files[file]))
				r.ok("PATCH /agent?dry_run=true", nil)
				m = m.edited(d)
			}
			a := m.next(random)
			r.must(a.status, a.route, a.body)
			m = a.after
			equal(t, r.observed(), m.String())
			r.inStep()
		}
	}
}

func TestAKillLeavesTheOldDefinitionOrTheNew(t *testing.T) {
	r := start(t, casttest.Options{Config: draft{}.config(), Binary: true})
	m, random := newModel(), rand.New(rand.NewPCG(1, 4))
	for range 40 {
		url, life, cutShort := r.URL, time.Duration(5+random.IntN(40))*time.Millisecond, make(chan action)
		go func() {
			for {
				a := m.next(random)
				method, path, _ := strings.Cut(a.route, " ")
				request, _ := http.NewRequest(method, url+"/admin"+path, strings.NewReader(a.body))
				request.Header.Set("Authorization", "Bearer "+casttest.AdminToken)
				response, err := http.DefaultClient.Do(request)
				if err != nil {
					cutShort <- a
					return
				}
				_ = response.Body.Close()
				if m = a.after; response.StatusCode != a.status {
					t.Errorf("%s: status %d, want %d", a.route, response.StatusCode, a.status)
				}
			}
		}()
		time.Sleep(life) // the moment of the kill, not a wait
		r.Kill()
		last := <-cutShort
		r.Start()
		if r.observed() != m.String() {
			m = last.after
		}
		equal(t, r.observed(), m.String())
		r.inStep()
	}
	equal(t, r.get("/audit?actor=disk", "items.#"), "0") // no half-written folder passed for an edit
}
