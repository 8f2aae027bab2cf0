package agent

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits on one YAML file. The last is on its size once every alias is written out.
const (
	maxYAMLSize     = 1 << 20
	maxYAMLDepth    = 64
	maxExpandedSize = 4 << 20
)

// maxTotalSize bounds all the files of one report in the same way, since many small ones can each grow to 4 MiB.
const maxTotalSize = 64 << 20

// parseYAML returns the one value in text, which is a null if there is none. The value is safe to walk
// through its aliases.
func (r *report) parseYAML(name, text string) (*yaml.Node, *Invalid) {
	if len(text) > maxYAMLSize {
		return nil, invalid(name, "is larger than 1 MiB, the limit for a YAML file", "move long text to a file of its own")
	}
	if r.parsed += len(text); r.parsed > maxTotalSize {
		return nil, invalid(name, "takes the definition's YAML past its limit of 64 MiB, with aliases written out", "remove what the agent does not need")
	}
	documents, err := parseDocuments(text)
	if err != nil {
		return nil, &Invalid{Problems: []Problem{syntaxProblem(name, text, err)}}
	}
	if len(documents) == 0 {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, nil
	}
	if len(documents) > 1 {
		return nil, &Invalid{Problems: []Problem{{File: name, Line: documents[1].Line, Message: "a second YAML document starts here", Fix: "remove the --- above it"}}}
	}
	budget := maxExpandedSize
	small := fits(documents[0], 0, &budget)
	if r.parsed += maxExpandedSize - budget; !small {
		return nil, invalid(name, fmt.Sprintf("nests deeper than %d levels, or grows past 4 MiB through its aliases or its many values", maxYAMLDepth), "simplify it")
	}
	return documents[0], nil
}

func parseDocuments(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if value := document.Content[0]; !isNull(value) {
			documents = append(documents, value)
		}
	}
}

func fits(node *yaml.Node, depth int, budget *int) bool {
	const nodeCost = 16
	node = resolve(node)
	*budget -= nodeCost + len(node.Value)
	tooBig := func(child *yaml.Node) bool { return !fits(child, depth+1, budget) }
	return *budget >= 0 && depth <= maxYAMLDepth && !slices.ContainsFunc(node.Content, tooBig)
}

// syntaxProblem finds the line at fault. The parser names the line where the enclosing block starts,
// or none, so this looks for the fewest lines that fail in the same way.
func syntaxProblem(name, text string, failure error) Problem {
	lines := strings.SplitAfter(text, "\n")
	at := sort.Search(len(lines)-1, func(i int) bool {
		_, err := parseDocuments(strings.Join(lines[:i+1], ""))
		return err != nil && err.Error() == failure.Error()
	})
	cause := strings.TrimPrefix(failure.Error(), "yaml: ")
	if strings.HasPrefix(cause, "line ") {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	return Problem{File: name, Line: at + 1, Message: "is not valid YAML: " + shorten(cause), Fix: syntaxFix(lines[:at+1], cause)}
}

// syntaxFix guesses the fix from the lines up to the one at fault.
func syntaxFix(lines []string, cause string) string {
	line := lines[len(lines)-1]
	hasNoBreakSpace := func(line string) bool { return strings.Contains(line, ":\u00a0") || strings.Contains(line, "-\u00a0") }
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t\u00a0"))]
	switch {
	case strings.ContainsAny(indent, "\t\u00a0"):
		return "indent with plain spaces, not tabs or no-break spaces"
	case slices.ContainsFunc(lines, hasNoBreakSpace):
		return fmt.Sprintf("line %d has a no-break space, as text copied from a web page does; type a plain one", slices.IndexFunc(lines, hasNoBreakSpace)+1)
	case strings.HasPrefix(line, "```"):
		return "remove the ``` lines that were copied with it"
	case strings.Contains(cause, "control characters"):
		return "remove them; colour codes copied from a terminal are a common source"
	case strings.Contains(cause, "',' or") && strings.Contains(line, "${"):
		return `inside { } or [ ], put a reference in quotes: "${NAME}"`
	case strings.Contains(cause, "',' or"), strings.Contains(cause, "end of stream"):
		return "close the bracket or quote"
	case strings.Contains(cause, "escape"), strings.Contains(cause, "hexdecimal"):
		return "put text that has backslashes in single quotes"
	case strings.Contains(line, "*"):
		return `put text that starts with * in quotes, like "*"`
	}
	return `check the indentation, put a space after each colon, and put quotes around text that has ": " in it or starts with a symbol`
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return resolve(node).ShortTag() == "!!null" }

func isMerge(key *yaml.Node) bool { return key.ShortTag() == "!!merge" }

// pair is one member of a mapping.
type pair struct {
	name       string
	key, value *yaml.Node
}

// members lists a mapping's members, followed by those that it takes from others through <<. Of two
// with one name the last is kept, and repeated is told.
func members(node *yaml.Node, repeated func(first, second pair)) []pair {
	var own, merged []pair
	index := map[string]int{}
	for kv := range slices.Chunk(resolve(node).Content, 2) {
		p := pair{name: resolve(kv[0]).Value, key: kv[0], value: kv[1]}
		if sources := mergeSources(p); sources != nil {
			for _, source := range sources {
				merged = append(merged, members(source, repeated)...)
			}
		} else if i, ok := index[p.name]; !ok {
			index[p.name] = len(own)
			own = append(own, p)
		} else {
			if repeated != nil {
				repeated(own[i], p)
			}
			own[i] = p
		}
	}
	for _, p := range merged {
		if _, ok := index[p.name]; !ok {
			index[p.name] = len(own)
			own = append(own, p)
		}
	}
	return own
}

// mergeSources returns the mappings that a << member names, or nil for any other member.
func mergeSources(p pair) []*yaml.Node {
	if !isMerge(p.key) {
		return nil
	}
	sources := []*yaml.Node{p.value}
	if value := resolve(p.value); value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	if slices.ContainsFunc(sources, func(n *yaml.Node) bool { return resolve(n).Kind != yaml.MappingNode }) {
		return nil
	}
	return sources
}
