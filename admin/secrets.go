package admin

import (
	"bytes"
	"context"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/secrets"
)

func (d *Door) registerSecrets(a *api) {
	named[secrets.Info](a, "Secret")
	route(a, access.Read, "GET /admin/secrets", "listSecrets", "List the secrets' names", d.listSecrets)
	route(a, access.Admin, "PUT /admin/secrets/{name}", "putSecret", `Store a secret: the body is its value, or {"value": "…"}`,
		d.putSecret, accepts(textType))
	route(a, access.Admin, "DELETE /admin/secrets/{name}", "deleteSecret", "Delete a secret", d.deleteSecret)
}

func (d *Door) listSecrets(context.Context, *nothing) (*answer[page[secrets.Info]], error) {
	return list(d.Engine.Secrets.List(), "", nil)
}

func (d *Door) putSecret(ctx context.Context, in *struct {
	Name string `path:"name"`
	Upload
},
) (*nothing, error) {
	body, err := in.bytes()
	if err != nil {
		return nil, err
	}
	value, err := secretValue(bytes.TrimPrefix(body, []byte("\ufeff")), in.request.Header.Get("Content-Type"))
	if err != nil {
		return nil, err
	}
	return nil, d.Engine.Secrets.Put(ctx, access.From(ctx).Name, in.Name, value)
}

// secretValue does not go by the media type alone, since `curl -d` calls JSON a form. A secret cannot be
// read back, so a body that looks like a mistaken {"value": …} is refused, not stored as it is.
func secretValue(body []byte, mediaType string) (string, error) {
	var members map[string]any
	isObject := jsonx.Unmarshal(body, &members) == nil
	if value, isText := members["value"].(string); isObject && isText && len(members) == 1 {
		return value, nil
	}
	if _, hasValue := members["value"]; hasValue || strings.HasPrefix(mediaType, jsonType) {
		return "", fault.New(fault.Invalid, `value: send exactly {"value": "…"} with a string, or the secret itself as text/plain`)
	}
	return string(body), nil
}

func (d *Door) deleteSecret(ctx context.Context, in *byName) (*nothing, error) {
	return nil, d.Engine.Secrets.Delete(ctx, access.From(ctx).Name, in.Name)
}

// conceal masks an answer for a caller who can read the agent but not change it. A token or a secret that was
// pasted into a file stays in the history for good, and would give that caller all that it allows.
func (d *Door) conceal(ctx huma.Context, _ string, body any) (any, error) {
	op := ctx.Operation()
	if scope := op.Metadata["scope"]; scope != access.Read && scope != access.Deploy ||
		op.Metadata["reveals"] != nil || access.From(ctx.Context()).Can(access.Admin) {
		return body, nil
	}
	data, err := jsonx.Marshal(body)
	return d.Engine.Secrets.Masker.MaskJSON(data), err
}

// concealFile is [Door.conceal] for a file's bytes.
func (d *Door) concealFile(ctx context.Context, data []byte) []byte {
	if access.From(ctx).Can(access.Admin) {
		return data
	}
	return []byte(d.Engine.Secrets.Masker.Mask(string(data)))
}
