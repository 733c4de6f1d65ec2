package delivery

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// A member's brake keeps one mistake from emptying it. Partitions never talk, so each deletion is first
// requested in the log. All partitions read all requests in one order, and so agree on what is allowed.
//
//	State  Input                             Effect
//	any    a request that needs approval     it is held. That alone does not put the brake on
//	any    a request that does not count     it is allowed
//	off    a request within the limit        it is allowed, and counts for BrakeWindow
//	off    a request beyond the limit        it is held, and the brake is on
//	on     a request                         it is held
//	any    a withdrawal                      that removal is no longer held; the brake is off if it holds none
//	any    an approval                       the same, and if that turns the brake off the count starts anew
//	any    a tick after inherited_until      inherited removals that nobody has requested again are forgotten
//
// A baseline or the loss of the log starts a new brake. It inherits the number of held removals from the Cluster's
// condition, so the alarm goes on and a brake that was on stays on. The holds do not depend on that: see evidence.go.
const (
	// BrakeWindow is how long an allowed removal counts, and the age up to which a copy is short-lived.
	BrakeWindow = 10 * time.Minute
	// inheritFor is how long the matchers get to request again what was held before a new brake started.
	inheritFor = 3 * time.Minute
	// DefaultFloor is the largest floor that gives way in a small member. A larger one is taken as it was set.
	DefaultFloor = 10
	// leastFloor lets a workload and its Service leave a member that has nothing else.
	leastFloor = 2
)

func newBrake(id uint64, setup *event.BrakeSetup, at time.Time) *fleet.Brake {
	b := &fleet.Brake{Id: id, Inherited: setup.GetHeld(), InheritedOn: setup.GetOn()}
	if setup.GetRecent() > 0 {
		b.Allowed = []*fleet.AllowedRemovals{{Time: at.UnixNano(), Count: setup.GetRecent()}}
	}
	return b
}

// RequestRemoval answers a request for a copy that is not held already. Without a hold, the removal is allowed.
func RequestRemoval(b *fleet.Brake, e *event.BrakeEvent, at time.Time) event.Hold {
	b.Allowed = slices.DeleteFunc(b.GetAllowed(), func(r *fleet.AllowedRemovals) bool {
		return time.Duration(at.UnixNano()-r.GetTime()) >= BrakeWindow
	})
	discountReplaced(b, e.GetCreated())
	hold := holdFor(b, e)
	switch {
	case hold != event.Hold_HOLD_UNSPECIFIED:
		countHeld(b, hold, at)
	case !e.GetRequest().GetUncounted():
		countAllowed(b, e, at)
	}
	return hold
}

func holdFor(b *fleet.Brake, e *event.BrakeEvent) event.Hold {
	switch r := e.GetRequest(); {
	case e.GetCrdDeleted():
		return event.Hold_HOLD_CRD_IN_USE
	case r.GetProtected() && e.GetNamespaceDeleted():
		return event.Hold_HOLD_PROTECTED
	case r.GetHold() == event.Hold_HOLD_UNEXPLAINED && !r.GetProtected() && b.GetInherited() > 0 && b.On():
		return event.Hold_HOLD_TOO_MANY // That is why the last brake held it.
	case r.GetHold() != event.Hold_HOLD_UNSPECIFIED || r.GetUncounted():
		return r.GetHold()
	case b.On() || limitReached(b, e):
		return event.Hold_HOLD_TOO_MANY
	}
	return event.Hold_HOLD_UNSPECIFIED
}

// limitReached takes the share of the copies that the member had when the window's first removal was allowed.
// The floor alone could empty a small member, so it covers only half of one, unless the removal is intended.
func limitReached(b *fleet.Brake, e *event.BrakeEvent) bool {
	allowed, copies, floor := uint32(0), e.GetCopies(), b.GetFloor()
	for _, r := range b.GetAllowed() {
		if allowed == 0 && r.GetCount() > 0 {
			copies = max(copies, r.GetCopies())
		}
		allowed += r.GetCount()
	}
	if intended := e.GetRequest().GetIntended() && !e.GetNamespaceDeleted(); !intended && floor <= DefaultFloor {
		floor = min(floor, max(copies/2, leastFloor))
	}
	const rounding = 1e-9
	return b.GetShare() < 1 && allowed >= max(floor, uint32(b.GetShare()*float64(copies)+rounding))
}

