package server_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
	"github.com/cast-runtime/cast/internal/mcptest"
)

// Each folder of testdata/stored has a data folder that some version of Cast wrote, and what that version said of it.
// They are never written again, so every later version is held to them.
var addStored = flag.String("add-stored", "", "write a new `folder` of testdata/stored with this version")

// stored is what is known of such a folder.
type stored struct {
	// Migrations has the hash of each that it has had.
	Migrations map[string]string
	// Token is a minted one. The rest are the ids of runs.
	Token, Upload, Parked, Interrupted, Queued string
	// Work is nil in a folder that has none.
	Work *storedWork
	// Answers has the admin API's, by path. A later version may add to them.
	Answers map[string]any
}

const storedConfig = `tools: {builtin: [bash, read, write], mcp: [shop]}
harness: {permissions: {write: ask, mcp: always-allow}}
agents: {helper: {description: Reads files., tools: [read]}}
schedules: [{name: digest, cron: "0 8 1 1 *", prompt: Say hello.}]
`

// storedOptions has a model that stalls on "slowly" if told to.
func storedOptions(t *testing.T, data string, stall bool) ct.Options {
	return ct.Options{
		Env: map[string]string{
			"CAST_DATA_PATH": data, "CAST_SECRET_KEY": ct.SecretKey, "CAST_APPROVAL_TIMEOUT": "1000000h",
			"CAST_ALLOW_NETWORKS": "127.0.0.1", "SHOP": mcptest.StartShop(t, mcptest.Catalog(4)...).URL,
		},
		Script: func(r *fakemodel.Request) fakemodel.Reply {
			reply := obey(r)
			reply.Stall = stall && r.Results() != nil && strings.Contains(r.LastUser(), "slowly")
			reply.Usage = fakemodel.Usage{Input: 100, Output: 10, Cost: 0.25}
			return reply
		},
	}
}

func TestStoredDataOpensWhole(t *testing.T) {
	dbtest.Once(t)
	if *addStored != "" {
		writeStored(t, filepath.Join("testdata", "stored", *addStored))
	}
	folders, _ := filepath.Glob("testdata/stored/*")
	if len(folders) == 0 {
		t.Fatal("there is no stored data")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) { openStored(t, folder) })
	}
}

func openStored(t *testing.T, folder string) {
	var known stored
	text, err := os.ReadFile(filepath.Join(folder, "known.json"))
	ct.Equal(t, "reading", fmt.Sprint(err, json.Unmarshal(text, &known)), "<nil> <nil>")
	now := migrations(t)
	for name, hash := range known.Migrations {
		if now[name] != hash {
			t.Errorf("the migration %s has changed, though databases have had it: add another in its place", name)
		}
	}
	data := t.TempDir()
	ct.Equal(t, "copying", os.CopyFS(data, os.DirFS(filepath.Join(folder, "data"))), nil)

	// The agent's folder is empty, so all of it must come from the data. Passive, the server changes nothing.
	options := storedOptions(t, data, false)
	outside := startServices(t, &options)
	a := ct.Prepare(t, options)
	a.Env["CAST_AGENT_PATH"], a.Env["CAST_PASSIVE"] = t.TempDir(), "true"
	a.Start()
	for path, want := range known.Answers {
		holds(t, path, answer(a, path), want)
	}
	delete(a.Env, "CAST_PASSIVE")
	a.Restart()

	customer := a.As(known.Token)
	ct.Equal(t, "the interrupted run", customer.Await(known.Interrupted).Text, "slowly")
	ct.Equal(t, "the run behind it", customer.Await(known.Queued).Text, "slowly\n")
	ct.Equal(t, "the run that waited", a.Admin.Send(ct.Message{Text: "approve", Task: known.Parked}).State, "completed")

	next := customer.Send(ct.Message{Text: `bash {"command":"cat made.txt sent.bin | wc -c"}`, Context: "files"})
	ct.Equal(t, "the workspace", strings.TrimSpace(next.Text), "9")
	requests := a.Model.Requests()
	ct.Contains(t, "the history", string(requests[len(requests)-1].Body), "sent.bin", "made.txt", "Second instructions.")
	ct.Contains(t, "the upload and the artifact", customer.Task(known.Upload).JSON.Raw, "AP/+", base64.StdEncoding.EncodeToString([]byte("héllo")))
	ct.Equal(t, "the secret", a.Say(`bash {"command":"echo the-crm-key-0123"}`).Text, "[secret]\n")
	a.Say("What is the door code?")
	requests = a.Model.Requests()
	ct.Contains(t, "the recalled note", requests[len(requests)-1].LastUser(), "teal")
	a.Admin.Must(200, "POST", "/admin/redo", nil)
	ct.Equal(t, "the edit that was undone", answer(a, "files/instructions.md"), any("Third instructions."))
	if known.Work != nil {
		outside.finish(a, known.Work)
	}
}

// answer returns JSON decoded, text as it is, and other bytes by their hash.
func answer(a *ct.Agent, path string) (value any) {
	response := a.Admin.Must(200, "GET", "/admin/"+path, nil)
	if json.Unmarshal([]byte(response.Body), &value) == nil {
		return value
	}
	if strings.ContainsRune(response.Body, 0) {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(response.Body)))
	}
	return response.Body
}

