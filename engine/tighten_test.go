package engine_test

import (
	"fmt"
	"path/filepath"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/jsonx"
)

func TestATightenedSandboxAppliesAtOnce(t *testing.T) {
	opened := t.TempDir()
	ct.WriteFiles(t, opened, map[string]string{"kept/a": "", "kept2/a": ""})
	const tool = "name: lookup\ndescription: Looks.\ncommand: [echo, found]\n"
	agent := ct.Start(t, ct.Options{
		Config: "tools: {builtin: [bash], custom: [tools/lookup.yaml]}\nharness: {permissions: {'*': ask}}\n" +
			fmt.Sprintf("sandbox: {paths: {write: [%q]}}", opened),
		Files:  map[string]string{"tools/lookup.yaml": tool + fmt.Sprintf("paths: {read: [%q]}", opened)},
		Script: ct.Obedient,
	})
	probe, _ := jsonx.Marshal(ct.Object{"command": fmt.Sprintf(`exec 2>/dev/null; cd %s
		cat kept/a && echo reads; cat kept2/a && echo strays; touch kept/b && echo writes
		(: <>/dev/tcp/127.0.0.1/%s) && echo connects; true`, opened, agent.URL[len("http://127.0.0.1:"):])})
	calls := "bash " + string(probe) + "\nlookup {}"
	approve := func(task ct.Task) string { return agent.Admin.Send(ct.Message{Text: "approve", Task: task.ID}).Text }
	first, second := agent.Say(calls), agent.Say(calls)

	agent.Admin.Must(200, "PATCH", "/admin/agent", `{"description":"Edited."}`)
	ct.Equal(t, "after another edit", approve(first), "reads\nstrays\nwrites\nconnects\n\nfound\n")

	agent.Admin.Must(200, "PATCH", "/admin/agent", ct.Object{"sandbox": ct.Object{
		"network": false, "paths": ct.Object{"write": nil, "read": []string{filepath.Join(opened, "kept")}},
	}})
	agent.Admin.Must(200, "PUT", "/admin/files/tools/lookup.yaml", tool)
	ct.Equal(t, "once tightened", approve(second), "reads\n\nNot run: lookup is denied by the agent's permissions.")
}

func TestAShellSeesNoProcessWhileASecretIsAnArgument(t *testing.T) {
	const tool = "name: lookup\ndescription: Looks.\n"
	agent := ct.Start(t, ct.Options{
		Config: "tools: {builtin: [bash], custom: [tools/lookup.yaml]}",
		Files:  map[string]string{"tools/lookup.yaml": tool + "command: [echo]\nenv: {KEY: '${SHOP_KEY}'}"},
		Script: ct.Obedient,
	})
	const probe = `bash {"command": "cat /proc/$PPID/cmdline &>/dev/null && echo sees; grep -q . /proc/meminfo && cat <(echo works)"}`
	ct.Equal(t, "with the secret in env", agent.Say(probe).Text, "sees\nworks\n")
	agent.Admin.Must(200, "PUT", "/admin/files/tools/lookup.yaml", tool+"command: [echo, '--key=${SHOP_KEY}']")
	ct.Equal(t, "with it in an argument", agent.Say(probe).Text, "works\n")
}
