package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/internal/telemetry"
)

const (
	maxReply = 96 << 20
	// askTimeout bounds any request but a send, which some agents answer only once the task has ended.
	askTimeout = time.Minute

	methodNotFound = -32601
)

type object = map[string]any

// door is where an agent takes calls, and in which generation of the protocol.
type door struct {
	Agent
	endpoint, tenant string
	v1               bool
	// guessed says that there was no card to go by.
	guessed bool
}

// passing is trouble that may not be there at the next try.
type passing struct{ error }

type card struct {
	Interfaces []struct {
		URL     string `json:"url"`
		Binding string `json:"protocolBinding"`
		Version string `json:"protocolVersion"`
		Tenant  string `json:"tenant"`
	} `json:"supportedInterfaces"`

	URL        string `json:"url"`
	Transport  string `json:"preferredTransport"`
	Additional []struct {
		URL       string `json:"url"`
		Transport string `json:"transport"`
	} `json:"additionalInterfaces"`
}

func (a Agent) discover(ctx context.Context) (*door, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	base, err := url.Parse(a.URL)
	if err != nil {
		return nil, errors.New("has a url that is not valid once its secrets are put in")
	}
	cards := []*url.URL{base.JoinPath(".well-known/agent-card.json"), base.JoinPath(".well-known/agent.json")}
	if path, _, isCard := strings.Cut(base.Path, "/.well-known/"); isCard {
		cards = []*url.URL{new(*base)}
		base.Path = path + "/"
	}
	d := &door{Agent: a, endpoint: base.String()}
	for _, address := range cards {
		status, body, err := a.exchange(ctx, http.MethodGet, address.String(), nil, nil)
		if err != nil {
			return nil, err
		}
		var c card
		if status == http.StatusOK && jsonx.Unmarshal(body, &c) == nil && (c.URL != "" || c.Interfaces != nil) {
			return d, d.choose(c, base)
		}
	}
	d.guessed = true
	return d, nil
}

// choose takes the newest JSON-RPC interface. Its address counts only if it is of the origin that the operator named.
func (d *door) choose(c card, base *url.URL) error {
	address := ""
	for _, offer := range c.Additional {
		if offer.Transport == "JSONRPC" {
			address = offer.URL
		}
	}
	if c.Transport == "" || c.Transport == "JSONRPC" {
		address = c.URL
	}
	for _, offer := range c.Interfaces {
		if v1 := strings.HasPrefix(offer.Version, "1."); offer.Binding == "JSONRPC" && !d.v1 && (v1 || strings.HasPrefix(offer.Version, "0.")) {
			address, d.tenant, d.v1 = offer.URL, offer.Tenant, v1
		}
	}
	if address == "" {
		return errors.New("offers no JSON-RPC interface of A2A 0.2, 0.3 or 1.0 on its card")
	}
	if named, err := base.Parse(address); err == nil && sameOrigin(named, base) {
		d.endpoint = named.String()
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

func (d *door) send(ctx context.Context, task Task) (*result, error) {
	state, err := d.call(ctx, "message/send", "SendMessage", task.Key, func() object {
		if d.v1 {
			return object{
				"message":       object{"messageId": task.Key, "role": "ROLE_USER", "parts": []object{{"text": task.Text}}},
				"configuration": object{"returnImmediately": true},
			}
		}
		return object{
			"message":       object{"kind": "message", "messageId": task.Key, "role": "user", "parts": []object{{"kind": "text", "text": task.Text}}},
			"configuration": object{"blocking": false, "acceptedOutputModes": []string{}},
		}
	})
	if _, unsure := errors.AsType[*passing](err); unsure {
		return nil, fmt.Errorf("%w; it may have got the task all the same", err)
	}
	return state, err
}

func (d *door) get(ctx context.Context, id string) (*result, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return d.call(ctx, "tasks/get", "GetTask", "", func() object { return object{"id": id} })
}

func (d *door) cancel(ctx context.Context, id string) error {
	_, err := d.call(ctx, "tasks/cancel", "CancelTask", "", func() object { return object{"id": id} })
	return err
}

// call makes a call by its name in the door's generation. params is called once that is known.
func (d *door) call(ctx context.Context, v0, v1, key string, params func() object) (*result, error) {
	header, method, given := http.Header{"Content-Type": {"application/json"}}, v0, params()
	if d.v1 {
		method = v1
		header.Set("A2A-Version", "1.0")
	}
	if d.v1 && d.tenant != "" {
		given["tenant"] = d.tenant
	}
	if key != "" {
		header.Set("Idempotency-Key", key)
	}
	request, err := jsonx.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": given})
	if err != nil {
		return nil, err
	}
	status, body, err := d.exchange(ctx, http.MethodPost, d.endpoint, header, request)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Result *result `json:"result"`
		Error  *struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	switch unreadable := jsonx.Unmarshal(body, &reply); {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil, fmt.Errorf("refused the token with status %d: the operator must mend its token under agents", status)
	case unreadable != nil || reply.Error == nil && reply.Result == nil:
		return nil, fmt.Errorf("answered with status %d and no A2A reply", status)
	case reply.Error == nil:
		return reply.Result.unwrap()
	case d.guessed && reply.Error.Code == methodNotFound:
		d.v1, d.guessed = true, false
		return d.call(ctx, v0, v1, key, params)
	}
	return nil, fmt.Errorf("refused the request: %.2000s", reply.Error.Message)
}

func (a Agent) exchange(ctx context.Context, method, address string, header http.Header, body []byte) (int, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return 0, nil, errors.New("has a url that cannot be used")
	}
	if header != nil {
		request.Header = header
	}
	request.Header.Set("Accept", "application/json")
	if a.Token != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimPrefix(a.Token, "Bearer "))
	}
	telemetry.Propagate(ctx, request.Header)
	response, err := a.Client.Do(request)
	if err != nil {
		return 0, nil, &passing{fmt.Errorf("could not be reached: %w", netguard.WithoutURL(err))}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch status := response.StatusCode; {
	case err != nil:
		return 0, nil, &passing{fmt.Errorf("broke off its reply: %w", err)}
	case len(data) > maxReply:
		return 0, nil, fmt.Errorf("sent a reply of more than %d MiB", maxReply>>20)
	case jsonx.Bounded(data) != nil:
		return 0, nil, fmt.Errorf("sent a reply of %w", jsonx.ErrTooMany)
	case status == http.StatusTooManyRequests || status > http.StatusNotImplemented:
		return 0, nil, &passing{fmt.Errorf("is not available at present (status %d)", status)}
	}
	return response.StatusCode, data, nil
}
