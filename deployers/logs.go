package deployers

import (
	"context"
	"errors"
	"strings"

	"github.com/cast-runtime/cast/client"
)

// Logs returns the last lines that a deployment's runtime printed.
func (m *Manager) Logs(ctx context.Context, id string, limit int) (lines []string, err error) {
	r, host, err := m.reach(ctx, id)
	if err != nil {
		return nil, err
	}
	text, err := host.Logs(ctx, host.site(r), limit)
	if errors.Is(err, errors.ErrUnsupported) {
		if err := r.checkNotStopped(); err != nil {
			return nil, err
		}
		text, err = ask(ctx, host, host.site(r), "give its log", func(c *client.Client, ctx context.Context) (string, error) {
			page, err := c.ListLogs(ctx, &client.ListLogsOptions{Limit: new(int64(limit))})
			var own strings.Builder
			for _, line := range page.Items {
				own.WriteString(string(line) + "\n")
			}
			return own.String(), err
		})
	}
	if err != nil {
		return nil, m.explain(r, err)
	}
	for line := range strings.Lines(m.Vault.Masker.Mask(text)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines[max(0, len(lines)-limit):], nil
}
