package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// Delivers reports whether Swell places templates and delivers them.
func (c *Core) Delivers() bool { return c.settings().GetDeliver() }

// clusters is what the core keeps in memory of the Cluster objects, each list in order of name.
type clusters struct {
	// all has those that are joined or being purged. It is changed in place, so that an event costs one cluster's
	// reading.
	all []delivery.Member
	// These are made from all when they are needed, and then never changed.
	joined   []*api.Member
	fleet    []delivery.Member
	standing *failover.Fleet
}

func (c *Core) loadClusters() *clusters {
	if c.clusters == nil {
		c.clusters = &clusters{}
		for r := range c.Index.Records(api.Cluster) {
			c.noteCluster(r.GetMeta().Key().Name, c.readCluster(r.GetMeta()))
		}
	}
	return c.clusters
}

// noteCluster takes in what readCluster has returned.
func (c *Core) noteCluster(name string, m delivery.Member) {
	loaded := c.clusters
	if loaded == nil {
		return
	}
	i, found := loaded.find(name)
	if found {
		loaded.all = slices.Delete(loaded.all, i, i+1)
	}
	if m.Cluster != nil {
		m.State = c.Index.Member(name)
		loaded.all = slices.Insert(loaded.all, i, m)
	}
	loaded.joined, loaded.fleet, loaded.standing = nil, nil, nil
}

func (c *clusters) find(name string) (int, bool) {
	return slices.BinarySearchFunc(c.all, name, func(m delivery.Member, name string) int {
		return cmp.Compare(m.Cluster.Name, name)
	})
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
func (c *Core) Members() []*api.Member {
	loaded := c.loadClusters()
	if loaded.joined == nil {
		for _, m := range loaded.all {
			if !m.Purging {
				loaded.joined = append(loaded.joined, m.Cluster)
			}
		}
	}
	return loaded.joined
}

// Fleet returns, in order of name, the clusters that get work: the Members, and those that are being purged.
// It must not be changed.
func (c *Core) Fleet() []delivery.Member {
	loaded := c.loadClusters()
	if loaded.fleet != nil {
		return loaded.fleet
	}
	for _, m := range loaded.all {
		if !m.Purging || !m.State.OlderCourier() { // An older courier does a purge itself.
			loaded.fleet = append(loaded.fleet, m)
		}
	}
	return loaded.fleet
}

// Standing returns how the Members stand, as far as that bears on evictions.
func (c *Core) Standing() *failover.Fleet {
	loaded, cursor := c.loadClusters(), c.Index.Cursor()
	history := failover.History{
		Started: time.Unix(0, cursor.GetClustersListed()), PauseEnded: time.Unix(0, cursor.GetPauseEnded()),
	}
	if loaded.standing == nil || loaded.standing.History != history {
		var members []failover.Member
		for _, m := range loaded.all {
			if !m.Purging {
				members = append(members, failover.Member{Member: m.Cluster, State: m.State})
			}
		}
		loaded.standing = failover.NewFleet(members, history)
	}
	return loaded.standing
}

// setMember records how much is known of a cluster or, given nil, forgets it.
func (c *Core) setMember(name string, m *fleet.Member) {
	c.Index.SetMember(name, m)
	if c.clusters == nil {
		return
	}
	if i, found := c.clusters.find(name); found {
		was := c.clusters.all[i].State
		c.clusters.all[i].State, c.clusters.fleet = c.Index.Member(name), nil
		if was.GetPhase() != m.GetPhase() || was.GetSilentSince() != m.GetSilentSince() {
			c.clusters.standing = nil
		}
	}
}

func clusterKey(name string) object.Key { return object.Key{Kind: api.Cluster, Name: name} }

// decideCluster keeps a Cluster's condition in step with its brake, and its taints with its conditions.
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
		return
	}
	c.decideTaints(v)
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

// SupposeSilent takes a cluster for one that stopped answering at a time. It is for scratch indexes.
func (c *Core) SupposeSilent(name string, since time.Time) {
	m := c.SupposeKnown(name)
	c.setMember(name, &fleet.Member{
		Phase: fleet.Member_PHASE_AWAY, Brake: m.GetBrake(), SilentSince: since.UnixNano(), Error: "it is taken to be lost",
	})
}
