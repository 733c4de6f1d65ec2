package core

import (
	"time"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/event"
)

// These keep the ledger of members' room, in every partition alike. Package capacity has the rules.

// capacity marks no placement that runs, since none moves because of it.
func (a *applier) capacity(c *event.Capacity, at time.Time) {
	if !a.Delivers() {
		return
	}
	if grew := a.Ledger().Report(c, at); grew {
		a.sweep(index.NeedingRoom())
	}
}

func (a *applier) reservation(r *event.Reservation, at time.Time) {
	if !a.Delivers() {
		return
	}
	key := r.GetRef().Key()
	before := a.Ledger().Of(key)
	if r.GetRelease() {
		a.Ledger().Release(r, at)
	} else {
		a.Ledger().Reserve(r, a.Position(), at)
	}
	// Its placement has bound the rest of its groups.
	for _, group := range []string{before.GetAffinityGroup(), before.GetAntiAffinityGroup()} {
		if group != "" {
			a.sweep(index.InGroup(key.Namespace, group))
		}
	}
	if a.Partition.Owns(key) {
		a.Index.Remember(key, a.Position())
	}
	a.dirty(key)
}

// forgetCapacity is for a new baseline. Each member's resync brings its capacity again.
func (a *applier) forgetCapacity() {
	a.Ledger().Clear()
	for _, name := range a.Index.ClustersWithCapacity() {
		a.Ledger().Forget(name)
	}
}
