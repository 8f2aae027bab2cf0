package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/client"
	protocol "github.com/mark3labs/mcp-go/mcp"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// Offer is a resource, a template of resources or a prompt.
type Offer struct {
	Server      string           `json:"server"`
	Name        string           `json:"name"`
	Title       string           `json:"title,omitzero"`
	Description string           `json:"description,omitzero"`
	URI         string           `json:"uri,omitzero" doc:"Of a resource."`
	URITemplate string           `json:"uri_template,omitzero" doc:"Of a template."`
	MediaType   string           `json:"mime_type,omitzero"`
	Arguments   []PromptArgument `json:"arguments,omitzero" doc:"Of a prompt."`
}

// PromptArgument is a text that a prompt is filled in with.
type PromptArgument struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	Required    bool   `json:"required,omitzero"`
}

// Kind is a kind of [Offer], named as the member of a list's result that holds them.
type Kind string

// The kinds.
const (
	Resources Kind = "resources"
	Templates Kind = "resourceTemplates"
	Prompts   Kind = "prompts"
)

// Offers asks a server for its offers of one kind. With no name, it asks all that are ready.
func (s *Set) Offers(ctx context.Context, kind Kind, server string) ([]Offer, error) {
	if server != "" {
		return s.offersOf(ctx, kind, server)
	}
	var all []Offer
	for _, status := range s.Status() {
		if status.State == Ready {
			offers, err := s.offersOf(ctx, kind, status.Name)
			if err != nil {
				return nil, err
			}
			all = append(all, offers...)
		}
	}
	return all, nil
}

func (s *Set) offersOf(ctx context.Context, kind Kind, server string) (offers []Offer, err error) {
	addPage := func(result json.RawMessage) (json.RawMessage, error) {
		var page map[Kind]jsonx.Raw
		var more []Offer
		err := jsonx.Unmarshal(s.masked(result), &page)
		if err == nil && page[kind] != nil {
			err = jsonx.UnmarshalLoose(page[kind], &more)
		}
		if offers = append(offers, more...); len(offers) > maxTools {
			err = fmt.Errorf("it has more than %d %s", maxTools, kind)
		}
		if err != nil {
			return nil, err
		}
		return jsonx.Marshal(map[string]jsonx.Raw{"nextCursor": page["nextCursor"]})
	}
	err = s.Use(ctx, server, func(ctx context.Context, c *client.Client) (err error) {
		switch ctx, has := reading(ctx, bounded(addPage)), c.GetServerCapabilities(); {
		case kind == Resources && has.Resources != nil:
			_, err = c.ListResources(ctx, protocol.ListResourcesRequest{})
		case kind == Templates && has.Resources != nil:
			_, err = c.ListResourceTemplates(ctx, protocol.ListResourceTemplatesRequest{})
		case kind == Prompts && has.Prompts != nil:
			_, err = c.ListPrompts(ctx, protocol.ListPromptsRequest{})
		}
		return err
	})
	if errors.Is(err, protocol.ErrMethodNotFound) { // as from many that have resources and no templates
		return nil, nil
	}
	for i := range offers {
		offers[i].Server = server
	}
	return offers, s.refusal(ctx, server, err)
}

// Read returns the result of a server's resources/read.
func (s *Set) Read(ctx context.Context, server, uri string) (jsonx.Raw, error) {
	return s.fetch(ctx, server, `{"contents":[]}`, func(ctx context.Context, c *client.Client) error {
		_, err := c.ReadResource(ctx, protocol.ReadResourceRequest{Params: protocol.ReadResourceParams{URI: uri}})
		return err
	})
}

// Prompt returns the result of a server's prompts/get.
func (s *Set) Prompt(ctx context.Context, server, name string, arguments map[string]string) (jsonx.Raw, error) {
	return s.fetch(ctx, server, `{"messages":[]}`, func(ctx context.Context, c *client.Client) error {
		_, err := c.GetPrompt(ctx, protocol.GetPromptRequest{Params: protocol.GetPromptParams{Name: name, Arguments: arguments}})
		return err
	})
}

// fetch returns a request's result as the server wrote it, and shows the client an empty one.
func (s *Set) fetch(ctx context.Context, server, empty string, request func(context.Context, *client.Client) error) (result jsonx.Raw, err error) {
	err = s.Use(reading(ctx, func(raw json.RawMessage) (json.RawMessage, error) {
		var head callResult
		if result = s.masked(raw); jsonx.Unmarshal(result, &head) != nil {
			return nil, errors.New("its answer cannot be read")
		}
		if head.Kind == "input_required" {
			return raw, nil // the client deals with a server's questions
		}
		return json.RawMessage(empty), nil
	}), server, request)
	return result, s.refusal(ctx, server, err)
}

func (s *Set) masked(result json.RawMessage) jsonx.Raw {
	return s.pool.options.Masker.MaskJSON(jsonx.Raw(result))
}

// refusal words a server's own error for the client that asked.
func (s *Set) refusal(ctx context.Context, server string, err error) error {
	if _, worded := errors.AsType[*fault.Error](err); err == nil || worded || ctx.Err() != nil {
		return err
	}
	kind := fault.Invalid
	if errors.Is(err, protocol.ErrResourceNotFound) {
		kind = fault.NotFound
	}
	return fault.New(kind, "the MCP server %s refused: %s", server, s.pool.options.Masker.Mask(err.Error()))
}
