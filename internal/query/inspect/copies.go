package inspect

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/failover"
	enginestatus "github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
)

// A Copy is the state of a template's object in one member.
type Copy struct {
	Cluster string             `json:"cluster"`
	State   delivery.CopyState `json:"state"`
	Reason  string             `json:"reason"`
	// Health is nil for a copy that neither belongs in the member nor is leaving it.
	Health *Health `json:"health,omitzero"`
	// UnknownSince is when the member stopped answering. What Member has is then the last that it said.
	UnknownSince time.Time `json:"unknownSince,omitzero"`
	// Placement says why the cluster was chosen or, for a copy that is leaving, why not. Only an Explanation has it.
	Placement string `json:"placement,omitzero"`
	// Eviction is set where a taint, a drain or its health is to move it.
	Eviction *failover.Note `json:"eviction,omitzero"`
	// Requirers counts the workloads that need it there.
	Requirers int `json:"requirers,omitzero"`
	RenderSpec
	// Difference leads from the template to what the member gets. Only an Explanation has it, if that is asked for.
	Difference *Rendered `json:"difference,omitzero"`
	// Member is nil unless the member holds the copy.
	Member *ObservedCopy `json:"member,omitzero"`
	// WorkResult is the result of the last attempt at the pending work, if there was one.
	WorkResult *WorkResult `json:"receipt,omitzero"`
}

// An ObservedCopy is what a member last reported about its copy.
type ObservedCopy struct {
	UID        string `json:"uid"`
	Generation int64  `json:"generation,omitzero"`
	// Adopted says that Swell took the object over, and so never deletes it.
	Adopted bool `json:"adopted,omitzero"`
	// Health is as in the binding's status. It is empty for a copy that does not belong in the member.
	Health string `json:"health,omitzero"`
	// Pods is nil for a copy that does not count pods.
	Pods *enginestatus.PodCounts `json:"pods,omitzero"`
	// PodTroubles are those of the first few of the TroubledPods.
	PodTroubles  []PodTrouble `json:"podTroubles,omitempty"`
	TroubledPods int          `json:"troubledPods,omitzero"`
	// Status is the copy's own. It is left out of an answer that has no room for it.
	Status jsontext.Value `json:"status,omitzero"`
}

// A WorkResult says why a work was not done.
type WorkResult struct {
	// Result is failed, waiting, held or conflict.
	Result   string `json:"result"`
	Message  string `json:"message,omitzero"`
	Decision uint64 `json:"decision"`
}

// copyOf leaves out a status of more than room bytes.
func copyOf(v *core.Verdict, c *delivery.Copy, room int) Copy {
	one := Copy{Cluster: c.Cluster, UnknownSince: c.SilentSince(), RenderSpec: RenderSpecOf(c.RenderSpec),
		Eviction: c.Eviction}
	one.State, one.Reason = v.Delivery.Shown(c)
	one.Health = describeFinding(v.Delivery.Assess(c), v)
	if c.Destination != nil {
		one.Requirers = len(c.Destination.RequiredBy)
	}
	if r := c.WorkResult; r != nil {
		one.WorkResult = &WorkResult{r.GetResult().Word(), r.GetMessage(), r.GetDecision()}
	}
	h := c.Observed
	if !h.Live() {
		return one
	}
	one.Member = &ObservedCopy{
		UID: h.GetUid(), Generation: h.GetGeneration(), Adopted: h.GetAdopted(), Health: v.Delivery.Health(c),
		Pods: v.Delivery.Pods(c), PodTroubles: podTroubles(h), TroubledPods: int(h.GetTroubledPods()),
	}
	if status := jsontext.Value(h.GetStatus()); len(status) <= room && status.IsValid() {
		one.Member.Status = status
	}
	return one
}

// size is about what c adds to an answer.
func (c *Copy) size() int {
	n := 2*len(c.Reason) + 256*(1+len(c.Overrides))
	if c.Eviction != nil {
		n += 2 * len(c.Eviction.Reason)
	}
	if c.Member != nil {
		n += len(c.Member.Status)
		for _, t := range c.Member.PodTroubles {
			n += 256 + 2*len(t.Message)
		}
	}
	return n
}

