package netguard_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cast-runtime/cast/internal/netguard"
)

func TestPermits(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: `1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255
			2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::1.1.1.1`,
		false: `0.0.0.0 127.0.0.1 127.255.0.1 10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.1 169.254.0.1
			198.19.0.1 192.0.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd00::1 fec0::1 ff02::1
			::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := netguard.Permits(netip.MustParseAddr(address), nil); got != want {
				t.Errorf("%s: got %v", address, got)
			}
		}
	}
	allowed := []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")}
	for address, want := range map[string]bool{"10.1.2.3": true, "::ffff:10.1.2.3": true, "10.2.0.1": false} {
		if got := netguard.Permits(netip.MustParseAddr(address), allowed); got != want {
			t.Errorf("%s with an allow-list: got %v", address, got)
		}
	}
}

// No address here is ever dialled.
func TestMetadata(t *testing.T) {
	everything := []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
	for want, addresses := range map[bool]string{
		true: `169.254.169.254 169.254.170.2 169.254.0.0 169.254.255.255 100.100.100.200 168.63.129.16 192.0.0.192
			::ffff:169.254.169.254 ::ffff:100.100.100.200 64:ff9b::169.254.169.254 fe80::a9fe:a9fe fe80::a9fe:a9fe%eth0
			fd00:ec2::254 fd00:ec2::23 fd20:ce::254 fd00:c1::a9fe:a9fe fd00:a9fe:a9fe::1 fd00:42::42 fd00:100::100:200`,
		false: `169.253.255.255 169.255.0.0 100.100.100.100 168.63.129.17 10.0.0.1 127.0.0.1 1.1.1.1 ::1 fd00::1 ::ffff:10.0.0.1`,
	} {
		for text := range strings.FieldsSeq(addresses) {
			address := netip.MustParseAddr(text)
			if got := netguard.Within(address, netguard.Metadata()); got != want {
				t.Errorf("%s: got %v", text, got)
			}
			if netguard.Permits(address, everything) == want || want && netguard.Permits(address, nil) {
				t.Errorf("%s: only a metadata address should stay closed when a wide network is allowed", text)
			}
		}
	}
	if !netguard.Permits(netip.MustParseAddr("169.254.1.2"), []netip.Prefix{netip.MustParsePrefix("169.254.1.2/32")}) {
		t.Error("a link-local address that is listed by itself was refused")
	}
}

func TestCheckURL(t *testing.T) {
	for url, want := range map[string]bool{
		"https://example.com/hook": true, "HTTP://example.com:81": true,
		"http://127.0.0.1:81": false, "http://[::1]/": false, "http://LOCALHOST./": false, "http://a.localhost": false,
		"http://example.com@10.0.0.1/": false, "ftp://example.com": false, "example.com": false, "http://": false,
	} {
		if err := netguard.CheckURL(url, nil); (err == nil) != want {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestClient(t *testing.T) {
	var hits atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		switch r.URL.Path {
		case "/away": // this same server, as an address outside the allow-list
			http.Redirect(w, r, "http://"+strings.Replace(r.Host, "127.0.0.1", "127.0.0.2", 1), http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		}
	}))
	defer server.Close()

	for _, url := range []string{server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)} {
		if _, err := netguard.Client(nil).Get(url); !errors.Is(err, netguard.ErrPrivate) || hits.Load() != 0 {
			t.Errorf("%s: got %v after %d requests", url, err, hits.Load())
		}
	}

	client := netguard.Client([]netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")})
	response, err := client.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if _, err := client.Get(server.URL + "/away"); !errors.Is(err, netguard.ErrPrivate) {
		t.Errorf("a redirect out of the allow-list: got %v", err)
	}
	if _, err := client.Get(server.URL + "/loop"); err == nil || !strings.Contains(err.Error(), "10 redirects") {
		t.Errorf("a loop: got %v", err)
	}
}

// Only the dialer's check is called, so no address here is dialled.
func TestPrivateDialer(t *testing.T) {
	check := netguard.PrivateDialer([]netip.Prefix{netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("169.254.1.2/32")}).Control
	for address, want := range map[string]error{
		"127.0.0.1:80": nil, "10.0.0.1:80": nil, "169.254.1.2:80": nil,
		"169.254.9.9:80": netguard.ErrPrivate, "[fe80::1%eth0]:80": netguard.ErrPrivate, "100.100.100.200:80": netguard.ErrPrivate,
	} {
		if got := check("tcp", address, nil); !errors.Is(got, want) {
			t.Errorf("%s: got %v", address, got)
		}
	}
}
