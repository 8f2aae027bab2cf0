// Package secrets keeps the values that must not leak: it stores them encrypted, hands them to the
// parts that need them, and masks them everywhere else.
package secrets

import (
	"context"
	"crypto/cipher"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cast-runtime/cast/internal/db"
)

// Options are what a [Vault] is made from.
type Options struct {
	DB *db.DB
	// Key returns the 64 hex digits that encrypt stored secrets. It is called on first need.
	Key func() (string, error)
	// Env is the server's environment.
	Env map[string]string
	// Own reports whether an environment variable is one of Cast's, which ${NAME} may not read.
	Own func(name string) bool
	// Fixed reports whether a name is a setting that only the environment can give.
	Fixed func(name string) bool
	// Masker learns each secret that the vault comes to know.
	Masker *Masker
	// Changed, if set, is called when the stored secrets have changed.
	Changed func()
}

// Vault holds the stored secrets. Reading one costs a map look-up.
type Vault struct {
	Options
	cipher func() (cipher.AEAD, error)
	// Close stops following the other replicas.
	Close func()

	changing sync.Mutex
	values   atomic.Pointer[map[string]stored]
}

type stored struct {
	Info
	value string
}

// Info is all that can be read back about a secret.
type Info struct {
	Name       string    `json:"name"`
	UpdatedAt  time.Time `json:"updated_at"`
	Unreadable bool      `json:"unreadable" doc:"It was stored under another CAST_SECRET_KEY, and counts as missing until it is set again."`
}

// topic has news whenever a secret is stored or deleted.
const topic = "secrets"

// Open reads the stored secrets, and keeps them in step with the other replicas.
func Open(ctx context.Context, options Options) (*Vault, error) {
	v := &Vault{Options: options}
	v.cipher = sync.OnceValues(func() (cipher.AEAD, error) {
		key, err := options.Key()
		if err != nil {
			return nil, err
		}
		return NewCipher(key)
	})
	if err := v.agreeOnKey(ctx); err != nil {
		return nil, err
	}
	if err := v.Reload(ctx); err != nil {
		return nil, err
	}
	v.Close = v.DB.Watch(topic, v.Reload)
	return v, nil
}

// Reload takes up what the database holds now.
func (v *Vault) Reload(ctx context.Context) error {
	v.changing.Lock()
	defer v.changing.Unlock()
	type row struct {
		Info
		sealed []byte
	}
	rows, err := db.All(ctx, v.DB, func(r *row) []any { return []any{&r.Name, db.Time(&r.UpdatedAt), &r.sealed} },
		`SELECT name, updated_at, sealed FROM secrets`)
	if err != nil {
		return err
	}
	values := make(map[string]stored, len(rows))
	for _, r := range rows {
		value, err := v.Unseal(r.Name, r.sealed)
		if r.Unreadable = errors.Is(err, ErrOtherKey); err != nil && !r.Unreadable {
			return err
		}
		values[r.Name] = stored{r.Info, string(value)}
		v.Masker.Add(string(value))
	}
	if old := v.values.Swap(&values); v.Changed != nil && old != nil && !maps.Equal(*old, values) {
		v.Changed()
	}
	return nil
}

// List describes the stored secrets, by name.
func (v *Vault) List() []Info {
	values := *v.values.Load()
	var list []Info
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list = append(list, values[name].Info)
	}
	return list
}

// Lookup returns one of Cast's own settings, such as a model key: the stored secret of that name, or
// else the environment variable.
func (v *Vault) Lookup(name string) string {
	if s := (*v.values.Load())[name]; s.value != "" {
		return s.value
	}
	return strings.TrimSpace(v.Env[name])
}

// Resolve returns the value of ${name} in an agent's definition.
func (v *Vault) Resolve(name string) (string, error) {
	if v.Own(name) {
		return "", fmt.Errorf("%s is one of Cast's own settings, which an agent cannot use: store the value under another name", name)
	}
	if s := (*v.values.Load())[name]; s.value != "" {
		return s.value, nil
	}
	value, found := v.Env[name]
	if !found {
		return "", fmt.Errorf("%s is not set: store it with PUT /admin/secrets/%s, or set it in the server's environment", name, name)
	}
	if !strings.HasPrefix(value, "/") { // masking a folder's name would garble every path under it
		v.Masker.Add(value)
	}
	return value, nil
}
