package deploy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/testing/testhub"
)

const clusterRoles = "ClusterRole.rbac.authorization.k8s.io"

// TestInstall follows one hub, with a real controller manager, from `swell install` to `swell uninstall`.
func TestInstall(t *testing.T) {
	hub := rig.Wrap(t, testhub.Start(t, testhub.WithGC()))
	swell := func(args ...string) string { return rig.Swell(t, append(args, "--kubeconfig", hub.Kubeconfig)...) }
	wantText(t, swell("install"), "clusterrole/swell-edit created")
	wantText(t, swell("install"), "clusterrole/swell-edit unchanged")
	hub.Create(rig.Namespace("team"), rig.Namespace("other"))

	t.Run("roles", func(t *testing.T) { checkRoles(t, hub.For(t)) })
	t.Run("columns", func(t *testing.T) { checkColumns(t, hub.For(t)) })

	t.Log("every user can read the console's address, which an install without one leaves alone")
	location := api.ConsoleLocation
	ca := newCertificate(t)["ca.crt"]
	swell("install", "--console-url", "https://swell.example.com", "--console-ca", write(t, t.TempDir(), "ca.crt", ca))
	swell("install")
	awaitAllowed(t, hub, "nobody", true, "get configmaps/"+location.Name+" -n "+location.Namespace)
	awaitAllowed(t, hub, "nobody", false, "update configmaps/"+location.Name+" -n "+location.Namespace,
		"list configmaps -n "+location.Namespace)
	hub.Await("ConfigMap", location.Path(), "data.url", "https://swell.example.com")
	hub.Await("ConfigMap", location.Path(), `data.ca\.crt`, ca)
	wantText(t, swell("install", "--console-url", "https://new.example.com"), "configmap/swell-console upgraded")
	hub.Await("ConfigMap", location.Path(), "data", `{"url":"https://new.example.com"}`)

	t.Log("a policy for everything takes none of what was installed")
	dir := t.TempDir()
	hub.Create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: mine}}`,
		rig.ConfigMap("kube-public", "mine"),
		`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: all},
			spec: {resourceSelectors: [{apiVersion: "*", kind: "*"}]}}`)
	// It starts after the policy exists, so that it has decided on every object once it has caught up.
	up := rig.Start(t, "swell", "up", "--deliver", "--kubeconfig", hub.Kubeconfig, "--data-dir", dir,
		"--skipped-propagating-namespaces=kube-system")
	hub.Await(rig.ClusterBindings, "mine-clusterrole", "spec.resource.name", "mine")
	hub.Await(rig.Bindings, "kube-public/mine-configmap", "spec.resource.name", "mine")
	up.AwaitOutput("caught up")
	for _, binding := range append(hub.List(rig.ClusterBindings, ""), hub.List(rig.Bindings, "kube-public")...) {
		rig.Must(t, rig.Want(binding.GetName()+" is Swell's", strings.HasPrefix(binding.GetName(), "swell-"), false))
	}
	up.Stop()

	t.Log("a role of the user's own is neither changed nor removed")
	hub.Delete(clusterRoles, "swell-fleet-view")
	hub.Create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: swell-fleet-view}}`)
	wantText(t, swell("install"), "clusterrole/swell-fleet-view kept")
	wantText(t, swell("uninstall", "--data-dir", dir, "--dry-run"), "clusterrole/swell-view deleted (dry run)")
	wantText(t, swell("uninstall", "--data-dir", dir), "clusterrole/swell-view deleted\n")
	rig.Must(t, rig.Want("the user's role stays", hub.Has(clusterRoles, "swell-fleet-view"), true))
	hub.AwaitGone("ConfigMap", location.Path())
	hub.AwaitGone("RoleBinding.rbac.authorization.k8s.io", location.Path())
	awaitAllowed(t, hub, "editor", false, "create propagationpolicies -n team")

	t.Log("where a CRD is Karmada's, no role is added")
	hub.Patch("CustomResourceDefinition.apiextensions.k8s.io", "resourcebindings.work.karmada.io", `metadata: {labels: null}`)
	swell("install")
	rig.Must(t, rig.Want("the hub has swell-edit", hub.Has(clusterRoles, "swell-edit"), false))
}

// awaitAllowed asks the hub about requests, each written as the arguments of `kubectl auth can-i`.
func awaitAllowed(t *testing.T, hub *rig.Hub, user string, allowed bool, requests ...string) {
	t.Helper()
	want := map[bool]string{true: "yes", false: "no"}[allowed]
	for _, request := range requests {
		rig.Eventually(t, func() error {
			out, _ := hub.Kubectl(append([]string{"auth", "can-i", "--as", user}, strings.Fields(request)...)...)
			return rig.Want(fmt.Sprintf("may %s %s: %s", user, request, out), strings.HasSuffix(out, want+"\n"), true)
		})
	}
}

