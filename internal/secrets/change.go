package secrets

import (
	"context"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/spec"
)

const (
	maxName  = 128
	maxValue = 64 << 10
)

// Name joins words into a name for a secret: "my-server" and "api key" make MY_SERVER_API_KEY.
func Name(words ...string) string {
	name := strings.Join(strings.FieldsFunc(strings.ToUpper(strings.Join(words, " ")), func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'A' || r > 'Z')
	}), "_")
	return name[:min(len(name), maxName-32)] // with room for a prefix and a suffix
}

// Put stores a secret, which is in use from then on.
func (v *Vault) Put(ctx context.Context, actor, name, value string) error {
	value = tidy(value)
	if err := v.check(name, value); err != nil {
		return err
	}
	sealed, err := v.Seal(name, []byte(value))
	if err != nil {
		return err
	}
	return v.change(ctx, audit.Event{Actor: actor, Action: "secret.put", Target: name}, func(tx *db.Tx) error {
		return tx.Exec(`INSERT INTO secrets (name, sealed, updated_at) VALUES (?, ?, ?)
			ON CONFLICT (name) DO UPDATE SET sealed = excluded.sealed, updated_at = excluded.updated_at`,
			name, sealed, time.Now().UnixMicro())
	})
}

// Delete removes a secret. Its value stays masked until the server stops.
func (v *Vault) Delete(ctx context.Context, actor, name string) error {
	return v.change(ctx, audit.Event{Actor: actor, Action: "secret.delete", Target: name}, func(tx *db.Tx) error {
		n, err := tx.Count(`DELETE FROM secrets WHERE name = ?`, name)
		if err == nil && n == 0 {
			return fault.New(fault.NotFound, "there is no secret named %q", name)
		}
		return err
	})
}

func (v *Vault) change(ctx context.Context, event audit.Event, change func(*db.Tx) error) error {
	err := v.DB.Write(func(tx *db.Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		return errors.Join(audit.Record(tx, event), tx.Tell(topic, event.Target))
	})
	if err != nil {
		return err
	}
	return v.Reload(context.WithoutCancel(ctx))
}

// tidy drops the line break that `echo` or an editor puts after a key. A value of several lines keeps
// its last, without which ssh refuses a private key.
func tidy(value string) string {
	if line := strings.TrimRight(value, "\r\n"); !strings.Contains(line, "\n") {
		return line
	}
	return value
}

func (v *Vault) check(name, value string) error {
	switch referred := spec.References("${" + name + "}"); {
	case len(name) > maxName || len(referred) != 1 || referred[0] != name:
		return fault.New(fault.Invalid, "name: use up to %d letters, digits and underscores, as for an environment variable", maxName)
	case v.Fixed(name):
		return fault.New(fault.Invalid, "name: %s is a setting of the server, which it reads from its environment only; set it there", name)
	case strings.TrimSpace(value) == "":
		return fault.New(fault.Invalid, "value: it is empty; send one, or DELETE the secret")
	case len(value) > maxValue:
		return fault.New(fault.TooLarge, "value: a secret can be up to %d KiB", maxValue>>10)
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return fault.New(fault.Invalid, "value: it is not UTF-8 text; save a UTF-16 file as UTF-8, and encode bytes as base64")
	}
	return nil
}
