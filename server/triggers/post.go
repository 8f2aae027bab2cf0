package triggers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/server/outbox"
)

const (
	urlCarrier  = "url"
	postTimeout = 15 * time.Second
)

// result is what a URL is sent.
type result struct {
	Trigger string       `json:"trigger"`
	Run     string       `json:"run"`
	Session string       `json:"session"`
	State   memory.State `json:"state"`
	Answer  string       `json:"answer"`
	Output  jsonx.Raw    `json:"output,omitzero"`
	Reason  string       `json:"reason,omitzero"`
}

// postings are the deliveries to URLs, by the owner of their runs. They are looked up for each attempt, so that
// mending an address or a secret helps the results that are waiting.
func postings(config *agent.Config) map[string]agent.Delivery {
	all := map[string]agent.Delivery{}
	add := func(owner string, to agent.Delivery) {
		if to.URL != "" {
			all[owner] = to
		}
	}
	for _, s := range config.Schedules {
		add(s.Owner(), s.Deliver)
	}
	for _, w := range config.Webhooks {
		add(w.Owner(), w.Deliver)
	}
	return all
}

func (d *Door) postResults(ctx context.Context) {
	client := netguard.Courier(d.AllowNetworks)
	defer client.CloseIdleConnections()
	d.Outbox.Serve(ctx, urlCarrier, func(ctx context.Context, item outbox.Item) error {
		follower, err := item.Run.Follow(item.Run.Snapshot())
		for err == nil && !follower.Done() {
			_, err = follower.Next(ctx)
		}
		if err != nil {
			return err
		}
		ctx, cancel, err := d.Outbox.Request(ctx, postTimeout)
		if err != nil {
			return err
		}
		defer cancel()
		request, err := d.request(ctx, item.Run.Snapshot())
		if err != nil {
			return err
		}
		return post(client, request)
	})
}

func (d *Door) request(ctx context.Context, run memory.Run) (*http.Request, error) {
	to, found := postings(&d.Engine.Definition().Config)[run.Owner]
	if !found {
		return nil, fmt.Errorf("%s no longer delivers to a URL, so %w", run.Owner, outbox.ErrFinal)
	}
	address, err := spec.Expand(to.URL, d.Engine.Secrets.Resolve)
	if err != nil {
		return nil, err
	}
	body, err := jsonx.Marshal(result{run.Owner, run.ID, run.Session, run.State(), run.Answer(), run.Data(), run.Last().Reason})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("deliver.url is not an address") // the error would quote it
	}
	timestamp := strconv.FormatInt(d.Clock.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", run.ID)
	request.Header.Set("Webhook-Timestamp", timestamp)
	if to.Secret != "" {
		secret, err := d.secret(to.Secret)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Webhook-Signature", standardSignature(secret, run.ID, timestamp, body))
	}
	return request, nil
}

func post(client *http.Client, request *http.Request) error {
	response, err := client.Do(request)
	if errors.Is(err, netguard.ErrPrivate) {
		return fmt.Errorf("%w, so %w", netguard.ErrPrivate, outbox.ErrFinal)
	} else if err != nil {
		return netguard.WithoutURL(err)
	}
	_ = response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	err = fmt.Errorf("the receiver answered %d", response.StatusCode)
	if response.StatusCode == http.StatusGone { // the one answer that Standard Webhooks takes as final
		return fmt.Errorf("%w, so %w", err, outbox.ErrFinal)
	}
	return err
}
