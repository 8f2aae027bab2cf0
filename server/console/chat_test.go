package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/cast-runtime/cast/internal/browsertest"
	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

const asking = "tools:\n  builtin: [read, write]\nharness:\n  permissions: {write: ask}\n"

func TestAnAttachmentAnApprovalAndADownload(t *testing.T) {
	a := ct.Start(t, ct.Options{Script: ct.Obedient, Config: asking})
	dir := t.TempDir()
	ct.WriteFiles(t, dir, map[string]string{"notes.txt": "The kettle is on."})
	b := browsertest.SignedIn(a.Admin, "chat")
	if _, err := chromedp.CallBrowser(b.Context, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir}); err != nil {
		t.Fatal(err)
	}

	b.Do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{filepath.Join(dir, "notes.txt")}))
	b.See(".chip", "notes.txt")
	b.Say(`read {"path": "notes.txt"}`)
	b.See(".reply .markdown", "The kettle is on.")

	b.Say(`write {"path": "page.html", "content": "<h1>Made</h1>\u202e\u3164\udb40\udd00"}`)
	b.See(".approval", `<h1>Made</h1>\u{202e}\u{3164}\u{e0100}`)
	b.Do(chromedp.Reload())
	b.Until(`document.querySelector("nav .count")?.textContent === "1"`)
	b.ClickIn(".approval", "Approve")
	b.See(".call", "approved by admin")
	b.Click("page.html23 B")
	ct.Eventually(t, "the file is saved", func() bool {
		saved, _ := os.ReadFile(filepath.Join(dir, "page.html"))
		return string(saved) == "<h1>Made</h1>\u202e\u3164\U000e0100"
	})

	waiting := a.Say(`write {"path": "b.txt", "content": "B"}`)
	b.Visit("Approvals")
	b.Write(".approval input", "Not today")
	b.Click("Deny")
	b.See(".empty", "Nothing is waiting")
	a.Await(waiting.ID)
	b.Visit("Runs")
	b.See(".chart strong", "3")
	b.Click("owner")
	b.Click("denied by admin")
	b.See(".timeline pre", "Not today")
}

func TestAReplyStreamsThroughLostConnectionsAndCanBeStopped(t *testing.T) {
	seen := make(chan struct{})
	a := ct.Start(t, ct.Options{Script: func(r *fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Chunks: []string{"One, **two", "**, three"}, Stall: true, BeforeChunk: func(i int) {
			if i == 1 {
				select {
				case <-seen:
				case <-t.Context().Done():
				}
			}
		}}
	}})
	b := browsertest.SignedIn(ct.Client{T: t, URL: ct.NewRelay(t, a.URL).URL, Token: ct.AuthToken}, "chat")
	b.Say("Count")
	b.See(".markdown", "One, **two")
	close(seen)
	b.See(".markdown strong", "two")
	ct.Equal(t, "the reply", b.Text(".markdown"), "One, two, three")
	b.Click("Stop")
	b.See(".reply", "Stopped.")
}

func TestALongConversationOpensAtItsEnd(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	var messages []ct.Object
	for i := range 50 {
		messages = append(messages, ct.Object{"role": "user", "text": fmt.Sprint(i)}, ct.Object{"role": "assistant", "text": "Yes."})
	}
	b := browsertest.SignedIn(a.Client, "chat/"+a.Admin.Must(201, "POST", "/admin/sessions/import", ct.Object{"messages": messages}).Get("id").Str)
	b.Until(`document.querySelector(".turn:last-child").getBoundingClientRect().top < innerHeight`)
	ct.Equal(t, "the first shown", b.Text(".turn:first-child .asked"), "30")
	b.Click("Show earlier")
	b.Until(`[...document.querySelectorAll(".asked")].filter((e, i) => e.textContent == i).length === 50`)
}

