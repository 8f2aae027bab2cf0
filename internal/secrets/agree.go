package secrets

import (
	"context"
	"errors"

	"github.com/cast-runtime/cast/internal/db"
)

const proofLabel = "replica key"

var errKeysDiffer = errors.New("CAST_SECRET_KEY differs from that of a replica that is running, so neither could read the other's secrets: " +
	"give them all the same key or, to change it, stop them all first")

// agreeOnKey refuses to join replicas that have another key, and leaves a proof of its own for those that come later.
func (v *Vault) agreeOnKey(ctx context.Context) error {
	if !v.DB.Shared() {
		return nil
	}
	own, err := v.Seal(proofLabel, nil)
	if err != nil {
		return err
	}
	return v.DB.Write(func(tx *db.Tx) error {
		if err := tx.Exec(`DELETE FROM replica_keys WHERE replica = ? OR replica NOT IN (SELECT replica FROM live_replicas)`, tx.Replica()); err != nil {
			return err
		}
		proof, found, err := db.One(ctx, tx, db.Column[[]byte], `SELECT proof FROM replica_keys LIMIT 1`)
		if err != nil {
			return err
		}
		if _, err := v.Unseal(proofLabel, proof); found && err != nil {
			return errKeysDiffer
		}
		return tx.Exec(`INSERT INTO replica_keys (replica, proof) VALUES (?, ?)`, tx.Replica(), own)
	})
}
