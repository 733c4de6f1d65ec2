package members

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/swell-io/swell/integration/rig"
)

const (
	evenly = `placement: {replicaScheduling: {replicaSchedulingType: Divided}}`
	byRoom = `placement: {replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted,
		weightPreference: {dynamicWeight: AvailableReplicas}}}`

	taintTheSilent = `{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterTaintPolicy, metadata: {name: lost}, spec: {
		addOnConditions: [{conditionType: Ready, operator: NotIn, statusValues: ["True"]}],
		removeOnConditions: [{conditionType: Ready, operator: In, statusValues: ["True"]}],
		taints: [{key: example.com/lost, effect: NoExecute}]}}`
)

// A trio is a hub with three members. North is pulled, and has two nodes. East and west are pushed to, and have one.
type trio struct {
	t                 *testing.T
	hub               *rig.Hub
	east, north, west *rig.Member
	dir, namespace    string
}

func TestCapacityAndFailover(t *testing.T) {
	t.Parallel()
	all := trio{hub: rig.StartHub(t), dir: t.TempDir()}
	all.east, all.north, all.west = rig.StartRealMember(t, "east", 1), rig.StartRealMember(t, "north", 2), rig.StartRealMember(t, "west", 1)
	gateway := rig.NewGateway(t, all.hub)
	all.east.Join(all.hub)
	gateway.Join(all.north)
	all.west.Join(all.hub)
	rig.Start(t, "swell", append(gateway.Flags(), "up", "--deliver", "--kubeconfig", all.hub.Kubeconfig,
		"--data-dir", all.dir, "--cluster-api-qps=0")...).AwaitReady()
	for name, want := range map[string]string{"east": `[1,"4"]`, "north": `[2,"8"]`, "west": `[1,"4"]`} {
		all.hub.Await(rig.Clusters, name, "status.[nodeSummary.readyNum,resourceSummary.allocatable.cpu]", want)
	}

	run := func(name, namespace string, test func(*trio)) {
		t.Run(name, func(t *testing.T) {
			f := &trio{t, all.hub.For(t), all.east.For(t), all.north.For(t), all.west.For(t), all.dir, namespace}
			f.hub.Create(rig.Namespace(namespace))
			test(f)
		})
	}
	run("room is counted node by node and within quotas, and is not spent twice", "room", (*trio).roomIsCounted)
	run("a drain leaves no gap", "drain", (*trio).drainLeavesNoGap)
	run("a copy that keeps crashing moves", "crash", (*trio).crashingCopyMoves)
	run("a member is lost, and comes back", "lost", (*trio).memberIsLost)
	rig.Swell(t, "replay", "--verify", "--data-dir", all.dir)
}

