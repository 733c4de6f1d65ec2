package inspect

import (
	"math"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/object"
)

// The states of a Cluster, beside Absent.
const (
	Ready       core.State = "ready"
	Surveying   core.State = "surveying"
	Unreachable core.State = "unreachable"
	// Unsurveyed has no courier, or one that has yet to speak.
	Unsurveyed core.State = "unsurveyed"
	Leaving    core.State = "leaving"
)

// A Member is what Swell adds to a Cluster. The counts are of one partition, until a Client has added them up.
type Member struct {
	// Bindings counts those that name the cluster, and Copies the objects that it holds or has refused.
	Bindings int `json:"bindings"`
	Copies   int `json:"copies"`
	// Problem is as in a Debt.
	Problem  string   `json:"problem,omitzero"`
	Provider string   `json:"provider,omitzero"`
	Region   string   `json:"region,omitzero"`
	Zones    []string `json:"zones,omitempty"`
	Taints   []string `json:"taints,omitempty"`
}

func memberState(m *index.Member) (core.State, string) {
	switch m.GetPhase() {
	case index.Member_PHASE_KNOWN:
		if m.GetError() != "" {
			return Ready, "it answers, but: " + m.GetError()
		}
		return Ready, "it answers, and its copies are known"
	case index.Member_PHASE_SURVEYING:
		return Surveying, "its courier is listing its copies"
	case index.Member_PHASE_AWAY:
		return Unreachable, "it keeps its placements, and gets no work: " + m.GetError()
	case index.Member_PHASE_UNKNOWN:
		return Unreachable, "nothing is known of its copies: " + m.GetError()
	case index.Member_PHASE_UNSPECIFIED:
	}
	return Unsurveyed, "no courier has surveyed it yet"
}

func clusterStanding(c *core.Core, key object.Key) Standing {
	meta := c.Index.Record(key).GetMeta()
	if meta == nil {
		return Standing{State: core.Absent, Reason: "it has not joined"}
	}
	s := Standing{Member: &Member{
		Bindings: c.Index.Count(index.PlacedOn(key.Name), math.MaxInt), Copies: c.Index.Count(index.CopiedTo(key.Name), math.MaxInt),
		Problem: c.Index.Member(key.Name).GetError(),
	}}
	s.State, s.Reason = memberState(c.Index.Member(key.Name))
	m, err := api.ParseMember(c.Index.Body(key))
	switch {
	case err != nil:
		s.State, s.Reason = core.Failing, err.Error()
		return s
	case meta.GetDeleting():
		s.State, s.Reason = Leaving, "it is being deleted, and nothing is placed there"
	}
	s.Member.Provider, s.Member.Region, s.Member.Zones = m.Spec.Provider, m.Spec.Region, m.Zones()
	for _, taint := range m.Spec.Taints {
		s.Member.Taints = append(s.Member.Taints, taint.ToString())
	}
	return s
}

// A Debt is what one partition owes a member.
type Debt struct {
	Cluster string     `json:"cluster"`
	State   core.State `json:"state"`
	// Problem is the courier's word on a member that does not answer, or not about everything.
	Problem string `json:"problem,omitzero"`
	// Owed counts the works that were sent or are due, and are not known to be done.
	Owed int `json:"owed"`
	// Held counts those that the brake holds, among the first few thousand.
	Held int `json:"held"`
}

func debts(c *core.Core) (all []Debt) {
	if !c.Delivers() {
		return nil
	}
	members, creditors := c.Members(), len(c.Index.Creditors())
	for _, m := range members[:min(len(members), maxMembers)] {
		d := Debt{Cluster: m.Name, Owed: c.Index.Count(index.Owed(m.Name), math.MaxInt)}
		d.State, _ = memberState(c.Index.Member(m.Name))
		d.Problem = c.Index.Member(m.Name).GetError()
		visits := 0
		for key := range c.Index.Walk(index.Owed(m.Name), "") {
			if visits++; visits*creditors > maxVisits {
				break
			}
			if c.Index.Copy(key, m.Name).GetReceipt().GetResult() == event.Receipt_RESULT_HELD {
				d.Held++
			}
		}
		all = append(all, d)
	}
	return all
}

// overrideStanding is for a hub where Swell applies overrides.
func overrideStanding(c *core.Core, key object.Key) Standing {
	switch p := c.Override(key); {
	case p == nil:
		return Standing{State: core.Absent, Reason: "it does not exist"}
	case p.Fault != nil:
		return Standing{State: core.Failing, Reason: "it fails the copies that it aims at, as " + p.Fault.Error()}
	case p.Sealed:
		return Standing{State: core.Active, Reason: "it overrides what it selects; as that may be a Secret, its values are not in the log"}
	}
	return Standing{State: core.Active, Reason: "it overrides what it selects"}
}
