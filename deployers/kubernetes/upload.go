package kubernetes

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/coder/websocket"

	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/deployers/image"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/hostapi"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// A cluster has no registry of its own. Without an image, the pod runs the public base, and its first
// container waits until the program has been copied to the volume, much as `kubectl cp` would.
const (
	receiveContainer = "receive"
	awaitScript      = `trap 'exit 1' TERM; until [ -x "$0" ]; do sleep 1; done`
	// receiveScript takes the path, the size, the checksum, and the name of the last program that ran, which
	// is kept to go back to. It reads by size, since this protocol cannot close standard input.
	receiveScript = `set -e; [ ! -x "$0" ] || exit 0; mkdir -p "${0%/*}"; find "${0%/*}" -type f ! -name "$3" -delete
part="$0.$$"; head -c "$1" >"$part"; echo "$2  $part" | sha256sum -c >&2; chmod 555 "$part"; sync "$part"; mv "$part" "$0"`
)

// The first byte of a message says which stream it belongs to.
const (
	stdinStream  = 0
	stderrStream = 2
	statusStream = 3
)

// ships trusts the cluster to pull any published image, since its nodes may have logins of their own.
func (a app) ships() bool { return !image.Published(a.site.Runtime.Image) }

func (a app) program() string { return a.claimMount() + "/runtime/" + a.site.RuntimeName() }

func (a app) checkProgram(ctx context.Context) error {
	arch := a.site.Options["arch"]
	if arch != "amd64" && arch != "arm64" {
		return fault.New(fault.Invalid, "arch must be amd64 or arm64")
	}
	if _, err := deployers.Binary(a.settings, arch); err != nil {
		return err
	}
	// A cluster that has no nodes just now may add the right ones, so it takes others to prove a mismatch.
	matching, err := a.hasNodes(ctx, archLabel+"="+arch)
	if err == nil && !matching {
		var others bool
		if others, err = a.hasNodes(ctx, archLabel); others {
			return fault.New(fault.Invalid, "none of the cluster's nodes is %s: set the option arch, and CAST_RUNTIME_BINARY to a build for it", arch)
		}
	}
	return hostapi.Ignore(err, http.StatusForbidden) // a login for one namespace cannot see nodes
}

func (a app) hasNodes(ctx context.Context, selector string) (bool, error) {
	// With a selector, a page can be empty although more follow.
	for query := (url.Values{"labelSelector": {selector}, "limit": {"20"}}); ; {
		var page struct {
			Items    []struct{} `json:"items"`
			Metadata struct {
				Continue string `json:"continue"`
			} `json:"metadata"`
		}
		err := a.api.Do(ctx, http.MethodGet, "/api/v1/nodes?"+query.Encode(), nil, &page)
		if err != nil || len(page.Items) > 0 || page.Metadata.Continue == "" {
			return len(page.Items) > 0, err
		}
		query.Set("continue", page.Metadata.Continue)
	}
}

func (a app) upload(ctx context.Context, pod string) error {
	program, err := deployers.ReadBinary(a.settings, a.site.Options["arch"])
	if err != nil {
		return err
	}
	a.site.Report("the cluster has no image to pull, so copying this server's program to the pod")
	sum := sha256.Sum256(program)
	query := url.Values{"container": {receiveContainer}, "stdin": {"true"}, "stderr": {"true"}, "command": {
		"sh", "-c", receiveScript, a.program(), strconv.Itoa(len(program)), hex.EncodeToString(sum[:]), a.site.Kept("last"),
	}}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	socket, response, err := websocket.Dial(ctx, a.api.URL+a.collection("pod")+"/"+pod+"/exec?"+query.Encode(), &websocket.DialOptions{
		Subprotocols: []string{"v4.channel.k8s.io"},
		HTTPClient:   &http.Client{Transport: a.api.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	})
	if err != nil && response != nil {
		return a.api.Refusal(response.StatusCode, "copying the program needs get and create on pods/exec, which answered "+response.Status)
	} else if err != nil {
		return a.api.Refusal(0, "the pod could not be reached to copy the program")
	}
	defer socket.CloseNow() //nolint:errcheck // the outcome has been read
	go func() {
		for chunk := range slices.Chunk(program, 32<<10) {
			if socket.Write(ctx, websocket.MessageBinary, append([]byte{stdinStream}, chunk...)) != nil {
				return // reading finds out why
			}
		}
	}()
	return a.outcome(ctx, socket)
}

func (a app) outcome(ctx context.Context, socket *websocket.Conn) error {
	var complaint []byte
	for {
		_, message, err := socket.Read(ctx)
		switch {
		case err != nil:
			return a.api.Refusal(0, "the copy of the program was cut short: "+err.Error())
		case len(message) < 2:
		case message[0] == stderrStream:
			complaint = message[1:]
		case message[0] == statusStream:
			var result condition
			if jsonx.Unmarshal(message[1:], &result) == nil && result.Status == "Success" {
				return nil
			}
			return a.api.Refusal(0, "the program could not be copied: "+string(complaint)+" "+result.Message)
		}
	}
}