func (f *trio) roomIsCounted() {
	f.west.Await("Namespace", f.namespace, "metadata.name", f.namespace)
	f.west.Create(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: room, name: small}, spec: {hard: {requests.cpu: 2}}}`)
	f.hub.Create(f.policy("all", byRoom), f.deployment("huge", 100, 3))
	f.awaitSaid("limited by requests.cpu in the ResourceQuota small", "why", "deploy/huge", "-n", f.namespace)
	f.hub.Delete(rig.Deployments, "room/huge")

	// Each of the three nodes outside west takes one pod of three CPUs, though they have twelve CPUs in all.
	names := []string{"a", "b", "c", "d"}
	for _, name := range names {
		f.hub.Create(f.deployment(name, 1, 3))
	}
	awaitRunning := func(want int) {
		rig.Eventually(f.t, func() error {
			ready, waiting := 0, 0
			for _, name := range names {
				pods, _ := f.hub.Field(rig.Deployments, "room/"+name, "status.readyReplicas")
				reason, _ := f.hub.Field(rig.Bindings, "room/"+name+"-deployment", rig.Condition("Scheduled", "reason"))
				ready, waiting = ready+strings.Count(pods, "1"), waiting+strings.Count(reason, "Unschedulable")
			}
			return rig.Want("the workloads that are ready, and that wait", [2]int{ready, waiting}, [2]int{want, len(names) - want})
		})
	}
	awaitRunning(3)
	f.west.Delete("ResourceQuota", "room/small")
	awaitRunning(4)
	for _, name := range names {
		f.hub.Delete(rig.Deployments, "room/"+name)
	}
}

func (f *trio) drainLeavesNoGap() {
	f.hub.Create(f.policy("web", evenly), f.policy("operator", "placement: {}"),
		f.policy("pinned", `placement: {clusterAffinity: {clusterNames: [north]}, replicaScheduling: {}}`),
		f.deployment("web", 6, 0), f.deployment("operator", 1, 0), f.deployment("pinned", 1, 0))
	f.awaitReady("web", 2, 2, 2)
	f.awaitReady("operator", 1, 1, 1)
	f.awaitReady("pinned", 0, 1, 0)
	drain := []string{"drain", "north", "--kubeconfig", f.hub.Kubeconfig, "--data-dir", f.dir}
	f.wantSaid(rig.Swell(f.t, append(drain, "--dry-run")...), "drain/web", "drain/pinned", "it cannot move")
	f.hub.Await(rig.Clusters, "north", "spec.taints", "")

	least := f.watchReady("web", f.east, f.north, f.west)
	status, said := rig.Run(f.t, "swell", drain...)
	f.wantSaid(said, "0 moving, 1 cannot move", "drain/pinned", "it is meant for every cluster", "1 object could not be moved off north")
	rig.Must(f.t, rig.Want("the exit status", status, 1))
	f.awaitReady("web", 3, 0, 3)
	f.awaitReady("operator", 1, 1, 1)
	rig.Must(f.t, rig.Want("the fewest ready replicas", least(), 6))

	f.wantSaid(rig.Swell(f.t, "uncordon", "north", "--kubeconfig", f.hub.Kubeconfig), "north is uncordoned")
	f.hub.Create(`{apiVersion: apps.karmada.io/v1alpha1, kind: WorkloadRebalancer, metadata: {name: back},
		spec: {workloads: [{apiVersion: apps/v1, kind: Deployment, namespace: drain, name: web}]}}`)
	f.awaitReady("web", 2, 2, 2)
	f.hub.Await("WorkloadRebalancer.apps.karmada.io", "back", "status.observedWorkloads.0.result", "Successful")
}

func (f *trio) crashingCopyMoves() {
	f.hub.Create(fmt.Sprintf(crashInWest, f.namespace), f.deployment("web", 1, 0), f.policy("all", `propagateDeps: true,
		failover: {application: {decisionConditions: {tolerationSeconds: 2}}},
		placement: {clusterAffinities: [{affinityName: first, clusterNames: [west]}, {affinityName: spare, clusterNames: [north]}]}`))
	f.awaitReady("web", 0, 1, 0)
	f.west.AwaitGone(rig.Deployments, "crash/web")
}

func (f *trio) memberIsLost() {
	web := strings.Replace(f.deployment("web", 6, 0), "image: app", "image: app, envFrom: [{configMapRef: {name: settings}}]", 1)
	f.hub.Create(taintTheSilent, f.policy("operator", "placement: {}"), f.policy("all", "propagateDeps: true, "+evenly),
		rig.ConfigMap(f.namespace, "settings"), web, f.deployment("operator", 1, 0))
	f.awaitReady("web", 2, 2, 2)
	f.awaitReady("operator", 1, 1, 1)
	operator, err := f.west.Field(rig.Deployments, "lost/operator", "metadata.uid")
	rig.Must(f.t, err)
	f.wantSaid(rig.Swell(f.t, "plan", "--lose", "west", "--data-dir", f.dir), "lost/web")

	inEast, inNorth := f.watchReady("web", f.east), f.watchReady("web", f.north)
	f.west.Front.Use(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	f.west.Front.Drop()
	f.hub.Await(rig.Clusters, "west", "spec.taints.#.key", `["example.com/lost"]`)
	f.hub.Create(f.deployment("new", 2, 0))
	f.awaitReady("new", 1, 1, 0)
	f.awaitReady("web", 3, 3, 2)
	f.hub.Await(rig.Deployments, "lost/web", "status.readyReplicas", "6")

	f.west.Front.Use(nil)
	f.west.AwaitGone(rig.Deployments, "lost/web")
	f.west.AwaitGone("ConfigMap", "lost/settings")
	f.hub.Await(rig.Bindings, "lost/operator-deployment", "spec.[clusters.#,gracefulEvictionTasks]", "[3]")
	f.west.Await(rig.Deployments, "lost/operator", "metadata.uid", operator)
	f.awaitReady("web", 3, 3, 0)
	rig.Must(f.t, rig.Want("the fewest ready replicas in the survivors", [2]int64{inEast(), inNorth()}, [2]int64{2, 2}))
}

// policy selects the Deployment of its own name, or all of them.
func (f *trio) policy(name, spec string) string {
	selector := map[bool]string{false: ", name: " + name}[name == "all"]
	return fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: %s, name: %s},
		spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment%s}], %s}}`, f.namespace, name, selector, spec)
}

