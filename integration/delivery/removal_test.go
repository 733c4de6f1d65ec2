package delivery

import (
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/integration/rig"
)

// cut makes a member look switched off, until the returned function is called.
func (f *fleet) cut(m *rig.Member) (mend func()) {
	f.tb.Helper()
	m.Front.Use(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	m.Front.Drop()
	f.awaitReason(m.Name, "ClusterNotReachable")
	return func() { m.Front.Use(nil) }
}

func (f *fleet) awaitReason(cluster, reason string) {
	f.tb.Helper()
	f.hub.Await(rig.Clusters, cluster, rig.Condition("Ready", "reason"), reason)
}

// awaitDeleting waits until an object is asked to go, and a finalizer keeps it.
func awaitDeleting(in *rig.Hub, kind, path string) {
	in.Await(kind, path, "[metadata.deletionTimestamp].#", "1")
}

func testRemoval(f *fleet) {
	f.run("what leaves a placement is removed, also from a member that was down", "rm-leave", func(f *fleet) {
		f.hub.Create(policy("rm-leave", "p", onBoth, configMaps), rig.ConfigMap("rm-leave", "moved"), rig.ConfigMap("rm-leave", "deleted"))
		f.awaitApplied("rm-leave/moved-configmap")
		f.awaitApplied("rm-leave/deleted-configmap")
		mend := f.cut(f.west)
		f.hub.Delete("ConfigMap", "rm-leave/deleted")
		f.east.AwaitGone("ConfigMap", "rm-leave/deleted")
		f.hub.Patch(rig.Policies, "rm-leave/p", `spec: {`+on("east")+`}`)
		f.awaitPlacement("rm-leave/moved-configmap", "east")
		awaitDeleting(f.hub, rig.Bindings, "rm-leave/deleted-configmap")

		mend()
		f.west.AwaitCount("ConfigMap", "rm-leave", 0)
		f.hub.AwaitGone(rig.Bindings, "rm-leave/deleted-configmap")
		f.expect(f.east, "ConfigMap", "rm-leave/moved", true)
		f.hub.Patch(rig.Policies, "rm-leave/p", `spec: {`+on("west")+`}`)
		f.west.Await("ConfigMap", "rm-leave/moved", "data.key", "value")
		f.east.AwaitGone("ConfigMap", "rm-leave/moved")
	})

	f.run("a binding's finalizer waits for the members' own", "rm-final", func(f *fleet) {
		const one = "rm-final/one"
		f.hub.Create(policy("rm-final", "p", onBoth, configMaps), rig.ConfigMap("rm-final", "one"))
		f.awaitApplied(one + "-configmap")
		f.west.Patch("ConfigMap", one, `metadata: {finalizers: [example.com/slow]}`)
		f.hub.Delete("ConfigMap", one)
		f.east.AwaitGone("ConfigMap", one)
		awaitDeleting(f.west.Hub, "ConfigMap", one)
		f.awaitQuiet()
		awaitDeleting(f.hub, rig.Bindings, one+"-configmap")
		f.west.Patch("ConfigMap", one, `metadata: {finalizers: null}`)
		f.hub.AwaitGone(rig.Bindings, one+"-configmap")
	})

	f.run("preserved copies stay, without Swell's marks", "rm-keep", func(f *fleet) {
		const one = "rm-keep/one"
		f.hub.Create(policy("rm-keep", "p", onBoth, configMaps), rig.ConfigMap("rm-keep", "one"))
		f.awaitApplied(one + "-configmap")
		// West never hears of the flag before the template goes.
		mend := f.cut(f.west)
		f.hub.Patch(rig.Policies, "rm-keep/p", `spec: {preserveResourcesOnDeletion: true}`)
		f.hub.Await(rig.Bindings, one+"-configmap", "spec.preserveResourcesOnDeletion", "true")
		f.hub.Delete("ConfigMap", one)
		awaitDeleting(f.hub, rig.Bindings, one+"-configmap")
		mend()
		f.hub.AwaitGone(rig.Bindings, one+"-configmap")
		for _, m := range []*rig.Member{f.east, f.west} {
			m.Await("ConfigMap", one, "[data.key,metadata.managedFields.#.manager,"+marks+"]", `["value",["swell-released"],[]]`)
		}
	})

	f.run("deleting a policy removes nothing", "rm-policy", func(f *fleet) {
		const one = "rm-policy/one"
		f.hub.Create(policy("rm-policy", "p", onBoth, configMaps), rig.ConfigMap("rm-policy", "one"))
		f.awaitApplied(one + "-configmap")
		version := f.field(f.east.Hub, "ConfigMap", one, "metadata.resourceVersion")
		f.hub.Delete(rig.Policies, "rm-policy/p")
		f.hub.AwaitGone(rig.Policies, "rm-policy/p")
		f.hub.Await("ConfigMap", one, rig.Holder, "")
		f.awaitQuiet()
		f.east.Await("ConfigMap", one, "metadata.resourceVersion", version)
		f.hub.Delete("ConfigMap", one)
		f.east.AwaitGone("ConfigMap", one)
	})

	f.run("a Namespace goes only if it holds nothing of the member's own", "rm-space", func(f *fleet) {
		f.hub.Create(policy("rm-space", "p", onBoth, configMaps), rig.ConfigMap("rm-space", "one"))
		f.awaitApplied("rm-space/one-configmap")
		f.east.Create(rig.ConfigMap("rm-space", "kube-root-ca.crt"))
		f.west.Create(rig.ConfigMap("rm-space", "theirs"))
		// The test is the hub's namespace controller.
		f.hub.Delete("Namespace", "rm-space")
		f.hub.Delete("ConfigMap", "rm-space/one")
		f.hub.Delete(rig.Policies, "rm-space/p")
		f.hub.AwaitGone(rig.Bindings, "rm-space/one-configmap")
		f.hub.AwaitGone(rig.Policies, "rm-space/p")
		namespace, err := f.hub.Resource("Namespace", "").Get(f.tb.Context(), "rm-space", metav1.GetOptions{})
		rig.Must(f.tb, err)
		delete(namespace.Object, "spec")
		_, err = f.hub.Resource("Namespace", "").Update(f.tb.Context(), namespace, metav1.UpdateOptions{}, "finalize")
		rig.Must(f.tb, err)

		awaitDeleting(f.east.Hub, "Namespace", "rm-space")
		f.west.Await("Namespace", "rm-space", "[status.phase,"+marks+"]", `["Active",[]]`)
	})
}

func testFinishedJobs(f *fleet) {
	const at = `"2026-01-01T00:00:00Z"`
	ends := map[string]string{
		"done":   `succeeded: 1, completionTime: ` + at + `, conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]`,
		"failed": `failed: 1, conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]`,
	}
	// By default a Job would wait for a garbage collector to orphan its pods.
	deleteJob := func(in *rig.Hub, name string) {
		rig.Must(f.tb, in.Resource(jobs, "ap-job").Delete(f.tb.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
	}
	f.hub.Create(policy("ap-job", "p", onBoth, "batch/v1 Job"), job("ap-job", "done"), job("ap-job", "failed"), job("ap-job", "running"))
	for name, end := range ends {
		f.awaitApplied("ap-job/" + name + "-job")
		f.east.Patch(jobs, "ap-job/"+name, `status: {startTime: `+at+`, `+end+`}`, "status")
		deleteJob(f.east.Hub, name)
		f.awaitWords(rig.Bindings, "ap-job/"+name+"-job", `status.aggregatedStatus.#(clusterName=="east").status.conditions`, `"True"`)
	}
	// Only the Job that has not finished comes back: in east, and in west, where none has.
	check := func() {
		f.awaitApplied("ap-job/running-job")
		deleteJob(f.east.Hub, "running")
		deleteJob(f.west.Hub, "done")
		f.east.Await(jobs, "ap-job/running", "kind", "Job")
		f.west.Await(jobs, "ap-job/done", "kind", "Job")
		f.awaitQuiet()
		rig.Must(f.tb, rig.Want("the Jobs in east", len(f.east.List(jobs, "ap-job")), 1))
	}
	check()
	f.wipe().up("--removal-brake-share=1")
	f.hub.Patch(jobs, "ap-job/done", `metadata: {labels: {edited: later}}`)
	f.west.Await(jobs, "ap-job/done", "metadata.labels.edited", "later")
	check()

	// A new Job of the same name has not run.
	deleteJob(f.hub, "done")
	f.hub.Create(strings.Replace(job("ap-job", "done"), "image: job", "image: again", 1))
	f.east.Await(jobs, "ap-job/done", "spec.template.spec.containers.0.image", "again")
	f.west.Await(jobs, "ap-job/done", "spec.template.spec.containers.0.image", "again")
}
