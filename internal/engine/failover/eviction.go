package failover

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/engine/place"
	"github.com/swell-io/swell/internal/model/api"
)

// An eviction goes through these states. Begin makes the first steps, before the template is placed, and End the
// others.
//
//	State     Input                                                       Next state
//	placed    a NoExecute taint whose toleration has run out              evicting
//	placed    a drain, or a copy that stayed unhealthy, and it can move   evicting
//	placed    the placement gives it up to make up for missing replicas   evicting
//	evicting  nothing has replaced it, and its cause has gone             placed
//	evicting  every target is healthy                                     ended
//	evicting  the grace period is over, unless it is a drain              ended
//	ended     the copy is removed, by delivery's rules
//
// A copy that nothing has replaced is not given up while its member is silent, or has just come back. A template
// without pods waits for the workloads that may need it.

// DefaultGrace bounds the wait for healthy replacements, as Karmada's --graceful-eviction-timeout does.
const DefaultGrace = 10 * time.Minute

// Input is one template's.
type Input struct {
	// Binding has the evictions that are under way, and the policy's failover.
	Binding   *api.Binding
	Placement *api.Placement
	// Targets are the current ones.
	Targets []api.TargetCluster
	Fleet   *Fleet
	// Now is the time of the last tick.
	Now    time.Time
	Lookup Lookup
}

// Lookup fetches the inputs that cost something, and that most templates do not need.
type Lookup interface {
	// Copy says how the template stands in a member.
	Copy(cluster string) Copy
	// Obstacle says why the template has no other place, if it leaves one cluster and stays in these; "" if it has one.
	// Bars is Result.Bars.
	Obstacle(from string, staying []api.TargetCluster, bars func(cluster string) string) string
	// Anchor says why a drain must not move the template; "" if it may.
	Anchor() string
	// HasWorkloads reports whether any workload of the template's namespace is still in a cluster.
	HasWorkloads(cluster string) bool
}

// A Copy is the template in one member.
type Copy struct {
	// Applied is set if the member answers, and has the copy as it should be. Healthy or Unhealthy may then be set too.
	Applied, Healthy, Unhealthy bool
	// Live is set if the member is known to have it.
	Live bool
	// Finished is set for a Job that has run.
	Finished bool
	// Status is the last that was reported; nil for none.
	Status []byte
}

// A Phase says how far an eviction has come, for people.
type Phase string

// The phases.
const (
	// Due is evicted later, or once something else has happened.
	Due Phase = "due"
	// Moving is being evicted, and goes without anyone's help.
	Moving Phase = "moving"
	// Stuck cannot move, or cannot leave, until someone acts.
	Stuck Phase = "stuck"
	// Staying is not meant to move: it is for every cluster, or follows what stays.
	Staying Phase = "staying"
)

// A Note says how a template stands in a member that it is to leave.
type Note struct {
	Phase  Phase  `json:"phase"`
	Reason string `json:"reason"`
}

// A Result is what Begin and End have decided.
type Result struct {
	in       Input
	failover api.Failover

	// Targets are the current ones, without those that are evicted now and with those that are taken back.
	Targets   []api.TargetCluster
	Evictions []api.Eviction
	// Begun and Ended are the evictions of this decision. Replaced names those clusters in which a healthy
	// replacement allows the copy's removal.
	Begun, Ended []api.Eviction
	Replaced     []string
	// Unhealthy is for api.UnhealthyAnnotation.
	Unhealthy []string
	Notes     map[string]Note
	// NextLook is when the result will change without any news; zero for never.
	NextLook time.Time
}

// Begin decides which evictions begin, and which are called off.
func Begin(in Input) *Result {
	r := &Result{in: in, Targets: in.Targets}
	spec := in.Binding.Spec
	if spec.Failover != nil {
		_ = json.Unmarshal(spec.Failover, &r.failover) // Its schema rules out one that cannot be read.
	}
	if spec.Evictions == nil && r.failover.Application == nil && !in.Fleet.evicting {
		return r
	}
	r.Targets = slices.Clone(in.Targets)
	for _, e := range in.Binding.Evictions() {
		r.resume(e)
	}
	for _, t := range in.Targets {
		if m, joined := in.Fleet.members[t.Name]; joined {
			r.consider(m, t)
		}
	}
	return r
}

// resume keeps an eviction that is under way, unless it has lost its point.
func (r *Result) resume(e api.Eviction) {
	m, joined := r.in.Fleet.members[e.FromCluster]
	switch {
	case !joined, slices.ContainsFunc(r.in.Targets, named(e.FromCluster)):
	case !r.causeLasts(m, e) && !r.replaced(e, r.Targets):
		r.Targets = append(r.Targets, e.Target())
	default:
		if e.CreationTimestamp == nil {
			e.CreationTimestamp = api.NowTime()
		}
		r.Evictions = append(r.Evictions, e)
	}
}

func named(cluster string) func(api.TargetCluster) bool {
	return func(t api.TargetCluster) bool { return t.Name == cluster }
}

func (r *Result) causeLasts(m Member, e api.Eviction) bool {
	switch e.Reason {
	case api.EvictedByTaint:
		return len(r.taints(m, isNoExecute)) > 0
	case api.EvictedByDrain:
		return len(r.taints(m, isDrain)) > 0
	}
	return true
}

// divided reports whether the template's replicas are shared among its targets.
func (r *Result) divided() bool {
	spec := r.in.Binding.Spec
	return place.Divides(r.in.Placement) && spec.Replicas > 0 && spec.Components == nil
}

// movable reports whether another cluster could ever take the place of one of the template's.
func (r *Result) movable() bool {
	return r.divided() || place.Chooses(r.in.Placement)
}

// replaced reports whether some targets run what an evicted cluster ran. One new cluster does not replace two.
func (r *Result) replaced(e api.Eviction, targets []api.TargetCluster) bool {
	if e.Reason == api.EvictedAlong {
		return true
	}
	if !r.divided() {
		isNew := func(t api.TargetCluster) bool { return !slices.Contains(e.ClustersBeforeFailover, t.Name) }
		return e.ClustersBeforeFailover != nil && slices.ContainsFunc(targets, isNew) &&
			(len(targets) >= len(e.ClustersBeforeFailover) || r.has(api.EvictedAlong))
	}
	sum := int64(0)
	for _, t := range targets {
		sum += int64(t.Replicas)
	}
	return sum >= int64(r.in.Binding.Spec.Replicas)
}

func (r *Result) has(reason string) bool {
	return slices.ContainsFunc(r.Evictions, func(e api.Eviction) bool { return e.Reason == reason })
}

// Bars says why a cluster cannot become a target; "" if it can.
func (r *Result) Bars(cluster string) string {
	for _, e := range r.Evictions {
		if e.FromCluster == cluster {
			return "it is being evicted from there: " + e.Message
		}
	}
	return ""
}

// passed reports whether a time has come. If it has not, the template is looked at again then.
func (r *Result) passed(at time.Time) bool {
	if !r.in.Now.Before(at) {
		return true
	}
	r.NextLook = api.Earliest(r.NextLook, at)
	return false
}

func (r *Result) note(cluster string, phase Phase, reason string) {
	if r.Notes == nil {
		r.Notes = map[string]Note{}
	}
	r.Notes[cluster] = Note{phase, reason}
}

func clock(t time.Time) string { return t.UTC().Format(time.RFC3339) }
