package deployers

import (
	"context"

	"github.com/cast-runtime/cast/internal/fault"
)

// A deployment can keep its data in a database of the operator's, which Cast neither makes nor removes.

func (a *action) database() string { return a.Options[a.host.Database] }

// checkDatabase refuses one that another deployment has. If that were stopped, this one would take its agent over.
func (a *action) checkDatabase(ctx context.Context) error {
	address := a.m.Vault.Lookup(a.database())
	if address == "" {
		return nil
	}
	others, err := a.m.find(ctx, `provider = ? AND id <> ?`, a.Provider, a.ID)
	for _, other := range others {
		if len(other.Resources) > 0 && a.m.Vault.Lookup(other.Options[a.host.Database]) == address {
			return fault.New(fault.Conflict, "options: %s is the database of the deployment %s: give this one an empty one", a.database(), other.Name)
		}
	}
	return err
}

// leftBehind says what the operator has to do once all that Cast made is gone, if anything.
func (a *action) leftBehind() string {
	if a.database() == "" {
		return ""
	}
	return "the database " + a.database() + " is left as it is, and a new deployment needs an empty one: " +
		"once nothing in it is wanted, drop it, or the agent's schema, and create it again"
}
