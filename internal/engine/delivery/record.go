package delivery

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
)

// Resynced returns a member's state after a resync event; nil if the event is out of date and changes nothing.
//
//	Phase           Event                     Next phase
//	any             BEGIN                     RESYNCING, in a new epoch
//	RESYNCING       END of that epoch         KNOWN
//	KNOWN or AWAY   UNREACHABLE               AWAY
//	any other       UNREACHABLE               UNKNOWN
//
// A baseline takes every member back to UNSPECIFIED, since an index that is built from it knows no earlier resync.
// During a routine baseline and a renewal, a KNOWN member stays so, and the table applies to its Rebuilt phase.
func Resynced(live *fleet.Member, e event.Entry) *fleet.Member {
	r, was := e.GetResync(), live.Rebuilt()
	next := &fleet.Member{Error: r.GetError()}
	switch r.GetType() {
	case event.Resync_TYPE_BEGIN:
		next.Phase, next.Epoch, next.Brake = fleet.Member_PHASE_RESYNCING, e.Position, setUp(was.GetBrake(), e)
		if r.GetRenewal() && live.GetPhase() == fleet.Member_PHASE_KNOWN {
			next.Phase, next.Error, next.Renewing = fleet.Member_PHASE_KNOWN, live.GetError(), true
		}
	case event.Resync_TYPE_UNREACHABLE:
		next.Phase, next.Brake = fleet.Member_PHASE_UNKNOWN, setUp(was.GetBrake(), e)
		if was.Listed() {
			next.Phase = fleet.Member_PHASE_AWAY
		}
		// The courier's time comes from the Cluster, and so outlives the log. An older courier gives none.
		next.SilentSince = cmp.Or(r.GetSince()*int64(time.Second), was.GetSilentSince(), e.Time.UnixNano())
	case event.Resync_TYPE_END:
		if was.GetPhase() != fleet.Member_PHASE_RESYNCING || was.GetEpoch() != r.GetEpoch() {
			return nil
		}
		next.Phase, next.Epoch, next.Brake = fleet.Member_PHASE_KNOWN, r.GetEpoch(), proto.CloneOf(was.GetBrake())
		if next.GetBrake() != nil {
			next.Brake.InheritedUntil = e.Time.Add(inheritFor).UnixNano()
		}
	default:
		return nil
	}
	return next
}

// setUp returns the brake with the courier's settings; nil if the courier runs a brake of its own.
func setUp(was *fleet.Brake, e event.Entry) *fleet.Brake {
	setup, b := e.GetResync().GetBrake(), proto.CloneOf(was)
	if setup == nil {
		return nil
	}
	if b == nil {
		b = newBrake(e.Position, setup, e.Time)
	}
	// No removal can be requested until the resync has ended, so that time does not count.
	b.Share, b.Floor, b.Shown, b.InheritedUntil = setup.GetShare(), setup.GetFloor(), setup.GetHeld(), 0
	b.ProtectedKinds, b.Created = setup.GetProtectedKinds(), 0
	return b
}

// Observe records a copy's state, and reports whether that is news. A change of its status alone is not.
func Observe(c *fleet.Copy, r *event.Report, templateExists bool) (news bool) {
	observed, last := r.GetObserved(), c.GetObserved()
	// A deletion that an agent infers comes without the last status.
	if observed.GetGone() && observed.GetStatus() == nil && observed.GetUid() == last.GetUid() {
		observed = proto.CloneOf(last)
		observed.Gone = true
	}
	news = !observed.SameState(last)
	if last != nil && observed.GetTemplateUid() != last.GetTemplateUid() {
		c.WatchedCause = nil
	}
	c.Ref, c.Observed, c.ObservedEpoch = r.GetRef(), observed, r.GetEpoch()
	c.LostDigest = ""
	if observed.GetGone() {
		c.Occupied, c.Immutable = "", ""
		// Only a finished Job is remembered beyond its end, until its binding says that it has finished.
		if !templateExists || !status.Finished(r.GetRef().GroupKind(), observed.GetStatus()) {
			c.Observed, c.ObservedEpoch = nil, 0
		}
	}
	dropSpentRemoval(c)
	return news
}

// NoteLost is for a copy that has just gone from a member where it belongs, with the digest that it had.
func NoteLost(c *fleet.Copy, digest string, epoch uint64) {
	c.LostDigest, c.ObservedEpoch = digest, epoch
}

