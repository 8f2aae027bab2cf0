package schema

import "strings"

// maxSteps is about a second of the validator's time, and several times what the longest answers need.
const maxSteps = 1_000_000

// work counts beforehand the most that the validator could do, since nothing can interrupt it. A schema
// that comes back to itself by two ways doubles that with each level of the value.
type work struct {
	refs *references
	// patterns has the width of each.
	patterns map[string]int
	left     int
}

// fits takes off the steps of applying a schema to a value, and reports whether any are left.
func (w *work) fits(schema, value any, depth int) bool {
	keywords, _ := schema.(map[string]any)
	text, _ := value.(string)
	// An error is copied at each level on its way up.
	w.left -= 1 + depth/16 + len(text)/256
	for keyword, argument := range keywords {
		if w.left < 0 {
			break
		}
		for _, sub := range inPlace(keyword, argument) {
			w.fits(sub, value, depth+1)
		}
		w.apply(strings.ToLower(keyword), argument, keywords, value, depth+1)
	}
	return w.left >= 0
}

func (w *work) apply(keyword string, argument any, schema map[string]any, value any, depth int) {
	members, _ := value.(map[string]any)
	items, _ := value.([]any)
	named, _ := argument.(map[string]any)
	listed, isList := argument.([]any)
	switch keyword {
	case "$ref":
		ref, _ := argument.(string)
		w.fits(w.refs.find(ref), value, depth)
	case "enum", "required":
		w.left -= len(listed) / 16
	case "properties":
		w.left -= len(named) / 16
		for name, member := range members {
			w.fits(named[name], member, depth)
		}
	case "pattern":
		pattern, _ := argument.(string)
		text, _ := value.(string)
		w.match(pattern, text)
	case "patternproperties":
		for pattern, sub := range named {
			if w.left < 0 {
				break
			}
			for name := range members {
				w.match(pattern, name)
			}
			w.each(sub, members, nil, depth)
		}
	case "additionalproperties", "unevaluatedproperties":
		declared, _ := schema["properties"].(map[string]any)
		w.each(argument, members, declared, depth)
	case "propertynames":
		for name := range members {
			w.fits(argument, name, depth)
		}
	case "items", "prefixitems", "additionalitems", "unevaluateditems", "contains", "uniqueitems":
		for i := 0; i < len(items) && w.left >= 0; i++ {
			if !isList {
				w.fits(argument, items[i], depth)
			} else if i < len(listed) {
				w.fits(listed[i], items[i], depth)
			}
		}
	}
}

// match takes off the worst case, in which each character meets the pattern's whole width.
func (w *work) match(pattern, text string) { w.left -= w.patterns[pattern] * len(text) / 256 }

func (w *work) each(schema any, members, except map[string]any, depth int) {
	for name, member := range members {
		if _, skip := except[name]; !skip && !w.fits(schema, member, depth) {
			return
		}
	}
}
