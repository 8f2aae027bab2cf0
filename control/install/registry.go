package install

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/termtext"
)

const (
	requestTime = 20 * time.Second
	maxAnswer   = 8 << 20
	freshTime   = 10 * time.Minute
	maxPages    = 64
)

// Registry is a client of the MCP Registry's API, version 0.1.
type Registry struct {
	URL string

	mu    sync.Mutex
	pages map[string]Page
}

// Listing is a server in the registry. Its text is the publisher's.
type Listing struct {
	Name        string   `json:"name"`
	Version     string   `json:"version"`
	Description string   `json:"description"`
	Repository  string   `json:"repository,omitempty"`
	Deprecated  bool     `json:"deprecated"`
	Options     []string `json:"options" doc:"The ways to install it, such as remote or npm."`
}

// Page is part of a search's result. It can be short, or empty, before the last.
type Page struct {
	Listings []Listing `json:"items"`
	Next     string    `json:"next,omitempty"`
	fetched  time.Time
}

// Search lists the latest version of each server that has the text in its name. A page is kept for a
// while, and for longer when the registry is down.
func (r *Registry) Search(ctx context.Context, text, cursor string, limit int) (Page, error) {
	query := url.Values{"version": {"latest"}, "limit": {strconv.Itoa(limit)}}
	if text = strings.Join(strings.Fields(text), "-"); text != "" { // no name has a space
		query.Set("search", text)
	}
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	path := "/v0.1/servers?" + query.Encode()
	r.mu.Lock()
	kept, has := r.pages[path]
	r.mu.Unlock()
	if has && time.Since(kept.fetched) < freshTime {
		return kept, nil
	}
	var answer struct {
		Servers  []jsonx.Raw `json:"servers"`
		Metadata struct {
			Next string `json:"nextCursor"`
		} `json:"metadata"`
	}
	if err := r.get(ctx, path, &answer); err != nil {
		switch {
		case has:
			return kept, nil
		case fault.Is(err, fault.NotFound):
			err = fault.New(fault.Unavailable, "there is no MCP registry at CAST_MCP_REGISTRY_URL")
		}
		return Page{}, err
	}
	page := Page{Next: answer.Metadata.Next, fetched: time.Now()}
	for _, raw := range answer.Servers {
		if e, err := readEntry(raw); err == nil && !e.withdrawn() { // one odd entry does not spoil the page
			page.Listings = append(page.Listings, e.listing())
		}
	}
	r.keep(path, page)
	return page, nil
}

func (r *Registry) keep(path string, page Page) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pages == nil || len(r.pages) >= maxPages {
		r.pages = map[string]Page{}
	}
	r.pages[path] = page
}

var registryName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+$`) })

// entry is never cached, since a server may have been withdrawn for abuse.
func (r *Registry) entry(ctx context.Context, name, version string) (*entry, error) {
	if !registryName().MatchString(name) {
		return nil, fault.New(fault.Invalid, "name: give the whole name, such as io.github.owner/server; a search shows it")
	}
	var raw jsonx.Raw
	switch err := r.get(ctx, "/v0.1/servers/"+url.PathEscape(name)+"/versions/"+url.PathEscape(version), &raw); {
	case fault.Is(err, fault.NotFound):
		return nil, fault.New(fault.NotFound, "the registry has no %s at version %.40q", name, version)
	case err != nil:
		return nil, err
	}
	switch e, err := readEntry(raw); {
	case err != nil:
		return nil, fault.New(fault.Invalid, "the registry's entry for %s cannot be read: %s", name, err)
	case e.Server.Name != name || version != "latest" && e.Server.Version != version:
		return nil, fault.New(fault.Unavailable, "the registry answered with another server than %s", name)
	case e.withdrawn():
		return nil, fault.New(fault.Conflict, "the registry has withdrawn %s, which it mostly does for abuse", name)
	default:
		return e, nil
	}
}

func (r *Registry) get(ctx context.Context, path string, answer any) error {
	failed := func(what string, cause error) error {
		return &fault.Error{Kind: fault.Unavailable, Message: "the MCP registry " + what + "; try again later", Cause: cause}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(r.URL, "/")+path, nil)
	if err != nil {
		return failed("has a wrong address in CAST_MCP_REGISTRY_URL", err)
	}
	request.Close = true // the next request is a person's decision away
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return failed("cannot be reached", err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return fault.New(fault.NotFound, "the registry does not have it")
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return fault.New(fault.Invalid, "the registry refuses the request; if it has a cursor, start again without it")
	default:
		return failed(fmt.Sprintf("answered with status %d", response.StatusCode), nil)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err == nil {
		err = jsonx.Unmarshal(body, answer)
	}
	if err != nil {
		return failed("gave an answer that cannot be read", err)
	}
	return nil
}

// line makes a publisher's text fit to show.
func line(text string) string { return fmt.Sprintf("%.300s", termtext.Line(text)) }
