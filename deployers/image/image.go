// Package image gives a host something to run when there is no image that it can pull: the server's own
// static program, on a public base.
//
// It takes from go-containerregistry the names, the documents and the registry's handshake. That library's
// remote package would add 650 KiB more to every runtime, mostly to unpack layers, which are only copied here.
package image

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/internal/hostapi"
)

const (
	program = "/usr/local/bin/cast-runtime"
	home    = "/home/cast"
)

// Base names an image that has bash, git and certificates.
func Base(settings deployers.Settings) string {
	return cmp.Or(settings("CAST_BASE_IMAGE"), "docker.io/library/buildpack-deps:trixie-scm")
}

// Env is what the published image sets, and so what a runtime on the base needs.
func Env() map[string]string {
	return map[string]string{
		"CAST_HOST": "0.0.0.0", "HOME": home,
		"CAST_AGENT_PATH": deployers.DataPath + "/agent", "CAST_DATA_PATH": deployers.DataPath + "/state",
	}
}

// Published reports whether a name is of an image in a registry. A bare one, such as cast-runtime:latest,
// was built on this machine, and whatever Docker Hub has by that name is someone else's.
func Published(ref string) bool { return strings.Contains(ref, "/") }

// Public reports whether anyone can pull an image.
func Public(ctx context.Context, ref string) (bool, error) {
	if !Published(ref) {
		return false, nil
	}
	digest, err := Digest(ctx, Target{Ref: ref})
	return digest != "", hostapi.Ignore(err, http.StatusUnauthorized, http.StatusForbidden)
}

// Digest returns the digest of an image, or "" if the registry has none by that name.
func Digest(ctx context.Context, target Target) (string, error) {
	r, err := open(ctx, target, transport.PullScope)
	if err != nil {
		return "", err
	}
	header, err := r.head(ctx, "/manifests/"+r.ref.Identifier())
	return header.Get("Docker-Content-Digest"), err
}

// BuildContext returns a tar.gz from which a host's own builder makes what [Push] would.
func BuildContext(settings deployers.Settings, arch string) ([]byte, error) {
	binary, err := deployers.ReadBinary(settings, arch)
	if err != nil {
		return nil, err
	}
	dockerfile := fmt.Appendf(nil, "FROM %s\nCOPY cast-runtime %s\nRUN install -d -o %[3]d -g %[3]d %s %s\nUSER %[3]d:%[3]d\nENTRYPOINT [%[2]q]\n",
		Base(settings), program, deployers.UserID, deployers.DataPath, home)
	archive, _, err := pack(
		entry{tar.Header{Name: "Dockerfile", Mode: 0o644}, dockerfile},
		entry{tar.Header{Name: "cast-runtime", Mode: 0o755}, binary},
	)
	return archive, err
}

// layer holds the program and the two folders that its user writes to.
func layer(settings deployers.Settings, arch string) (archive []byte, unpacked v1.Hash, err error) {
	binary, err := deployers.ReadBinary(settings, arch)
	if err != nil {
		return nil, unpacked, err
	}
	folder := func(path string) entry {
		return entry{header: tar.Header{Name: path[1:] + "/", Typeflag: tar.TypeDir, Mode: 0o755, Uid: deployers.UserID, Gid: deployers.UserID}}
	}
	return pack(folder(deployers.DataPath), folder(home), entry{tar.Header{Name: program[1:], Mode: 0o755}, binary})
}

type entry struct {
	header  tar.Header
	content []byte
}

// pack stores no times, so the same program gives the same layer, which a registry then already has.
func pack(entries ...entry) (archive []byte, unpacked v1.Hash, err error) {
	var plain, packed bytes.Buffer
	files := tar.NewWriter(&plain)
	for _, e := range entries {
		e.header.Size = int64(len(e.content))
		if err := files.WriteHeader(&e.header); err != nil {
			return nil, unpacked, err
		}
		if _, err := files.Write(e.content); err != nil {
			return nil, unpacked, err
		}
	}
	if err := files.Close(); err != nil {
		return nil, unpacked, err
	}
	zipper := gzip.NewWriter(&packed)
	unpacked, _, err = v1.SHA256(io.TeeReader(&plain, zipper))
	err = errors.Join(err, zipper.Close())
	return packed.Bytes(), unpacked, err
}