// Answer records what the brake says of a copy's removal; nil for nothing. The work that asked is thereby done.
func Answer(c *fleet.Copy, removal *fleet.Removal) {
	c.Removal, c.WorkResult, c.TransientErrors = removal, nil, nil
	dropSpentRemoval(c)
}

// dropSpentRemoval forgets that a deletion was allowed, and why, once that copy is gone. A held one has to be
// withdrawn.
func dropSpentRemoval(c *fleet.Copy) {
	stands := c.GetObserved().Live() && c.GetObserved().GetUid() == c.GetRemoval().GetUid()
	if !stands && !c.GetRemoval().Held() {
		c.Removal = nil
	}
	if !c.GetObserved().Live() {
		c.WatchedCause = nil
	}
}

const (
	// transientFor is how long errors such as a 429 may go on before the copy counts as failed.
	transientFor = 10 * time.Second
	// longestGap is more than the matcher ever waits between two tries of a work. After it a streak starts anew.
	longestGap = 3 * time.Minute
)

// Conclude records the result of a work that was logged at a time, and reports whether that is news.
func Conclude(c *fleet.Copy, r *event.Report, at time.Time) (news bool) {
	result, last := r.GetWorkResult(), c.GetWorkResult()
	c.Ref = r.GetRef()
	if result.GetResult() == event.WorkResult_RESULT_DONE {
		ForgetResults(c)
		return true
	}
	if c.GetWorkResultEpoch() != r.GetEpoch() {
		ForgetResults(c)
		c.WorkResultEpoch = r.GetEpoch()
	}
	// Another error does not end the wait for a dependency, so that one which has timed out stays so.
	if result.GetObstacle() == event.WorkResult_OBSTACLE_DEPENDENCY || c.GetDependencyWait() != nil {
		c.DependencyWait = extend(c.GetDependencyWait(), "", at)
	}
	lasted := lasts(c.GetTransientErrors())
	switch {
	case result.GetObstacle() == event.WorkResult_OBSTACLE_TRANSIENT:
		c.TransientErrors = extend(c.GetTransientErrors(), result.GetMessage(), at)
		return lasts(c.GetTransientErrors()) != lasted
	case result.GetResult() == event.WorkResult_RESULT_STALE:
		return false
	case result.GetObstacle() == event.WorkResult_OBSTACLE_IMMUTABLE:
		c.Immutable = result.GetDigest()
	case result.GetObstacle() == event.WorkResult_OBSTACLE_OCCUPIED:
		c.Occupied, c.WorkResult, c.TransientErrors = result.GetMessage(), nil, nil
		return true
	}
	c.WorkResult, c.TransientErrors = result, nil
	return lasted || result.GetResult() != last.GetResult() || result.GetMessage() != last.GetMessage() ||
		result.GetDigest() != last.GetDigest()
}

func extend(s *fleet.Streak, message string, at time.Time) *fleet.Streak {
	next := &fleet.Streak{First: s.GetFirst(), Last: at.UnixNano(), Message: message}
	if s == nil || time.Duration(next.GetLast()-s.GetLast()) > longestGap {
		next.First = next.GetLast()
	}
	return next
}

func lasts(errs *fleet.Streak) bool {
	return time.Duration(errs.GetLast()-errs.GetFirst()) >= transientFor
}

// ForgetResults drops all that earlier works have told of a copy.
func ForgetResults(c *fleet.Copy) {
	ForgetObstacles(c)
	c.WorkResult, c.WorkResultEpoch, c.Immutable = nil, 0, ""
}

// ForgetObstacles is for a copy that is placed on its member or taken off it. Its next work waits in full again.
func ForgetObstacles(c *fleet.Copy) { c.DependencyWait, c.TransientErrors, c.Occupied = nil, nil, "" }

// KeepEpoch drops what a member said of a copy before its last resync, and what an earlier brake answered.
func KeepEpoch(c *fleet.Copy, m *fleet.Member) {
	if c.GetObservedEpoch() != m.GetEpoch() {
		c.Observed, c.ObservedEpoch, c.LostDigest = nil, 0, ""
	}
	if c.GetWorkResultEpoch() != m.GetEpoch() {
		ForgetResults(c)
	}
	c.Removal, c.WatchedCause = removalOf(m, c), watchedCause(m, c)
	dropSpentRemoval(c)
}
