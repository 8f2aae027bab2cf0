package main

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/browsertest"
	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/jsonx"
)

func goOn(w *world, turns int) job {
	return job{ways: sending(message{text: "Count them", session: w.session}), want: []string{counted(turns)}}
}

// readSession gets every turn, except in the console, which opens at the last 20.
func readSession(w *world, turns int) job {
	return job{want: []string{answerTo(turns)}, ways: ways{
		rpc: paging("result.nextPageToken", func(cursor string) way {
			return byRPC("ListTasks", ct.Object{"contextId": w.session, "pageSize": 100, "pageToken": cursor})
		}),
		rest: paging("nextPageToken", func(cursor string) way {
			return byHTTP("GET", "/a2a/tasks?pageSize=100&contextId="+w.session+"&pageToken="+cursor, nil)
		}),
		api:     byHTTP("GET", "/admin/sessions/"+w.session, nil),
		cli:     byCLI("session", "show", w.session),
		console: opening("chat/"+w.session, ".turn"),
		goSDK:   byGo(func(ctx context.Context, c *client.Client) (any, error) { return c.GetSession(ctx, w.session, nil) }),
		tsSDK:   byTS("admin.getSession(%q)", w.session),
	}}
}

// paging gets each page of a list, whose cursor for the next is at a path.
func paging(next string, page func(cursor string) way) way {
	return func(s *server) act {
		return func() string {
			var all strings.Builder
			for cursor := ""; ; {
				body := page(cursor)(s)()
				all.WriteString(body)
				if cursor = gjson.Get(body, next).Str; cursor == "" {
					return all.String()
				}
			}
		}
	}
}

func forkSession(w *world, turns int) job {
	return job{want: []string{fmt.Sprintf(`"turns": %d,`, turns)}, ways: ways{
		api: byHTTP("POST", "/admin/sessions/"+w.session+"/fork", ct.Object{}),
		cli: byCLI("session", "fork", w.session, "--json"),
		goSDK: byGo(func(ctx context.Context, c *client.Client) (any, error) {
			return c.ForkSession(ctx, w.session, client.ForkRequest{})
		}),
		tsSDK: byTS("admin.forkSession(%q, {})", w.session),
	}}
}

func exportSession(w *world, turns int) job {
	return job{want: []string{answerTo(1), answerTo(turns)}, ways: ways{
		api:   byHTTP("GET", "/admin/sessions/"+w.session+"/export", nil),
		cli:   byCLI("session", "export", w.session),
		goSDK: byGo(func(ctx context.Context, c *client.Client) (any, error) { return c.ExportSession(ctx, w.session) }),
		tsSDK: byTS("admin.exportSession(%q)", w.session),
	}}
}

func importSession(_ *world, turns int) job {
	var export client.SessionExport
	data := encode(ct.Object{"topic": "A topic", "messages": conversation(turns, "text")})
	_ = jsonx.Unmarshal(data, &export) // if it failed, the turns would be missing
	return job{want: []string{fmt.Sprintf(`"turns": %d,`, turns)}, ways: ways{
		api:   byHTTP("POST", "/admin/sessions/import", export),
		cli:   func(s *server) act { return s.cast(s.t.TempDir(), string(data), "session", "import", "-", "--json") },
		goSDK: byGo(func(ctx context.Context, c *client.Client) (any, error) { return c.ImportSession(ctx, export, nil) }),
		tsSDK: func(s *server) act {
			path := filepath.Join(s.t.TempDir(), "export.json")
			s.t.check(os.WriteFile(path, data, 0o644))
			return s.node(fmt.Sprintf("const saved = JSON.parse(readFileSync(%q));", path), "return admin.importSession(saved)")
		},
	}}
}

func searchNotes(*world, int) job {
	return job{want: []string{"fruit is quince"}, ways: ways{
		api: byHTTP("GET", "/admin/memory?q=quince", nil),
		cli: byCLI("memory", "search", "quince"),
		console: byConsole("memory", func(tab *browsertest.Tab) string {
			tab.Write("input[type=search]", "quince")
			tab.Until(`document.querySelectorAll("main .row").length === 1`)
			return tab.Text("main .row")
		}),
		goSDK: byGo(func(ctx context.Context, c *client.Client) (any, error) {
			return c.ListNotes(ctx, &client.ListNotesOptions{Q: "quince"})
		}),
		tsSDK: byTS(`admin.listNotes({ q: "quince" })`),
	}}
}

const action, actionID = "list_issue_0", "mcp:shop:list_issue_0"

func searchTools(*world, int) job {
	const words = "list issue"
	return job{want: []string{actionID}, ways: ways{
		api: byHTTP("GET", "/admin/gateway/search?q=list+issue", nil),
		mcp: byMCP("gateway_search_actions", ct.Object{"q": words}),
		cli: byCLI("gateway", "search", words),
		goSDK: byGo(func(ctx context.Context, c *client.Client) (any, error) {
			return c.SearchActions(ctx, &client.SearchActionsOptions{Q: words})
		}),
		tsSDK: byTS("admin.searchActions({ q: %q })", words),
	}}
}

