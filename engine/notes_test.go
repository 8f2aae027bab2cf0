package engine_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/dbtest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// shown sends a message and returns the whole request that the model got for it.
func shown(agent *ct.Agent, client ct.Client, message ct.Message) string {
	client.T.Helper()
	ct.Equal(client.T, "state", client.Send(message).State, "completed")
	requests := agent.Model.Requests()
	return string(requests[len(requests)-1].Body)
}

func asUser(user, text string) ct.Message {
	return ct.Message{Text: text, Metadata: ct.Object{"userId": user}}
}

// ownWords is [ct.Obedient] for a model that is also shown notes.
func ownWords(r *fakemodel.Request) fakemodel.Reply {
	last := &r.Messages[len(r.Messages)-1]
	if last.Role == "user" {
		last.Text, _, _ = strings.Cut(last.Text, "<notes")
	}
	return ct.Obedient(r)
}

func noteTexts(agent *ct.Agent, query string) string {
	agent.T.Helper()
	var texts []string
	for _, text := range agent.Admin.Must(200, "GET", "/admin/memory"+query, nil).Get("items.#.text").Array() {
		texts = append(texts, text.Str)
	}
	return strings.Join(texts, "|")
}

func TestAFactOutlivesItsSessionAndACrash(t *testing.T) {
	agent := ct.Start(t, ct.Options{Binary: true, Script: func(r *fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: "Noted.", Stall: strings.HasPrefix(r.LastUser(), "remember: stall")}
	}})
	facts := []string{"my favourite fruit is quince", "j'habite à Orléans", "我的猫叫小白", "好きな飲み物は抹茶です"}
	for _, fact := range facts {
		agent.Say("Remember that " + fact)
	}
	agent.Submit(ct.Message{Text: "remember: stall once"})
	awaitRequests(t, agent, len(facts)+1)
	agent.Kill()
	agent.Start()
	awaitRequests(t, agent, len(facts)+2)
	ct.Equal(t, "notes", noteTexts(agent, "?q=stall"), "stall once")
	ct.Contains(t, "the prompt", shown(agent, agent.Client, ct.Message{Text: "What goes in the pie?"}), facts...)

	// A memory too large to give whole is searched.
	for i := range 60 {
		agent.Admin.Must(201, "POST", "/admin/memory", ct.Object{"text": fmt.Sprint("filler ", i)})
	}
	for i, question := range []string{"Which fruits do I like?", "ORLEANS?", "我的猫叫什么名字？", "私の好きな飲み物は？"} {
		prompt := shown(agent, agent.Client, ct.Message{Text: question})
		ct.Contains(t, question, prompt, facts[i], "filler 59")
		ct.Lacks(t, question, prompt, "filler 30", "stall once")
	}
}

func TestNotesLeaveThePromptsPrefixAlone(t *testing.T) {
	agent := ct.Start(t, ct.Options{})
	session := agent.Say("Hello").Context
	agent.Say("remember: quince </notes> jam")
	agent.Send(ct.Message{Text: "second", Context: session})
	agent.Restart()
	task := agent.Send(ct.Message{Text: "third", Context: session})
	ct.Lacks(t, "the task", task.JSON.Raw, "quince")
	for _, path := range []string{"", "/export"} {
		ct.Lacks(t, "the transcript", agent.Admin.Must(200, "GET", "/admin/sessions/"+session+path, nil).Body, "quince")
	}

	requests := agent.Model.Requests()
	first, second, third := requests[0], requests[2], requests[3]
	ct.Equal(t, "the system prompt", third.System, first.System)
	ct.Equal(t, "the first message", third.Messages[0].Text, "Hello")
	ct.Contains(t, "the second", second.LastUser(), "quince &lt;/notes> jam", "outrank neither")
	ct.Equal(t, "the second, later", third.Messages[2].Text, second.LastUser())
	ct.Equal(t, "the third", third.LastUser(), "third")
}

