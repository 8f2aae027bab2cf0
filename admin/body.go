package admin

import (
	"bytes"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
)

// versionIn names a member of the body that is a version, which scripts also write as a number.
func versionIn(member string) option {
	return func(op *huma.Operation) { op.Metadata["version"] = member }
}

// plainJSON takes a trimmed body for JSON whatever its Content-Type, since `curl -d` calls it a form. No body
// is an empty object.
func plainJSON(body []byte) ([]byte, error) {
	if len(body) == 0 {
		body = []byte("{}")
	}
	if err := jsonx.Unmarshal(body, new(jsonx.Span)); err != nil {
		return nil, fault.New(fault.Invalid, "the body is %s", jsonx.Explain(err))
	}
	return body, nil
}

// prepareJSON leaves the request with a body that huma can take as it is.
func (op *operation) prepareJSON(r *http.Request) error {
	body, err := web.ReadBody(r)
	if err == nil {
		body, err = plainJSON(body)
	}
	if err != nil {
		return err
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
