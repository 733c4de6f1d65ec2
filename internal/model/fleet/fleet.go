// Package fleet is what the log has told of the member clusters and their copies. The index stores it,
// and package delivery has the rules by which it changes. The schemas are in proto/swell/fleet.
package fleet

import (
	"slices"
	"time"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// Listed reports whether the index has every copy in the member, at least as it was last seen.
func (m *Member) Listed() bool {
	return m.GetPhase() == Member_PHASE_KNOWN || m.GetPhase() == Member_PHASE_AWAY
}

// Rebuilt returns the member as an index has it that was built from the newest baseline. That has a member's copies
// only once a resync has ended, while an older index goes on with those that it knew.
func (m *Member) Rebuilt() *Member {
	switch {
	case m.GetBeforeBaseline():
		return &Member{}
	case m.GetRenewing():
		return &Member{Phase: Member_PHASE_RESYNCING, Epoch: m.GetEpoch(), Brake: m.GetBrake()}
	}
	return m
}

// ListedInPart reports whether some kinds could not be listed in the last resync, so that copies may yet be found.
func (m *Member) ListedInPart() bool { return m.GetPhase() == Member_PHASE_KNOWN && m.GetError() != "" }

// Silence returns, to the second, when the member stopped answering; zero if it is not known to have.
func (m *Member) Silence() time.Time {
	if m.GetSilentSince() == 0 {
		return time.Time{}
	}
	return time.Unix(0, m.GetSilentSince()).Truncate(time.Second).UTC()
}

// OlderCourier reports whether the member's courier is of the first release, and so runs a brake of its own.
func (m *Member) OlderCourier() bool {
	return m.GetPhase() != Member_PHASE_UNSPECIFIED && m.GetBrake() == nil
}

// Waiting returns how many removals wait for approval.
func (b *Brake) Waiting() uint32 { return b.GetHeld() + b.GetInherited() }

// On reports whether the brake holds every removal that counts.
func (b *Brake) On() bool { return b.GetTooMany() > 0 || b.GetInherited() > 0 && b.GetInheritedOn() }

// Protects reports whether a kind holds data.
func (b *Brake) Protects(kind object.Kind) bool {
	return slices.Contains(b.GetProtectedKinds(), kind.String())
}

// Held reports whether r, which may be nil, waits for approval.
func (r *Removal) Held() bool { return r.GetHold() != event.Hold_HOLD_UNSPECIFIED }

// Empty reports whether c, which may be nil, says nothing and need not be stored.
func (c *Copy) Empty() bool {
	return c.GetObserved() == nil && c.GetWorkResult() == nil && c.GetRemoval() == nil &&
		c.GetDependencyWait() == nil && c.GetTransientErrors() == nil && c.GetOccupied() == "" &&
		c.GetWatchedCause() == nil && c.GetLostDigest() == ""
}
