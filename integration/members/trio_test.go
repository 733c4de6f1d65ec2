package members

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/swell-io/swell/integration/rig"
)

// A trio is a hub with three members. North is pulled, and has two nodes. East and west are pushed to, and have one.
type trio struct {
	t                 *testing.T
	hub               *rig.Hub
	east, north, west *rig.Member
	engine            *rig.Process
	dir, namespace    string
}

func TestThreeMembers(t *testing.T) {
	t.Parallel()
	all := trio{hub: rig.StartHub(t), dir: t.TempDir()}
	all.east, all.north, all.west = rig.StartRealMember(t, "east", 1), rig.StartRealMember(t, "north", 2), rig.StartRealMember(t, "west", 1)
	gateway := rig.NewGateway(t, all.hub)
	all.east.Join(all.hub)
	gateway.Join(all.north)
	all.west.Join(all.hub)
	all.engine = rig.Start(t, "swell", append(gateway.Flags(), "up", "--deliver", "--kubeconfig", all.hub.Kubeconfig,
		"--data-dir", all.dir, "--cluster-api-qps=0", "--template-status=scaled")...).AwaitReady()
	for name, want := range map[string]string{"east": `[1,"4"]`, "north": `[2,"8"]`, "west": `[1,"4"]`} {
		all.hub.Await(rig.Clusters, name, "status.[nodeSummary.readyNum,resourceSummary.allocatable.cpu]", want)
	}

	run := func(name, namespace string, test func(*trio)) {
		t.Run(name, func(t *testing.T) {
			f := &trio{t, all.hub.For(t), all.east.For(t), all.north.For(t), all.west.For(t), all.engine, all.dir, namespace}
			f.hub.Create(rig.Namespace(namespace))
			test(f)
		})
	}
	run("room is counted node by node and within quotas, and is not spent twice", "room", (*trio).roomIsCounted)
	run("a drain leaves no gap", "drain", (*trio).drainLeavesNoGap)
	run("a copy that keeps crashing moves", "crash", (*trio).crashingCopyMoves)
	run("a good release passes all stages", "good", (*trio).goodReleasePasses)
	run("a bad image, ConfigMap or override stops at a pushed or a pulled canary", "bad", (*trio).badReleasesStop)
	run("Helm waits for the last stage, and fails with the rollout", "chart", (*trio).helmFollowsTheStages)
	run("a member is lost, and comes back", "lost", (*trio).memberIsLost)
	rig.Swell(t, "replay", "--verify", "--data-dir", all.dir)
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
