package debug

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

const fleet = `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
- apiVersion: policy.karmada.io/v1alpha1
  kind: OverridePolicy
  metadata: {namespace: shop, name: mirror}
  spec:
    resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
    overrideRules: [{targetCluster: {clusterNames: [west]}, overriders: {imageOverrider: [{component: Registry, operator: replace, value: mirror.example}]}}]
- apiVersion: policy.karmada.io/v1alpha1
  kind: PropagationPolicy
  metadata: {namespace: shop, name: prod}
  spec:
    propagateDeps: true
    resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
    placement: {clusterAffinity: {labelSelector: {matchLabels: {env: prod}}}, replicaScheduling: {replicaSchedulingType: Divided, replicaDivisionPreference: Weighted}}
- {apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: token}, stringData: {password: ` + planted + `}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {namespace: shop, name: web, labels: {app: web}}
  spec:
    replicas: 4
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: web, image: registry.example/web:1, env: [{name: MODE, value: ` + control + `}], envFrom: [{secretRef: {name: token}}]}]}
`

func TestCommandsReachTheMembers(t *testing.T) {
	hub, dir := rig.StartHub(t), t.TempDir()
	east, west := rig.NewMember(t, "east", testhub.Start(t)), rig.NewMember(t, "west", testhub.Start(t))
	east.Join(hub, "--label", "env=prod")
	west.Join(hub, "--label", "env=prod")
	local, manifests := target{"--data-dir", dir}, filepath.Join(t.TempDir(), "fleet.yaml")
	write := func(text string) { rig.Must(t, os.WriteFile(manifests, []byte(text), 0o600)) }
	engine := rig.Start(t, "swell", "up", "--deliver", "--kubeconfig", hub.Kubeconfig, "--data-dir", dir).AwaitReady()
	local.await(t, "get clusters", "east ready", "west ready")

	// A plan comes true, and is then empty, whatever the hub has defaulted.
	write(fleet)
	rig.Eventually(t, func() error {
		return local.expect(t, "plan --exit-code -f "+manifests, 1, "Deployment shop/web is claimed", "create in west (replicas 2; OverridePolicy shop/mirror, rule 1)", "6 to create")
	})
	kubectl(t, hub.Hub, "", "apply", "-f", manifests)
	local.await(t, "get work -n shop", "secret/token east applied", "secret/token west applied", "web east applied 2", "web west applied 2")
	local.must(t, "plan --exit-code -f "+manifests, "no claim or binding changes")
	image := "spec.template.spec.containers.0.image"
	west.Await(rig.Deployments, "shop/web", image, "mirror.example/web:1")
	rig.Must(t, rig.Want("the listed image", field(t, local, "get work -n shop -l app=web --cluster west", "items.0."+image), "mirror.example/web:1"))

	// What the member says is in why and in a tail, and does not lengthen the history.
	tail := rig.Start(t, "swell", local.args("tail deploy/web -n shop --cluster west --status --from 1")...)
	local.await(t, "history deploy/web -n shop --cluster west", "apply Deployment shop/web in west", "is done in west: the copy is at generation 1")
	entries := field(t, local, "history deploy/web -n shop --cluster west", "entries.#(cluster==west)#|#")
	west.RollOut("shop/web")
	local.await(t, "why deploy/web -n shop", "east: applied", "member unhealthy", "west: applied", "earns it 2 of 4 replicas", "override OverridePolicy shop/mirror, rule 1", "member healthy", "readyReplicas=2")
	hub.Await(rig.Deployments, "shop/web", "status.readyReplicas", "2")
	rig.Eventually(t, func() error { return holds(tail.Output(), "in west has a new status", "+ readyReplicas: 2") })
	tail.Stop()
	rig.Must(t, rig.Want("the history's entries", field(t, local, "history deploy/web -n shop --cluster west", "entries.#(cluster==west)#|#"), entries))

	// A member refuses.
	east.Create(rig.Deployment("shop", "taken"))
	hub.Create(rig.Deployment("shop", "taken"))
	local.await(t, "get work -A --state conflict", "deployment.apps/taken east conflict")
	local.must(t, "why deploy/taken -n shop", "is failing: in east", "east: conflict")
	local.must(t, "history deploy/taken -n shop", "met a conflict in east")
	local.await(t, "status", "MEMBER", "east ready 1 0", "west ready 0 0")

	// A label takes the workload out of a member.
	write(`{"apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster", "metadata": {"name": "west", "labels": {"env": "test"}}}`)
	local.must(t, "plan -f "+manifests, "Deployment shop/web is updated", "update in east", "~ spec.replicas: 2 → 4", "remove in west")
	hub.Patch(rig.Clusters, "west", `metadata: {labels: {env: test}}`)
	west.AwaitGone(rig.Deployments, "shop/web")
	local.await(t, "why deploy/web -n shop", "Not in west: its labels do not meet env=prod", "Cause Cluster west changed")
	local.await(t, "history deploy/web -n shop", "Cluster west changed", `"prod" → "test"`, "remove Deployment shop/web in west", "in west: the copy is gone")

	// A member falls silent.
	east.Front.Hang()
	local.await(t, "get clusters", "east unreachable")
	hub.Patch(rig.Deployments, "shop/web", `spec: {replicas: 5}`)
	local.await(t, "why deploy/web -n shop", "is pending", "Waits for the member east", "east: waiting; the member does not answer")

	local.must(t, "replay -n shop", "Deployment shop/web in west is sending")
	local.must(t, "replay --verify", "the same, 0 different")
	path := filepath.Join(t.TempDir(), "bug.zip")
	local.must(t, "export -o "+path)
	search(t, "an export", rig.Unzipped(t, path), control)
	search(t, "a list of work", []byte(rig.Swell(t, local.args("get work -n shop -o yaml")...)), control)
	local.must(t, "export --redact -o "+path)
	engine.Stop()
	for _, value := range []string{control, "mirror.example"} {
		if bytes.Contains(rig.Unzipped(t, path), []byte(value)) {
			t.Errorf("a redacted export holds %s", value)
		}
	}
	file := target{"--log", path}
	file.must(t, "get work -n shop", "secret/token east unknown")
	if verified := rig.Swell(t, file.args("replay --verify")...); strings.Contains(verified, "what was redacted") {
		t.Errorf("not all of a redacted export agrees:\n%s", verified)
	}
}
