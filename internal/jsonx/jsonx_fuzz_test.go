package jsonx

import (
	"errors"
	"reflect"
	"strings"
	"testing"
)

func TestBoundedCountsValues(t *testing.T) {
	list := func(value string, n int) string { return "[" + strings.Repeat(value+",", n-1) + value + "]" }
	for _, c := range []struct {
		name, data string
		want       error
	}{
		{"at the limit", list("{}", maxValues-1), nil},
		{"past it", list("0", maxValues), ErrTooMany},
		{"names do not count", list(`{"a":0}`, maxValues/2-1), nil},
		{"nor does what is in a string", `"` + list("{}", maxValues) + `"`, nil},
		{"nesting does", list(strings.Repeat("[", 1000)+strings.Repeat("]", 1000), maxValues/1000), ErrTooMany},
	} {
		if err := Bounded([]byte(c.data)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}

// FuzzMapStrings holds a change of the text against the same change of the decoded value.
func FuzzMapStrings(f *testing.F) {
	f.Add(` {"a\"" : [1.10, "\u0061", {"b":"xa"} ],"":null}`)
	change := func(text string) string { return strings.ReplaceAll(text, "a", `a"`) }
	var changeAll func(value any) any
	changeAll = func(value any) any {
		switch value := value.(type) {
		case string:
			return change(value)
		case []any:
			for i := range value {
				value[i] = changeAll(value[i])
			}
		case map[string]any:
			changed := map[string]any{}
			for name, member := range value {
				changed[change(name)] = changeAll(member)
			}
			return changed
		}
		return value
	}
	f.Fuzz(func(t *testing.T, data string) {
		var before, after any
		changed := MapStrings(Raw(data), change)
		if !Raw(data).IsValid() || Unmarshal([]byte(data), &before) != nil {
			return
		}
		if err := Unmarshal(changed, &after); err != nil || !reflect.DeepEqual(after, changeAll(before)) {
			t.Fatalf("got %s: %v", changed, err)
		}
	})
}
