package place

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/model/api"
)

// obstacles counts why clusters that the affinity selects do not fit. The others are not counted,
// so that their coming and going changes no message.
type obstacles struct {
	tainted, barred, unlocated int
	// unserved names those that serve no version of the kind.
	unserved []string
}

func (o obstacles) String() string {
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, what))
		}
	}
	add(o.tainted, "with a taint that is not tolerated")
	add(o.barred, "ruled out by an eviction or by workloadAffinity")
	add(len(o.unserved), "not serving the kind")
	add(o.unlocated, "without the field or label to spread by")
	if parts == nil {
		return "none is selected"
	}
	return strings.Join(parts, ", ")
}

// filter returns the clusters that fit the template. A current target is ruled out only by the affinity, and by the
// lack of a field to spread by.
func (r *round) filter(tiers []*api.ClusterAffinity, why notes) (fit []candidate, o obstacles) {
	for _, c := range r.all {
		if c.tier = tierOf(tiers, c.Member); c.tier < 0 {
			if why != nil {
				why[c.Name] = tiers[0].Miss(c.Member)
			}
			continue
		}
		var taint, barred string
		if !c.isTarget() {
			taint, barred = r.repellingTaint(c.Member), r.barred(c.Name)
		}
		switch field := missingField(r.Placement, c.Member); {
		case taint != "":
			o.tainted++
			why.set(c, taint)
		case barred != "":
			o.barred++
			why.set(c, barred)
		case !c.isTarget() && !r.servedBy(c):
			o.unserved = append(o.unserved, c.Name)
			why.set(c, "it does not serve "+r.GVK.GroupVersion().String()+" "+r.GVK.Kind)
		case field != "":
			o.unlocated++
			why.set(c, "it has no "+field+" to spread by")
		default:
			fit = append(fit, c)
		}
	}
	return fit, o
}

func (r *Request) barred(cluster string) string {
	if r.Barred == nil {
		return ""
	}
	return r.Barred(cluster)
}

func (r *round) servedBy(c candidate) bool {
	return r.Envelope || c.Serves(r.GVK) || c.ServedVersion(r.GVK.GroupKind(), r.OtherVersions) != ""
}

// leftOut says which of the selected clusters go without the template, since nothing in the policy shows that.
func (r *round) leftOut(o obstacles) string {
	const most = 5
	if len(o.unserved) == 0 {
		return ""
	}
	names := strings.Join(o.unserved[:min(len(o.unserved), most)], ", ")
	if more := len(o.unserved) - most; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return "; left out for not serving " + r.GVK.GroupKind().String() + " in a version that the hub has: " + names
}

func missingField(p *api.Placement, m *api.Member) string {
	for _, c := range p.SpreadConstraints {
		if !byCluster(c) && len(groupsOf(m, c)) == 0 {
			return fieldOf(c)
		}
	}
	return ""
}

func affinitiesOf(p *api.Placement) (all []*api.ClusterAffinity) {
	if len(p.ClusterAffinities) == 0 {
		return []*api.ClusterAffinity{p.ClusterAffinity}
	}
	for i := range p.ClusterAffinities {
		group := &p.ClusterAffinities[i]
		all = append(all, &group.ClusterAffinity)
		for j := range group.OverflowAffinities {
			all = append(all, &group.OverflowAffinities[j].ClusterAffinity)
		}
	}
	return all
}

// Selects reports whether any of a placement's affinities selects a member.
func Selects(p *api.Placement, m *api.Member) bool { return tierOf(affinitiesOf(p), m) >= 0 }

// RulesOut reports whether a taint or a bar keeps a member from becoming a target.
func (r *Request) RulesOut(m *api.Member) bool {
	return r.repellingTaint(m) != "" || r.barred(m.Name) != ""
}

// Affects reports whether a change to a member, nil where it is absent, can change a settled Result with p.
// It does not look at served APIs, which matter by kind and not by placement.
func Affects(p *api.Placement, before, after *api.Member) bool {
	if after == nil {
		return before != nil // a placement that is kept may name any cluster
	}
	if p == nil {
		p = &api.Placement{}
	}
	selected := false
	for _, a := range affinitiesOf(p) {
		is := a.Selects(after)
		if was := before != nil && a.Selects(before); was != is {
			return true
		}
		selected = selected || is
	}
	if !selected {
		return false
	}
	if !reflect.DeepEqual(bearing(p, before), bearing(p, after)) {
		return true
	}
	moved := func(c api.SpreadConstraint) bool {
		return !slices.Equal(groupsOf(before, c), groupsOf(after, c))
	}
	return weight(p, before) != weight(p, after) || slices.ContainsFunc(p.SpreadConstraints, moved)
}
