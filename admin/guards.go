package admin

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/web"
)

// checkGuards refuses a change with a parameter that huma would pass over, and so make for real what was meant as
// a dry run: one that is empty, as an unset variable leaves it, or malformed, or given twice. It also refuses
// an If-Match that nothing would check.
func (op *operation) checkGuards(r *http.Request) error {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return nil
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return fault.New(fault.Invalid, "the query cannot be read: join its parameters with &, and write ; as %%3B and %% as %%25")
	}
	for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
		name, value, assigned := strings.Cut(pair, "=") // a name alone means true
		name, _ = url.QueryUnescape(name)               // it has been parsed
		switch {
		case assigned && value == "" && name != "summary":
			return fault.New(fault.Invalid, "%.80s: is empty; give it a value, or leave it out", name)
		case len(query[name]) > 1:
			return fault.New(fault.Invalid, "%.80s: is given more than once; keep one", name)
		}
	}
	for _, name := range []string{"If-Match", web.IdempotencyKey} {
		if _, err := web.Guard(r, name); err != nil {
			return err
		}
	}
	conditional := slices.ContainsFunc(op.Parameters, func(p *huma.Param) bool { return p.Name == "If-Match" })
	if !conditional && r.Header.Get("If-Match") != "" {
		return fault.New(fault.Stale, "If-Match: this route cannot check it, so nothing was done; leave it out")
	}
	return nil
}