// holds fails the test unless got has all that want has.
func holds(t *testing.T, at string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		members, _ := got.(map[string]any)
		for name, value := range want {
			holds(t, at+"."+name, members[name], value)
		}
	case []any:
		items, _ := got.([]any)
		if ct.Equal(t, "the length of "+at, len(items), len(want)); len(items) == len(want) {
			for i := range want {
				holds(t, fmt.Sprint(at, ".", i), items[i], want[i])
			}
		}
	default:
		ct.Equal(t, at, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func migrations(t *testing.T) map[string]string {
	hashes := map[string]string{}
	files, _ := filepath.Glob("../internal/db/migrations/*.sql")
	for _, file := range files {
		text, err := os.ReadFile(file)
		ct.Equal(t, "reading", err, nil)
		hashes[filepath.Base(file)] = fmt.Sprintf("%x", sha256.Sum256(text))
	}
	return hashes
}

// writeStored uses an agent in every way that leaves something in its data folder.
func writeStored(t *testing.T, folder string) {
	data := t.TempDir()
	options := storedOptions(t, data, true)
	options.Config, options.Files = storedConfig, map[string]string{"mcp/shop.yaml": "url: ${SHOP}", "logo.bin": "\x00\xff"}
	outside := startServices(t, &options)
	a := ct.Start(t, options)
	admin, known := a.Admin, stored{Migrations: migrations(t), Answers: map[string]any{}}

	admin.Must(201, "POST", "/admin/releases", ct.Object{"version": "1.10", "message": "The first."})
	admin.Must(200, "PATCH", "/admin/agent", servicesConfig)
	admin.Must(200, "PUT", "/admin/files/instructions.md", "Second instructions.")
	admin.Must(201, "POST", "/admin/snapshots", ct.Object{"name": "kept"})
	admin.Must(200, "PUT", "/admin/files/instructions.md", "Third instructions.")
	admin.Must(200, "POST", "/admin/undo", nil)
	admin.Must(204, "PUT", "/admin/secrets/CRM_KEY", "the-crm-key-0123")
	known.Token = admin.Must(201, "POST", "/admin/tokens", ct.Object{"name": "customer", "scopes": []string{"chat"}}).Get("token").Str
	admin.Await(admin.Must(202, "POST", "/admin/schedules/digest/run", nil).Get("run").Str)
	known.Work = outside.begin(a)
	a.Say("remember: the door code is teal")
	admin.Must(201, "POST", "/admin/memory", ct.Object{"text": "The shop opens at nine.", "category": "facts", "shared": true})
	admin.Must(200, "POST", "/admin/gateway/actions/mcp:shop:get_issue_0/call", ct.Object{"arguments": ct.Object{"issue_id": "7"}})

	customer := a.As(known.Token)
	upload := ct.Object{"file": ct.Object{"name": "sent.bin", "bytes": "AP/+"}}
	known.Upload = customer.Send(ct.Message{Text: `bash {"command":"printf héllo > made.txt"}`, Context: "files", Parts: []ct.Object{upload}}).ID
	customer.Send(ct.Message{Text: `helper {"task":"read {\"path\":\"made.txt\"}"}`, Context: "files"})
	admin.Must(200, "PATCH", "/admin/sessions/files", ct.Object{"name": "With files"})
	customer.Must(200, "POST", "/v1/chat/completions", ct.Object{"messages": []ct.Object{{"role": "user", "content": "Hello."}}})
	denied := customer.Say(`write {"path":"no","content":""}`)
	admin.Send(ct.Message{Text: "Not that one.", Task: denied.ID})
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	customer.RPC("tasks/pushNotificationConfig/set", ct.Object{"taskId": denied.ID, "pushNotificationConfig": ct.Object{"url": receiver.URL}})

	known.Parked = customer.Say(`write {"path":"yes","content":"approved"}`).ID
	asked := len(a.Model.Requests())
	known.Interrupted = customer.Submit(ct.Message{Text: `bash {"command":"echo slowly >> once; printf slowly"}`, Context: "slow"}).ID
	known.Queued = customer.Submit(ct.Message{Text: `read {"path":"once"}`, Context: "slow"}).ID
	ct.Eventually(t, "the run stalls", func() bool { return len(a.Model.Requests()) == asked+2 })
	a.Env["CAST_PASSIVE"] = "true"
	a.Restart()

	paths := []string{
		"snapshots", "files/agent.yaml", "files/instructions.md", "files/logo.bin", "releases", "releases/1.10/archive", "secrets", "tokens",
		"memory", "memory?q=door", "triggers", "sessions", "sessions/files", "runs", "approvals", "usage", "audit",
		"deployments?live=false", "deployments/" + known.Work.Deployment + "/events",
	}
	for _, id := range a.Admin.Must(200, "GET", "/admin/runs", nil).Get("items.#.id").Array() {
		paths = append(paths, "runs/"+id.Str)
	}
	for _, path := range paths {
		known.Answers[path] = answer(a, path)
	}
	a.Stop()

	for _, disposable := range []string{"lock", "address.json", "exports", "homes", "mcp"} {
		ct.Equal(t, "tidying", os.RemoveAll(filepath.Join(data, disposable)), nil)
	}
	rehome(t, data)
	text, _ := json.MarshalIndent(known, "", " ")
	ct.Equal(t, "copying", os.CopyFS(filepath.Join(folder, "data"), os.DirFS(data)), nil)
	ct.WriteFiles(t, folder, map[string]string{"known.json": string(text) + "\n"})
}
