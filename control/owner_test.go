package control_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
)

func TestAServerThatIsRootLeavesTheFolderItsOwners(t *testing.T) {
	needsCheckout(t)
	if os.Geteuid() != 0 {
		t.Skip("only root can make files of another user's")
	}
	const person = 4321
	r := prepare(t, casttest.Options{Env: apart(t), Script: casttest.Obedient})
	for _, name := range []string{".", "agent.yaml", "instructions.md"} {
		check(t, os.Chown(filepath.Join(r.Dir, name), person, person))
	}
	r.Start()
	r.ok("PATCH /agent", object{"description": "Edited"})
	r.ok("PUT /files/docs/new/page.md", "New")
	r.must(http.StatusCreated, "POST /git/init", nil)
	r.must(http.StatusCreated, "POST /git/commit", object{"message": "First", "all": true})
	r.Say("remember: the door code is teal")
	casttest.Eventually(t, "the notes are written", func() bool { return r.onDisk("memory/notes.md") != "" })
	r.Stop()
	check(t, filepath.Walk(r.Dir, func(name string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if stat := info.Sys().(*syscall.Stat_t); stat.Uid != person || stat.Gid != person {
			t.Errorf("%s belongs to %d:%d", name, stat.Uid, stat.Gid)
		}
		return nil
	}))
}
