package core

import (
	"cmp"
	"slices"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// Delivers reports whether Swell places templates and delivers them.
func (c *Core) Delivers() bool { return c.settings().GetDeliver() }

// clusters is what the core keeps in memory of the Cluster objects, each list in order of name.
type clusters struct {
	// joined are those that are not leaving. all also has those that are being purged, without their State.
	joined []*api.Member
	all    []delivery.Member
	// fleet is all with their present State, less the purges that an older courier does itself. It is nil until needed.
	fleet []delivery.Member
}

func (c *Core) loadClusters() *clusters {
	if c.clusters != nil {
		return c.clusters
	}
	c.clusters = &clusters{}
	for r := range c.Index.Records(api.Cluster) {
		m := c.readCluster(r.GetMeta())
		if m.Cluster != nil {
			c.clusters.all = append(c.clusters.all, m)
		}
		if joined(m) != nil {
			c.clusters.joined = append(c.clusters.joined, m.Cluster)
		}
	}
	return c.clusters
}

// readCluster returns the zero Member for a cluster that is absent, or leaves without a purge.
// Its schema rules out one that cannot be read.
func (c *Core) readCluster(meta *object.Meta) delivery.Member {
	if meta == nil {
		return delivery.Member{}
	}
	cluster, err := api.ParseMember(c.Index.Body(meta.Key()))
	if err != nil || meta.GetDeleting() && !asksForPurge(meta) {
		return delivery.Member{}
	}
	return delivery.Member{Cluster: cluster, Meta: meta, Purging: meta.GetDeleting()}
}

func asksForPurge(cluster *object.Meta) bool {
	_, err := api.Unversioned(cluster.GetMarks()[api.PurgeAnnotation])
	return err == nil && slices.Contains(cluster.GetFinalizers(), api.PurgeFinalizer)
}

// joined returns nil for a cluster that is absent or leaving.
func joined(m delivery.Member) *api.Member {
	if m.Purging {
		return nil
	}
	return m.Cluster
}

// Members returns, in order of name, the clusters that have joined and are not leaving. It must not be changed.
func (c *Core) Members() []*api.Member { return c.loadClusters().joined }

// Fleet returns, in order of name, the clusters that get work: the Members, and those that are being purged.
// It must not be changed.
func (c *Core) Fleet() []delivery.Member {
	loaded := c.loadClusters()
	if loaded.fleet != nil {
		return loaded.fleet
	}
	for _, m := range loaded.all {
		m.State = c.Index.Member(m.Cluster.Name)
		if !m.Purging || !m.State.OlderCourier() {
			loaded.fleet = append(loaded.fleet, m)
		}
	}
	return loaded.fleet
}

// setMember records how much is known of a cluster or, given nil, forgets it.
func (c *Core) setMember(name string, m *fleet.Member) {
	c.Index.SetMember(name, m)
	if c.clusters != nil {
		c.clusters.fleet = nil
	}
}

func clusterKey(name string) object.Key { return object.Key{Kind: api.Cluster, Name: name} }

// decideCluster keeps a Cluster's condition in step with its brake.
func (c *Core) decideCluster(v *Verdict) {
	meta, m := c.Index.Record(v.Key).GetMeta(), c.Index.Member(v.Key.Name)
	if meta == nil {
		v.set(ClusterAbsent, "it has not joined")
		return
	}
	v.State, v.Reason = MemberState(m)
	v.clusterWork, v.NextLook = c.showHeld(v.Key.Name, m.GetBrake()), delivery.InheritedUntil(m.GetBrake())
	if meta.GetDeleting() {
		v.set(ClusterLeaving, "it is being deleted, and nothing is placed there")
	}
}

// MemberState says whether a cluster that has joined gets work, and why.
func MemberState(m *fleet.Member) (ClusterState, string) {
	switch m.GetPhase() {
	case fleet.Member_PHASE_KNOWN:
		if m.GetError() != "" {
			return ClusterReady, "it answers, but: " + m.GetError()
		}
		return ClusterReady, "it answers, and its copies are known"
	case fleet.Member_PHASE_RESYNCING:
		return ClusterResyncing, "its courier is listing its copies"
	case fleet.Member_PHASE_AWAY:
		return ClusterUnreachable, "it keeps its placements, and gets no work: " + m.GetError()
	case fleet.Member_PHASE_UNKNOWN:
		return ClusterUnreachable, "nothing is known of its copies: " + m.GetError()
	case fleet.Member_PHASE_UNSPECIFIED:
	}
	return ClusterUnreported, "no courier has listed its copies yet"
}

// SupposeKnown takes a cluster for one that answers and holds what it was last seen to. It is for scratch indexes.
// A cluster whose brake is not known gets one without a limit.
func (c *Core) SupposeKnown(name string) *fleet.Member {
	was := c.Index.Member(name)
	m := &fleet.Member{
		Phase: fleet.Member_PHASE_KNOWN, Epoch: max(was.GetEpoch(), 1),
		Brake: cmp.Or(was.GetBrake(), &fleet.Brake{Id: 1, Share: 1, ProtectedKinds: api.DefaultProtectedKinds}),
	}
	c.setMember(name, m)
	return m
}
