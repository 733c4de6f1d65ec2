// Package failover decides when a template is evicted from a member, and when its old copy may then go.
//
// An eviction is an entry of the binding's gracefulEvictionTasks, so it outlives all of Swell's own state. It has one
// of three causes: a NoExecute taint, a drain, or a copy that stays unhealthy. Package place then finds the
// replacement.
//
// Every wait counts from a time that is stored at the hub. Some also count from when Swell last started, since it
// cannot know what happened while it was down. So a restart or a wipe can delay a step, and never hastens one.
// Every result depends on the arguments alone.
package failover

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/fleet"
)

// A Pace says how fast silent members lose their workloads. When many fall silent at once, the fault is probably the
// hub's own, and to evict would only pile the fleet's work on the few that it still reaches.
type Pace string

// The paces. The last two need at least two silent members, or that all are.
const (
	// Normal evicts from each silent member after Confirmation.
	Normal Pace = "normal"
	// Slowed is for a third of the members or more. It begins with one member in each SlowInterval.
	Slowed Pace = "slowed"
	// Paused is for more than 55% of them, and begins no eviction from a silent member.
	Paused Pace = "paused"
)

const (
	// Confirmation is how long a member must be silent before anything is evicted from it. By then the others have been
	// found silent too, if they are.
	Confirmation = 15 * time.Second
	// SlowInterval is that of Kubernetes' secondary rate of node evictions.
	SlowInterval = 100 * time.Second
	// Reconnection is how long members get to call again after an outage at the hub.
	Reconnection = time.Minute
)

// A Member is one cluster that has joined. State is nil until a courier has reported on it.
type Member struct {
	*api.Member
	State *fleet.Member
}

// History has what the log says of the hub's own outages. Either time may be zero.
type History struct {
	// Started is when Swell last listed the Clusters.
	Started time.Time
	// PauseEnded is when the pace was last Paused.
	PauseEnded time.Time
}

// A Fleet is what evictions need to know of all members. It is never changed.
type Fleet struct {
	History
	Pace         Pace
	Silent, Size int

	members map[string]Member
	// turns has when each silent member with a NoExecute taint may be evicted from.
	turns map[string]time.Time
	// delays has how much of that is due to the pace Slowed. It comes on top of a toleration.
	delays map[string]time.Duration
	// evicting says that some member has a taint which can evict.
	evicting bool
}

// NewFleet takes the members that have joined.
func NewFleet(members []Member, h History) *Fleet {
	f := &Fleet{History: h, Size: len(members), members: map[string]Member{}, turns: map[string]time.Time{}}
	var waiting []Member
	for _, m := range members {
		f.members[m.Name] = m
		tainted := slices.ContainsFunc(m.Spec.Taints, isNoExecute)
		f.evicting = f.evicting || tainted || slices.ContainsFunc(m.Spec.Taints, isDrain)
		if f.IsSilent(m.Name) {
			f.Silent++
		}
		if f.IsSilent(m.Name) && tainted {
			waiting = append(waiting, m)
		}
	}
	f.Pace = paceOf(f.Silent, f.Size)
	slices.SortStableFunc(waiting, func(a, b Member) int { return a.State.Silence().Compare(b.State.Silence()) })
	var last time.Time
	f.delays = map[string]time.Duration{}
	for _, m := range waiting {
		silence := m.State.Silence()
		turn := latest(silence.Add(Confirmation), h.PauseEnded.Add(Reconnection))
		if silence.Before(h.Started.Truncate(time.Second)) {
			turn = latest(turn, h.Started.Add(Reconnection))
		}
		if f.Pace == Slowed {
			taint := m.Spec.Taints[slices.IndexFunc(m.Spec.Taints, isNoExecute)]
			due := latest(turn, api.Written(taint.TimeAdded))
			turn = latest(due, last).Add(SlowInterval)
			f.delays[m.Name] = turn.Sub(due)
		}
		f.turns[m.Name], last = turn, turn
	}
	return f
}

func paceOf(silent, size int) Pace {
	switch {
	case silent == 0, silent == 1 && size > 1:
		return Normal
	case 100*silent > 55*size:
		return Paused
	case 3*silent >= size:
		return Slowed
	}
	return Normal
}

func isNoExecute(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }

func isDrain(t corev1.Taint) bool { return t.Key == api.DrainTaint && !isNoExecute(t) }

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Has reports whether a cluster has joined.
func (f *Fleet) Has(cluster string) bool { return f.members[cluster].Member != nil }

// IsSilent reports whether a member has been found not to answer.
func (f *Fleet) IsSilent(cluster string) bool { return !f.members[cluster].State.Silence().IsZero() }

// IsDraining reports whether a member is being drained.
func (f *Fleet) IsDraining(cluster string) bool {
	m, ok := f.members[cluster]
	return f.evicting && ok && slices.ContainsFunc(m.Spec.Taints, isDrain)
}

// IsEvicting reports whether a member is being drained, or has a NoExecute taint.
func (f *Fleet) IsEvicting(cluster string) bool {
	m, ok := f.members[cluster]
	return f.evicting && ok && slices.ContainsFunc(m.Spec.Taints, isNoExecute) || f.IsDraining(cluster)
}

// Alarm says what people have to know if the pace holds evictions back; "" if it does not.
func (f *Fleet) Alarm() string {
	if f.Pace == Normal || len(f.turns) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d members do not answer, so the fault may be the hub's own, and evictions from them are %s",
		f.Silent, f.Size, f.Pace)
}

// Differing returns, in order, the members from which evictions may begin at another time than in an earlier fleet.
func (f *Fleet) Differing(earlier *Fleet) (clusters []string) {
	for name, turn := range f.turns {
		if !turn.Equal(earlier.turns[name]) || f.Pace != earlier.Pace {
			clusters = append(clusters, name)
		}
	}
	slices.Sort(clusters)
	return clusters
}

// turn returns from when a taint may evict from a member, and why not sooner. If ok is false, it may not for now.
func (f *Fleet) turn(m Member, taint corev1.Taint) (at time.Time, why string, ok bool) {
	ready := m.Ready()
	switch {
	case f.IsSilent(m.Name) && f.Pace == Paused:
		return at, f.Alarm(), false
	case f.IsSilent(m.Name):
		return f.turns[m.Name], cmp.Or(f.Alarm(), "Swell first makes sure that the fault is not the hub's own"), true
	case m.State.GetPhase() != fleet.Member_PHASE_KNOWN:
		return at, "it is not known yet whether the member answers", false
	case ready != nil && ready.Status == metav1.ConditionFalse:
		return at, "the member has just come back", false
	case ready != nil && taint.TimeAdded != nil && taint.TimeAdded.Before(&ready.LastTransitionTime):
		// A ClusterTaintPolicy may be about to remove the taint.
		return ready.LastTransitionTime.Add(Confirmation), "the member has just come back", true
	}
	return at, "", true
}

// returned returns when a member last began to answer; zero if that is not known. If ok is false, it does not.
func (f *Fleet) returned(m Member) (at time.Time, ok bool) {
	ready := m.Ready()
	if ready != nil {
		at = ready.LastTransitionTime.Time
	}
	return at, m.State.GetPhase() == fleet.Member_PHASE_KNOWN && (ready == nil || ready.Status != metav1.ConditionFalse)
}
