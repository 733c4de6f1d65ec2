package oracle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// These are the manual's figures, and not the engine's constants.
const (
	confirmation = 15 * time.Second
	gracePeriod  = 10 * time.Minute
)

// A Moment is the whole truth about a fleet whose Deployments are divided by room among all members, and whose
// policies have at most one toleration.
type Moment struct {
	Now     time.Time
	Hub     []*Object
	Members map[string]Member
}

// A Member is what one of them runs.
type Member struct {
	Cluster
	// SilentSince is zero while it answers.
	SilentSince time.Time
	// Ready and Pending count each Deployment's pods, by NAMESPACE/NAME.
	Ready, Pending map[string]int
}

type eviction struct {
	FromCluster       string
	Reason            string
	Replicas          int
	CreationTimestamp time.Time
}

// A workload is a Deployment at one moment.
type workload struct {
	Moment

	template, binding *Object
	name              string
	replicas, placed  int
	shares            map[string]int
	evictions         []eviction
}

func (m Moment) workloads() (all []workload) {
	h := newHub(m.Hub, nil)
	for _, t := range h.templates {
		bindings := h.bindingsOf(t)
		if t.GetKind() != "Deployment" || len(bindings) != 1 {
			continue
		}
		w := workload{
			Moment: m, template: t, binding: bindings[0], name: t.GetNamespace() + "/" + t.GetName(),
			replicas: field[int](t, "spec", "replicas"), shares: map[string]int{},
			evictions: field[[]eviction](bindings[0], "spec", "gracefulEvictionTasks"),
		}
		type share struct {
			Name     string
			Replicas int
		}
		for _, s := range field[[]share](w.binding, "spec", "clusters") {
			w.shares[s.Name], w.placed = s.Replicas, w.placed+s.Replicas
		}
		all = append(all, w)
	}
	return all
}

// CheckMove lists what Swell should not have done between two moments. Only Swell may have acted, and it must have
// known all of the first.
func CheckMove(before, after Moment) []string {
	var c checker
	now := after.workloads()
	for _, old := range before.workloads() {
		i := slices.IndexFunc(now, func(w workload) bool { return w.template.GetUID() == old.template.GetUID() })
		if i < 0 {
			c.fault(old.template, "its binding has gone")
			continue
		}
		for cluster := range before.Members {
			c.moved(old, now[i], cluster)
		}
		overdue := func(e eviction) bool { return e.Reason != "Drain" && after.Now.Sub(e.CreationTimestamp) >= gracePeriod }
		// The last copy goes a moment after its eviction has ended.
		ending := slices.ContainsFunc(old.evictions, overdue) || old.hasStrays()
		if got := now[i].ready(); got < min(old.ready(), old.replicas) && !ending && old.placed <= old.replicas {
			c.fault(old.template, "its ready replicas fell from %d to %d", old.ready(), got)
		}
		for _, e := range old.evictions {
			ended := !now[i].leaves(e.FromCluster) && now[i].shares[e.FromCluster] == 0
			if ended && !overdue(e) && old.readyOnTargets() < old.replicas {
				c.fault(old.template, "its eviction from %s ended with %d ready replicas", e.FromCluster, old.readyOnTargets())
			}
		}
	}
	return c.faults
}

func (c *checker) moved(old, now workload, cluster string) {
	was, is := old.shares[cluster], now.shares[cluster]
	// An eviction that is cancelled gives its replicas back, and those may now be too many.
	placed := old.placed
	for _, e := range old.evictions {
		if old.shares[e.FromCluster] == 0 && now.shares[e.FromCluster] > 0 {
			placed += e.Replicas
		}
	}
	switch {
	case is < was && placed <= old.replicas && !old.mayEvict(cluster) && !old.isDraining(cluster):
		c.fault(old.template, "%s went from %d replicas to %d for no reason", cluster, was, is)
	case is > was && !old.takesReplicas(cluster) && !old.leaves(cluster) && !old.toleratedFor(cluster):
		c.fault(old.template, "%s takes no new replicas, and went from %d to %d", cluster, was, is)
	}
}

