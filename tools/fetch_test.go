package tools_test

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/netguard"
)

// site serves one response, and lets the workspace's web_fetch reach it.
func (w *workspace) site(status int, contentType, body string) string {
	return w.serve(func(response http.ResponseWriter, _ *http.Request) {
		response.Header().Set("Content-Type", contentType)
		response.WriteHeader(status)
		_, _ = response.Write([]byte(body))
	})
}

func (w *workspace) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	w.t.Cleanup(server.Close)
	w.Web = netguard.Client([]netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")})
	return server.URL
}

func TestFetchMakesHTMLReadable(t *testing.T) {
	w := newWorkspace(t)
	url := w.site(200, "text/html", `<!doctype html><title>Caf&eacute;</title><style>p {}</style>
		<script>var a = "<p>no</p>"</script><script src="x"/><!-- no -->
		<h2>The <b>men</b>u</h2><p>One,
		two<br>10<sup>3</sup> <a href="/more?a=1&amp;b=2"> <i>more</i></a>. <a href="/icon"><svg><text>no</text></svg></a>
		<ul><li>tea<ul><li><p>green</ul><li></li><li><a href="#top">top</a></ul>
		<table><tr><th>a<th>b<tr><td><td>2</table><pre>x
  y
</pre><a href="/card"><h3>Card</h3></a><img alt="a cat">`)
	w.gives("web_fetch", args{"url": url}, "Café\n\n## The menu\n\nOne, two\n10^3 [more]("+url+"/more?a=1&b=2).\n"+
		"- tea\n\n  - green\n- top\n\n| a | b\n| | 2\n\n```\nx\n  y\n```\n\n### [Card]("+url+"/card)\n\na cat")
}

// A base that could grow, or be vast, would make each link cost as much as the page.
func TestFetchTakesOneShortBase(t *testing.T) {
	w := newWorkspace(t)
	url := w.site(200, "text/html", `<base target="_top"><base href="a/"><base href="b/"><a href="c">d</a>`)
	w.gives("web_fetch", args{"url": url}, "[d]("+url+"/a/c)")
	url = w.site(200, "text/html", `<base href="/`+strings.Repeat("a", 4000)+`/"><a href="c">d</a>`)
	w.gives("web_fetch", args{"url": url}, "[d](c)")
}

func TestFetchLeavesOutNestedDrawings(t *testing.T) {
	w := newWorkspace(t)
	w.gives("web_fetch", args{"url": w.site(200, "text/html", `a <template><template></template>no</template><svg><title/><svg></svg>no</svg> b`)}, "a b")
}

func TestFetch(t *testing.T) {
	w := newWorkspace(t)
	late := strings.Repeat("a", 2000) + "é"
	w.gives("web_fetch", args{"url": w.site(200, "application/json", late)}, late)
	w.gives("web_fetch", args{"url": w.site(200, "text/plain; charset=iso-8859-1", "caf\xe9")}, "café")
	w.gives("web_fetch", args{"url": w.site(200, "text/html", `<meta charset="shift_jis">`+"\x93\xfa")}, "日")
	w.gives("web_fetch", args{"url": w.site(204, "text/plain", "")}, "[HTTP 204 No Content, with no text.]")
	w.fails("web_fetch", args{"url": w.site(404, "text/html", "<p>Gone")}, "HTTP 404 Not Found\nGone")
	w.fails("web_fetch", args{"url": w.site(200, "application/pdf", "%PDF-1.7\x00")}, "application/pdf")
	w.fails("web_fetch", args{"url": "file:///notes.txt"}, "https://")
	if got := w.call("web_fetch", args{"url": w.site(200, "image/png", string(picture(2, 2)))}); len(got.Images) != 1 {
		t.Errorf("an image: got %q", got.Text)
	}

	url := w.site(200, "text/plain", strings.Repeat("a", 70_000)+"end")
	w.says("web_fetch", args{"url": url}, "Go on with offset 65280.")
	w.gives("web_fetch", args{"url": url, "offset": 70_000}, "end")

	w.Web = netguard.Client(nil)
	w.fails("web_fetch", args{"url": url}, "CAST_ALLOW_NETWORKS")
}

func TestFetchBoundsWhatItUnpacks(t *testing.T) {
	w := newWorkspace(t)
	url := w.serve(func(response http.ResponseWriter, _ *http.Request) {
		response.Header().Set("Content-Encoding", "gzip")
		packer, _ := gzip.NewWriterLevel(response, gzip.BestSpeed)
		defer packer.Close()
		_, _ = packer.Write(bytes.Repeat([]byte("a"), 11<<20))
	})
	w.fails("web_fetch", args{"url": url}, "larger than 10 MiB")
}
