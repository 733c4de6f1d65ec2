package delivery

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

func TestWildcards(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	// No namespace is skipped, so that only the rule about the hub's own objects keeps policies from them.
	f.up("--skipped-propagating-namespaces=none")
	f.run("no selector takes the hub's own objects", "wc-hub", testHubsOwnObjects)
	f.run("one policy delivers an application", "wc-app", testOnePolicy)
	f.run("an override's values stay out of the log", "wc-vault", testWildcardOverride)
	f.ask("replay", "--verify")

	f.engine.Stop()
	for place, content := range map[string][]byte{
		"the data folder": rig.Contents(t, os.DirFS(f.dir)), "the indexes": rig.Indexes(t, f.dir),
	} {
		rig.Must(t, rig.Want("a ConfigMap's value in "+place, bytes.Contains(content, []byte(ordinaryValue)), true))
		rig.Must(t, rig.Want("an override's value in "+place, bytes.Contains(content, []byte(secretValue)), false))
	}
}

const (
	wildcard      = `apiVersion: "*", kind: "*"`
	ordinaryValue = "an-ordinary-value"
	secretValue   = "correct-horse-battery-staple"
)

func broadPolicy(name, spec string) string {
	return fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: %s}, spec: {%s}}`, name, spec)
}

// testHubsOwnObjects must run first, while the hub has nothing else.
func testHubsOwnObjects(f *fleet) {
	const state = `[spec.ports.0.targetPort,metadata.labels.swell\.io/hub]`
	before, err := f.west.Field("Service", "default/kubernetes", state)
	rig.Must(f.tb, err)
	rig.Must(f.tb, rig.Want("what is waiting", f.ask("get", "waiting", "-A", "-o", "name"), "None found.\n"))

	f.hub.Create(broadPolicy("wc-broad", `conflictResolution: Overwrite, `+on("west")+`, resourceSelectors: [{`+wildcard+`},
		{apiVersion: v1, kind: Service, namespace: default}, {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}]`),
		rig.ConfigMap("wc-hub", "mine"))
	f.west.Await("ConfigMap", "wc-hub/mine", "data.key", "value")
	f.awaitQuiet()
	rig.Must(f.tb, rig.Want("what the policy holds", f.ask("get", "templates", "-A", "--policy", "cpp/wc-broad", "-o", "name"),
		"namespace/wc-hub\nconfigmap/mine\n"))
	f.west.Await("Service", "default/kubernetes", state, before)
	wantWhy(f, "service/kubernetes", "default", "is skipped: it belongs to the hub itself")
	f.hub.Delete("ClusterPropagationPolicy.policy.karmada.io", "wc-broad")
	f.awaitQuiet()
}

func wantWhy(f *fleet, object, namespace, want string) {
	f.tb.Helper()
	if got := f.ask("why", object, "-n", namespace); !strings.Contains(got, want) {
		f.tb.Errorf("why says:\n%s\nwant %q", got, want)
	}
}

func testOnePolicy(f *fleet) {
	const labelled = `labels: {app: wc}`
	f.hub.Create(broadPolicy("wc-app", on("east")+`, excludedResources: [{kind: ConfigMap, name: "*-local"}],
		resourceSelectors: [{`+wildcard+`, namespace: "wc-a*"}, {`+wildcard+`, labelSelector: {matchLabels: {app: wc}}}]`),
		rig.ConfigMap("wc-app", "only-local"),
		`{apiVersion: v1, kind: Secret, metadata: {namespace: wc-app, name: sh.helm.release.v1.wc.v1}, type: helm.sh/release.v1}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: wc-app, name: derived,
			ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: "1", controller: true}]}}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: wc-reader, `+labelled+`}}`,
		`{apiVersion: swell.io/v1alpha1, kind: Envelope, metadata: {namespace: wc-app, name: wrapped},
			spec: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: inside}}}}`,
		strings.Replace(customKind("Flywheel"), "metadata: {", "metadata: {"+labelled+", ", 1), rig.Deployment("wc-app", "web"))
	f.east.Await(rig.Deployments, "wc-app/web", "spec.replicas", "2")
	f.east.Await("ClusterRole.rbac.authorization.k8s.io", "wc-reader", "metadata.labels.app", "wc")
	f.hub.Await(rig.Bindings, "wc-app/wrapped-envelope", "spec.clusters.0.name", "east")

	// This kind is newer than the policy.
	const definitions = "CustomResourceDefinition.apiextensions.k8s.io"
	f.east.Await(definitions, "flywheels.example.com", rig.Condition("Established", "status"), "True")
	f.hub.Create(`{apiVersion: example.com/v1, kind: Flywheel, metadata: {namespace: wc-app, name: one}, spec: {teeth: 9}}`)
	f.east.Await("Flywheel.example.com", "wc-app/one", "spec.teeth", "9")

	f.hub.AwaitCount(rig.Bindings, "wc-app", 3)
	wantWhy(f, "configmap/only-local", "wc-app", "excludedResources[0] excludes it")
	wantWhy(f, "configmap/derived", "wc-app", "a wildcard leaves it out, as its controller, Deployment web, made it")
	wantWhy(f, "secret/sh.helm.release.v1.wc.v1", "wc-app", "it is Helm's record of a release")
}

func testWildcardOverride(f *fleet) {
	f.hub.Create(
		override("wc-vault", "all", wildcard, "east", `annotationsOverrider: [{operator: add, value: {note: `+secretValue+`}}]`),
		policy("wc-vault", "p", on("east"), `"*" "*"`),
		`{apiVersion: v1, kind: Secret, metadata: {namespace: wc-vault, name: s}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: wc-vault, name: c}, data: {key: `+ordinaryValue+`}}`)
	f.east.Await("Secret", "wc-vault/s", "metadata.annotations.note", secretValue)
	f.east.Await("ConfigMap", "wc-vault/c", "metadata.annotations.note", secretValue)
	f.awaitQuiet()
	rig.Must(f.tb, rig.Want("the value in the streams", bytes.Contains(rig.Streams(f.tb, f.dir), []byte(secretValue)), false))
}
