package core_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/oracle"
)

// A region is a fleet whose members have nodes and run pods, and whose hub has the engine's clock.
// A pod needs two CPUs, and is ready one step after it has found a node.
type region struct {
	*fleet

	clusters map[string]*cluster
	// judged says that the twin checks each step.
	judged bool
}

type cluster struct {
	oracle.Member

	// stalled keeps its pods from being ready.
	stalled  bool
	measured *event.Capacity
}

const (
	byRoom     = `"replicaScheduling":{"weightPreference":{"dynamicWeight":"AvailableReplicas"}}`
	aggregated = `"replicaScheduling":{"replicaDivisionPreference":"Aggregated"}`
	evenly     = `"replicaScheduling":{}`
	inOne      = `"spreadConstraints":[{"maxGroups":1}]`
	patient    = `"clusterTolerations":[{"key":"lost","operator":"Exists","effect":"NoExecute","tolerationSeconds":300}]`

	lost     = `[{"key":"lost","effect":"NoExecute"}]`
	cordoned = `[{"key":"` + api.CordonTaint + `","effect":"NoSchedule"}]`
	drained  = `[{"key":"` + api.CordonTaint + `","effect":"NoSchedule"},{"key":"` + api.DrainTaint + `","effect":"NoSchedule"}]`

	stepTime = 5 * time.Second
)

// newRegion gives each member one node with room for ten pods.
func newRegion(t *rapid.T, e *engine) *region {
	r := &region{fleet: newFleet(t, e), clusters: map[string]*cluster{}}
	r.Now = func() time.Time { return r.engines[0].now }
	r.catalog.Settings.WorkloadAffinity = true
	addKind(r.catalog, api.ClusterTaintPolicy, false)
	addKind(r.catalog, api.WorkloadRebalancer, false)
	for i, scope := range api.Scopes {
		for _, kind := range []object.Kind{scope.RolloutPolicy, scope.Rollout, scope.Snapshot} {
			addKind(r.catalog, kind, i == 0)
		}
	}
	for _, name := range memberNames {
		c := &cluster{Member: oracle.Member{Ready: map[string]int{}, Pending: map[string]int{}}}
		r.clusters[name] = c
		r.members[name].Applied, r.members[name].Capacity = nil, c.capacity
		r.setNodes(name, 20)
		r.tier(name, "gold")
	}
	r.relist()
	r.run(2 * time.Minute)
	return r
}

// regionStory is story for a region.
func regionStory(t *testing.T, name string, test func(r *region)) {
	t.Helper()
	passed := map[int]bool{}
	t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
		if e := anyEngine(t); !passed[len(e.parts)] {
			test(newRegion(t, e))
			passed[len(e.parts)] = true
		}
	}))
}

func (r *region) setNodes(name string, cpus ...int64) {
	r.clusters[name].Nodes = nil
	for _, n := range cpus {
		r.addNode(name, n)
	}
	r.members[name].Measure()
}

func (r *region) addNode(name string, cpus int64) {
	c, node := r.clusters[name], corev1.Node{}
	node.Name = fmt.Sprint("node-", len(c.Nodes))
	node.Status.Allocatable = corev1.ResourceList{"cpu": *resource.NewQuantity(cpus, resource.DecimalSI)}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	c.Nodes = append(c.Nodes, node)
	r.members[name].Measure()
}

func (c *cluster) capacity() *event.Capacity {
	measured := &event.Capacity{Resources: []string{"cpu", "pods"}}
	for _, node := range c.Nodes {
		free := node.Status.Allocatable.Cpu().MilliValue()
		for _, pod := range c.Pods {
			if pod.Spec.NodeName == node.Name {
				free -= 2000
			}
		}
		measured.Nodes = append(measured.Nodes, &event.Node{Name: node.Name, Free: []int64{free, 110}})
	}
	return measured
}

