package deploytest

import (
	"net/http"
	"os"

	ct "github.com/cast-runtime/cast/internal/casttest"
)

// Shipping checks a host that ships the server's program unless it can pull CAST_IMAGE, for which
// CAST_BASE_IMAGE stands. running returns what a deployment runs: a program's bytes, or an image's name.
func Shipping(r *Rig, running func(name string) string) {
	path := r.Env["CAST_RUNTIME_BINARY"]
	old, err := os.ReadFile(path)
	if err != nil {
		r.T.Fatal(err)
	}
	id := r.Deploy()
	name := r.Live(id).Get("resources.0.name").Str
	ct.Equal(r.T, "the first program", running(name), string(old))

	newer := string(old) + "a newer build"
	if err := os.WriteFile(path, []byte(newer), 0o755); err != nil {
		r.T.Fatal(err)
	}
	r.Succeed("stopped", r.Act(id, "stop", nil))
	r.Succeed("running", r.Act(id, "start", nil))
	ct.Equal(r.T, "the program after a stop and a start", running(name), string(old))
	r.Succeed("running", r.Act(id, "replace", nil))
	ct.Equal(r.T, "the program after a replacement", running(name), newer)

	r.Source.Env["CAST_IMAGE"], r.Source.Env["CAST_RUNTIME_BINARY"] = r.Env["CAST_BASE_IMAGE"], os.DevNull
	r.Source.Restart()
	r.Succeed("running", r.Act(id, "replace", nil))
	ct.Equal(r.T, "the image", running(name), r.Env["CAST_BASE_IMAGE"])
	r.Shutdown(id)

	delete(r.Source.Env, "CAST_IMAGE")
	r.Source.Restart()
	ct.Contains(r.T, "the refusal of another platform's program", r.Request().Body, "422", "linux/amd64")
	ct.Equal(r.T, "what the host has", r.Held(), r.foreign)
}

// RefusesOptions checks that each option's value is refused, with the words given, and that nothing is made.
func RefusesOptions(r *Rig, cases [][3]string) {
	for _, c := range cases {
		r.subject.Options = map[string]string{c[0]: c[1]}
		refusal := r.Request()
		ct.Equal(r.T, "the status for "+c[0]+"="+c[1], refusal.Status, http.StatusUnprocessableEntity)
		ct.Contains(r.T, "the refusal of "+c[0]+"="+c[1], refusal.Body, c[2])
	}
	ct.Equal(r.T, "what the host has", r.Held(), r.foreign)
}