// ShortLived reports whether a request is for a copy that is younger than the brake's window.
func ShortLived(r *event.RemovalRequest, now time.Time) bool {
	return now.Sub(time.Unix(r.GetCopyCreated(), 0)) < BrakeWindow
}

// discountReplaced lets each new copy in the member cancel the earlier removal of a short-lived one. So objects that
// come and go, such as Helm's hooks, do not add up, while a member that was just filled still cannot be emptied.
func discountReplaced(b *fleet.Brake, created uint32) {
	fresh := created - min(created, b.GetCreated())
	b.Created += fresh
	for _, r := range b.GetAllowed() {
		n := min(fresh, r.GetShortLived())
		r.Count, r.ShortLived, fresh = r.GetCount()-n, r.GetShortLived()-n, fresh-n
	}
}

func countAllowed(b *fleet.Brake, e *event.BrakeEvent, at time.Time) {
	b.Allowed = slices.DeleteFunc(b.GetAllowed(), func(r *fleet.AllowedRemovals) bool { return r.GetCount() == 0 })
	if n := len(b.GetAllowed()); n == 0 || time.Duration(at.UnixNano()-b.GetAllowed()[n-1].GetTime()) >= time.Second {
		b.Allowed = append(b.Allowed, &fleet.AllowedRemovals{Time: at.UnixNano(), Copies: e.GetCopies()})
	}
	last := b.Allowed[len(b.Allowed)-1]
	last.Count++
	if ShortLived(e.GetRequest(), at) {
		last.ShortLived++
	}
}

func countHeld(b *fleet.Brake, hold event.Hold, at time.Time) {
	b.Held++
	b.Revision++
	if hold == event.Hold_HOLD_TOO_MANY {
		b.TooMany++
	}
	if b.GetInherited() > 0 {
		b.Inherited, b.InheritedUntil = b.GetInherited()-1, at.Add(inheritFor).UnixNano()
	}
}

// EndHold takes in that a held removal was withdrawn or approved.
func EndHold(b *fleet.Brake, hold event.Hold) {
	b.Held--
	b.Revision++
	if hold == event.Hold_HOLD_TOO_MANY {
		b.TooMany--
	}
}

// Approved takes in b's last approval, after EndHold for each removal that it covers. Before is the brake without it.
// Inherited removals that it names are approved once they are requested again. A blanket one only forgets them.
func Approved(b, before *fleet.Brake, approval api.Approval) {
	switch {
	case approval.Blanket() && b.GetInherited() > 0:
		b.Inherited = 0
		b.Revision++
	case b.GetInherited() > 0:
		b.EarlyApprovals = append(b.EarlyApprovals, b.GetApproval())
	}
	if before.On() && !b.On() {
		b.Allowed = nil
	}
}

// EarlyApproval returns the approval that named an inherited removal before it was requested again, if one did.
func EarlyApproval(b *fleet.Brake, key object.Key) (api.Approval, bool) {
	for _, mark := range b.GetEarlyApprovals() {
		approval, _ := api.ParseApproval(mark) // It has been read before.
		if b.GetInherited() > 0 && slices.Contains(approval.Shown, api.ShownAs(key)) {
			return approval, true
		}
	}
	return api.Approval{}, false
}

// InheritedUntil returns when a brake forgets the removals that it inherited; zero if that is not in sight.
func InheritedUntil(b *fleet.Brake) time.Time {
	if b.GetInherited() == 0 || b.GetInheritedUntil() == 0 {
		return time.Time{}
	}
	return time.Unix(0, b.GetInheritedUntil())
}

// Ticked returns a member's state after a tick; nil if that changes nothing.
func Ticked(m *fleet.Member, now time.Time) *fleet.Member {
	if until := InheritedUntil(m.GetBrake()); until.IsZero() || now.Before(until) {
		return nil
	}
	next := proto.CloneOf(m)
	next.Brake.Inherited = 0
	next.Brake.Revision++
	return next
}

// StatusIsBehind reports whether a Cluster's status has yet to show the removals that are held.
func StatusIsBehind(b *fleet.Brake) bool {
	return b.Waiting() != b.GetShown() || b.GetRevision() != b.GetShownRevision()
}
