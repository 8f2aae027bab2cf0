package console_test

import (
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/cast-runtime/cast/internal/browsertest"
	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/deploytest"
	"github.com/cast-runtime/cast/internal/deploytest/fakefly"
)

func file(a *ct.Agent, path string) string {
	return a.Admin.Must(200, "GET", "/admin/files/"+path, nil).Body
}

func TestEditValidateSaveAndUndo(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	b := browsertest.SignedIn(a.Admin, "editor")
	b.Write(".code textarea", ct.Definition+"model: x\n")
	b.See(".review .notice.bad", "agent.yaml:4")
	ct.Equal(t, "the marked line", b.Text(".code .wrong"), "model: x")

	const tools = "tools:\n  builtin: [bash]\n"
	b.Write(".code textarea", ct.Definition+tools)
	b.See(".review .notice.warn", "tool bash is new")
	b.See(".diff .added", "builtin: [bash]")
	ct.Equal(t, "before saving", file(a, "agent.yaml"), ct.Definition)
	b.Do(chromedp.KeyEvent("s", chromedp.KeyModifiers(kb.ModifierCtrl)))
	b.See(".toast", "Saved")
	ct.Equal(t, "after saving", file(a, "agent.yaml"), ct.Definition+tools)
	ct.Equal(t, "the caret", b.Eval("document.activeElement.selectionStart"), strconv.Itoa(len(ct.Definition+tools)))

	b.Click("Undo")
	b.Until(`!document.querySelector(".code textarea").value.includes("bash")`)
	ct.Equal(t, "after the undo", file(a, "agent.yaml"), ct.Definition)
}

func TestNoEditIsLost(t *testing.T) {
	a := ct.Start(t, ct.Options{Files: map[string]string{"instructions.md": "One\r\nTwo\r\n"}})
	b := browsertest.SignedIn(a.Admin, "editor/instructions.md")
	b.Write(".code textarea", "One\nMine\n")
	b.Do(chromedp.Reload())
	b.See(".diff .added", "Mine")

	a.Admin.Must(200, "PUT", "/admin/files/instructions.md", "Theirs\n")
	b.Click("Save")
	b.See(".review", "was changed while you were editing")
	ct.Equal(t, "after the refusal", file(a, "instructions.md"), "Theirs\n")
	b.Click("Keep mine")
	b.See(".diff .removed", "Theirs")

	a.Admin.Must(200, "PUT", "/admin/files/other.md", "Elsewhere\n")
	b.Click("Save")
	b.See(".toast", "Saved")
	ct.Equal(t, "both edits", file(a, "instructions.md")+file(a, "other.md"), "One\r\nMine\r\nElsewhere\n")

	b.Until(`document.querySelector(".review").hidden`)
	a.Admin.Must(200, "PUT", "/admin/files/other.md", "Unseen\n")
	b.Click("Undo")
	b.See(".toast", "has changed")
	ct.Equal(t, "an edit that the page had not shown", file(a, "other.md"), "Unseen\n")
}

func TestAReleaseWaitsForItsChecks(t *testing.T) {
	a := ct.Start(t, ct.Options{Files: map[string]string{"tests/greets.yaml": "turns:\n  - say: Hi\n    expect: {contains: [Bonjour]}\n"}})
	b := browsertest.SignedIn(a.Admin, "releases")
	b.Click("Cut a release")
	b.Write("[name=version]", "1.0")
	b.Click("Check and release")
	b.See(".notice.bad", "Bonjour")
	b.Click("Cancel")

	a.Admin.Must(200, "POST", "/admin/edit?summary=Say+hello", ct.Object{
		"files": ct.Object{"tests/greets.yaml": "turns:\n  - say: Hi\n    expect: {contains: [Hello]}\n"},
		"patch": ct.Object{"tools": ct.Object{"builtin": []string{"bash"}}},
	})
	b.Click("Cut a release")
	b.Write("[name=version]", "1.0")
	b.Click("Check and release")
	b.See("details", "1 of 1 scenario passed")
	ct.Contains(t, "the release", b.Text("main"), "Say hello", "tool bash is new", "live")
	a.Admin.Must(200, "GET", "/admin/releases/1.0", nil)
}

func TestOnlyAnAdminIsOfferedTheChecks(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	deployer := a.As(a.Admin.Must(201, "POST", "/admin/tokens", ct.Object{"name": "ci", "scopes": []string{"deploy"}}).Get("token").Str)
	ct.Equal(t, "what deploy is offered", browsertest.SignedIn(deployer, "releases").Text("main header button"), "Cut a release")
	b := browsertest.SignedIn(a.Admin, "releases")
	b.Click("Run the checks")
	b.See("main", "There are no scenarios")
}

func TestDeployAndRemove(t *testing.T) {
	r := deploytest.NewRig(t, deploytest.Subject{Provider: "fly", Credentials: []string{"FLY_API_TOKEN"}, Start: fakefly.Start})
	others := r.Held()
	b := browsertest.SignedIn(r.Source.Admin, "deployments")
	b.ClickIn("main", "Deploy")
	b.Until(`((e) => e && (e.value = "fly", e.dispatchEvent(new Event("change"))))(document.querySelector("dialog select"))`)
	b.Click("Deploy")
	b.See("h1 .badge", "running")
	b.See(".steps li", "")
	b.See(".log", "agent ready")
	b.Click("Remove")
	b.Click("Remove")
	b.See(".empty", "Nothing is deployed")
	ct.Equal(t, "what the host still has", r.Held(), others)
}

func TestHistoryShowsWhatEachSnapshotChanged(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	a.Admin.Must(200, "PATCH", "/admin/agent", ct.Object{"description": "Sells quinces."})
	b := browsertest.SignedIn(a.Admin, "history")
	b.See("summary", "live")
	b.Eval(`document.querySelectorAll("main summary").forEach((row) => row.click()) ?? 0`)
	b.See(".diff .added", "Sells quinces.")
	b.See("main .muted", "This is how the agent began.")
}
