package web_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/web"
)

// lateReader is a transport whose last read of a request's body comes only once the response has begun. Its answer
// is the body, and ends as that read does.
type lateReader struct{ begun chan struct{} }

func (l lateReader) RoundTrip(r *http.Request) (*http.Response, error) {
	body := make([]byte, r.ContentLength)
	if _, err := io.ReadFull(r.Body, body); err != nil {
		return nil, err
	}
	answer, write := io.Pipe()
	go func() {
		_, _ = write.Write(body)
		<-l.begun
		_, err := io.Copy(io.Discard, r.Body)
		write.CloseWithError(err)
	}()
	return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: answer}, nil
}

func TestAQuickAnswerIsRelayedWhole(t *testing.T) {
	begun := make(chan struct{})
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: web.Relaying(lateReader{begun})})
	defer front.Close()
	response, err := http.Post(front.URL, "text/plain", strings.NewReader("Hello"))
	close(begun)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if answer, err := io.ReadAll(response.Body); string(answer) != "Hello" || err != nil {
		t.Errorf("the answer is %q, and ended with %v", answer, err)
	}
}
