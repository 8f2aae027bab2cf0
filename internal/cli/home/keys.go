package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/cast-runtime/cast/internal/durable"
)

const (
	keychainService = "cast"
	// keychainTimeout leaves time to unlock it, yet ends the wait for a prompt that nobody can see.
	keychainTimeout = 15 * time.Second

	// A key is in a file, or else an empty file says that it is in the keychain. So nobody who has no key
	// there waits for the keychain, or is asked to unlock it.
	inFile, inKeychain = ".token", ".keychain"
)

func (h *Home) keysDir() string { return filepath.Join(h.Dir, "tokens", "inference") }

// account keeps apart the keys of two homes, which share one keychain.
func (h *Home) account(provider string) string { return provider + "@" + h.Dir }

// StoreKey keeps a provider's key in the keychain or, failing that, in a private file. It says where.
func (h *Home) StoreKey(provider, key string) (where string, err error) {
	path := filepath.Join(h.keysDir(), provider)
	_, err = askKeychain(func() (string, error) { return "", keyring.Set(keychainService, h.account(provider), key) })
	if err == nil {
		return "the system keychain", errors.Join(writePrivate(path+inKeychain, nil), remove(path+inFile))
	}
	return path + inFile, writePrivate(path+inFile, []byte(key+"\n"))
}

// DeleteKey forgets a provider's key, and reports whether there was one.
func (h *Home) DeleteKey(provider string) (found bool, err error) {
	path := filepath.Join(h.keysDir(), provider)
	if found = exists(path + inFile); exists(path + inKeychain) {
		found = true
		_, err := askKeychain(func() (string, error) { return "", keyring.Delete(keychainService, h.account(provider)) })
		if err != nil && !errors.Is(err, keyring.ErrNotFound) {
			return found, errors.Join(fmt.Errorf("the key is still in the keychain: %w", err), remove(path+inFile))
		}
	}
	return found, errors.Join(remove(path+inFile), remove(path+inKeychain))
}

// storedKeys lists the providers that have a key.
func (h *Home) storedKeys() (providers []string) {
	entries, _ := os.ReadDir(h.keysDir()) // no folder, no keys
	for _, entry := range entries {
		if kind := filepath.Ext(entry.Name()); kind == inFile || kind == inKeychain {
			providers = append(providers, strings.TrimSuffix(entry.Name(), kind))
		}
	}
	return providers
}

func (h *Home) key(provider string) (string, error) {
	if key, err := readText(filepath.Join(h.keysDir(), provider+inFile)); key != "" || err != nil {
		return strings.TrimSpace(key), err
	}
	return askKeychain(func() (string, error) { return keyring.Get(keychainService, h.account(provider)) })
}

func askKeychain(ask func() (string, error)) (string, error) {
	if os.Getenv("CAST_KEYCHAIN") == "off" || runtime.GOOS == "linux" && !hasSessionBus() {
		return "", errors.New("there is no keychain in this session")
	}
	var answer string
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = ask()
		done <- err
	}()
	select {
	case err := <-done:
		return answer, err
	case <-time.After(keychainTimeout):
		return "", errors.New("the keychain did not answer")
	}
}

// hasSessionBus looks where the D-Bus library does. Finding none, the library would launch one and leave it running.
func hasSessionBus() bool {
	address := os.Getenv("DBUS_SESSION_BUS_ADDRESS")
	return address != "" && address != "autolaunch:" || exists(fmt.Sprintf("/run/user/%d/bus", os.Getuid()))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// writePrivate replaces a file whole, with one that only its owner can read.
func writePrivate(path string, content []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // as when it is kept with other dotfiles
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(path, content)
}
