package delivery

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/swell-io/swell/integration/rig"
)

// annotatedOverride turns one of Swell's annotations on in a manifest that override returned.
func annotatedOverride(annotation, manifest string) string {
	return strings.Replace(manifest, "metadata: {", `metadata: {annotations: {`+annotation+`: "true"}, `, 1)
}

func testFieldsAndParents(f *fleet) {
	const (
		file = "# settings\r\nhost: hub.example # the hub\r\nversion: 1.10\r\ncountry: NO\r\nmode: 0440\r\non: push\r\n---\r\nnext: &a 1\r\n"
		json = "{\n  \"z\": 1.10,\n  \"host\": \"hub.example\"\n}\n"
		host = `[{subPath: /host, operator: replace, value: west.example}]`
	)
	f.hub.Create(
		override("ov-exact", "files", `apiVersion: v1, kind: ConfigMap`, "west",
			`fieldOverrider: [{fieldPath: /data/yaml, yaml: `+host+`}, {fieldPath: /data/json, json: `+host+`}]`),
		override("ov-exact", "zone", anyDeployment, "west", `plaintext: [
			{path: /spec/template/metadata/annotations/zone, operator: add, value: west},
			{path: /spec/template/spec/tolerations/-, operator: add, value: {key: west, operator: Exists}}]`),
		fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ov-exact, name: files}, data: {yaml: %q, json: %q}}`, file, json),
		rig.Deployment("ov-exact", "bare"), rig.Deployment("ov-exact", "noted"),
		policy("ov-exact", "p", onBoth, deployments, "v1 ConfigMap"))
	f.hub.Patch(rig.Deployments, "ov-exact/noted", `spec: {template: {metadata: {annotations: {a: b}}}}`)

	f.west.Await("ConfigMap", "ov-exact/files", "data.yaml", strings.Replace(file, "hub.example", "west.example", 1))
	f.west.Await("ConfigMap", "ov-exact/files", "data.json", strings.Replace(json, ` "hub.example`, `"west.example`, 1))
	const fields = "spec.template.[metadata.annotations,spec.tolerations.#.key]"
	f.west.Await(rig.Deployments, "ov-exact/bare", fields, `[{"zone":"west"},["west"]]`)
	f.west.Await(rig.Deployments, "ov-exact/noted", fields, `[{"a":"b","zone":"west"},["west"]]`)
}

func testAllContainers(f *fleet) {
	const (
		cronJobs = "CronJob.batch"
		pod      = `initContainers: [{name: setup, image: "shop/setup:1"}], containers: [{name: app, image: "shop/app:1"}]`
		images   = "spec.template.spec.[initContainers.0.image,containers.0.image]"
		mirrored = `["mirror.example/shop/setup:1","mirror.example/shop/app:1"]`
		usual    = `["shop/setup:1","mirror.example/shop/app:1"]`
	)
	f.hub.Create(
		override("ov-images", "mirror", anyDeployment+`}, {apiVersion: batch/v1, kind: CronJob`, "west",
			`imageOverrider: [{component: Registry, operator: replace, value: mirror.example}]`),
		`{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: ov-images, name: nightly},
			spec: {schedule: "0 1 * * *", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, `+pod+`}}}}}}`,
		rig.Deployment("ov-images", "web"), policy("ov-images", "p", onBoth, deployments, "batch/v1 CronJob"))
	f.hub.Patch(rig.Deployments, "ov-images/web", `spec: {template: {spec: {`+pod+`}}}`)
	f.west.Await(rig.Deployments, "ov-images/web", images, usual)
	f.west.Await(cronJobs, "ov-images/nightly", "spec.jobTemplate."+images, `["shop/setup:1","shop/app:1"]`)
	contains(f.tb, f.ask("why", "deploy/web", "-n", "ov-images"),
		"init container setup: its image rule needs the annotation swell.io/all-containers")
	contains(f.tb, f.ask("why", "cronjob/nightly", "-n", "ov-images"), "init container setup, container app: ")

	f.hub.Patch(overrides, "ov-images/mirror", `metadata: {annotations: {swell.io/all-containers: "true"}}`)
	f.west.Await(rig.Deployments, "ov-images/web", images, mirrored)
	f.west.Await(cronJobs, "ov-images/nightly", "spec.jobTemplate."+images, mirrored)

	f.hub.Patch(overrides, "ov-images/mirror", `metadata: {annotations: null}`)
	f.west.Await(rig.Deployments, "ov-images/web", images, usual)
}

// The courier renders the Secret and the large ConfigMap, and the core the small one.
func testVariables(f *fleet) {
	const (
		value = `"${cluster.name}-${cluster.labels.example.com/tier}"`
		label = `labelsOverrider: [{operator: add, value: {site: ` + value + `}}]`
	)
	f.hub.Create(
		annotatedOverride("swell.io/variables",
			override("ov-variables", "maps", `apiVersion: v1, kind: ConfigMap`, "east", label)),
		annotatedOverride("swell.io/variables", override("ov-variables", "secrets", `apiVersion: v1, kind: Secret`, "east",
			`plaintext: [{path: /stringData/site, operator: add, value: `+value+`}]`)))
	f.awaitQuiet() // The watches of different kinds share no order.
	f.hub.Create(
		rig.ConfigMap("ov-variables", "small"),
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ov-variables, name: large}, data: {key: `+strings.Repeat("x", 300<<10)+`}}`,
		`{apiVersion: v1, kind: Secret, metadata: {namespace: ov-variables, name: db}, stringData: {user: shop}}`,
		policy("ov-variables", "p", onBoth, "v1 ConfigMap", "v1 Secret"))
	for _, binding := range []string{"small-configmap", "large-configmap", "db-secret"} {
		f.hub.Await(rig.Bindings, "ov-variables/"+binding,
			`status.aggregatedStatus.#(appliedMessage%"*the Cluster has no label*example.com/tier*").clusterName`, "east")
	}

	for _, c := range []struct{ tier, encoded string }{{"gold", "ZWFzdC1nb2xk"}, {"tin", "ZWFzdC10aW4="}} {
		f.hub.Patch(rig.Clusters, "east", `metadata: {labels: {example.com/tier: `+c.tier+`}}`)
		f.east.Await("ConfigMap", "ov-variables/small", "metadata.labels.site", "east-"+c.tier)
		f.east.Await("ConfigMap", "ov-variables/large", "metadata.labels.site", "east-"+c.tier)
		f.east.Await("Secret", "ov-variables/db", "data.site", c.encoded)
	}

	manifests := filepath.Join(f.tb.TempDir(), "new.yaml")
	rig.Must(f.tb, os.WriteFile(manifests, []byte("---\n"+rig.ConfigMap("ov-variables", "new")+
		"\n---\n{apiVersion: v1, kind: Secret, metadata: {namespace: ov-variables, name: new}}"), 0o600))
	plan := f.ask("plan", "-f", manifests)
	contains(f.tb, plan, `+ metadata.labels.site: "east-tin"`)
	contains(f.tb, plan, "with cluster.labels.example.com/tier=tin, ")
}
