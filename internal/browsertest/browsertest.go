// Package browsertest uses the console as a person does, in headless Chromium.
package browsertest

import (
	"context"
	"fmt"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/prereq"
)

// The one browser starts when it is first needed.
var (
	allocator, stopAllocator = chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.WindowSize(1280, 800),
		// It calls nobody of its own accord, and could find nobody if it did.
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	chromium, closeBrowser = chromedp.NewContext(allocator)
	startBrowser           = sync.OnceValue(func() error { return chromedp.Do(chromium) })
)

// Close ends the browser. A program that opens tabs calls it last.
func Close() {
	closeBrowser()
	stopAllocator()
}

// Tab is a person at a page. An exception or a breach of the content security policy there fails the test.
type Tab struct {
	t       testing.TB
	Context context.Context
}

// Open goes to an address in a new tab, which lasts until the test ends.
func Open(t testing.TB, url string) *Tab {
	t.Helper()
	if _, err := exec.LookPath("chromium"); err != nil {
		prereq.Missing(t, "the console's tests need Chromium: apt-get install chromium")
	}
	if err := startBrowser(); err != nil {
		t.Fatal(err)
	}
	ctx, closeTab := chromedp.NewContext(chromium)
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	b := &Tab{t, ctx}
	b.Do()
	// The browser would send the driver a copy of each request's body.
	if _, err := chromedp.Call(ctx, network.Disable, cdp.Empty{}); err != nil {
		t.Fatal(err)
	}

	var watchers sync.WaitGroup
	thrown, logged := chromedp.Events(ctx, runtime.ExceptionThrown), chromedp.Events(ctx, log.EntryAdded)
	dialogs := chromedp.Events(ctx, page.JavascriptDialogOpening)
	watchers.Go(func() {
		for event, err := range thrown {
			if err == nil {
				t.Errorf("the page threw: %v", &chromedp.ExceptionError{ExceptionDetails: event.ExceptionDetails})
			}
		}
	})
	watchers.Go(func() {
		for event, err := range logged {
			if err == nil && event.Entry.Source == "security" {
				t.Errorf("the browser stepped in: %s", event.Entry.Text)
			}
		}
	})
	watchers.Go(func() {
		for _, err := range dialogs { // the warning about unsaved edits
			if err == nil {
				_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		cancel()
		watchers.Wait()
	})
	b.Do(chromedp.Navigate(url))
	return b
}

// SignedIn opens a page of the console, such as "editor".
func SignedIn(c ct.Client, place string) *Tab {
	c.T.Helper()
	b := Open(c.T, c.URL+"/console/#/"+place)
	b.SignIn(c.Token)
	b.See("main:not([aria-busy], .gate) > *", "")
	return b
}

// Do takes steps that have to succeed.
func (b *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.Context, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// Eval returns the value of an expression as a string.
func (b *Tab) Eval(format string, args ...any) string {
	b.t.Helper()
	value, err := chromedp.Run(b.Context, chromedp.Evaluate[string]("(async () => String(await ("+fmt.Sprintf(format, args...)+")))()", chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

// Until waits for an expression to be true. A page that is being replaced gives errors, which count as false.
func (b *Tab) Until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(15 * time.Millisecond) {
		if done, _ := chromedp.Run(b.Context, chromedp.Evaluate[bool]("Boolean("+expression+")")); done {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s\nThe page says:\n%.3000s", expression, b.Eval("document.body.innerText"))
		}
	}
}

// Find is an expression for the first visible match that has the text, as its content, value or label.
// Behind a dialog nothing is found.
func Find(selector, text string) string {
	return fmt.Sprintf(`[...(document.querySelector("dialog[open]") ?? document).querySelectorAll(%q)].find((e) =>
		e.checkVisibility() && !e.disabled && [e.textContent, e.value, e.ariaLabel].join().includes(%q))`, selector, text)
}

// See waits for what [Find] finds.
func (b *Tab) See(selector, text string) {
	b.t.Helper()
	b.Until(Find(selector, text))
}

// Text is that of every match.
func (b *Tab) Text(selector string) string {
	b.t.Helper()
	return b.Eval(`[...document.querySelectorAll(%q)].map((e) => e.textContent).join("|")`, selector)
}

// Click presses the button or link with the label, once it is there.
func (b *Tab) Click(label string) {
	b.t.Helper()
	b.ClickIn("*", label)
}

// ClickIn is Click within the matches of a selector.
func (b *Tab) ClickIn(within, label string) {
	b.t.Helper()
	b.Until(`((e) => e && (e.click(), true))(` + Find(within+" :is(button:not([aria-busy]), a, summary)", label) + `)`)
}

// Write replaces a field's text.
func (b *Tab) Write(selector, text string) {
	b.t.Helper()
	b.Until(`((e) => e && !e.readOnly && (e.focus(), e.select(), true))(` + Find(selector, "") + `)`)
	if _, err := chromedp.Call(b.Context, input.InsertText, input.InsertTextParams{Text: text}); err != nil {
		b.t.Fatal(err)
	}
}

// SignIn gives the console a token.
func (b *Tab) SignIn(token string) {
	b.t.Helper()
	b.Write("[name=token]", token)
	b.Do(chromedp.KeyEvent(kb.Enter))
}

// Say sends a message in the chat.
func (b *Tab) Say(text string) {
	b.t.Helper()
	b.See("button", "Send")
	b.Write(".composer textarea", text)
	b.Do(chromedp.KeyEvent(kb.Enter))
}

// Visit goes to a page by the sidebar.
func (b *Tab) Visit(title string) {
	b.t.Helper()
	b.ClickIn("nav", title)
	b.Until(fmt.Sprintf(`document.title.startsWith(%q) && !document.querySelector("main[aria-busy]")`, title))
}