func callTool(*world, int) job {
	return job{want: []string{action + " did it"}, ways: ways{
		api: byHTTP("POST", "/admin/gateway/actions/"+actionID+"/call", ct.Object{}),
		mcp: byMCP("gateway_call_action", ct.Object{"id": actionID}),
		cli: byCLI("gateway", "call", actionID),
		goSDK: byGo(func(ctx context.Context, c *client.Client) (any, error) {
			return c.CallAction(ctx, actionID, client.CallRequest{}, nil)
		}),
		tsSDK: byTS("admin.callAction(%q, {})", actionID),
	}}
}

func listFiles(_ *world, files int) job {
	return job{want: []string{pageName(0), pageName(files - 1)}, ways: ways{
		api: paging("next", func(cursor string) way {
			return byHTTP("GET", "/admin/files?limit=1000&cursor="+url.QueryEscape(cursor), nil)
		}),
		console: opening("editor", "nav[aria-label=Files] a"),
		goSDK: byGo(func(ctx context.Context, c *client.Client) (any, error) {
			var all []client.DefinitionFile
			for options := (client.ListFilesOptions{Limit: 1000}); ; {
				page, err := c.ListFiles(ctx, &options)
				if all = append(all, page.Items...); err != nil || page.Next == nil {
					return all, err
				}
				options.Cursor = *page.Next
			}
		}),
		tsSDK: byTS(`(async (all = [], cursor) => {
			do { const page = await admin.listFiles({ limit: 1000, cursor }); all.push(...page.items); cursor = page.next; } while (cursor);
			return all;
		})()`),
	}}
}

// newText is one that the world has not had.
func (w *world) newText() string {
	w.changes++
	return fmt.Sprintf("You are in version %d.", w.changes)
}

// instructionsAre checks the live agent.
func instructionsAre(text string) func(*server) {
	return func(s *server) {
		ct.Equal(s.t, "the instructions", strings.TrimSpace(s.Must(200, "GET", "/admin/files/instructions.md", nil).Body), text)
	}
}

func edit(w *world, _ int) job {
	text := w.newText()
	request := client.EditRequest{Files: map[string]string{"instructions.md": text}}
	return job{after: instructionsAre(text), ways: ways{
		api: byHTTP("POST", "/admin/edit", request),
		cli: byCLI("update", "--instructions-text", text),
		console: byConsole("editor/instructions.md", func(tab *browsertest.Tab) string {
			tab.Write(".code textarea", text)
			tab.Click("Save")
			tab.See(".toast", "Saved")
			return ""
		}),
		goSDK: byGo(func(ctx context.Context, c *client.Client) (any, error) { return c.EditAgent(ctx, request, nil) }),
		tsSDK: byTS("admin.editAgent(%s)", encode(request)),
	}}
}

func undo(w *world, _ int) job {
	kept, undone := w.newText(), w.newText()
	return job{after: instructionsAre(kept), before: func(s *server) {
		s.Must(200, "PUT", "/admin/files/instructions.md", kept)
		s.Must(200, "PUT", "/admin/files/instructions.md", undone)
	}, ways: ways{
		api: byHTTP("POST", "/admin/undo", ct.Object{}),
		cli: byCLI("undo"),
		console: byConsole("editor/instructions.md", func(tab *browsertest.Tab) string {
			tab.Click("Undo")
			tab.See(".code textarea", kept)
			return ""
		}),
		goSDK: byGo(func(ctx context.Context, c *client.Client) (any, error) {
			return c.Undo(ctx, client.StepsRequest{}, nil)
		}),
		tsSDK: byTS("admin.undo({})"),
	}}
}

func release(w *world, _ int) job {
	text := w.newText()
	request := client.ReleaseRequest{Version: fmt.Sprint("2.", w.changes)}
	return job{want: []string{request.Version}, before: func(s *server) { s.Must(200, "PUT", "/admin/files/instructions.md", text) }, ways: ways{
		api: byHTTP("POST", "/admin/releases", request),
		cli: byCLI("release", request.Version),
		console: byConsole("releases", func(tab *browsertest.Tab) string {
			tab.Click("Cut a release")
			tab.Write("dialog input", request.Version)
			tab.Click("Check and release")
			tab.See("main .version", request.Version)
			return tab.Text("main .version")
		}),
		goSDK: byGo(func(ctx context.Context, c *client.Client) (any, error) { return c.CreateRelease(ctx, request, nil) }),
		tsSDK: byTS("admin.createRelease(%s)", encode(request)),
	}}
}

