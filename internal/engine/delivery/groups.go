package delivery

import (
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// groups has where the other workloads of a template's workloadAffinity groups are, or are about to be.
type groups struct {
	// together are those that it stays with, and apart those that it avoids.
	together, apart []neighbour
}

type neighbour struct {
	template object.Key
	clusters map[string]bool
}

// barredByGroup says why workloadAffinity keeps the template from a new cluster; "" if it does not.
func (p *placer) barredByGroup(cluster string) string {
	if len(p.Draft.Spec.AffinityGroups) == 0 {
		return ""
	}
	if p.groups == nil {
		p.groups = p.findGroups()
	}
	for _, other := range p.groups.together {
		if len(other.clusters) > 0 && !other.clusters[cluster] {
			return "it stays with " + api.Title(other.template) + ", which is not there"
		}
	}
	for _, other := range p.groups.apart {
		if other.clusters[cluster] {
			return "it avoids " + api.Title(other.template) + ", which is there"
		}
	}
	return ""
}

func (p *placer) findGroups() *groups {
	g, own := &groups{}, p.Template.Key()
	together, apart := p.Draft.AffinityGroup(), p.Draft.AntiAffinityGroup()
	add := func(template object.Key, affinity, antiAffinity string, clusters []string) {
		all, staying := neighbour{template, map[string]bool{}}, neighbour{template, map[string]bool{}}
		for _, name := range clusters {
			all.clusters[name] = true
			// Otherwise no workload of a group could be the first to leave.
			if !p.Fleet.IsEvicting(name) {
				staying.clusters[name] = true
			}
		}
		if template != own && together != "" && affinity == together {
			g.together = append(g.together, staying)
		}
		if template != own && apart != "" && antiAffinity == apart {
			g.apart = append(g.apart, all)
		}
	}
	for _, group := range []string{together, apart} {
		for _, b := range p.Lookup.Group(group) {
			add(b.Template(), b.AffinityGroup(), b.AntiAffinityGroup(),
				clustersOf(targetsOf(api.ParseTargets(b.Spec.Clusters))))
		}
	}
	for _, r := range p.Ledger.Grouped(own.Namespace) {
		add(r.GetRef().Key(), r.GetAffinityGroup(), r.GetAntiAffinityGroup(), clustersOf(r.GetPlacement()))
	}
	return g
}

func targetsOf(clusters []api.TargetCluster) (targets []*event.Target) {
	for _, t := range clusters {
		targets = append(targets, &event.Target{Cluster: t.Name, Replicas: t.Replicas})
	}
	return targets
}

func clustersOf(targets []*event.Target) (names []string) {
	for _, t := range targets {
		names = append(names, t.GetCluster())
	}
	return names
}
