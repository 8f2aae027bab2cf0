// Package gitauth turns a remote's credentials into go-git's way of signing in, and bounds its ssh connections.
package gitauth

import (
	"cmp"
	"errors"

	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"

	"github.com/cast-runtime/cast/internal/spec"
)

// SignIn uses the key for an ssh endpoint, and the token, if there is one, for any other. Its errors
// are safe to show.
func SignIn(endpoint *transport.Endpoint, remote spec.GitRemote) (transport.AuthMethod, error) {
	if endpoint.Protocol == "ssh" {
		return signInByKey(cmp.Or(endpoint.User, "git"), remote)
	}
	if remote.Token == "" {
		return nil, nil
	}
	return &githttp.BasicAuth{Username: cmp.Or(remote.User, endpoint.User, "x-access-token"), Password: remote.Token}, nil
}

func signInByKey(user string, remote spec.GitRemote) (transport.AuthMethod, error) {
	keys, err := gitssh.NewPublicKeys(user, []byte(remote.Key), "")
	if err != nil {
		return nil, errors.New("the remote's key must be a private key with no passphrase")
	}
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey([]byte(remote.HostKey))
	if err != nil {
		return nil, errors.New("the remote's host_key must be a line that ssh-keyscan prints")
	}
	keys.HostKeyCallback, keys.HostKeyAlgorithms = ssh.FixedHostKey(hostKey), []string{hostKey.Type()}
	if hostKey.Type() == ssh.KeyAlgoRSA { // servers no longer sign with the SHA-1 that this name means
		keys.HostKeyAlgorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	}
	return keys, nil
}