// runPods does what a member's controllers do in one step.
func (r *region) runPods(name string) {
	c, m := r.clusters[name], r.members[name]
	wanted := map[string]int{}
	for key, held := range m.Copies {
		if key.Kind == deployment {
			wanted[key.Namespace+"/"+key.Name] = int(held.GetReplicas())
		}
	}
	c.Ready, c.Pending = map[string]int{}, map[string]int{}
	running := map[string]int{}
	c.Pods = slices.DeleteFunc(slices.Clone(c.Pods), func(pod corev1.Pod) bool {
		running[pod.Name]++
		return running[pod.Name] > wanted[pod.Name]
	})
	for _, key := range slices.SortedFunc(maps.Keys(m.Copies), object.Key.Compare) {
		if key.Kind != deployment {
			continue
		}
		pod := corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("2")}},
		}}}}
		pod.Namespace, pod.Name = key.Namespace, key.Namespace+"/"+key.Name
		if !c.stalled && !isBad(m.Member, key) {
			c.Ready[pod.Name] = min(running[pod.Name], wanted[pod.Name])
		}
		for range wanted[pod.Name] - running[pod.Name] {
			if !c.Schedule(pod) {
				c.Pending[pod.Name]++
			}
		}
		report(m.Member, key, c.Ready[pod.Name])
	}
}

// isBad reports whether a copy, or a ConfigMap in its namespace, has a value that keeps its pods from being ready.
func isBad(m *sim.Member, workload object.Key) bool {
	for key, held := range m.Copies {
		if (key == workload || key.Kind == configMap && key.Namespace == workload.Namespace) && bytes.Contains(held.Body, []byte(`"bad-`)) {
			return true
		}
	}
	return false
}

func report(m *sim.Member, key object.Key, ready int) {
	held := m.Copies[key]
	status := fmt.Sprintf(`{"availableReplicas":%d,"observedGeneration":%d,"readyReplicas":%[1]d,"replicas":%[3]d,"updatedReplicas":%[3]d}`,
		ready, held.GetGeneration(), held.GetReplicas())
	if status != string(held.GetStatus()) {
		m.Edit(key, func(o *event.ObservedCopy) { o.Status = []byte(status) })
	}
}

func (r *region) moment() oracle.Moment {
	m := oracle.Moment{Now: r.Now(), Hub: r.picture(), Members: map[string]oracle.Member{}}
	for name, c := range r.clusters {
		member := c.Member
		member.Ready = maps.Clone(c.Ready)
		// A pod stops being ready as soon as its copy no longer asks for it.
		for id := range member.Ready {
			namespace, workload, _ := strings.Cut(id, "/")
			if held := r.members[name].Copies[object.Key{Kind: deployment, Namespace: namespace, Name: workload}]; held == nil {
				member.Ready[id] = 0
			} else {
				member.Ready[id] = min(member.Ready[id], int(held.GetReplicas()))
			}
		}
		m.Members[name] = member
	}
	return m
}

// burst is a round in which all keys are decided before any decision is carried out, as partitions do side by side.
func (r *region) burst() (busy bool) {
	r.watch()
	r.resync()
	e, decisions := r.engines[0], []*event.Decision(nil)
	for _, key := range slices.SortedFunc(maps.Keys(e.dirty), object.Key.Compare) {
		found := due(e, key)
		if found == nil {
			delete(e.dirty, key)
		}
		decisions = append(decisions, found...)
	}
	for _, d := range decisions {
		if e.records {
			e.orders = append(e.orders, event.Order{Decision: d, Sequence: uint64(len(e.orders) + 1), Time: e.now})
		}
		busy = r.carry(d) || busy
	}
	return busy
}

// step lets Swell do some of its work, and then the members theirs. Then d passes or, if Swell was busy, at most stepTime.
func (r *region) step(d time.Duration) (busy bool) {
	for range 4 {
		var before oracle.Moment
		if r.judged {
			before = r.moment()
		}
		if !r.burst() {
			break
		}
		if busy = true; r.judged {
			r.wantNoFaults(oracle.CheckMove(before, r.moment()))
		}
	}
	for _, name := range memberNames {
		r.runPods(name)
		// A courier logs each change that matters, and once more after each release.
		c := r.clusters[name]
		if now := c.capacity(); !proto.Equal(now, c.measured) || r.hasReleased(name) {
			c.measured = now
			r.members[name].Measure()
		}
	}
	if busy {
		d = min(d, stepTime)
	}
	r.pass(d)
	return busy
}

