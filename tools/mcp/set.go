package mcp

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools"
)

// Revision is what the pool needs to know of one revision of the agent.
type Revision struct {
	Servers []spec.MCPServer
	// Disabled names the servers that do not run, but whose tools keep their names.
	Disabled []string
	// Reserved are the names of the revision's other tools.
	Reserved []string
	// Permitted are the names that a permission lets run, with an approval or without.
	Permitted []string
	// Network says whether the servers that are commands can use it, unless they say so themselves.
	Network bool
	// Files are the definition's, by path. A server restarts when its own ones change.
	Files map[string][]byte
	// Export makes a read-only copy of Files for one server, which may outlast the revision.
	Export func() (dir string, remove func(), err error)
}

// Set is one revision's servers. It is safe for concurrent use.
type Set struct {
	pool     *Pool
	revision Revision

	mu         sync.Mutex
	members    []member // in the order of revision.Servers
	released   bool
	tools      []*tools.Tool
	generation uint64
}

type member struct {
	*server
	references references
	// listed is the listing that the set's tools were made from.
	listed *listing
}

// Acquire starts those of the revision's servers that are not running, and does not wait for them.
func (p *Pool) Acquire(revision Revision) *Set {
	s := &Set{pool: p, revision: revision, members: make([]member, len(revision.Servers))}
	for i := range s.members {
		s.join(i)
	}
	return s
}

func (s *Set) join(i int) {
	plan, used := newPlan(s.revision.Servers[i], &s.revision, s.pool.options.Resolve)
	if logins := s.pool.options.Logins; logins != nil && takesLogin(plan.MCPServer) {
		plan.login = logins.For(plan.Name)
		plan.loginID = plan.currentLogin()
	}
	s.members[i].server, s.members[i].references = s.pool.acquire(plan), used
}

// Release stops the servers that no other set has, once their calls have ended.
func (s *Set) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.released {
		s.released = true
		for _, m := range s.members {
			s.pool.release(m.server)
		}
	}
}

// server returns a member's server, which it first replaces if a secret or its login has changed.
// The caller holds s.mu.
func (s *Set) server(i int) *server {
	if old := s.members[i]; !s.released && (old.references.changed(s.pool.options.Resolve) || old.plan.loginID != old.plan.currentLogin()) {
		s.join(i)
		s.pool.release(old.server)
	}
	return s.members[i].server
}

// Tools returns the tools of the servers that work, in an order that does not vary, and a number that
// changes only when they do. It waits a bounded time for servers that are starting for the first time.
// The caller must not change the slice.
func (s *Set) Tools(ctx context.Context) (_ []*tools.Tool, generation uint64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.members {
		if server := s.server(i); server.awaited() {
			s.mu.Unlock()
			err := server.awaitFirstStart(ctx)
			s.mu.Lock()
			if err != nil {
				return nil, 0, err
			}
		}
	}
	if slices.ContainsFunc(s.members, func(m member) bool { return m.listed != m.view().listing }) {
		err = s.makeTools(ctx)
	}
	return s.tools, s.generation, err
}

func (s *Set) makeTools(ctx context.Context) error {
	listings := make([]*listing, len(s.members))
	var offered []owner
	for i, m := range s.members {
		listings[i] = m.view().listing
		for _, tool := range listings[i].tools {
			offered = append(offered, owner{m.plan.Name, tool.Name})
		}
	}
	given, err := s.pool.names.give(ctx, offered, &s.revision)
	if err != nil {
		return err
	}
	s.tools = make([]*tools.Tool, 0, len(offered))
	for i, listing := range listings {
		s.members[i].listed = listing
		for _, tool := range listing.tools {
			s.tools = append(s.tools, s.newTool(s.members[i].plan.Name, tool, given[len(s.tools)]))
		}
	}
	s.generation++
	return nil
}

func (s *Set) newTool(server string, tool chat.ToolSpec, name string) *tools.Tool {
	return &tools.Tool{
		ToolSpec: chat.ToolSpec{Name: name, Description: tool.Description, Schema: tool.Schema},
		Origin:   tools.FromMCP, Server: server, Plain: sanitize(tool.Name), Action: "mcp:" + server + ":" + tool.Name,
		Run: func(ctx context.Context, _ *tools.Scope, arguments jsonx.Raw) (result tools.Result, err error) {
			err = s.Use(ctx, server, func(ctx context.Context, c *client.Client) (err error) {
				result, err = call(ctx, c, tool.Name, arguments)
				return err
			})
			return result, err
		},
	}
}

// Use calls request once with a server's client, under the server's time limit. It waits a while for
// a server that is being restarted.
func (s *Set) Use(ctx context.Context, name string, request func(context.Context, *client.Client) error) error {
	i := slices.IndexFunc(s.revision.Servers, func(server spec.MCPServer) bool { return server.Name == name })
	s.mu.Lock()
	if i < 0 || s.released {
		s.mu.Unlock()
		return fault.New(fault.NotFound, "the agent has no MCP server named %q", name)
	}
	server := s.server(i)
	s.pool.hold(server)
	s.mu.Unlock()
	defer s.pool.release(server)
	return server.use(ctx, request)
}

// State says whether a server can be used.
type State string

// The states of a server.
const (
	Starting State = "starting" // for the first time, or after it went away
	Ready    State = "ready"
	Failed   State = "failed"   // its last start failed; it is tried again
	Disabled State = "disabled" // by its file, so no set has it
)

// Status is how a server is doing.
type Status struct {
	Name  string    `json:"name"`
	State State     `json:"state"`
	Since time.Time `json:"since"`
	// Error is why the server is not ready.
	Error string `json:"error,omitempty"`
	// Transport is stdio, http or sse, and Protocol the version that was agreed on.
	Transport string `json:"transport,omitempty"`
	Protocol  string `json:"protocol,omitempty"`
	// PID is the process of a command.
	PID   int `json:"pid,omitzero"`
	Tools int `json:"tools"`
	// Skipped says which tools were left out, and why.
	Skipped []string `json:"skipped,omitempty"`
}

// Status describes each server, without waiting for any.
func (s *Set) Status() []Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]Status, len(s.members))
	for i := range s.members {
		server := s.server(i)
		v := server.view()
		all[i] = Status{
			Name: server.plan.Name, State: v.state, Since: v.since, Error: v.problem,
			Tools: len(v.listing.tools), Skipped: v.listing.skipped,
		}
		if c := v.connection; c != nil {
			all[i].Transport, all[i].Protocol, all[i].PID = c.way.transport, c.ProtocolVersion(), c.pid
		}
	}
	return all
}
