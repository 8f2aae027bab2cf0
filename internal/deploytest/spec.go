package deploytest

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"go.yaml.in/yaml/v3"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// Spec is a platform's published OpenAPI 3 document, or Swagger 2 in a file named *.swagger.*. These are not part
// of the project, so traffic is checked only when CAST_TEST_SPECS names a folder that has them.
type Spec struct {
	File string
	// Prefix is the start of a request's path that the document's paths leave out.
	Prefix string
	// Except lists where the document is known to be wrong or silent, as "POST /apps/{app_name}/secrets"
	// for one of its operations, or as the start of a path that it lacks, such as "/api/v1/".
	Except []string
}

// SpecFile returns the path of a published document, or "" if there is no folder of them.
func SpecFile(name string) string {
	if dir := os.Getenv("CAST_TEST_SPECS"); dir != "" {
		return filepath.Join(dir, name)
	}
	return ""
}

var documents sync.Map // path -> func() (*openapi3.T, error)

func loadDocument(path string) (*openapi3.T, error) {
	if !strings.Contains(filepath.Base(path), ".swagger.") {
		return openapi3.NewLoader().LoadFromFile(path)
	}
	var plain any
	var old openapi2.T
	data, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(data, &plain)
	}
	if err == nil {
		data, err = jsonx.Marshal(plain)
	}
	if err == nil {
		err = old.UnmarshalJSON(data)
	}
	if err != nil {
		return nil, err
	}
	return openapi2conv.ToV3(&old)
}

// Checking fails the test for a request or an answer that the document does not allow.
func (s *Spec) Checking(t testing.TB, api http.Handler) http.Handler {
	if s == nil || SpecFile(s.File) == "" {
		return api
	}
	load, _ := documents.LoadOrStore(s.File, sync.OnceValues(func() (*openapi3.T, error) {
		return loadDocument(SpecFile(s.File))
	}))
	document, err := load.(func() (*openapi3.T, error))()
	if err != nil {
		t.Fatal(err)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		input := s.match(document, r)
		if input == nil && !slices.ContainsFunc(s.Except, func(start string) bool { return strings.HasPrefix(r.URL.Path, start) }) {
			t.Errorf("%s has no %s %s", s.File, r.Method, r.URL.Path)
		}
		if input == nil || slices.Contains(s.Except, r.Method+" "+input.Route.Path) {
			api.ServeHTTP(w, r)
			return
		}
		if err := openapi3filter.ValidateRequest(r.Context(), input); err != nil {
			t.Errorf("%s %s breaks %s: %v", r.Method, r.URL, s.File, err)
		}
		answer := httptest.NewRecorder()
		api.ServeHTTP(answer, r)
		if err := openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input, Options: input.Options,
			Status: answer.Code, Header: answer.Header(), Body: io.NopCloser(bytes.NewReader(answer.Body.Bytes())),
		}); err != nil {
			t.Errorf("the answer to %s %s breaks %s: %v", r.Method, r.URL, s.File, err)
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // the caller may have left
	})
}

func (s *Spec) match(document *openapi3.T, r *http.Request) *openapi3filter.RequestValidationInput {
	segments := strings.Split(strings.TrimPrefix(r.URL.EscapedPath(), s.Prefix), "/")
	for _, path := range document.Paths.InMatchingOrder() {
		item, values := document.Paths.Value(path), map[string]string{}
		matches := slices.EqualFunc(strings.Split(path, "/"), segments, func(want, got string) bool {
			values[strings.Trim(want, "{}")] = got
			return want == got || strings.HasPrefix(want, "{")
		})
		if operation := item.GetOperation(r.Method); matches && operation != nil {
			return &openapi3filter.RequestValidationInput{
				Request: r, PathParams: values,
				Route:   &routers.Route{Spec: document, Path: path, PathItem: item, Method: r.Method, Operation: operation},
				Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
			}
		}
	}
	return nil
}