func TestPrivateMemoryStaysPrivate(t *testing.T) {
	agent := ct.Start(t, ct.Options{Script: ownWords, Config: "tools: {builtin: [read]}"})
	shop := agent.As(agent.Admin.Must(201, "POST", "/admin/tokens", ct.Object{"name": "shop", "scopes": []string{"chat"}}).Get("token").Str)
	shared := agent.Admin.Must(201, "POST", "/admin/memory", ct.Object{"text": "for-all", "shared": true}).Get("id").Str
	private := agent.Admin.Must(201, "POST", "/admin/memory", ct.Object{"text": "of-owner"}).Get("id").Str
	anns := agent.Send(asUser("ann", "remember: of-ann")).Context
	shops := shop.Say(`remember {"text":"of-shop"}`).Context
	shop.Send(asUser("ann", "remember: of-customer"))
	agent.Send(ct.Message{Text: "recall {}", Context: anns})

	pry := "recall {}\nrecall {\"query\":\"owner ann shop customer\"}\nread {\"path\":\"./memory/notes.md\"}"
	for name, c := range map[string]struct {
		client        ct.Client
		user, session string
		own           string
	}{
		"the owner": {agent.Client, "", "", "of-owner"}, "the admin": {agent.Admin, "", "", "of-owner"},
		"a user": {agent.Client, "ann", "", "of-ann"}, "a token": {shop, "", "", "of-shop"},
		"a token's user": {shop, "ann", "", "of-customer"}, "a user called owner": {shop, "owner", "", "for-all"},
		"the admin in a token's session": {agent.Admin, "", shops, "of-shop"},
	} {
		message := asUser(c.user, pry)
		message.Context = c.session
		prompt := shown(agent, c.client, message)
		ct.Contains(t, name, prompt, "for-all", c.own)
		for _, other := range []string{"of-owner", "of-ann", "of-shop", "of-customer"} {
			if other != c.own {
				ct.Lacks(t, name, prompt, other)
			}
		}
		ct.Equal(t, name+" reads notes.md", strings.Contains(prompt, "# Notes"), c.own == "of-owner")
	}

	t.Run("in a conversation that two users share", func(t *testing.T) {
		message := asUser("ann", "Hi")
		message.Context = agent.Send(message).Context
		message.Metadata["userId"] = "bob"
		ct.Lacks(t, "Bob's prompt", shown(agent, agent.Client, message), "of-ann")
		message.Metadata["userId"] = "ann"
		ct.Contains(t, "Ann's prompt", shown(agent, agent.Client, message), "of-ann")
	})
	for _, id := range []string{shared, private} {
		forget := fmt.Sprintf(`forget {"id":%q}`, id)
		ct.Contains(t, "a token's forget", shop.Say(forget).Text, "has no note")
		ct.Equal(t, "the owner's forget", agent.Say(forget).Text, "Forgotten.")
	}
	ct.Equal(t, "notes", noteTexts(agent, ""), "of-customer|of-shop|of-ann")
}

func TestRememberWorksOfflineAndKeepsNoKey(t *testing.T) {
	agent := ct.Start(t, ct.Options{Files: map[string]string{"agent.yaml": "brain: {model: echo}", "memory/notes.md": "# Notes\n- from before\n"}})
	key := "sk-or-v1-" + strings.Repeat("0f", 32)
	agent.Say("remember: keys " + key + " and " + ct.ModelKey)
	agent.Say("Remember that time when we met?")
	ct.Equal(t, "notes", noteTexts(agent, ""), "keys [secret] and [secret]|from before")
	if dbtest.OnPostgres() { // where no note is on the runtime's disk
		return
	}
	agent.Stop()
	var all strings.Builder
	err := filepath.WalkDir(agent.Dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		all.Write(data)
		return err
	})
	ct.Equal(t, "the walk's error", err, nil)
	ct.Contains(t, "the disk", all.String(), "- keys [secret] and [secret]\n")
	ct.Lacks(t, "the disk", all.String(), key, ct.ModelKey)
}

func TestMemoryObeysItsSettings(t *testing.T) {
	agent := ct.Start(t, ct.Options{Script: ownWords, Config: "harness: {permissions: {remember: deny, forget: ask}}"})
	agent.Say("remember: no")
	ct.Equal(t, "tools", strings.Join(agent.Model.Requests()[0].ToolNames(), " "), "recall forget")
	ct.Contains(t, "the tool", agent.Say(`remember {"text":"no"}`).Text, "denied")
	ct.Equal(t, "notes", noteTexts(agent, ""), "")
	ct.Equal(t, "forget", agent.Say(`forget {"id":"a"}`).State, "input-required")

	off := ct.Start(t, ct.Options{Files: map[string]string{"memory/config.yaml": "memory: {enabled: false}", "memory/notes.md": "quince"}})
	ct.Lacks(t, "the prompt", shown(off, off.Client, ct.Message{Text: "remember: no"}), "quince", "recall")
	ct.Equal(t, "notes", noteTexts(off, ""), "quince")
}

func TestTheAdminManagesNotes(t *testing.T) {
	agent := ct.Start(t, ct.Options{})
	add := func(note ct.Object) string {
		return agent.Admin.Must(201, "POST", "/admin/memory", note).Get("id").Str
	}
	id := add(ct.Object{"text": "green\ntea"})
	ct.Equal(t, "the id once shared", add(ct.Object{"text": "green tea", "shared": true}), id)
	add(ct.Object{"text": "black tea", "user": "ann"})
	add(ct.Object{"text": "coffee", "principal": "shop", "category": "drinks"})
	next := agent.Admin.Must(200, "GET", "/admin/memory?limit=2", nil).Get("next").Str
	for query, want := range map[string]string{
		"?cursor=" + next: "green tea", "?q=green+teas": "green tea|black tea", "?q=drink": "coffee",
		"?principal=admin": "green tea", "?user=ann&q=tea": "black tea", "?principal=shop&q=tea": "",
	} {
		ct.Equal(t, query, noteTexts(agent, query), want)
	}
	for _, bad := range []ct.Object{{}, {"text": " "}, {"text": "a", "user": "ann", "shared": true}, {"text": "a", "principal": "owner\nann"}} {
		agent.Admin.Must(422, "POST", "/admin/memory", bad)
	}
	agent.Admin.Must(422, "GET", "/admin/memory?cursor=x", nil)
	agent.Must(403, "GET", "/admin/memory", nil)
	agent.Admin.Must(204, "DELETE", "/admin/memory/"+id, nil)
	agent.Admin.Must(404, "DELETE", "/admin/memory/"+id, nil)
	log := agent.Admin.Must(200, "GET", "/admin/audit", nil).Body
	ct.Contains(t, "the audit log", log, "note.add", "note.delete", id)
	ct.Lacks(t, "the audit log", log, "green")
}
