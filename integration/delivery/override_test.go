package delivery

import (
	"fmt"

	"github.com/swell-io/swell/integration/rig"
)

const (
	overrides     = "OverridePolicy.policy.karmada.io"
	container     = "spec.template.spec.containers.0."
	anyDeployment = `apiVersion: apps/v1, kind: Deployment`
)

// override returns an OverridePolicy, or without a namespace a ClusterOverridePolicy, with one rule for one cluster.
func override(namespace, name, selector, cluster, overriders string) string {
	kind := "OverridePolicy"
	if namespace == "" {
		kind = "ClusterOverridePolicy"
	}
	return fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: %s, metadata: {namespace: %q, name: %s}, spec: {resourceSelectors: [{%s}],
		overrideRules: [{targetCluster: {clusterNames: [%s]}, overriders: {%s}}]}}`, kind, namespace, name, selector, cluster, overriders)
}

func testOverrides(f *fleet) {
	f.run("a field's other values stay, and missing parents are made", "ov-exact", testFieldsAndParents)
	f.run("an annotation has an image rule reach all containers", "ov-images", testAllContainers)
	f.run("values name the member's labels", "ov-variables", testVariables)

	f.run("all seven overriders, in one cluster only", "ov-seven", func(f *fleet) {
		f.hub.Create(
			override("ov-seven", "web", anyDeployment, "east", `
				imageOverrider: [{component: Registry, operator: add, value: east.example.com}, {component: Tag, operator: replace, value: v2}],
				commandOverrider: [{containerName: app, operator: add, value: [serve]}],
				argsOverrider: [{containerName: app, operator: add, value: [--east]}],
				labelsOverrider: [{operator: add, value: {side: east}}],
				annotationsOverrider: [{operator: add, value: {note: east}}],
				plaintext: [{path: /spec/minReadySeconds, operator: add, value: 7}]`),
			override("ov-seven", "config", `apiVersion: v1, kind: ConfigMap`, "east",
				`fieldOverrider: [{fieldPath: /data/app.json, json: [{subPath: /port, operator: replace, value: 81}]}]`),
			`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ov-seven, name: config}, data: {app.json: '{"port":80}'}}`,
			rig.Deployment("ov-seven", "web"), policy("ov-seven", "p", onBoth, deployments, "v1 ConfigMap"))
		f.hub.Patch(rig.Deployments, "ov-seven/web", `spec: {template: {spec: {containers: [{name: app, image: "app:v1"}]}}}`)
		const fields = "[" + container + "image," + container + "command," + container + "args,metadata.labels.side,metadata.annotations.note,spec.minReadySeconds]"
		f.east.Await(rig.Deployments, "ov-seven/web", fields, `["east.example.com/app:v2",["serve"],["--east"],"east","east",7]`)
		f.east.Await("ConfigMap", "ov-seven/config", `data.app\.json|@fromstr|port`, "81")
		f.west.Await(rig.Deployments, "ov-seven/web", fields, `["app:v1"]`)
		f.west.Await("ConfigMap", "ov-seven/config", `data.app\.json`, `{"port":80}`)

		f.hub.Delete(overrides, "ov-seven/web")
		f.east.Await(rig.Deployments, "ov-seven/web", fields, `["app:v1"]`)
	})

	f.run("cluster policies first, then the less exact selector, then by name", "ov-order", func(f *fleet) {
		argument := func(word string) string {
			return `argsOverrider: [{containerName: app, operator: add, value: [` + word + `]}]`
		}
		f.hub.Create(
			override("ov-order", "a", anyDeployment+", name: web", "east", argument("named")),
			override("ov-order", "c", anyDeployment, "east", argument("c")),
			override("ov-order", "b", anyDeployment, "east", argument("b")),
			override("", "z", anyDeployment+", namespace: ov-order, name: web", "east", argument("cluster")))
		f.place("ov-order", ``)
		f.east.Await(rig.Deployments, "ov-order/web", container+"args", `["cluster","b","c","named"]`)
	})

	f.run("a failing override fails that object on that cluster", "ov-fail", func(f *fleet) {
		const entry = `status.aggregatedStatus.#(clusterName=="east").`
		f.hub.Create(override("ov-fail", "broken", anyDeployment, "east", `plaintext: [{path: /spec/absent/field, operator: replace, value: 1}]`))
		f.awaitQuiet() // The watches of different kinds share no order.
		f.hub.Create(rig.Deployment("ov-fail", "web"), rig.ConfigMap("ov-fail", "other"), policy("ov-fail", "p", onBoth, deployments, "v1 ConfigMap"))
		f.west.Await(rig.Deployments, "ov-fail/web", "spec.replicas", "2")
		f.east.Await("ConfigMap", "ov-fail/other", "data.key", "value")
		f.hub.Await(rig.Bindings, "ov-fail/web-deployment", `status.aggregatedStatus.#(appliedMessage%"*broken*/spec/absent/field*").clusterName`, "east")
		f.hub.Await(rig.Bindings, "ov-fail/web-deployment", rig.Condition("FullyApplied", "status"), "False")
		rig.Must(f.tb, rig.Want("a copy without its override", f.east.Has(rig.Deployments, "ov-fail/web"), false))

		f.hub.Delete(overrides, "ov-fail/broken")
		f.hub.Await(rig.Bindings, "ov-fail/web-deployment", entry+"applied", "true")
	})
}
