package git

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/cast-runtime/cast/internal/fault"
)

// serveSSH runs git's own end of each exchange, as sshd would, and returns the address.
func serveSSH(t *testing.T, config *ssh.ServerConfig) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	serve := func(connection net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(connection, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		channel, requests, _ := (<-channels).Accept()
		defer channel.Close()
		request := <-requests
		var asked struct{ Command string }
		_ = request.Reply(ssh.Unmarshal(request.Payload, &asked) == nil, nil)
		program, repository, _ := strings.Cut(strings.TrimPrefix(asked.Command, "git-"), " ")
		command := exec.Command("git", program, strings.Trim(repository, "'"))
		command.Stdout = channel
		input, _ := command.StdinPipe()
		go func() { _, _ = io.Copy(input, channel); _ = input.Close() }()
		_ = command.Run()
		_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
	}
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go serve(connection)
		}
	}()
	return listener.Addr().String()
}

func newKey(t *testing.T, seed byte) (string, ssh.Signer) {
	private := ed25519.NewKeyFromSeed(append(make([]byte, 31), seed))
	block, err := ssh.MarshalPrivateKey(private, "")
	must(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	must(t, err)
	return string(pem.EncodeToMemory(block)), signer
}

// scanned is what ssh-keyscan prints for a host.
func scanned(host ssh.Signer) string {
	return "# example.com:22 SSH-2.0\nexample.com " + string(ssh.MarshalAuthorizedKey(host.PublicKey()))
}

func TestSigningInOverSSH(t *testing.T) {
	key, user := newKey(t, 1)
	otherKey, host := newKey(t, 2)
	private, err := rsa.GenerateKey(rand.Reader, 1024)
	must(t, err)
	anyHash, err := ssh.NewSignerFromKey(private)
	must(t, err)
	rsaHost, err := ssh.NewSignerWithAlgorithms(anyHash.(ssh.AlgorithmSigner), []string{ssh.KeyAlgoRSASHA512})
	must(t, err)
	config := &ssh.ServerConfig{PublicKeyCallback: func(who ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
		if who.User() != "git" || !bytes.Equal(offered.Marshal(), user.PublicKey().Marshal()) {
			return nil, os.ErrPermission
		}
		return nil, nil
	}}
	config.AddHostKey(host)
	config.AddHostKey(rsaHost)

	remote, ours, theirs := bare(t), committed(t), newFolder(t)
	address, right := "ssh://"+serveSSH(t, config)+remote.dir, Credentials{Key: key, HostKey: scanned(host)}
	must(t, ours.repo().SetRemote("", address))
	push := func(credentials Credentials) error { return ours.repo().Push(t.Context(), "", credentials) }
	refused(t, push(Credentials{Key: otherKey, HostKey: scanned(host)}), fault.Invalid, "refused these")
	refused(t, push(Credentials{Key: key, HostKey: scanned(user)}), fault.Unavailable, "host key mismatch")
	refused(t, push(Credentials{Key: key}), fault.Invalid, "host_key")
	equal(t, remote.git("branch"), "")

	must(t, push(right))
	theirs.git("clone", "--branch=main", remote.dir, ".")
	theirs.publish("a", "1")
	_, err = ours.repo().Pull(t.Context(), ours.tree(), "", right, Author{}, ours.apply)
	must(t, err)
	equal(t, ours.read("a"), "1")
	tree, err := Clone(t.Context(), Source{URL: address}, Credentials{Key: key, HostKey: scanned(rsaHost)})
	must(t, err)
	equal(t, tree, ours.tree())
}

func TestASilentSSHHostIsGivenUp(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	key, signer := newKey(t, 1)
	f, address, credentials := committed(t), "ssh://"+listener.Addr().String()+"/a.git", Credentials{Key: key, HostKey: scanned(signer)}
	must(t, f.repo().SetRemote("", address))
	for _, exchange := range []func(context.Context) error{
		func(ctx context.Context) error { return f.repo().Push(ctx, "", credentials) },
		func(ctx context.Context) error { return f.repo().Fetch(ctx, "", credentials) },
		func(ctx context.Context) error { _, err := Clone(ctx, Source{URL: address}, credentials); return err },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() { ended <- exchange(ctx) }()
		connection, err := listener.Accept()
		must(t, err)
		_, err = connection.Read(make([]byte, 1)) // the handshake has begun
		must(t, err)
		cancel()
		equal(t, <-ended, context.Canceled)
		_, _ = io.Copy(io.Discard, connection) // until the client has hung up
		must(t, connection.Close())
	}
}
