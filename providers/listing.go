package providers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/spec"
)

const (
	// askTimeout bounds a question about models, which somebody is waiting on.
	askTimeout = 3 * time.Second
	// The longest real lists have a few MiB, and ids of under a hundred bytes.
	maxListing = 16 << 20
	maxModelID = 256
)

// Listing describes a provider to the operator.
type Listing struct {
	// Name is the prefix of its models.
	Name  string `json:"name"`
	Title string `json:"title"`
	// KeyVariable is empty for a server that the operator added.
	KeyVariable string `json:"key_variable,omitempty"`
	HasKey      bool   `json:"has_key"`
	// Ready says that it has all that it needs, which for some is no key.
	Ready bool `json:"ready"`
	// Models are as brain.model takes them. They are the provider's own list if Live, or else a few well-known ones.
	Models []string `json:"models"`
	Live   bool     `json:"live"`
}

// notForChat marks the ids in a provider's list that cannot hold a conversation.
var notForChat = []string{
	"embed", "rerank", "moderation", "tts", "whisper", "transcribe", "audio", "realtime", "voice", "dall-e", "image",
	"video", "sora", "veo-", "davinci", "babbage", "turbo-instruct", "search-preview", "deep-research",
}

// List describes the built-in providers and then servers. It asks those that are ready for their
// models, all at once, for three seconds at most.
func (r *Registry) List(ctx context.Context, servers []spec.Provider) []Listing {
	all := slices.Clone(services)
	for _, server := range servers {
		all = append(all, *addedService(server))
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	listings := make([]Listing, len(all))
	var wg sync.WaitGroup
	for i := range all {
		wg.Go(func() { listings[i] = r.describe(ctx, &all[i]) })
	}
	wg.Wait()
	return listings
}

func (r *Registry) describe(ctx context.Context, s *service) Listing {
	e, failure := r.endpoint(s)
	listing := Listing{Name: s.name, Title: s.title, KeyVariable: s.keyVar, HasKey: e.key != "", Ready: failure == nil}
	ids := s.starters
	if listing.Ready {
		if live := r.modelIDs(ctx, &e); live != nil {
			ids, listing.Live = live, true
		}
	}
	for _, id := range ids {
		if !containsAny(strings.ToLower(id), notForChat) {
			listing.Models = append(listing.Models, s.name+"/"+id)
		}
	}
	return listing
}

// modelIDs is nil when the provider does not say.
func (r *Registry) modelIDs(ctx context.Context, e *endpoint) []string {
	list, err := e.client(asker{e}).ListModels(ctx)
	if err != nil {
		r.options.Log.DebugContext(ctx, "a provider did not list its models", "provider", e.service.name, "error", e.scrub(err.Error()))
		return nil
	}
	var ids []string
	for _, model := range list.Models {
		if model.ID != "" && len(model.ID) <= maxModelID {
			ids = append(ids, strings.TrimPrefix(model.ID, "models/")) // Gemini's have that prefix only here
		}
	}
	slices.Sort(ids)
	return ids
}

// asker sends go-openai's questions about models.
type asker struct{ *endpoint }

func (a asker) Do(request *http.Request) (*http.Response, error) {
	if a.service.traits.has(speaksAnthropic) && strings.HasSuffix(request.URL.Path, "/models") {
		request.URL.RawQuery = "limit=1000"
	}
	response, err := a.send(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxListing))
	if err = cmp.Or(err, jsonx.Bounded(answer)); err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(answer))
	return response, nil
}

// CheckModel fails, with a suggestion, if the provider says that it has no such model. A provider that
// has no key yet or gives no answer in three seconds has said nothing. Nor has a server that the
// operator added, since many answer to names that they do not list.
func (r *Registry) CheckModel(ctx context.Context, model string, servers []spec.Provider) error {
	if model == Echo {
		return nil
	}
	s, id, err := route(model, servers)
	if err != nil {
		return err
	}
	e, failure := r.endpoint(s)
	if failure != nil || s.added != nil || strings.Contains(id, "@preset/") {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	ids := r.modelIDs(ctx, &e)
	listed := func(id string) bool { return slices.Contains(ids, id) }
	base, _, _ := strings.Cut(id, ":") // OpenRouter takes variants such as :nitro on any model
	if ids == nil || listed(id) || listed(id+":latest") || s.name == openRouter && listed(base) || !denies(ctx, &e, id) {
		return nil
	}
	message := fmt.Sprintf("%s has no model %s; did you mean %s/%s?", s.title, id, s.name, closest(id, ids))
	if s.traits.has(local) {
		message += fmt.Sprintf(" If not, run `ollama pull %s`.", id)
	}
	return &Error{Kind: NoModel, Message: message}
}

// denies asks about an id that is not in the list, since lists leave out aliases.
func denies(ctx context.Context, e *endpoint, id string) bool {
	if strings.ContainsAny(id, "?#% ") || strings.Contains(id, "..") {
		return true // no id looks like this, and it would ask about something else
	}
	model, err := e.client(asker{e}).GetModel(ctx, id)
	status := 0
	if refusal, ok := errors.AsType[*openai.APIError](err); ok {
		status = refusal.HTTPStatusCode
	} else if refusal, ok := errors.AsType[*openai.RequestError](err); ok {
		status = refusal.HTTPStatusCode
	}
	return err == nil && model.ID == "" ||
		slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, status)
}

// closest is the id that shares the most pairs of letters with wrong, for its length.
func closest(wrong string, ids []string) string {
	wrong = strings.ToLower(wrong)
	best, bestScore := "", -1.0
	for _, id := range ids {
		shared, lower := 0, strings.ToLower(id)
		for i := range len(wrong) - 1 {
			if strings.Contains(lower, wrong[i:i+2]) {
				shared++
			}
		}
		if score := float64(shared) / float64(len(wrong)+len(id)); score > bestScore {
			best, bestScore = id, score
		}
	}
	return best
}