func (f *trio) deployment(name string, replicas, cpus int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: %s, name: %s}, spec: {
		replicas: %d, selector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}},
		spec: {containers: [{name: app, image: app, resources: {requests: {cpu: %[4]d}}}]}}}}`, f.namespace, name, replicas, cpus)
}

// awaitReady waits until a Deployment has so many ready replicas in east, north and west.
func (f *trio) awaitReady(name string, east, north, west int64) {
	f.t.Helper()
	rig.Eventually(f.t, func() error {
		var got [3]int64
		for i, m := range []*rig.Member{f.east, f.north, f.west} {
			for _, o := range m.List(rig.Deployments, f.namespace) {
				if o.GetName() == name {
					got[i] = readyReplicas(&o)
				}
			}
		}
		return rig.Want("the ready replicas of "+name, got, [3]int64{east, north, west})
	})
}

func readyReplicas(o *unstructured.Unstructured) int64 {
	n, _, _ := unstructured.NestedInt64(o.Object, "status", "readyReplicas")
	return n
}

// watchReady follows each change of a Deployment in some members. Least returns the fewest ready replicas that they
// have had together.
func (f *trio) watchReady(name string, members ...*rig.Member) (least func() int64) {
	var mu sync.Mutex
	ready, sum, fewest := map[string]int64{}, int64(0), int64(0)
	for _, m := range members {
		deployments := m.Resource(rig.Deployments, f.namespace)
		o, err := deployments.Get(f.t.Context(), name, metav1.GetOptions{})
		rig.Must(f.t, err)
		watcher, err := deployments.Watch(f.t.Context(),
			metav1.ListOptions{FieldSelector: "metadata.name=" + name, ResourceVersion: o.GetResourceVersion()})
		rig.Must(f.t, err)
		mu.Lock()
		ready[m.Name], sum = readyReplicas(o), sum+readyReplicas(o)
		fewest = sum
		mu.Unlock()
		go func() {
			note := func(n int64) {
				mu.Lock()
				defer mu.Unlock()
				sum, ready[m.Name] = sum+n-ready[m.Name], n
				fewest = min(fewest, sum)
			}
			defer note(-1) // A watch that ends early must not pass for one that saw nothing.
			for e := range watcher.ResultChan() {
				if o, ok := e.Object.(*unstructured.Unstructured); ok && e.Type != "DELETED" && o.GetDeletionTimestamp() == nil {
					note(readyReplicas(o))
				} else {
					note(0)
				}
			}
		}()
	}
	return func() int64 {
		mu.Lock()
		defer mu.Unlock()
		return fewest
	}
}

func (f *trio) wantSaid(said string, words ...string) {
	f.t.Helper()
	f.t.Log(said)
	for _, want := range words {
		rig.Must(f.t, rig.Want(fmt.Sprintf("%q is said", want), strings.Contains(said, want), true))
	}
}

// awaitSaid waits until a command that reads the log prints some words.
func (f *trio) awaitSaid(words string, args ...string) {
	f.t.Helper()
	rig.Eventually(f.t, func() error {
		_, said := rig.Run(f.t, "swell", append(args, "--data-dir", f.dir)...)
		return rig.Want(fmt.Sprintf("%q is in %s", words, said), strings.Contains(said, words), true)
	})
}
