// Package members tests delivery to members that behave like real clusters. Kubernetes' own controllers and scheduler
// act on the copies, and KWOK runs the pods, so no test here writes a status.
package members

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// policy divides the Deployments and Jobs of a namespace evenly between the members.
const policy = `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: %s, name: all},
	spec: {
		resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: batch/v1, kind: Job},
			{apiVersion: apps/v1, kind: StatefulSet}],
		placement: {replicaScheduling: {replicaSchedulingType: Divided}}}}`

// crashInWest makes the containers of a namespace's Deployments and Jobs fail in west.
const crashInWest = `{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy,
	metadata: {namespace: %s, name: crash},
	spec: {
		resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: batch/v1, kind: Job}],
		overrideRules: [{targetCluster: {clusterNames: [west]}, overriders: {
			imageOverrider: [{component: Repository, operator: replace, value: ` + testhub.CrashingImage + `}]}}]}}`

const job = `{apiVersion: batch/v1, kind: Job, metadata: {namespace: %s, name: report}, spec: {
	parallelism: 2, completions: 2, backoffLimit: 0,
	template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}`

// A fleet is a hub and two members: east with two nodes, and west with one.
type fleet struct {
	t          *testing.T
	hub        *rig.Hub
	east, west *rig.Member
	namespace  string
}

func TestRealMembers(t *testing.T) {
	t.Parallel()
	hub, dir := rig.StartHub(t), t.TempDir()
	rig.Must(t, hub.StartGC())
	east, west := rig.StartRealMember(t, "east", 2), rig.StartRealMember(t, "west", 1)
	east.Join(hub)
	west.Join(hub)
	front := hub.Front()
	rig.Start(t, "swell", "up", "--deliver", "--kubeconfig", front.Kubeconfig, "--data-dir", dir,
		"--cluster-api-qps=0", "--template-status=scaled").AwaitReady()
	// A division between members needs to know them all.
	for _, name := range []string{"east", "west"} {
		hub.Await(rig.Clusters, name, rig.Condition("Ready", "status"), "True")
	}

	run := func(name, namespace string, test func(*fleet)) {
		t.Run(name, func(t *testing.T) {
			f := &fleet{t: t, hub: hub.For(t), east: east.For(t), west: west.For(t), namespace: namespace}
			f.hub.Create(rig.Namespace(namespace), fmt.Sprintf(policy, namespace))
			test(f)
		})
	}
	run("pods become ready, and the hub says so", "ready", (*fleet).podsBecomeReady)
	run("a pod that crashes in one member makes that member unhealthy", "crash", (*fleet).podCrashes)
	run("a Job completes", "complete", (*fleet).jobCompletes)
	run("a Job that fails in one member fails at the hub", "fail", (*fleet).jobFails)
	run("pods that fit on no node are not ready", "full", (*fleet).nodesFill)
	run("a deleted namespace goes, with its pods", "gone", (*fleet).namespaceGoes)
	run("a StatefulSet is replaced without its pods", "stateful", (*fleet).statefulSetIsReplaced)
	run("Helm waits for the members", "helm", (*fleet).helmWaits)

	t.Run("Swell and the members' controllers come to rest", func(t *testing.T) {
		writes := func() int { return front.Writes() + east.Front.Writes() + west.Front.Writes() }
		rig.Eventually(t, func() error {
			before := writes()
			time.Sleep(2 * time.Second)
			return rig.Want("Swell's writes after two seconds", writes(), before)
		})
	})
	rig.Swell(t, "replay", "--verify", "--data-dir", dir)
}

func (f *fleet) podsBecomeReady() {
	f.hub.Create(rig.Deployment(f.namespace, "web"))
	f.editWeb(`spec: {replicas: 4}`)
	f.awaitWeb(4, "Healthy")
	f.awaitRollout("successfully rolled out")
	f.awaitPods(f.east, "app Running", "app Running")
	f.awaitPods(f.west, "app Running", "app Running")

	f.editWeb(`spec: {template: {spec: {containers: [{name: app, image: next}]}}}`)
	f.awaitPods(f.east, "next Running", "next Running")
	f.awaitPods(f.west, "next Running", "next Running")
	f.awaitWeb(4, "Healthy")
	f.awaitRollout("successfully rolled out")
}

func (f *fleet) podCrashes() {
	f.hub.Create(fmt.Sprintf(crashInWest, f.namespace), rig.Deployment(f.namespace, "web"))
	f.awaitPods(f.west, "crash CrashLoopBackOff")
	f.awaitWeb(1, "Unhealthy")
	f.awaitRollout("1 of 2 updated replicas are available")

	f.hub.Delete("OverridePolicy.policy.karmada.io", f.namespace+"/crash")
	f.awaitPods(f.west, "app Running")
	f.awaitWeb(2, "Healthy")
	f.awaitRollout("successfully rolled out")
}

func (f *fleet) jobCompletes() {
	f.hub.Create(fmt.Sprintf(job, f.namespace))
	f.awaitJob("Complete", "status.succeeded", "2")
	f.awaitPods(f.east, "app Succeeded")
	f.awaitPods(f.west, "app Succeeded")
}

func (f *fleet) jobFails() {
	f.hub.Create(fmt.Sprintf(crashInWest, f.namespace), fmt.Sprintf(job, f.namespace))
	f.awaitJob("Failed", "[status.succeeded,status.failed]", "[1,1]")
	f.awaitPods(f.east, "app Succeeded")
	f.awaitPods(f.west, "crash Failed")
}