func (r *region) hasReleased(name string) bool {
	for reservation := range r.engines[0].parts[0].Index.Reservations() {
		for _, room := range reservation.GetRooms() {
			if room.GetCluster() == name && room.GetReleased() != 0 {
				return true
			}
		}
	}
	return false
}

// run lets so much time pass. While nothing happens and no timer ends, its steps grow.
func (r *region) run(d time.Duration) {
	for end, quiet := r.Now().Add(d), 0; r.Now().Before(end); quiet++ {
		length := min(stepTime<<min(max(quiet-3, 0), 12), end.Sub(r.Now()))
		for length > stepTime && r.dueWithin(length) {
			length = max(length/2, stepTime)
		}
		if r.step(length) {
			quiet = 0
		}
	}
	r.step(0)
}

// deploy makes a Deployment in a namespace of its own, with a policy that has this placement and these other fields.
func (r *region) deploy(namespace string, replicas int, placement string, more ...string) object.Key {
	key := object.Key{Kind: deployment, Namespace: namespace, Name: "app"}
	r.patchf(object.Key{Kind: api.PropagationPolicy, Namespace: namespace, Name: "all"},
		`{"spec":{"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment"}],%s}}`,
		strings.Join(append(more, `"placement":{`+placement+`}`), ","))
	r.resize(key, replicas)
	return key
}

func (r *region) resize(key object.Key, replicas int) {
	r.patchf(key, `{"spec":{"replicas":%d,"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"2"}}}]}}}}`, replicas)
}

func (r *region) taint(name, taints string) {
	r.patchf(clusterKey(name), `{"spec":{"taints":%s}}`, taints)
}

// silence cuts a member off or lets it back, and has its Cluster say so.
func (r *region) silence(name string, silent bool) {
	r.members[name].down, r.members[name].SilentSince, r.clusters[name].SilentSince = silent, 0, time.Time{}
	ready := "True"
	if silent {
		ready, r.members[name].SilentSince, r.clusters[name].SilentSince = "False", r.Now().Unix(), r.Now()
	}
	r.watch()
	r.resync()
	r.patchf(clusterKey(name), `{"status":{"conditions":[{"type":"Ready","status":%q,"lastTransitionTime":%q}]}}`,
		ready, r.Now().UTC().Format(time.RFC3339))
}

// wantShares checks a binding's clusters, written as "east:2 west:1", and then those that it is leaving, as "(north)".
func (r *region) wantShares(key object.Key, want string) {
	r.t.Helper()
	var got []string
	for _, t := range api.ParseTargets(r.binding(key).Spec.Clusters) {
		got = append(got, fmt.Sprintf("%s:%d", t.Name, t.Replicas))
	}
	for _, e := range r.binding(key).Evictions() {
		got = append(got, "("+e.FromCluster+")")
	}
	if strings.Join(got, " ") != want {
		r.t.Fatalf("%v is placed on %v, want %s: %s", key, got, want, gjson.GetBytes(r.Get(r.binding(key).Key()).JSON, "status.conditions"))
	}
}

// wantReady checks the ready pods of a Deployment in east, north and west.
func (r *region) wantReady(key object.Key, want ...int) {
	r.t.Helper()
	var got []int
	for _, name := range memberNames {
		got = append(got, r.clusters[name].Ready[key.Namespace+"/"+key.Name])
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("%v has %v ready pods, want %v", key, got, want)
	}
}

func (r *region) wantNoPendingPod() {
	r.t.Helper()
	for name, c := range r.clusters {
		if len(c.Pending) > 0 {
			r.t.Fatalf("%s was given pods that it has no room for: %v", name, c.Pending)
		}
	}
}

// wantNote checks what `swell why` says of an eviction.
func (r *region) wantNote(key object.Key, name, words string) {
	r.t.Helper()
	if got := fmt.Sprint(r.copyIn(name, key).Eviction); !strings.Contains(got, words) {
		r.t.Fatalf("%v in %s: got %s, want %q in it", key, name, got, words)
	}
}
