package oracle

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A reference is a policy's resource selector or a binding's dependency.
type reference struct {
	APIVersion    string                `json:"apiVersion"`
	Kind          string                `json:"kind"`
	Namespace     string                `json:"namespace"`
	Name          string                `json:"name"`
	LabelSelector *metav1.LabelSelector `json:"labelSelector"`
}

// How closely a reference names a template. Of policies with one priority, the closer one wins.
const (
	mismatch = iota
	byKind
	byLabels
	byName
)

// match returns how closely r names t, in any version of its kind.
func (r reference) match(t *Object) int {
	switch {
	case schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind() != t.GroupVersionKind().GroupKind(),
		r.Namespace != "" && r.Namespace != t.GetNamespace(), r.Name != "" && r.Name != t.GetName():
		return mismatch
	case r.Name != "":
		return byName
	case r.LabelSelector == nil:
		return byKind
	}
	if s, err := metav1.LabelSelectorAsSelector(r.LabelSelector); err == nil && s.Matches(labels.Set(t.GetLabels())) {
		return byLabels
	}
	return mismatch
}

// selectors returns those of a policy that can reach t.
func selectors(p, t *Object) []reference {
	if p.GetNamespace() != "" && p.GetNamespace() != t.GetNamespace() || excludes(p, t) {
		return nil
	}
	return field[[]reference](p, "spec", "resourceSelectors")
}

// closeness says how well a policy selects t for a new claim.
func (h *hub) closeness(p, t *Object) (best int) {
	for _, s := range selectors(p, t) {
		if _, err := metav1.LabelSelectorAsSelector(s.LabelSelector); err != nil && s.Name == "" || deleting(p) {
			return mismatch
		}
		if s.spelled(t).APIVersion == t.GetAPIVersion() {
			best = max(best, h.score(s, t))
		}
	}
	return best
}

// strength compares what counts for preemption: the scope, then the priority.
func strength(a, b *Object) int {
	return cmp.Or(
		cmp.Compare(len(a.GetNamespace()), len(b.GetNamespace())),
		cmp.Compare(field[int64](a, "spec", "priority"), field[int64](b, "spec", "priority")),
	)
}

// best returns the eligible policy that wins t, or nil.
func (h *hub) best(t *Object, eligible func(p *Object) bool) (best *Object) {
	for _, p := range h.policies {
		if h.closeness(p, t) == mismatch || !eligible(p) {
			continue
		}
		if best == nil || h.rank(p, best, t) > 0 {
			best = p
		}
	}
	return best
}

// rank is positive if policy a beats b for t: by strength, then by closeness, then by the earlier name.
func (h *hub) rank(a, b, t *Object) int {
	return cmp.Or(strength(a, b), h.closeness(a, t)-h.closeness(b, t), strings.Compare(b.GetName(), a.GetName()))
}

// holder returns the policy that should claim t. The present one keeps t while it selects it, unless it is preempted.
func (h *hub) holder(t *Object) *Object {
	present := h.claimant(t)
	if h.skipped(t) {
		return present
	}
	selects := func(s reference) bool { return h.score(s, t) != mismatch }
	if present != nil && !slices.ContainsFunc(selectors(present, t), selects) {
		present = nil
	}
	switch {
	case deleting(t):
		return present
	case present != nil:
		return cmp.Or(h.best(t, func(p *Object) bool { return h.preempts(p, present, t) }), present)
	}
	if p := h.best(t, func(*Object) bool { return true }); p != nil && h.hasOverrides(p) {
		return p
	}
	return nil
}

func (h *hub) preempts(p, holder, t *Object) bool {
	return h.settings.GetPreemption() && field[string](p, "spec", "preemption") == "Always" &&
		strength(p, holder) > 0 &&
		slices.ContainsFunc(selectors(p, t), func(s reference) bool {
			return s.Kind != "*" && s.Name != "" && h.score(s, t) != mismatch &&
				cmp.Or(p.GetNamespace(), s.Namespace) == t.GetNamespace()
		})
}

// claimant returns the policy that t's labels and annotations name, unless it is being deleted; otherwise nil.
// A namespaced policy's claim hides that of a cluster-scoped one.
func (h *hub) claimant(t *Object) *Object {
	seen := claimOn(t)
	for _, p := range h.policies {
		hidden := p.GetNamespace() == "" && seen[policyID] != ""
		bears := !hidden && !deleting(p) && (p.GetNamespace() == "" || p.GetNamespace() == t.GetNamespace())
		for key, value := range claimOf(p) {
			bears = bears && seen[key] == value
		}
		if bears {
			return p
		}
	}
	return nil
}

const (
	policyID        = "propagationpolicy.karmada.io/permanent-id"
	clusterPolicyID = "cluster" + policyID
)

// claimOf returns the labels and annotations by which a policy claims; none for nil.
func claimOf(p *Object) map[string]string {
	switch {
	case p == nil:
		return map[string]string{}
	case p.GetNamespace() == "":
		return map[string]string{
			clusterPolicyID: cmp.Or(p.GetLabels()[clusterPolicyID], string(p.GetUID())),

			"clusterpropagationpolicy.karmada.io/name": p.GetName(),
		}
	}
	return map[string]string{
		policyID: cmp.Or(p.GetLabels()[policyID], string(p.GetUID())),

		"propagationpolicy.karmada.io/name":      p.GetName(),
		"propagationpolicy.karmada.io/namespace": p.GetNamespace(),
	}
}

// claimOn returns the labels and annotations of claims on a template or a binding. A claim's annotations count only
// if its permanent-id label is there.
func claimOn(o *Object) map[string]string {
	marks := map[string]string{}
	for _, label := range []string{policyID, clusterPolicyID} {
		id := o.GetLabels()[label]
		if id == "" {
			continue
		}
		marks[label] = id
		for key, value := range o.GetAnnotations() {
			if strings.HasPrefix(key, strings.TrimSuffix(label, "permanent-id")) {
				marks[key] = value
			}
		}
	}
	return marks
}

// hasOverrides reports whether all of the dependentOverrides of policy p exist.
func (h *hub) hasOverrides(p *Object) bool {
	for _, name := range field[[]string](p, "spec", "dependentOverrides") {
		named := func(o *Object) bool { return o.GetNamespace() == p.GetNamespace() && o.GetName() == name }
		if !slices.ContainsFunc(h.overrides, named) {
			return false
		}
	}
	return true
}

func (h *hub) skipped(t *Object) bool {
	ns := t.GetNamespace()
	for _, pattern := range h.settings.GetSkippedNamespaces() {
		if whole, _ := regexp.MatchString("^(?:"+pattern+")$", ns); whole {
			return true
		}
	}
	return ns == "karmada-system" || ns == "karmada-cluster" || strings.HasPrefix(ns, "karmada-es-") ||
		ownSecrets[title(t)] || title(t) == "ConfigMap kube-system/extension-apiserver-authentication" ||
		t.GetLabels()["resourcetemplate.karmada.io/claimed-by"] != ""
}

var ownSecrets = map[string]bool{"Secret kube-system/swell-digest-key": true, "Secret kube-system/swell-gateway": true}
