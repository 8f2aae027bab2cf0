package admin

import (
	"bytes"
	"cmp"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
)

// upTo lets a JSON body be larger than [web.MaxBody], and have more values.
func upTo(limit int64) option { return func(op *huma.Operation) { op.Metadata["limit"] = limit } }

// versionIn names a member of the body that is a version, which scripts also write as a number.
func versionIn(member string) option {
	return func(op *huma.Operation) { op.Metadata["version"] = member }
}

// readJSON takes the body for JSON whatever its Content-Type, since `curl -d` calls it a form. No body
// is an empty object.
func (op *operation) readJSON(r *http.Request) error {
	limit, _ := op.Metadata["limit"].(int64)
	body, err := web.ReadUpTo(r, cmp.Or(limit, web.MaxBody))
	if err != nil {
		return err
	}
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); len(body) == 0 {
		body = []byte("{}")
	}
	bounded := jsonx.Bounded
	if limit > 0 {
		bounded = jsonx.BoundedBySize
	}
	if err := bounded(body); err != nil {
		return fault.New(fault.TooLarge, "the request has %v", err)
	}
	if err := jsonx.Unmarshal(body, new(jsonx.Raw)); err != nil {
		return fault.New(fault.Invalid, "the body is %s", jsonx.Explain(err))
	}
	if member, has := op.Metadata["version"].(string); has {
		body, err = quoteNumber(body, member)
	}
	r.Header.Set("Content-Type", jsonType)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return err
}

// quoteNumber turns a member that is a number into the text that was sent, before a decoder makes 1.1 of 1.10.
func quoteNumber(body []byte, member string) ([]byte, error) {
	var members map[string]jsonx.Raw
	if isObject := jsonx.Unmarshal(body, &members) == nil; !isObject || members[member].Kind() != '0' {
		return body, nil
	}
	members[member] = jsonx.AppendString(nil, string(members[member]))
	return jsonx.Marshal(members)
}
