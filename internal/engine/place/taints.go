package place

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/swell-io/swell/internal/model/api"
)

// Toleration says for how long a placement tolerates a taint.
type Toleration struct {
	// Matched is false if none of its tolerations matches the taint.
	Matched bool
	// Timed is set if one that matches a NoExecute taint has tolerationSeconds. For is the shortest of those.
	Timed bool
	For   time.Duration
}

// maxToleration keeps a time from overflowing.
const maxToleration = 100 * 365 * 24 * 3600

// Tolerates compares a placement's tolerations with a taint.
func Tolerates(p *api.Placement, taint corev1.Taint) (t Toleration) {
	for _, own := range p.ClusterTolerations {
		// The operators Lt and Gt match nothing, so the logger is never used.
		if !own.ToleratesTaint(klog.Logger{}, &taint, false) {
			continue
		}
		t.Matched = true
		if own.TolerationSeconds != nil && taint.Effect == corev1.TaintEffectNoExecute {
			seconds := time.Duration(min(max(*own.TolerationSeconds, 0), maxToleration)) * time.Second
			if !t.Timed || seconds < t.For {
				t.Timed, t.For = true, seconds
			}
		}
	}
	return t
}

// ForGood reports whether the taint is tolerated however long it lasts.
func (t Toleration) ForGood() bool { return t.Matched && !t.Timed }

// Until returns when a timed toleration of a taint runs out; zero if the taint has no timeAdded yet.
func (t Toleration) Until(taint corev1.Taint) time.Time {
	if added := api.Written(taint.TimeAdded); !added.IsZero() {
		return added.Add(t.For)
	}
	return time.Time{}
}

// bearing returns those of a member's taints that a placement does not tolerate for good.
func bearing(p *api.Placement, m *api.Member) (taints []corev1.Taint) {
	for _, taint := range m.Spec.Taints {
		if !Tolerates(p, taint).ForGood() {
			taints = append(taints, taint)
		}
	}
	return taints
}

// repellingTaint says which taint keeps new objects from a member; "" if none does.
func (r *Request) repellingTaint(m *api.Member) string {
	for _, taint := range m.Spec.Taints {
		t := Tolerates(r.Placement, taint)
		switch until := t.Until(taint); {
		case taint.Effect != corev1.TaintEffectNoSchedule && taint.Effect != corev1.TaintEffectNoExecute:
		case !t.Matched:
			return "its taint " + taint.ToString() + " is not tolerated"
		case t.Timed && (t.For == 0 || !until.IsZero() && !r.Now.Before(until)):
			return "the toleration of its taint " + taint.ToString() + " has run out"
		}
	}
	return ""
}

// avoids says why a member gets no new replicas while another will do; "" if it gets them.
// Karmada taints a silent member, so a toleration of those taints counts as it does there.
func (r *Request) avoids(m *api.Member) string {
	tolerated := func(key string) bool {
		return Tolerates(r.Placement, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}).Matched
	}
	cordons := func(t corev1.Taint) bool {
		return (t.Key == api.CordonTaint || t.Key == api.DrainTaint) && !Tolerates(r.Placement, t).Matched
	}
	switch {
	case r.Silent != nil && r.Silent(m.Name) && !tolerated(api.NotReadyTaint) && !tolerated(api.UnreachableTaint):
		return "it does not answer, so it gets no new replicas"
	case slices.ContainsFunc(m.Spec.Taints, cordons):
		return "it is cordoned, so it gets no new replicas"
	}
	return ""
}