func TestALongMessageIsDrawnWhenAskedFor(t *testing.T) {
	a := ct.Start(t, ct.Options{})
	b := browsertest.SignedIn(a.Client, "chat/"+a.Say(strings.Repeat("word ", 6000)+"end").Context)
	b.See(".asked p", "word …")
	ct.Equal(t, "characters drawn", b.Eval(`document.querySelector(".asked p").textContent.length`), "20001")
	b.Click("Show all")
	b.See(".asked p", "word end")
}

func TestHostileTextStaysText(t *testing.T) {
	const markup = `<img src=x onerror="document.title='x'"><script>document.title='x'</script>`
	answer := strings.Join([]string{
		markup, "[a](javascript:alert(1)) [b](JaVaScRiPt:alert(1)) [c](data:text/html,x) [d](//127.0.0.1/) [e](#/tokens) <javascript:alert(1)>",
		"![f](http://127.0.0.1/f.png) [g](mailto:g@example.com)", "```" + markup + "\n" + markup + "\n```", "| " + markup + " |\n|-|\n| `" + markup + "` |",
	}, "\n\n")
	a := ct.Start(t, ct.Options{Script: func(r *fakemodel.Request) fakemodel.Reply {
		if r.Last().Role == "user" && len(r.Tools) > 0 {
			return fakemodel.Use("read", fmt.Sprintf(`{"path": %q}`, markup))
		}
		return fakemodel.Reply{Text: answer}
	}, Config: asking})
	a.Admin.Must(200, "PUT", "/admin/files/instructions.md?summary=%3Cimg+src%3Dx%3E", markup)
	a.Admin.Must(201, "POST", "/admin/memory", ct.Object{"text": markup})

	b := browsertest.SignedIn(a.Admin, "chat")
	isText := func(selector string) {
		t.Helper()
		b.See(selector, markup)
		ct.Equal(t, "elements made", b.Eval(`document.querySelectorAll("main img, nav img, body script").length`), "0")
	}
	b.Say(markup)
	b.See(".reply footer", "")
	isText(".markdown td")
	isText(".session")
	ct.Equal(t, "the links", b.Eval(`[...document.querySelectorAll(".markdown a")].map((a) => a.href)`), "http://127.0.0.1/f.png,mailto:g@example.com")
	b.Click("tokens")
	isText(".timeline")
	b.Visit("Memory")
	isText(".row")
	b.Visit("History")
	b.Click("<img src=x>")
	isText(".diff")
}

func TestALongNumberIsShownAsItWasSent(t *testing.T) {
	b := browsertest.SignedIn(ct.Start(t, ct.Options{Script: ct.Obedient}).Client, "chat")
	b.Say(`refund {"order": 12345678901234567891}`)
	b.See(".reply footer", "")
	b.Until(`document.querySelector(".call").open = true`)
	b.See(".arguments", "12345678901234567891")
}

func TestASubAgentsCallIsApprovedInTheConversation(t *testing.T) {
	a := ct.Start(t, ct.Options{Script: ct.Obedient, Config: asking + "agents:\n  worker: {description: Works, instructions: You work.}\n"})
	b := browsertest.SignedIn(a.Admin, "chat")
	b.Say(fmt.Sprintf(`worker {"task": %q}`, `write {"path": "a.txt", "content": "A"}`))
	b.See(".approval", "For the sub-agent worker")
	b.ClickIn(".approval", "Approve")
	b.See("button.file", "a.txt")
	b.Click("tokens")
	b.ClickIn(".timeline", "worker")
	b.Click("See its run")
	b.See(".timeline", "approved by admin")
}

func TestTheBuilderChangesTheAgent(t *testing.T) {
	a := ct.Start(t, ct.Options{Script: ct.Obedient})
	b := browsertest.SignedIn(a.Admin, "builder")
	b.Say(`edit_agent {"summary": "Add the web", "patch": "{\"tools\": {\"builtin\": [\"web_fetch\"]}}"}`)
	b.See(".approval", "tool web_fetch is new")
	b.ClickIn(".approval", "Approve")
	b.See(".notice", "Applied: Add the web")
	b.Visit("Editor")
	b.See("textarea", "web_fetch")
}