func (f *fleet) nodesFill() {
	// Each pod takes a whole node.
	f.hub.Create(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: %s, name: web}, spec: {
		replicas: 4, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
		spec: {containers: [{name: app, image: app, resources: {requests: {cpu: %d}}}]}}}}`,
		f.namespace, testhub.NodeCPUs))
	f.awaitPods(f.east, "app Running", "app Running")
	f.awaitPods(f.west, "app Running", "app Unschedulable")
	f.awaitWeb(3, "Unhealthy")
	f.awaitRollout("3 of 4 updated replicas are available")

	f.editWeb(`spec: {replicas: 2}`)
	f.awaitPods(f.west, "app Running")
	f.awaitWeb(2, "Healthy")
}

func (f *fleet) namespaceGoes() {
	f.hub.Create(rig.Deployment(f.namespace, "web"))
	f.awaitWeb(2, "Healthy")
	f.hub.Delete("Namespace", f.namespace)
	f.hub.AwaitGone("Namespace", f.namespace)
	for _, m := range []*rig.Member{f.east, f.west} {
		m.AwaitGone("Namespace", f.namespace)
		f.awaitPods(m)
	}
}

func (f *fleet) statefulSetIsReplaced() {
	const sets, manifest = "StatefulSet.apps", `{apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: %s, name: db},
		spec: {replicas: 2, podManagementPolicy: %s, selector: {matchLabels: {app: db}},
		template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: app}]}}}}`
	db, pod := f.namespace+"/db", f.namespace+"/db-0"
	f.hub.Create(fmt.Sprintf(manifest, f.namespace, "OrderedReady"))
	f.hub.Await(sets, db, "status.readyReplicas", "2")
	before, err := f.east.Field("Pod", pod, "metadata.uid")
	rig.Must(f.t, err)

	_, err = f.hub.Kubectl("-n", f.namespace, "delete", "statefulset", "db", "--cascade=orphan")
	rig.Must(f.t, err)
	f.hub.Create(fmt.Sprintf(manifest, f.namespace, "Parallel"))
	f.east.Await(sets, db, "[spec.podManagementPolicy,status.readyReplicas]", `["Parallel",1]`)
	owner, err := f.east.Field(sets, db, "metadata.uid")
	rig.Must(f.t, err)
	f.east.Await("Pod", pod, "[metadata.uid,metadata.ownerReferences.0.uid,metadata.deletionTimestamp]",
		fmt.Sprintf("[%q,%q]", before, owner))

	// Once its volume claims would go with it, a change of placement does not remove it.
	f.hub.Patch(sets, db, `spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}`)
	f.east.Await(sets, db, "spec.persistentVolumeClaimRetentionPolicy.whenDeleted", "Delete")
	f.hub.Await(sets, db, "status.observedGeneration", "2")
	f.hub.Patch(rig.Policies, f.namespace+"/all", `spec: {placement: {clusterAffinity: {exclude: [east]}}}`)
	f.hub.Await(rig.Clusters, "east", "status.heldRemovals.#.[name,reason]", `[["db","ProtectedKind"]]`)
}

func (f *fleet) editWeb(patch string) {
	f.t.Helper()
	f.hub.Patch(rig.Deployments, f.namespace+"/web", patch)
}

// awaitWeb waits until the hub shows so many ready replicas of the Deployment web, and this health in each member.
func (f *fleet) awaitWeb(ready int, west string) {
	f.t.Helper()
	f.hub.Await(rig.Deployments, f.namespace+"/web", "status.readyReplicas", fmt.Sprint(ready))
	f.hub.Await(rig.Bindings, f.namespace+"/web-deployment", "status.aggregatedStatus.#.[clusterName,health]",
		fmt.Sprintf(`[["east","Healthy"],["west",%q]]`, west))
}

// awaitJob waits until the Job has a condition at the hub, and then for a value in its status.
func (f *fleet) awaitJob(condition, field, want string) {
	f.t.Helper()
	f.hub.Await("Job.batch", f.namespace+"/report", rig.Condition(condition, "status"), "True")
	f.hub.Await("Job.batch", f.namespace+"/report", field, want)
}

// awaitRollout waits until `kubectl rollout status` at the hub says this of the Deployment web.
func (f *fleet) awaitRollout(want string) {
	f.t.Helper()
	rig.Eventually(f.t, func() error {
		said, _ := f.hub.Kubectl("-n", f.namespace, "rollout", "status", "deployment/web", "--watch=false")
		return rig.Want(fmt.Sprintf("%q is in %q", want, said), strings.Contains(said, want), true)
	})
}

// awaitPods waits until a member has just these pods in the namespace. Each is written as its image and its state,
// and they are sorted.
func (f *fleet) awaitPods(m *rig.Member, want ...string) {
	f.t.Helper()
	rig.Eventually(f.t, func() error {
		var got []string
		for _, o := range m.List("Pod", f.namespace) {
			var pod corev1.Pod
			rig.Must(f.t, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &pod))
			got = append(got, pod.Spec.Containers[0].Image+" "+state(pod.Status))
		}
		slices.Sort(got)
		return rig.Want("the pods in "+m.Name, strings.Join(got, ", "), strings.Join(want, ", "))
	})
}

// state returns why a pod does not run, or else its phase.
func state(status corev1.PodStatus) string {
	for _, container := range status.ContainerStatuses {
		if container.State.Waiting != nil {
			return container.State.Waiting.Reason
		}
	}
	for _, condition := range status.Conditions {
		if condition.Reason == corev1.PodReasonUnschedulable {
			return condition.Reason
		}
	}
	return string(status.Phase)
}
