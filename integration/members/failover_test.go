package members

import (
	"fmt"
	"net/http"
	"strings"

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