// A Delivery is where a template belongs, and what became of it there.
type Delivery struct {
	// Placement is nil unless Swell places the binding.
	Placement *Placement `json:"placement,omitzero"`
	Copies    []Copy     `json:"copies,omitempty"`
	// NotIn are the members that have no copy and should have none.
	NotIn []Absence `json:"notIn,omitempty"`
	// Overrides are all the override policies that select the template, in the order in which they apply.
	Overrides []Name `json:"overrides,omitempty"`
	// Rollouts are the template's own, and those that it is a dependency of.
	Rollouts []Rollout `json:"rollouts,omitempty"`
	// Partial says that there are more members than one answer holds.
	Partial bool `json:"partial,omitzero"`
}

// A Rollout says how a staged rollout stands.
type Rollout struct {
	Object   Name             `json:"object"`
	Phase    api.RolloutPhase `json:"phase,omitzero"`
	Revision int64            `json:"revision,omitzero"`
	Message  string           `json:"message,omitzero"`
	// Stages are given for the template's own rollout.
	Stages []api.StageStatus `json:"stages,omitempty"`
}

// A Placement is the binding's condition Scheduled.
type Placement struct {
	Scheduled bool   `json:"scheduled"`
	Reason    string `json:"reason"`
	Message   string `json:"message"`
	// Affinity is the entry of clusterAffinities in use.
	Affinity string `json:"affinity,omitzero"`
}

// An Absence says why a template is not in a member.
type Absence struct {
	Cluster string `json:"cluster"`
	Why     string `json:"why"`
}

// maxMembers is how many members one answer covers.
const maxMembers = 1024

func deliveryOf(c *core.Core, v *core.Verdict, template *object.Meta) *Delivery {
	d, why := &Delivery{}, map[string]string{}
	if p := v.Delivery.Placement; p != nil {
		d.Placement = &Placement{p.Scheduled, p.Reason, p.Message, p.Affinity}
		maps.Copy(why, p.Why)
	}
	for _, r := range first(v.Staging.Rollouts) {
		s := r.Status
		one := Rollout{Object: NameOf(r.Key()), Phase: s.Phase, Revision: s.Revision, Message: cmp.Or(s.Blocked, s.Message)}
		if r == v.Staging.Own {
			one.Stages = s.Stages
		}
		d.Rollouts = append(d.Rollouts, one)
	}
	room := maxBytes
	for _, one := range v.Delivery.Copies {
		d.Partial = len(d.Copies) == maxMembers
		if d.Partial {
			break
		}
		described := copyOf(v, one, room)
		described.Placement = why[one.Cluster]
		d.Copies, room = append(d.Copies, described), room-described.size()
	}
	if template == nil {
		return d
	}
	d.addLeftContainers(c, v)
	for _, m := range c.Members() {
		if _, has := slices.BinarySearchFunc(v.Delivery.Copies, m, compareCopy); has {
			continue
		}
		if len(d.Copies)+len(d.NotIn) == maxMembers {
			d.Partial = true
			break
		}
		d.NotIn = append(d.NotIn, Absence{m.Name, absence(v, why[m.Name])})
	}
	for _, p := range first(c.Overrides(template)) {
		d.Overrides = append(d.Overrides, NameOf(p.Meta.Key()))
	}
	return d
}

// Everywhere reports whether a verdict is on a namespace that goes to the members without a policy.
func Everywhere(v *core.Verdict) bool {
	return v.Key.Kind == api.Namespace && v.State == core.Waiting && v.Delivery != nil &&
		slices.ContainsFunc(v.Delivery.Copies, func(c *delivery.Copy) bool { return c.Destination != nil })
}

func compareCopy(c *delivery.Copy, m *api.Member) int { return strings.Compare(c.Cluster, m.Name) }

func absence(v *core.Verdict, placement string) string {
	switch {
	case placement != "":
		return placement
	case v.Delivery.Placement != nil:
		return v.Delivery.Placement.Message
	case len(v.RequiredBy) > 0:
		return "no workload there needs it"
	}
	return "its binding does not name the cluster"
}

// Clusters returns the members that d covers.
func (d *Delivery) Clusters() (names []string) {
	if d == nil {
		return nil
	}
	for _, c := range d.Copies {
		names = append(names, c.Cluster)
	}
	for _, a := range d.NotIn {
		names = append(names, a.Cluster)
	}
	return names
}

// Unhealthy returns the first members in which the template is unhealthy.
func (d *Delivery) Unhealthy(limit int) (names []string) {
	if d == nil {
		return nil
	}
	for _, c := range d.Copies {
		if c.Health.GetLevel() == health.Unhealthy && len(names) < limit {
			names = append(names, c.Cluster)
		}
	}
	return names
}
