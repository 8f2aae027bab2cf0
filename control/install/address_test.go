package install_test

import (
	"context"
	"encoding/binary"
	"net"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	ct "github.com/cast-runtime/cast/internal/casttest"
)

// resolver asks no real server. It gives a name 127.0.0.N for each digit N in its first label.
func resolver() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			var m dnsmessage.Message
			query := make([]byte, 512)
			if n, err := far.Read(query); err != nil || m.Unpack(query[2:n]) != nil {
				return
			}
			m.Response, m.RecursionAvailable = true, true
			q := m.Questions[0]
			label, _, _ := strings.Cut(q.Name.String(), ".")
			for _, digit := range []byte(label) {
				if q.Type == dnsmessage.TypeA && digit >= '1' && digit <= '9' {
					m.Answers = append(m.Answers, dnsmessage.Resource{
						Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, digit - '0'}},
					})
				}
			}
			answer, _ := m.Pack()
			_, _ = far.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
		}()
		return near, nil
	}}
}

func TestANameForAPrivateAddressIsRefused(t *testing.T) {
	t.Parallel()
	a, registry := start(t, "")
	for host, want := range map[string]int{"at2": 422, "at1and2": 422, "at1": 200, "nowhere": 200} {
		registry.Publish("com.odd/one", host, "active", `"remotes": [{"type": "sse", "url": "https://`+host+`.test/"}]`)
		request := ct.Object{"name": "com.odd/one"}
		request["plan"] = a.Admin.Must(200, "POST", gateway+"plan", request).Get("id").Str
		answer := a.Admin.Must(want, "POST", gateway+"install?dry_run=true", request)
		ct.Equal(t, "whether "+host+" gets advice", strings.Contains(answer.Body, "CAST_ALLOW_NETWORKS"), want == 422)
	}
}
