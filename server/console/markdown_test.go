package console_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/browsertest"
	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// markdownPage has render(text, sizes), which feeds the text in pieces of those sizes and returns the HTML.
func markdownPage(t testing.TB) *browsertest.Tab {
	b := browsertest.Open(t, ct.Start(t, ct.Options{}).URL+"/console/")
	b.Eval(`import("./lib/markdown.js").then(({Markdown}) => window.render = (text, size = () => Infinity) => {
		const markdown = new Markdown();
		for (let at = 0; at < text.length; ) markdown.add(text.slice(at, at += size())).flush();
		markdown.element.querySelectorAll("figcaption").forEach((e) => e.remove());
		return markdown.element.innerHTML.replace(/ (title|target|rel|tabindex|start(?=="1"))="[^"]*"/g, "");
	})`)
	return b
}

func TestMarkdown(t *testing.T) {
	b := markdownPage(t)
	var whole []string
	for _, c := range [][2]string{
		{"# A\r\ntext\r\n\r\n---", "<h2>A</h2><p>text</p><hr>"},
		{"**a *b*** _c_ ~~d~~ `*e*` \\*f\\*", "<p><strong>a <em>b</em></strong> <em>c</em> <del>d</del> <code>*e*</code> *f*</p>"},
		{"*a **b** c* ***d***", "<p><em>a <strong>b</strong> c</em> <strong><em>d</em></strong></p>"},
		{"snake_case_name, 2 * 3 * 4 and a[0]", "<p>snake_case_name, 2 * 3 * 4 and a[0]</p>"},
		{"(See https://a.test/b_(c).) [`d`](https://a.test)", `<p>(See <a href="https://a.test/b_(c)">https://a.test/b_(c)</a>.) <a href="https://a.test"><code>d</code></a></p>`},
		{"1. a\n\n2. b\n   - c\n\nd", "<ol><li><p>a</p></li><li><p>b</p><ul><li><p>c</p></li></ul></li></ol><p>d</p>"},
		{"- a\n  ```\n  b\n\n  c\n  ```", "<ul><li><p>a</p><figure><pre>b\n\nc</pre></figure></li></ul>"},
		{"````md\n```\n# a\n```\n````", "<figure><pre>```\n# a\n```</pre></figure>"},
		{"> a\n> > b", "<blockquote><p>a</p><blockquote><p>b</p></blockquote></blockquote>"},
		{"a|b\n-|-:\nc\\|d|e", `<div class="table"><table><thead><tr><th>a</th><th class="right">b</th></tr></thead><tbody><tr><td>c|d</td><td class="right">e</td></tr></tbody></table></div>`},
	} {
		ct.Equal(t, c[0], b.Eval("render(%q)", c[0]), c[1])
		whole = append(whole, c[0])
	}

	text := strings.Join(whole, "\n\n")
	want := b.Eval("render(%q)", text)
	for seed := 1; seed <= 8; seed++ {
		ct.Equal(t, "in pieces", b.Eval("((n) => render(%q, () => 1 + (n = n * 48271 %% 2147483647) %% %d))(%[2]d)", text, seed), want)
	}
	for _, mark := range []string{"> ", "- ", "*a ", "[", "`a`` ", "_", "|", "http://", " "} {
		ct.Equal(t, "the end after many of "+mark, b.Eval(`render(%q.repeat(10000) + "end").includes("end")`, mark), "true")
	}
}

// BenchmarkALongReply streams 20,000 tokens, and reports the longest that the page could not answer.
func BenchmarkALongReply(b *testing.B) {
	for name, shape := range map[string][2]string{
		"prose": {"", "Some **bold** words and `code`, with [a link](https://a.test).\n\n"},
		"list":  {"", "- Some **bold** words and `code` in one long list\n"},
		"code":  {"```go\n", "fmt.Println(\"one long block of code\", 12345)\n"},
	} {
		b.Run(name, func(b *testing.B) {
			text := shape[0] + strings.Repeat(shape[1], 80_000/len(shape[1]))
			var chunks []string
			for ; len(text) > 4; text = text[4:] {
				chunks = append(chunks, text[:4])
			}
			a := ct.Start(b, ct.Options{Script: func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Chunks: chunks} }})
			page := browsertest.SignedIn(a.Client, "chat")
			page.Eval(`new PerformanceObserver((list) => window.longest = Math.max(window.longest ?? 0, ...list.getEntries().map((e) => e.duration))).observe({type: "longtask"})`)
			for turn := 1; b.Loop(); turn++ {
				page.Say("Go on")
				page.Until(fmt.Sprintf(`document.querySelectorAll(".reply > footer").length === %d`, turn))
			}
			longest, _ := strconv.ParseFloat(page.Eval("window.longest ?? 0"), 64)
			b.ReportMetric(longest, "longest-task-ms")
		})
	}
}
