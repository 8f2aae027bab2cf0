package admin_test

import (
	"archive/tar"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/cast-runtime/cast/internal/casttest"
)

const greetingSkill = "---\nname: greet\ndescription: Greets\n---\nSay hello.\n"

func TestAFormIsNotTakenForItsFile(t *testing.T) {
	agent := casttest.Start(t, casttest.Options{})
	var body strings.Builder
	form := multipart.NewWriter(&body)
	if err := form.WriteField("file", greetingSkill); err != nil || form.Close() != nil {
		t.Fatal(err)
	}
	for _, route := range []string{"POST /skills/upload", "PUT /files/instructions.md", "PUT /secrets/KEY", "POST /import", "PUT /backup"} {
		method, path, _ := strings.Cut(route, " ")
		refusal := agent.Admin.Must(http.StatusUnprocessableEntity, method, "/admin"+path, body.String(), "Content-Type", form.FormDataContentType())
		casttest.Contains(t, route, refusal.Get("detail").Str, "multipart", "--data-binary")
	}
}

func TestASkillCanComeAsAPlainTar(t *testing.T) {
	agent := casttest.Start(t, casttest.Options{})
	var body strings.Builder
	archive := tar.NewWriter(&body)
	if err := archive.AddFS(fstest.MapFS{"greet/SKILL.md": {Data: []byte(greetingSkill)}}); err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	agent.Admin.Must(http.StatusOK, http.MethodPost, "/admin/skills/upload", body.String())
	casttest.Equal(t, "the skill", agent.Admin.Must(http.StatusOK, http.MethodGet, "/admin/files/skills/greet/SKILL.md", nil).Body, greetingSkill)
}