// CheckRest lists what is wrong with a fleet in which nothing has happened for an hour.
func CheckRest(m Moment) []string {
	var c checker
	for _, w := range m.workloads() {
		pod := corev1.Pod{Spec: field[corev1.PodSpec](w.template, "spec", "template", "spec")}
		pod.Namespace = w.template.GetNamespace()
		room := 0
		for name, member := range m.Members {
			if w.takesReplicas(name) && !w.leaves(name) {
				room += member.Room(pod)
			}
		}
		if missing := w.replicas - w.placed; missing < 0 || missing > 0 && room >= missing {
			c.fault(w.template, "%d of %d replicas are placed, and there is room for %d", w.placed, w.replicas, room)
		}
		for name, member := range m.Members {
			c.rests(w, name, member, room)
		}
	}
	return c.faults
}

func (c *checker) rests(w workload, name string, m Member, room int) {
	share, answers := w.shares[name], m.SilentSince.IsZero()
	drains := func(e eviction) bool { return e.FromCluster == name && e.Reason == "Drain" }
	switch has := m.Ready[w.name] + m.Pending[w.name]; {
	case share > 0 && w.mayEvict(name):
		c.fault(w.template, "it is not evicted from %s", name)
	case share > 0 && w.isDraining(name) && room >= share+w.replicas-w.placed:
		c.fault(w.template, "it is not drained from %s, though there is room for %d", name, room)
	case !answers:
	case w.leaves(name) && (!slices.ContainsFunc(w.evictions, drains) || w.readyOnTargets() == w.replicas):
		c.fault(w.template, "its eviction from %s does not end", name)
	case !w.leaves(name) && has != share:
		c.fault(w.template, "%s has %d of its pods, and a share of %d", name, has, share)
	}
}

func (w workload) leaves(cluster string) bool {
	return slices.ContainsFunc(w.evictions, func(e eviction) bool { return e.FromCluster == cluster })
}

// hasStrays reports whether a member that answers runs more than the binding gives it.
func (w workload) hasStrays() bool {
	for name, m := range w.Members {
		if m.SilentSince.IsZero() && m.Ready[w.name] > w.shares[name] && !w.leaves(name) {
			return true
		}
	}
	return false
}

// ready counts the pods in the members that answer.
func (w workload) ready() (n int) {
	for _, m := range w.Members {
		if m.SilentSince.IsZero() {
			n += m.Ready[w.name]
		}
	}
	return n
}

func (w workload) readyOnTargets() (n int) {
	for name, m := range w.Members {
		if m.SilentSince.IsZero() {
			n += min(m.Ready[w.name], w.shares[name])
		}
	}
	return n
}

func (m Moment) taints(cluster string) []corev1.Taint {
	for _, o := range m.Hub {
		if o.GetKind() == "Cluster" && o.GetName() == cluster {
			return field[[]corev1.Taint](o, "spec", "taints")
		}
	}
	return nil
}

func (m Moment) takesReplicas(cluster string) bool {
	return m.Members[cluster].SilentSince.IsZero() && len(m.taints(cluster)) == 0
}

func (m Moment) isDraining(cluster string) bool {
	return slices.ContainsFunc(m.taints(cluster), func(t corev1.Taint) bool { return t.Key == "swell.io/drain" })
}

func (w workload) toleration() time.Duration {
	for _, t := range field[[]corev1.Toleration](w.binding, "spec", "placement", "clusterTolerations") {
		return time.Duration(*t.TolerationSeconds) * time.Second
	}
	return 0
}

// toleratedFor reports whether a member that answers has no taint but those that the workload tolerates for a time.
func (w workload) toleratedFor(cluster string) bool {
	other := func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectNoExecute }
	return w.toleration() > 0 && w.Members[cluster].SilentSince.IsZero() && !slices.ContainsFunc(w.taints(cluster), other)
}

func (w workload) mayEvict(cluster string) bool {
	if since := w.Members[cluster].SilentSince; !since.IsZero() {
		silent := 0
		for _, m := range w.Members {
			if !m.SilentSince.IsZero() {
				silent++
			}
		}
		if w.Now.Sub(since) < confirmation || silent > 1 && 100*silent > 55*len(w.Members) {
			return false
		}
	}
	return slices.ContainsFunc(w.taints(cluster), func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectNoExecute &&
			(w.toleration() == 0 || t.TimeAdded != nil && w.Now.Sub(t.TimeAdded.Time) >= w.toleration())
	})
}
