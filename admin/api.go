package admin

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
)

// api is the operations and their document. It is huma's adapter too, so that it sees each request first.
type api struct {
	huma     huma.API
	log      *slog.Logger
	mux      *http.ServeMux
	names    map[reflect.Type]string
	document func() ([]byte, error)
}

// By default huma lets "Approved" pass for "approved", which the decoder would then skip and leave false.
func init() { huma.ValidateStrictCasing = true }

func newAPI(log *slog.Logger, conceal huma.Transformer) *api {
	a := &api{log: log, mux: http.NewServeMux(), names: map[reflect.Type]string{}}
	format := huma.Format{Marshal: writeJSON, Unmarshal: jsonx.UnmarshalBounded} // prepareJSON has bounded it
	a.huma = huma.NewAPI(huma.Config{
		OpenAPI:      a.newDocument(),
		Formats:      map[string]huma.Format{jsonType: format, "json": format},
		Transformers: []huma.Transformer{rewordValidation, conceal},
		// A misspelt dry_run must not make the change for real.
		RejectUnknownQueryParameters: true,
	}, a)
	return a
}

func writeJSON(w io.Writer, value any) error {
	data, err := jsonx.Marshal(value)
	if err == nil {
		_, _ = w.Write(append(data, '\n')) // a client that has left is nobody's fault
	}
	return err
}

// route registers an operation. pattern is a method and a path as [http.ServeMux] takes them, and id
// is the name of its method in the SDKs. The handler's input and output are as [huma.Register] describes.
func route[I, O any](a *api, scope access.Scope, pattern, id, summary string, handle func(context.Context, *I) (*O, error), options ...option) {
	method, target, _ := strings.Cut(pattern, " ")
	op := huma.Operation{
		Method: method, Path: strings.ReplaceAll(target, "...}", "}"), OperationID: id, Summary: summary,
		Metadata: map[string]any{"pattern": pattern, "scope": scope},
		// The body has been read by the time huma looks at it.
		MaxBodyBytes: -1,
	}
	a.describe(&op, scope, new(O), options)
	huma.Register(a.huma, op, func(ctx context.Context, in *I) (*O, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, a.problem(ctx, id, err)
		}
		return out, nil
	})
}

// operation is a registered operation, as the mux holds it.
type operation struct {
	*huma.Operation
	api    *api
	handle func(huma.Context)
}

// Handle is how huma hands over an operation.
func (a *api) Handle(op *huma.Operation, handle func(huma.Context)) {
	a.mux.Handle(op.Metadata["pattern"].(string), &operation{op, a, handle})
}

func (a *api) find(r *http.Request) *operation {
	handler, _ := a.mux.Handler(r)
	op, _ := handler.(*operation)
	return op
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if a.find(r) != nil {
		a.mux.ServeHTTP(w, r)
	} else {
		a.problem(r.Context(), Mount, a.whyNoRoute(w, r)).write(w)
	}
}

func (a *api) whyNoRoute(w http.ResponseWriter, r *http.Request) error {
	if err := web.Authorize(r.Context(), access.Read); fault.Is(err, fault.Unauthenticated) {
		return err
	}
	if path.Clean(r.URL.Path) != strings.TrimSuffix(r.URL.Path, "/") {
		return fault.New(fault.Invalid, "write the path without ., .. or //")
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if a.find(&http.Request{Method: method, URL: r.URL}) != nil {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return fault.New(fault.NotFound, "there is no such route; /openapi.json lists them all")
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return newProblem(http.StatusMethodNotAllowed, "this route takes "+strings.Join(allowed, ", "))
}

func (op *operation) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	scope := op.Metadata["scope"].(access.Scope)
	if other, has := op.Metadata["otherScope"].(access.Scope); has && access.From(r.Context()).Can(other) {
		scope = other
	}
	_, isUpload := op.Metadata["upload"]
	err := web.Authorize(r.Context(), scope)
	if err == nil {
		err = op.checkGuards(r)
	}
	if err == nil && !isUpload && op.RequestBody != nil && op.RequestBody.Content[jsonType] != nil {
		err = op.prepareJSON(r)
	} else if err == nil && isUpload && strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "multipart/") {
		// Taken as it is, the form's own lines would become a part of the file or the secret.
		err = fault.New(fault.Invalid, "the body is a multipart form; send the bytes alone, as curl's --data-binary @FILE does")
	}
	if err != nil {
		op.api.problem(r.Context(), op.OperationID, err).write(w)
		return
	}
	op.handle(humago.NewContext(op.Operation, r, w))
}
