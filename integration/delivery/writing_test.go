package delivery

import (
	"fmt"
	"strings"

	"github.com/swell-io/swell/integration/rig"
)

const firstImage = "spec.template.spec.containers.0.image"

// The agent's own tests cover how an object is written. These cover what the hub's side has to tell it.
func testWriting(f *fleet) {
	f.run("what the user wrote travels, and what the hub allocated binds nobody", "wr-written", func(f *fleet) {
		nodePort := func(namespace, name, port string) string {
			return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: %s}, spec: {type: NodePort, ports: [{port: 80, %s}]}}`, namespace, name, port)
		}
		f.hub.Create(nodePort("wr-written", "allocated", ""), nodePort("wr-written", "written", "nodePort: 30017"), rig.VolumeClaim("wr-written", "data"))
		f.hub.Patch(claims, "wr-written/data", `spec: {volumeName: ledger}`)
		hubs := f.field(f.hub, "Service", "wr-written/allocated", "spec.ports.0.nodePort")
		f.east.Create(nodePort("default", "wr-allocated", "nodePort: "+hubs), nodePort("default", "wr-written", "nodePort: 30017"))
		f.hub.Create(policy("wr-written", "p", onBoth, "v1 Service", "v1 "+claims))
		f.awaitApplied("wr-written/allocated-service")
		f.west.Await("Service", "wr-written/allocated", "spec.ports.0.nodePort", hubs)
		f.west.Await("Service", "wr-written/written", "spec.ports.0.nodePort", "30017")
		f.awaitMessage("wr-written/written-service", "already allocated")
		f.east.Delete("Service", "default/wr-written")
		f.east.Await(claims, "wr-written/data", "spec.volumeName", "ledger")
	})

	f.run("a template says what is left alone", "wr-alone", func(f *fleet) {
		f.hub.Create(policy("wr-alone", "p", on("east"), configMaps), rig.ConfigMap("wr-alone", "once"), rig.ConfigMap("wr-alone", "part"))
		for name, annotation := range map[string]string{"once": `swell.io/create-only: "true"`, "part": `swell.io/leave-alone: " /data/key,\r\n/data/other\n"`} {
			path := "wr-alone/" + name
			f.east.Await("ConfigMap", path, "data.key", "value")
			before := f.field(f.east.Hub, "ConfigMap", path, "metadata.resourceVersion")
			f.hub.Patch("ConfigMap", path, `metadata: {annotations: {`+annotation+`}}`)
			rig.Eventually(f.tb, func() error {
				return rig.Want("the copy is marked", f.field(f.east.Hub, "ConfigMap", path, "metadata.resourceVersion") != before, true)
			})
			f.east.Patch("ConfigMap", path, `data: {key: theirs}`)
			f.hub.Patch("ConfigMap", path, `data: {key: second, more: new}`)
		}
		f.east.Await("ConfigMap", "wr-alone/part", "data", `{"key":"theirs","more":"new"}`)
		f.awaitAnswer("it is create-only", "why", "configmap/once", "-n", "wr-alone")
		f.east.Await("ConfigMap", "wr-alone/once", "data", `{"key":"theirs"}`)
		f.east.Delete("ConfigMap", "wr-alone/once")
		f.east.Await("ConfigMap", "wr-alone/once", "data", `{"key":"second","more":"new"}`)

		f.hub.Patch("ConfigMap", "wr-alone/part", `metadata: {annotations: {swell.io/leave-alone: data.key}}`)
		f.awaitMessage("wr-alone/part-configmap", `"data.key", which is no path`)
	})

	f.run("a member gets a version and the fields that it knows", "wr-older", func(f *fleet) {
		const gears, one = "Gear.older.example.com", "wr-older/one"
		crd := func(fields string, versions ...string) string {
			for i, name := range versions {
				versions[i] = fmt.Sprintf(`{name: %s, served: true, storage: %v, schema: {openAPIV3Schema: {type: object, properties: {
					spec: {type: object, properties: {size: {type: integer}, %s}}}}}}`, name, i == 0, fields)
			}
			return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gears.older.example.com}, spec: {
				group: older.example.com, scope: Namespaced, names: {kind: Gear, plural: gears}, versions: [` + strings.Join(versions, ", ") + `]}}`
		}
		f.east.Create(crd("", "v1beta1"))
		f.west.Create(crd("", "v1alpha1"))
		f.hub.Create(crd(`oil: {type: string, default: light}, tuning: {type: object, default: {}, properties: {level: {type: integer, default: 1}}}`, "v1beta1", "v1"),
			policy("wr-older", "p", onBoth, "older.example.com/v1beta1 Gear"),
			`{apiVersion: older.example.com/v1, kind: Gear, metadata: {namespace: wr-older, name: one}, spec: {size: 1}}`)
		f.east.Await(gears, one, "[apiVersion,spec]", `["older.example.com/v1beta1",{"size":1}]`)
		f.awaitWords(rig.Bindings, one+"-gear", rig.Condition("Scheduled", "message"), "not serving Gear.older.example.com in a version that the hub has: west")
		f.hub.Patch(gears, one, `spec: {size: 2, oil: heavy}`)
		f.awaitMessage(one+"-gear", ".spec.oil: field not declared")
		f.hub.Patch(gears, one, `spec: {oil: null}`)
		f.east.Await(gears, one, "spec", `{"size":2}`)
	})

	f.run("an edit waits for the edit of its dependencies", "wr-edits", func(f *fleet) {
		const web = "wr-edits/web"
		f.hub.Create(rig.Deployment("wr-edits", "web"), rig.ConfigMap("wr-edits", "settings"),
			`{apiVersion: v1, kind: Secret, metadata: {namespace: wr-edits, name: settings}}`)
		f.hub.Patch(rig.Deployments, web, `spec: {template: {spec: {volumes: [{name: a, configMap: {name: settings}}, {name: b, secret: {secretName: settings}}]}}}`)
		f.hub.Create(policy("wr-edits", "p", "propagateDeps: true, "+onBoth, "apps/v1 Deployment"))
		f.awaitApplied(web + "-deployment")
		for _, kind := range []string{"ConfigMap", "Secret"} {
			before, image := f.field(f.east.Hub, rig.Deployments, web, firstImage), strings.ToLower(kind)
			mend := refuse(f.east, writesTo("/"+image+"s/settings"))
			f.hub.Patch(kind, "wr-edits/settings", `data: {next: YQ==}`)
			f.hub.Patch(rig.Deployments, web, `spec: {template: {spec: {containers: [{name: app, image: `+image+`}]}}}`)
			f.west.Await(rig.Deployments, web, firstImage, image)
			f.awaitAnswer("waits for the last edit of "+kind+" wr-edits/settings", "why", "deploy/web", "-n", "wr-edits")
			f.east.Await(rig.Deployments, web, firstImage, before)
			mend()
			f.east.Await(rig.Deployments, web, firstImage, image)
		}
		// An edit that changes nothing in the copy must not keep the workload waiting.
		f.hub.Patch("ConfigMap", "wr-edits/settings", `metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}}`)
		f.hub.Patch(rig.Deployments, web, `spec: {minReadySeconds: 1}`)
		f.east.Await(rig.Deployments, web, "spec.minReadySeconds", "1")
	})

	f.run("a binding whose policy was deleted stays as it was delivered", "wr-policies", func(f *fleet) {
		const web = "wr-policies/web"
		f.hub.Create(`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {namespace: wr-policies, name: p}, spec: {
			resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], overrideRules: [{overriders: {plaintext: [{path: /spec/replicas, operator: replace, value: 0}]}}]}}`,
			rig.Deployment("wr-policies", "web"), policy("wr-policies", "p", on("east"), "apps/v1 Deployment"))
		f.east.Await(rig.Deployments, web, "spec.replicas", "0")
		f.hub.Delete("OverridePolicy.policy.karmada.io", "wr-policies/p")
		f.hub.Delete(rig.Policies, "wr-policies/p")
		f.awaitAnswer("no policy claims it any more", "why", "deploy/web", "-n", "wr-policies")
		f.awaitQuiet()
		f.east.Await(rig.Deployments, web, "spec.replicas", "0")
		f.hub.Create(policy("wr-policies", "p", on("east"), "apps/v1 Deployment"))
		f.east.Await(rig.Deployments, web, "spec.replicas", "2")
	})

	f.run("an autoscaler does not keep a workload at zero", "wr-zero", func(f *fleet) {
		const web = "wr-zero/web"
		f.hub.Create(strings.Replace(rig.Deployment("wr-zero", "web"), "replicas: 2", "replicas: 0", 1), autoscaler("wr-zero", "web"),
			policy("wr-zero", "p", on("east"), "apps/v1 Deployment", "autoscaling/v2 HorizontalPodAutoscaler"))
		f.awaitApplied(web + "-deployment")
		f.awaitApplied(web + "-horizontalpodautoscaler")
		for _, replicas := range []string{"3", "0"} {
			f.hub.Patch(rig.Deployments, web, `spec: {replicas: `+replicas+`}`)
			f.east.Await(rig.Deployments, web, "spec.replicas", replicas)
		}
	})

	f.run("a Job that is made again runs again, and inherits no status", "wr-rerun", func(f *fleet) {
		const path, complete = "wr-rerun/migrate", `status.conditions.#(type=="Complete").status`
		f.hub.Create(job("wr-rerun", "migrate"), policy("wr-rerun", "p", on("east"), "batch/v1 Job"))
		f.awaitApplied(path + "-job")
		f.east.Patch(jobs, path, `status: {succeeded: 1, startTime: "2026-01-01T00:00:00Z", completionTime: "2026-01-01T00:00:00Z", conditions: [
			{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`, "status")
		f.hub.Await(jobs, path, complete, "True")
		mend := refuse(f.east, writesTo("/jobs/migrate"))
		_, err := f.hub.Kubectl("-n", "wr-rerun", "delete", "job", "migrate")
		rig.Must(f.tb, err)
		f.hub.Create(strings.Replace(job("wr-rerun", "migrate"), "image: job", "image: second", 1))
		f.awaitAnswer("not today", "why", "job/migrate", "-n", "wr-rerun")
		f.hub.Await(jobs, path, complete, "")
		mend()
		f.east.Await(jobs, path, "["+firstImage+",status.succeeded]", `["second"]`)
		f.awaitApplied(path + "-job")
		f.hub.Await(jobs, path, complete, "")
	})

	f.run("an Indexed Job runs whole in one member", "wr-indexed", func(f *fleet) {
		f.hub.Create(strings.Replace(job("wr-indexed", "j"), "spec: {", "spec: {completionMode: Indexed, parallelism: 3, completions: 6, ", 1),
			policy("wr-indexed", "p", `placement: {replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted, weightPreference: {
				staticWeightList: [{targetCluster: {clusterNames: [east]}, weight: 1}, {targetCluster: {clusterNames: [west]}, weight: 2}]}}}`, "batch/v1 Job"))
		f.awaitPlacement("wr-indexed/j-job", "west:3")
		f.west.Await(jobs, "wr-indexed/j", "[spec.parallelism,spec.completions]", "[3,6]")
	})
}

// awaitAnswer waits until a command that reads the engine's log prints these words.
func (f *fleet) awaitAnswer(words string, args ...string) {
	f.tb.Helper()
	rig.Eventually(f.tb, func() error {
		if answer := f.ask(args...); !strings.Contains(answer, words) {
			return fmt.Errorf("there is no %q in:\n%s", words, answer)
		}
		return nil
	})
}
