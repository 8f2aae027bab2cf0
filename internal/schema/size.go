package schema

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
)

const (
	// maxDepth bounds a schema's nesting, since the validator's decoder reads each level once for every level above it.
	maxDepth = 64
	// maxPatternSize bounds all of a schema's patterns together. A short one such as .{0,1000} compiles to thousands of instructions.
	maxPatternSize = 100_000
)

// sizes measures a schema before it is compiled, which takes far more than its length suggests.
type sizes struct {
	// patterns has the width of each.
	patterns map[string]int
	total    int
}

// checkSize returns the width of each pattern, or refuses a schema that would take long to compile.
func checkSize(root map[string]any) (map[string]int, error) {
	s := sizes{patterns: map[string]int{}}
	return s.patterns, s.walk(root, 1)
}

func (s *sizes) walk(node any, depth int) error {
	inner, _ := node.([]any)
	object, _ := node.(map[string]any)
	for name, value := range object {
		if pattern, ok := value.(string); ok && strings.EqualFold(name, "pattern") {
			s.add(pattern)
		} else if named, ok := value.(map[string]any); ok && strings.EqualFold(name, "patternProperties") {
			for pattern := range named {
				s.add(pattern)
			}
		}
		inner = append(inner, value)
	}
	switch {
	case len(inner) > 0 && depth > maxDepth:
		return fmt.Errorf("it nests deeper than %d levels", maxDepth)
	case s.total > maxPatternSize:
		return fmt.Errorf("its patterns have more than %d parts once their repeats are written out: use maxLength in place of a long {n,m}", maxPatternSize)
	}
	for _, value := range inner {
		if err := s.walk(value, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *sizes) add(pattern string) {
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil { // the validator reports one that does not parse
		s.patterns[pattern] = width(parsed)
		s.total += instructions(parsed)
	}
}

// width is about how many of a pattern's instructions one character can meet. A repeat that can start at only
// one place, as in ^[a-z]{1,255}$, has one copy at work at a time.
func width(re *syntax.Regexp) int {
	count := instructions(re)
	if re.Op != syntax.OpConcat || re.Sub[0].Op != syntax.OpBeginText {
		return count
	}
	fixed := []syntax.Op{syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL}
	for _, part := range re.Sub[1:] {
		if part.Op == syntax.OpRepeat && slices.Contains(fixed, part.Sub[0].Op) {
			return count - instructions(part) + 1 + instructions(part.Sub[0])
		}
		if !slices.Contains(fixed, part.Op) {
			break
		}
	}
	return count
}

// instructions is about how many a pattern compiles to.
func instructions(re *syntax.Regexp) int {
	count := 1
	for _, sub := range re.Sub {
		count += instructions(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpRepeat:
		return count * max(re.Min, re.Max, 1)
	}
	return count
}