func checkRoles(t *testing.T, hub *rig.Hub) {
	t.Helper()
	for _, command := range []string{
		"rolebinding viewer --user viewer --clusterrole view -n team",
		"rolebinding editor --user editor --clusterrole edit -n team",
		"rolebinding owner --user owner --clusterrole admin -n team",
		"clusterrolebinding operator --user operator --clusterrole swell-fleet-view",
	} {
		_, err := hub.Kubectl(strings.Fields("create " + command)...)
		rig.Must(t, err)
	}
	awaitAllowed(t, hub, "editor", true, "create propagationpolicies -n team", "create deployments -n team",
		"delete overridepolicies -n team", "patch rolloutpolicies -n team", "list resourcebindings -n team")
	create := func(namespace string) string {
		out, _ := hub.Kubectl("create", "--as", "editor", "-f", write(t, t.TempDir(), "policy", rig.Policy(namespace, "all")))
		return out
	}
	wantText(t, create("team"), "all created")
	wantText(t, create("other"), "Forbidden")
	awaitAllowed(t, hub, "editor", false, "list resourcebindings -n other", "patch resourcebindings -n team",
		"create clusterpropagationpolicies", "list clusters", "get envelopes -n team", "create envelopes -n team",
		"get templatesnapshots -n team", "patch stagedrollouts -n team")
	awaitAllowed(t, hub, "owner", true, "create propagationpolicies -n team")
	awaitAllowed(t, hub, "viewer", true, "list resourcebindings -n team", "watch propagationpolicies -n team")
	awaitAllowed(t, hub, "viewer", false, "create propagationpolicies -n team", "list resourcebindings -A")
	awaitAllowed(t, hub, "operator", true, "list resourcebindings -A", "list clusters", "list clusterpropagationpolicies")
	awaitAllowed(t, hub, "operator", false, "patch clusters", "get clusterenvelopes", "get clustertemplatesnapshots")
}

func checkColumns(t *testing.T, hub *rig.Hub) {
	t.Helper()
	wantRow := func(kind string, parts ...string) {
		t.Helper()
		out, err := hub.Kubectl("get", kind, "-n", "other", "-o", "wide")
		rig.Must(t, err)
		for _, part := range parts {
			wantText(t, strings.Join(strings.Fields(out), " "), part)
		}
	}
	const selectors = `resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]`
	const policy = `{apiVersion: policy.karmada.io/v1alpha1, kind: %s, metadata: {namespace: other, name: a}, spec: {%s, %s}}`
	hub.Create(
		fmt.Sprintf(policy, "PropagationPolicy", selectors, `placement: {clusterAffinity: {clusterNames: [east, west]},
			replicaScheduling: {replicaSchedulingType: Divided}}`),
		fmt.Sprintf(policy, "OverridePolicy", selectors, `overrideRules: [{targetCluster: {clusterNames: [east]}, overriders: {}}]`),
		`{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: east},
			spec: {syncMode: Pull, taints: [{key: cold, effect: NoSchedule}]}}`,
		`{apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {namespace: other, name: a}, spec: {
			resource: {apiVersion: apps/v1, kind: Deployment, name: web}, replicas: 3,
			clusters: [{name: east, replicas: 1}, {name: west, replicas: 2}]}}`)
	wantRow("pp", `Deployment web ["east","west"] Divided`)
	wantRow("op", `a Deployment web ["east"]`)

	const condition = `{type: %s, status: "%s", reason: Why, message: m, lastTransitionTime: "2020-01-01T00:00:00Z"}`
	hub.Patch(rig.Clusters, "east", fmt.Sprintf(`status: {kubernetesVersion: v1.34.0, nodeSummary: {readyNum: 7},
		conditions: [`+condition+`]}`, "Ready", "False"), "status")
	wantRow("clusters", "east v1.34.0 Pull False 7 cold Why")
	hub.Delete(rig.Clusters, "east")

	// The worst health is shown, whichever member has it.
	for _, c := range [][3]string{
		{"Healthy", "Healthy", "Healthy"}, {"Healthy", "Unknown", "Unknown"}, {"Unknown", "Unhealthy", "Unhealthy"},
	} {
		hub.Patch(rig.Bindings, "other/a", fmt.Sprintf(`status: {conditions: [`+condition+`, `+condition+`],
			aggregatedStatus: [{clusterName: east, health: %s}, {clusterName: west, health: %s}]}`,
			"Scheduled", "True", "FullyApplied", "False", c[0], c[1]), "status")
		wantRow("rb", "SCHEDULED APPLIED HEALTH AGE CLUSTERS", "a Deployment web 3 True False "+c[2]+" ",
			`[{"name":"east","replicas":1},{"name":"west","replicas":2}]`)
	}
	wantRow("rb", "] west m")
}
