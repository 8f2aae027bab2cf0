package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/internal/wording"
)

const fetchDescription = "Get a web page, text file or image. HTML comes back as text, a page at a time."

const (
	fetchTimeout = 30 * time.Second
	maxBody      = 10 << 20
)

type fetchArguments struct {
	URL    string `json:"url"             jsonschema:"An http or https URL"`
	Offset int    `json:"offset,omitzero" jsonschema:"Bytes of the text to skip, to go on with a long page"`
}

func fetch(ctx context.Context, scope *Scope, a fetchArguments) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSpace(a.URL), nil)
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return Result{}, errors.New("url must be a whole URL that starts with https:// or http://")
	}
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	result, err := send(scope.Web, request)
	if err != nil {
		return Result{}, err
	}

	text := scope.mask(result.Text) // first, or a page could end within a secret
	if a.Offset > 0 && a.Offset >= len(text) {
		return Result{}, fmt.Errorf("the text has only %s", wording.Count(len(text), "byte"))
	}
	start := boundary(text, max(a.Offset, 0))
	end := boundary(text, start+pageSize)
	if result.Text = text[start:end]; end < len(text) {
		result.Text += fmt.Sprintf("\n[Cut: the text has %d bytes. Go on with offset %d.]", len(text), end)
	}
	return result, nil
}

// send makes a request, and turns the response into what a model can read.
func send(client *http.Client, request *http.Request) (Result, error) {
	if request.UserAgent() == "" {
		request.Header.Set("User-Agent", "Cast")
	}
	response, err := client.Do(request)
	if err != nil {
		return Result{}, requestError(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if err != nil {
		return Result{}, requestError(err)
	}
	if len(body) > maxBody {
		return Result{}, fmt.Errorf("the response (HTTP %s) is larger than %d MiB", response.Status, maxBody>>20)
	}

	text, isText := bodyText(response, body)
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		return Result{Text: strings.TrimSpace("HTTP " + response.Status + "\n" + text), Failed: true}, nil
	case !isText:
		return show("the response", body)
	case text == "":
		text = fmt.Sprintf("[HTTP %s, with no text.]", response.Status)
	}
	return Result{Text: text}, nil
}

func bodyText(response *http.Response, body []byte) (string, bool) {
	contentType := response.Header.Get("Content-Type")
	if contentType == "" {
		contentType = http.DetectContentType(body)
	}
	// With nothing declared, the library's guess is Windows-1252 even for UTF-8 that starts as ASCII.
	if encoding, _, certain := charset.DetermineEncoding(body, contentType); certain || !utf8.Valid(body) {
		body, _ = encoding.NewDecoder().Bytes(body) // it replaces what it cannot decode
	}
	text, ok := asText(body)
	if kind, _, _ := mime.ParseMediaType(contentType); ok && (kind == "text/html" || kind == "application/xhtml+xml") {
		text = readable(text, response.Request.URL)
	}
	return text, ok
}

// requestError leaves out the URL, which may hold a secret, and the addresses of the server's own network.
func requestError(err error) error {
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("the host %s was not found", e.Name)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the request timed out")
	}
	if errors.Is(err, netguard.ErrPrivate) {
		return fmt.Errorf("refused: %w", netguard.ErrPrivate)
	}
	if e, ok := errors.AsType[*net.OpError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("the request failed: %w", netguard.WithoutURL(err))
}
