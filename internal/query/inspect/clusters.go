package inspect

import (
	"math"
	"time"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// A Member is what Swell adds to a Cluster. The counts are of one partition, until a Client has added them up.
type Member struct {
	// Bindings counts those that name the cluster, and Copies the objects that it has or has rejected.
	Bindings int `json:"bindings"`
	Copies   int `json:"copies"`
	// CountsHidden says that both counts are left at zero, because the reader may not see every namespace.
	CountsHidden bool `json:"countsHidden,omitzero"`
	// UnreachableSince is when it stopped answering.
	UnreachableSince time.Time `json:"unreachableSince,omitzero"`
	// Problem is as in a MemberBacklog.
	Problem  string   `json:"problem,omitzero"`
	Provider string   `json:"provider,omitzero"`
	Region   string   `json:"region,omitzero"`
	Zones    []string `json:"zones,omitempty"`
	Taints   []string `json:"taints,omitempty"`
	// Room sums up what is free there, less what is reserved. It is empty if the member has not reported that.
	Room string `json:"room,omitzero"`
}

func memberState(m *fleet.Member) (State, string) {
	state, reason := core.MemberState(m)
	return StateOf(state), reason
}

func memberCounts(c *core.Core, name string) *Member {
	return &Member{
		Bindings: c.Index.Count(index.PlacedOn(name), math.MaxInt),
		Copies:   c.Index.Count(index.CopiedTo(name), math.MaxInt),
	}
}

func clusterSummary(c *core.Core, key object.Key) Summary {
	if !c.Index.Has(key) {
		return Summary{State: Absent, Reason: "it has not joined"}
	}
	s, m := clusterState(c, key)
	s.Health = ownHealth(key, s)
	counts := memberCounts(c, key.Name)
	s.Member.Bindings, s.Member.Copies = counts.Bindings, counts.Copies
	if m == nil {
		return s
	}
	s.Member.Provider, s.Member.Region, s.Member.Zones = m.Spec.Provider, m.Spec.Region, m.Zones()
	if room := c.Ledger().Room(key.Name); room != nil {
		s.Member.Room = room.String()
	}
	for _, taint := range m.Spec.Taints {
		s.Member.Taints = append(s.Member.Taints, taint.ToString())
	}
	return s
}

// clusterState is for a Cluster that exists. It also returns that, unless it cannot be read.
func clusterState(c *core.Core, key object.Key) (Summary, *api.Member) {
	known := c.Index.Member(key.Name)
	s := Summary{Member: &Member{Problem: known.GetError(), UnreachableSince: known.Silence()}}
	s.State, s.Reason = memberState(known)
	m, err := api.ParseMember(c.Index.Body(key))
	switch {
	case err != nil:
		s.State, s.Reason = Failing, err.Error()
		return s, nil
	case c.Index.Record(key).GetMeta().GetDeleting():
		s.State, s.Reason = StateOf(core.ClusterLeaving), "it is being deleted, and nothing is placed there"
	}
	return s, m
}

// A MemberBacklog is the work that one partition has pending for a member.
type MemberBacklog struct {
	Cluster string `json:"cluster"`
	State   State  `json:"state"`
	// Problem is the courier's error, if the member is unreachable or some of its kinds cannot be read.
	Problem string `json:"problem,omitzero"`
	// Pending counts the works that were sent or are due, and are not known to be done.
	Pending int `json:"owed"`
	// Held counts the removals that the brake holds back. Pending includes them.
	Held int `json:"held"`
	// Partial says that counting stopped early, so that Pending is a lower bound.
	Partial bool `json:"partial,omitzero"`
}

// Add adds another partition's backlog for the same member.
func (b *MemberBacklog) Add(other MemberBacklog) {
	b.Pending += other.Pending
	b.Held += other.Held
	b.Partial = b.Partial || other.Partial
}

// maxCounted is how many pending works one status counts, so that a huge backlog does not get the query refused.
const maxCounted = 1_000_000

// memberBacklogs shares countLimit evenly among the members that have work.
func memberBacklogs(c *core.Core, countLimit int) (all []MemberBacklog) {
	if !c.Delivers() {
		return nil
	}
	members, busy := c.Members(), max(len(c.Index.ClustersWithWork()), 1)
	share := countLimit / busy
	for _, m := range members[:min(len(members), maxMembers)] {
		pending := c.Index.Count(index.PendingWork(m.Name), share+1)
		b := MemberBacklog{Cluster: m.Name, Pending: min(pending, share), Partial: pending > share}
		b.State, _ = memberState(c.Index.Member(m.Name))
		b.Problem = c.Index.Member(m.Name).GetError()
		for key := range c.Index.Walk(index.HeldIn(m.Name), "") {
			if c.Partition.Owns(key) {
				b.Held++
			}
		}
		b.Pending += b.Held
		all = append(all, b)
	}
	return all
}

// overrideSummary summarizes an override policy. Call it only if Swell delivers.
func overrideSummary(c *core.Core, key object.Key) Summary {
	switch p := c.Override(key); {
	case p == nil:
		return Summary{State: Absent, Reason: "it does not exist"}
	case p.Fault != nil:
		return Summary{State: Failing, Reason: "it fails the copies that it aims at, as " + p.Fault.Error()}
	case p.MayTargetSecret:
		return Summary{
			State:  Active,
			Reason: "it overrides what it selects; as that may be a Secret, its values are not in the log",
		}
	}
	return Summary{State: Active, Reason: "it overrides what it selects"}
}
