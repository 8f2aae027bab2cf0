package mcp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/spec"
)

// maxName is the longest name that every provider takes.
const maxName = 64

// owner is a tool as its server knows it.
type owner struct{ server, tool string }

// names gives tools the names that models and permissions know them by. A permission goes with a
// name, so a name stays with its tool: also while that tool's server is down, and across restarts.
type names struct{ db *db.DB }

type claim struct {
	owner
	name string
}

// give returns a name for each tool, in order.
func (n *names) give(ctx context.Context, offered []owner, revision *Revision) ([]string, error) {
	claims, err := readClaims(ctx, n.db)
	if err != nil {
		return nil, fmt.Errorf("read the names of MCP tools: %w", err)
	}
	given, fresh := assign(offered, claims, revision)
	if len(fresh) == 0 {
		return given, nil
	}
	err = n.db.Write(func(tx *db.Tx) error {
		claims, err := readClaims(ctx, tx) // again, since another revision or replica may have given some since
		if err != nil {
			return err
		}
		given, fresh = assign(offered, claims, revision)
		for _, c := range fresh {
			err := tx.Exec(`INSERT INTO mcp_names (server, tool, name) VALUES (?, ?, ?)
				ON CONFLICT (server, tool) DO UPDATE SET name = excluded.name`, c.server, c.tool, c.name)
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("store the names of MCP tools: %w", err)
	}
	return given, nil
}

// assign names the tools, and returns the claims that are new.
func assign(offered []owner, claims []claim, revision *Revision) (given []string, fresh []claim) {
	held, taken := standing(claims, revision)
	for _, c := range claims { // a permission that has outlived its server is not for the next tool of that name
		if slices.Contains(revision.Permitted, c.name) {
			taken[c.name]++
		}
	}
	waiting := slices.DeleteFunc(slices.Clone(offered), func(o owner) bool { return held[o] != "" })
	// Each round offers the tools that are left a longer name, and gives it if only one tool wants it.
	for round := 0; len(waiting) > 0; round++ {
		wanted := map[string]int{}
		for _, o := range waiting {
			wanted[o.candidate(round)]++
		}
		waiting = slices.DeleteFunc(waiting, func(o owner) bool {
			name := o.candidate(round)
			if taken[name] > 0 || wanted[name] > 1 || round == 0 && posesAsOther(name, o.server, revision.Servers) {
				taken[name]++
				return false
			}
			held[o], taken[name], fresh = name, 1, append(fresh, claim{o, name})
			return true
		})
	}
	for _, o := range offered {
		given = append(given, held[o])
	}
	return given, fresh
}

// standing returns the claims that hold in a revision, and how many tools have or had each name. A
// server that the revision does not have holds nothing.
func standing(claims []claim, revision *Revision) (held map[owner]string, taken map[string]int) {
	held, taken = map[owner]string{}, map[string]int{}
	for _, name := range revision.Reserved {
		taken[name]++
	}
	for _, c := range claims {
		if slices.Contains(revision.Disabled, c.server) || slices.ContainsFunc(revision.Servers, func(s spec.MCPServer) bool { return s.Name == c.server }) {
			held[c.owner] = c.name
			taken[c.name]++
		}
	}
	maps.DeleteFunc(held, func(_ owner, name string) bool { return taken[name] > 1 })
	for o := range held {
		taken[sanitize(o.tool)]++ // a name that was fought over still goes to nobody
	}
	return held, taken
}

// posesAsOther reports whether a name looks like one that a clash gives to another server's tool.
func posesAsOther(name, server string, servers []spec.MCPServer) bool {
	prefixed := func(server string) bool { return strings.HasPrefix(name, sanitize(server)+"_") }
	return !prefixed(server) && slices.ContainsFunc(servers, func(s spec.MCPServer) bool { return prefixed(s.Name) })
}

func (o owner) candidate(round int) string {
	switch round {
	case 0:
		return sanitize(o.tool)
	case 1:
		return sanitize(sanitize(o.server) + "_" + o.tool)
	}
	return withHash(o.candidate(1), fmt.Sprintf("%d %q %q", round, o.server, o.tool))
}

// sanitize returns a name that every provider takes. Each run of other characters becomes one _.
func sanitize(name string) string {
	safe := strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}), "_")
	if safe == "" || safe[0] <= '9' { // a digit or a hyphen
		safe = "_" + safe
	}
	if len(safe) > maxName {
		return withHash(safe, name)
	}
	return safe
}

func withHash(name, of string) string {
	sum := sha256.Sum256([]byte(of))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return name[:min(len(name), maxName-len(suffix))] + suffix
}

// Taken lists the names that the tools of some servers keep from any other's.
func (p *Pool) Taken(ctx context.Context, servers []string) ([]string, error) {
	claims, err := readClaims(ctx, p.names.db)
	_, taken := standing(claims, &Revision{Disabled: servers})
	return slices.Collect(maps.Keys(taken)), err
}

func readClaims(ctx context.Context, q db.Querier) ([]claim, error) {
	return db.All(ctx, q, func(c *claim) []any { return []any{&c.server, &c.tool, &c.name} }, `SELECT server, tool, name FROM mcp_names`)
}
