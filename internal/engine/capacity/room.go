package capacity

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// A Room is what is free in one member. It is for one goroutine.
type Room struct {
	reported *event.Capacity
	// free has a row for each node, and a column for each resource.
	free   [][]int64
	quotas map[string][]*quota // By namespace.
	// eligible has the rows of the nodes that a claim allows, by the claim's JSON.
	eligible map[string][]int
}

// NewRoom returns the room that a member has reported. It does not change c.
func NewRoom(c *event.Capacity) *Room {
	r := &Room{reported: c, quotas: map[string][]*quota{}, eligible: map[string][]int{}}
	for _, n := range c.GetNodes() {
		row := make([]int64, len(c.GetResources()))
		copy(row, n.GetFree())
		r.free = append(r.free, row)
	}
	for _, q := range c.GetQuotas() {
		r.quotas[q.GetNamespace()] = append(r.quotas[q.GetNamespace()], &quota{q, maps.Clone(q.GetFree())})
	}
	return r
}

// Free returns what is left on the nth node, for each of the reported resources. It must not be changed.
func (r *Room) Free(n int) []int64 { return r.free[n] }

// String sums up the room for people, as in "3 nodes, with cpu 12, memory 40Gi, pods 320 free".
func (r *Room) String() string {
	if problem := r.reported.GetError(); problem != "" {
		return "no known capacity: " + problem
	}
	if len(r.free) == 0 {
		return "no node that is ready and not cordoned"
	}
	var parts []string
	for column, name := range r.reported.GetResources() {
		sum := int64(0)
		for _, row := range r.free {
			sum += row[column]
		}
		parts = append(parts, name+" "+new(api.Quantity(corev1.ResourceName(name), sum)).String())
	}
	nodes := fmt.Sprintf("%d nodes", len(r.free))
	if len(r.free) == 1 {
		nodes = "1 node"
	}
	return nodes + ", with " + strings.Join(parts, ", ") + " free"
}

// Known reports whether the member could be read, and has a node. One that adds nodes on demand may have none.
func (r *Room) Known() bool { return r.reported.GetError() == "" && len(r.free) > 0 }

// A Fit says how many more replicas a member can run.
type Fit struct {
	Replicas int32
	// Limit says what keeps the number from being larger, in a clause.
	Limit string
}

// Fit counts the replicas that fit. For several components it only says whether one does.
func (r *Room) Fit(d Demand) Fit {
	if problem := r.reported.GetError(); problem != "" {
		return Fit{Limit: "its capacity is not known: " + problem}
	}
	if len(d.Components) == 1 {
		n, limit := r.count(d.Namespace, podOf(d.Components[0]))
		return Fit{int32(min(n/int64(max(d.Components[0].Replicas, 1)), math.MaxInt32)), limit}
	}
	trial := r.trial(d.Namespace)
	for _, c := range d.Components {
		pod := podOf(c)
		if n, limit := trial.count(d.Namespace, pod); n < int64(c.Replicas) {
			return Fit{Limit: "for the component " + c.Name + ", " + limit}
		}
		trial.TakePods(d.Namespace, pod, int64(c.Replicas))
	}
	return Fit{1, "all components go to one cluster"}
}

// trial returns a copy to take from, with the quotas of one namespace.
func (r *Room) trial(namespace string) *Room {
	t := &Room{reported: r.reported, eligible: r.eligible, quotas: map[string][]*quota{}}
	for _, row := range r.free {
		t.free = append(t.free, slices.Clone(row))
	}
	for _, q := range r.quotas[namespace] {
		t.quotas[namespace] = append(t.quotas[namespace], &quota{q.Quota, maps.Clone(q.free)})
	}
	return t
}

// count returns how many such pods fit, and what limits that.
func (r *Room) count(namespace string, pod Pod) (n int64, limit string) {
	rows, needs := r.nodesFor(pod.Claim), r.needsOf(pod)
	for _, row := range rows {
		n += r.podsOn(row, needs)
	}
	switch {
	case len(r.free) == 0:
		return 0, "it has no node that is ready and not cordoned"
	case len(rows) == 0:
		return 0, "no node meets the pod's node selector, node affinity and tolerations"
	}
	limit = "counted node by node"
	for _, q := range r.quotas[namespace] {
		if most, resource := q.admits(pod); most < n {
			n, limit = most, "limited by "+resource+" in the ResourceQuota "+q.GetName()
		}
	}
	return n, limit
}

