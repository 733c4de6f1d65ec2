package place

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/swell-io/swell/internal/model/api"
)

// obstacles counts why clusters that the affinity selects do not fit. The others are not counted,
// so that their coming and going changes no message.
type obstacles struct {
	tainted, unlocated int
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
	add(len(o.unserved), "not serving the kind")
	add(o.unlocated, "without the field to spread by")
	if parts == nil {
		return "none is selected"
	}
	return strings.Join(parts, ", ")
}

// filter returns the clusters that fit the template. A current target is not ruled out by a NoSchedule taint, nor
// because it has stopped serving the kind.
func (r *round) filter(affinity *api.ClusterAffinity, why notes) (fit []candidate, o obstacles) {
	for _, c := range r.all {
		if !affinity.Selects(c.Member) {
			if why != nil {
				why[c.Name] = affinity.Miss(c.Member)
			}
			continue
		}
		taint := untolerated(r.Placement, c.Member, corev1.TaintEffectNoExecute)
		if taint == nil && !c.isTarget() {
			taint = untolerated(r.Placement, c.Member, corev1.TaintEffectNoSchedule)
		}
		switch field := missingField(r.Placement, c.Member); {
		case taint != nil:
			o.tainted++
			why.set(c, "its taint "+taint.ToString()+" is not tolerated")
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

// untolerated returns a member's first taint of that effect that the placement does not tolerate.
func untolerated(p *api.Placement, m *api.Member, effect corev1.TaintEffect) *corev1.Taint {
	for i, taint := range m.Spec.Taints {
		tolerated := func(t corev1.Toleration) bool { return tolerates(t, taint) }
		if taint.Effect == effect && !slices.ContainsFunc(p.ClusterTolerations, tolerated) {
			return &m.Spec.Taints[i]
		}
	}
	return nil
}

// tolerates ignores tolerationSeconds: placement reads no clock, and keeping a workload is safer than evicting it. The
// operators Lt and Gt match nothing, so the logger is never used.
func tolerates(t corev1.Toleration, taint corev1.Taint) bool {
	return t.ToleratesTaint(klog.Logger{}, &taint, false)
}

func missingField(p *api.Placement, m *api.Member) string {
	for _, c := range p.SpreadConstraints {
		if !byCluster(c) && len(m.Field(c.SpreadByField)) == 0 {
			return c.SpreadByField
		}
	}
	return ""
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
	affinities := []*api.ClusterAffinity{p.ClusterAffinity}
	if len(p.ClusterAffinities) > 0 {
		affinities = nil
		for i := range p.ClusterAffinities {
			affinities = append(affinities, &p.ClusterAffinities[i].ClusterAffinity)
		}
	}
	selected := false
	for _, a := range affinities {
		is := a.Selects(after)
		if was := before != nil && a.Selects(before); was != is {
			return true
		}
		selected = selected || is
	}
	if !selected {
		return false
	}
	for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute} {
		if (untolerated(p, before, effect) == nil) != (untolerated(p, after, effect) == nil) {
			return true
		}
	}
	moved := func(c api.SpreadConstraint) bool {
		return !slices.Equal(before.Field(c.SpreadByField), after.Field(c.SpreadByField))
	}
	return weight(p, before) != weight(p, after) || slices.ContainsFunc(p.SpreadConstraints, moved)
}