// backUp unpacks the archive as it comes, which checks its sum.
func backUp(*world, int) job {
	return job{want: []string{"cast.db"}, ways: ways{
		api: func(s *server) act {
			return func() string { return s.namesIn(s.Must(200, "GET", "/admin/backup", nil).Body) }
		},
		cli: func(s *server) act {
			save := s.cast(s.t.TempDir(), "", "backup", "--out", "-")
			return func() string { return s.namesIn(save()) }
		},
		goSDK: func(s *server) act {
			return func() string {
				var archive strings.Builder
				s.t.check(s.sdk().DownloadBackup(s.t.Context(), &archive))
				return s.namesIn(archive.String())
			}
		},
		tsSDK: byTS(`(await import("node:zlib")).gunzipSync(await (await admin.downloadBackup()).arrayBuffer()).includes("cast.db") && "cast.db"`),
	}}
}

func (s *server) namesIn(archive string) (names string) {
	unzipped, err := gzip.NewReader(strings.NewReader(archive))
	s.t.check(err)
	for entries := tar.NewReader(unzipped); ; {
		entry, err := entries.Next()
		if err == io.EOF {
			return names
		}
		s.t.check(err)
		if !strings.Contains(entry.Name, "pages/") {
			names += entry.Name + "\n"
		}
	}
}

func runChecks(_ *world, scenarios int) job {
	return job{want: []string{fmt.Sprint("greeting-", scenarios-1)}, never: `"passed": false`, ways: ways{
		api: byHTTP("POST", "/admin/checks", ct.Object{}),
		cli: byCLI("test", "--json"),
		goSDK: byGo(func(ctx context.Context, c *client.Client) (any, error) {
			return c.RunChecks(ctx, client.ChecksRequest{}, nil)
		}),
		tsSDK: byTS("admin.runChecks({})"),
	}}
}

// listRuns gets the first page, which in A2A comes with the count of all.
func listRuns(*world, int) job {
	return job{want: []string{"completed"}, ways: ways{
		rpc:     byRPC("ListTasks", ct.Object{}),
		rest:    byHTTP("GET", "/a2a/tasks", nil),
		api:     byHTTP("GET", "/admin/runs", nil),
		cli:     byCLI("runs"),
		console: opening("runs", "a.row"),
		goSDK:   byGo(func(ctx context.Context, c *client.Client) (any, error) { return c.ListRuns(ctx, nil) }),
		tsSDK:   byTS("admin.listRuns()"),
	}}
}

func listSessions(*world, int) job {
	return job{want: []string{"Hello"}, ways: ways{
		api:     byHTTP("GET", "/admin/sessions", nil),
		cli:     byCLI("session", "list"),
		console: opening("chat", ".session"),
		goSDK:   byGo(func(ctx context.Context, c *client.Client) (any, error) { return c.ListSessions(ctx, nil) }),
		tsSDK:   byTS("admin.listSessions()"),
	}}
}

// findSession gives the CLI the end of the id, which is all that its lists show.
func findSession(*world, int) job {
	const id = "00000000-0000-7000-9000-000000000000"
	return job{want: []string{"Hello to you."}, ways: ways{
		rpc:     byRPC("ListTasks", ct.Object{"contextId": id}),
		rest:    byHTTP("GET", "/a2a/tasks?contextId="+id, nil),
		api:     byHTTP("GET", "/admin/sessions/"+id, nil),
		cli:     byCLI("session", "show", id[len(id)-8:]),
		console: opening("chat/"+id, ".turn"),
		goSDK:   byGo(func(ctx context.Context, c *client.Client) (any, error) { return c.GetSession(ctx, id, nil) }),
		tsSDK:   byTS("admin.getSession(%q)", id),
	}}
}

func chartRuns(_ *world, runs int) job {
	const day, days = 24 * 60 * 60, 30
	since := time.Now().Add(time.Hour - days*day*time.Second).UTC().Truncate(time.Second)
	return job{want: []string{fmt.Sprintf(`"failed": %d,`, (runs+999)/1000)}, ways: ways{
		api: byHTTP("GET", fmt.Sprintf("/admin/activity?since=%s&step=%d&steps=%d", since.Format(time.RFC3339), day, days), nil),
		console: byConsole("tokens", func(tab *browsertest.Tab) string {
			tab.Eval(`(await import("./lib/store.js")).tab.set("runs span", "Last 30 days")`)
			tab.Eval(`location.hash = "#/runs"`)
			tab.See(".chart", "failed")
			return fmt.Sprintf(`"failed": %s,`, tab.Eval(`document.querySelector(".chart p small").textContent.replace(/\D/g, "")`))
		}),
		goSDK: byGo(func(ctx context.Context, c *client.Client) (any, error) {
			return c.GetActivity(ctx, &client.GetActivityOptions{Since: since, Step: day, Steps: days})
		}),
		tsSDK: byTS("admin.getActivity({ since: %q, step: %d, steps: %d })", since.Format(time.RFC3339), day, days),
	}}
}