// A need is a pod's request for the resource of a column, which is negative if no node has that resource.
type need struct {
	column int
	amount int64
}

func (r *Room) needsOf(pod Pod) (needs []need) {
	for name, amount := range pod.Requests {
		needs = append(needs, need{slices.Index(r.reported.GetResources(), name), amount})
	}
	return needs
}

func (r *Room) podsOn(row int, needs []need) int64 {
	most := int64(math.MaxInt32)
	for _, n := range needs {
		if n.column < 0 {
			return 0
		}
		most = min(most, r.free[row][n.column]/n.amount)
	}
	return max(most, 0)
}

// Take uses up the room for some replicas, as far as it goes.
func (r *Room) Take(d Demand, replicas int32) {
	for _, c := range d.Components {
		r.TakePods(d.Namespace, podOf(c), int64(replicas)*int64(c.Replicas))
	}
}

// TakePods uses up the room for some pods, as far as it goes. Like kube-scheduler, it fills the emptiest nodes first.
// Without a namespace it leaves the quotas as they are.
func (r *Room) TakePods(namespace string, pod Pod, count int64) {
	for _, q := range r.quotas[namespace] {
		q.take(pod, count)
	}
	rows, needs := r.nodesFor(pod.Claim), r.needsOf(pod)
	fits, most := make([]int64, len(rows)), int64(0)
	for i, row := range rows {
		fits[i] = r.podsOn(row, needs)
		most = max(most, fits[i])
	}
	above := func(level int64) (pods int64) {
		for _, n := range fits {
			pods += max(n-level, 0)
		}
		return pods
	}
	// Each node keeps room for at most level pods. The few that are left over go to the first nodes, one each.
	level := int64(sort.Search(int(most), func(level int) bool { return above(int64(level)) <= count }))
	left := count - above(level)
	for i, row := range rows {
		taken := max(fits[i]-level, 0)
		if left > 0 && level > 0 && fits[i] >= level {
			taken, left = taken+1, left-1
		}
		for _, n := range needs {
			if taken > 0 {
				r.free[row][n.column] -= taken * n.amount
			}
		}
	}
}

// mostClaims bounds what a room remembers of node claims.
const mostClaims = 256

// nodesFor returns the rows of the nodes that a pod with this claim, which may be nil, can run on.
func (r *Room) nodesFor(claim *api.NodeClaim) []int {
	claim = cmp.Or(claim, &api.NodeClaim{})
	id, _ := json.Marshal(claim) // It was read from JSON.
	if rows, ok := r.eligible[string(id)]; ok {
		return rows
	}
	affinity := nodeaffinity.NewRequiredNodeAffinity(claim.NodeSelector, &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: claim.HardNodeAffinity},
	})
	anywhere := len(claim.NodeSelector) == 0 && claim.HardNodeAffinity == nil
	var rows []int
	for row, n := range r.reported.GetNodes() {
		selected := anywhere
		if !anywhere {
			selected, _ = affinity.Match(r.node(n)) // As in Kubernetes, a malformed term selects nothing.
		}
		if selected && tolerated(n.GetTaints(), claim.Tolerations) {
			rows = append(rows, row)
		}
	}
	if len(r.eligible) >= mostClaims {
		clear(r.eligible)
	}
	r.eligible[string(id)] = rows
	return rows
}

// node returns as much of a Node as a node affinity reads.
func (r *Room) node(n *event.Node) *corev1.Node {
	node := &corev1.Node{}
	node.Name, node.Labels = n.GetName(), map[string]string{}
	for _, i := range n.GetLabels() {
		if labels := r.reported.GetLabels(); int(i) < len(labels) {
			key, value, _ := strings.Cut(labels[i], "=")
			node.Labels[key] = value
		}
	}
	return node
}

func tolerated(taints []*event.NodeTaint, tolerations []corev1.Toleration) bool {
	for _, t := range taints {
		taint := corev1.Taint{Key: t.GetKey(), Value: t.GetValue(), Effect: corev1.TaintEffect(t.GetEffect())}
		// The operators Lt and Gt match nothing, so the logger is never used.
		tolerates := func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, &taint, false) }
		if !slices.ContainsFunc(tolerations, tolerates) {
			return false
		}
	}
	return true
}
