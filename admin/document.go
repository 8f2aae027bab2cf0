package admin

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/version"
)

const (
	jsonType    = "application/json"
	problemType = "application/problem+json"
	textType    = "text/plain"
	junitType   = "application/xml"
	archiveType = "application/gzip"
	rawType     = "application/octet-stream"
)

const otherDoors = "Chat follows other specifications, and takes a token with the chat scope: " +
	"A2A at POST / and under /a2a, as /.well-known/agent-card.json describes; OpenAI's chat completions under /v1; and MCP at /mcp. " +
	"POST /query and GET /ws stream a run's events, as docs/streaming.md describes."

func (a *api) newDocument() *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", a.schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[huma.ErrorModel](), reflect.TypeFor[problem]())
	schemas.RegisterTypeAlias(reflect.TypeFor[jsonx.Raw](), reflect.TypeFor[json.RawMessage]())
	return &huma.OpenAPI{
		Info: &huma.Info{Title: "Cast admin API", Version: version.String(), Description: otherDoors},
		Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
			"bearer": {Type: "http", Scheme: "bearer", Description: "A token with the operation's scope. The admin scope includes all others."},
		}},
	}
}

// named gives T's schema another name than T's own, which may be vague or taken outside its package.
// It comes before the first operation that uses T.
func named[T any](a *api, name string) { a.names[reflect.TypeFor[T]()] = name }

func (a *api) schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if strings.HasPrefix(t.Name(), "page[") {
		return a.schemaName(t.Field(0).Type.Elem(), hint) + "Page"
	}
	return cmp.Or(a.names[t], huma.DefaultSchemaNamer(t, hint))
}

func (a *api) schema(t reflect.Type) *huma.Schema {
	return a.huma.OpenAPI().Components.Schemas.Schema(t, true, "")
}

// option adds to an operation what its types cannot say.
type option func(*huma.Operation)

// status is the status of success, where that is neither 200 with a body nor 204 without.
func status(code int) option { return func(op *huma.Operation) { op.DefaultStatus = code } }

// orScope admits a second scope.
func orScope(scope access.Scope) option {
	return func(op *huma.Operation) {
		op.Metadata["otherScope"] = scope
		op.Security = append(op.Security, map[string][]string{"bearer": {string(scope)}})
	}
}

// reveals marks an operation whose job is to hand out a token.
func reveals(op *huma.Operation) { op.Metadata["reveals"] = true }

// accepts declares the body of an operation whose input has an [Upload].
func accepts(mediaType string) option {
	return func(op *huma.Operation) {
		op.Metadata["upload"] = &huma.RequestBody{Required: true, Content: rawContent(mediaType)}
	}
}

// acceptsJSON is [accepts] for a T that is too large to leave to huma.
func acceptsJSON[T any](a *api) option {
	return func(op *huma.Operation) {
		op.Metadata["upload"] = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{jsonType: {Schema: a.schema(reflect.TypeFor[T]())}}}
	}
}

// produces declares the body of an operation that returns a [download].
func produces(mediaType string) option {
	return func(op *huma.Operation) {
		op.Responses[strconv.Itoa(http.StatusOK)] = &huma.Response{Content: rawContent(mediaType)}
	}
}

func rawContent(mediaType string) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
}

func (a *api) describe(op *huma.Operation, scope access.Scope, output any, options []option) {
	op.Tags = []string{strings.Split(op.Path, "/")[2]}
	op.Security = []map[string][]string{{"bearer": {string(scope)}}}
	op.Responses = map[string]*huma.Response{"default": {
		Description: "What went wrong, and what to do about it.",
		Content:     map[string]*huma.MediaType{problemType: {Schema: a.schema(reflect.TypeFor[problem]())}},
	}}
	if stream, ok := output.(interface{ eventType() reflect.Type }); ok {
		op.Responses[strconv.Itoa(http.StatusOK)] = &huma.Response{
			Description: "Server-sent events. The schema is that of one event's data.",
			Content:     map[string]*huma.MediaType{"text/event-stream": {Schema: a.schema(stream.eventType())}},
		}
	}
	if both, ok := output.(interface{ pageType() reflect.Type }); ok {
		op.Responses[strconv.Itoa(http.StatusOK)].Content[jsonType] = &huma.MediaType{Schema: a.schema(both.pageType())}
	}
	for _, apply := range options {
		apply(op)
	}
}

// finishDocument corrects what huma assumes, once every operation is registered.
func (a *api) finishDocument() {
	document := a.huma.OpenAPI()
	schemas := document.Components.Schemas
	for _, schema := range schemas.Map() {
		for _, property := range schema.Properties {
			property.Nullable = property.Nullable && property.Type != huma.TypeArray // an empty list is []
		}
	}
	for _, item := range document.Paths {
		for _, op := range []*huma.Operation{item.Post, item.Put, item.Patch, item.Delete} {
			if op == nil {
				continue
			}
			if body, ok := op.Metadata["upload"].(*huma.RequestBody); ok {
				op.RequestBody = body
			} else if op.RequestBody != nil && op.RequestBody.Content[jsonType] != nil {
				if schema := schemas.SchemaFromRef(op.RequestBody.Content[jsonType].Schema.Ref); schema != nil {
					op.RequestBody.Required = len(schema.Required) > 0
				}
			}
		}
	}
	a.document = sync.OnceValues(document.MarshalJSON)
}
