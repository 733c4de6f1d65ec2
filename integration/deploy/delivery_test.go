package deploy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// checkDelivery has the services make each sort of request: to place, resolve at the hub, apply, write status and
// remove.
func checkDelivery(hub *rig.Hub, east *rig.Member, namespace string) {
	web, login := namespace+"/web", namespace+"/login"
	hub.Await(rig.Clusters, "east", rig.Condition("Ready", "status"), "True")
	hub.Create(rig.Namespace(namespace),
		fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {namespace: %s, name: all},
			spec: {overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {side: east}}]}}]}}`, namespace),
		fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: login}, data: {key: YQ==}}`, namespace),
		strings.Replace(rig.Deployment(namespace, "web"), "containers:", "imagePullSecrets: [{name: login}], containers:", 1),
		strings.Replace(rig.Policy(namespace, "all"), "resourceSelectors:", "propagateDeps: true, placement: {clusterAffinity: {clusterNames: [east]}}, resourceSelectors:", 1))
	east.Await(rig.Deployments, web, "metadata.labels.side", "east")
	east.Await("Secret", login, "data.key", "YQ==")
	east.RollOut(web)
	hub.Await(rig.Deployments, web, "status.readyReplicas", "2")
	hub.Await(rig.Bindings, web+"-deployment", rig.Condition("FullyApplied", "status"), "True")

	hub.Patch(rig.Policies, namespace+"/all", `{spec: {propagateDeps: false}}`)
	east.AwaitGone("Secret", login)
	hub.Delete(rig.Deployments, web)
	east.AwaitGone(rig.Deployments, web)
	hub.AwaitGone(rig.Bindings, web+"-deployment")
}

// checkWildcard has one policy deliver an application with a CRD, a custom resource and roles.
func checkWildcard(hub *rig.Hub, east *rig.Member) {
	const labels = "labels: {app.kubernetes.io/instance: store}"
	const rbac, widgets = "apiVersion: rbac.authorization.k8s.io/v1", "Widget.example.com"
	hub.Create(rig.Namespace("store"),
		`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: store}, spec: {placement: {},
			resourceSelectors: [{apiVersion: "*", kind: "*", namespace: store}, {apiVersion: "*", kind: "*", labelSelector: {matchLabels: {app.kubernetes.io/instance: store}}}]}}`,
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com, `+labels+`}, spec: {
			group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
			subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		`{`+rbac+`, kind: ClusterRole, metadata: {name: store, `+labels+`}, rules: [{apiGroups: [""], resources: [pods], verbs: [delete]}]}`,
		`{`+rbac+`, kind: RoleBinding, metadata: {namespace: store, name: store}, roleRef: {kind: ClusterRole, name: store}}`)
	hub.Resource(widgets, "")
	hub.Create(`{apiVersion: example.com/v1, kind: Widget, metadata: {namespace: store, name: one}, spec: {size: 1}}`)
	east.Await(clusterRoles, "store", "rules.0.verbs.0", "delete")
	east.Await("RoleBinding.rbac.authorization.k8s.io", "store/store", "roleRef.name", "store")
	east.Await(widgets, "store/one", "spec.size", "1")
	hub.Await(rig.Bindings, "store/one-widget", rig.Condition("FullyApplied", "status"), "True")
	hub.Delete(widgets, "store/one")
	east.AwaitGone(widgets, "store/one")
}

// checkPurge has the courier take its finalizer off the Cluster. The namespace holds a Deployment.
func checkPurge(t *testing.T, hub *rig.Hub, east *rig.Member, namespace string) {
	t.Helper()
	east.AwaitCount(rig.Deployments, namespace, 1)
	rig.Swell(t, "unjoin", "east", "--purge", "--kubeconfig", hub.Kubeconfig)
	hub.AwaitGone(rig.Clusters, "east")
	east.AwaitCount(rig.Deployments, namespace, 0)
}

// checkBareHub runs the chart's own etcd, API server and controllers, and delivers from there.
func checkBareHub(t *testing.T, r *release, east *rig.Member) {
	t.Helper()
	values := []string{"--values", "testdata/bare.yaml", "--set", "nats.url=" + rig.StartNATS(t, 1).URL}
	r.install(append(values, "--set", "console.enabled=false")...)
	first := r.secret("swell-hub")
	certificate := newCertificate(t)
	r.createSecret("console-tls", certificate)
	r.install(values...)
	credentials := r.secret("swell-hub")
	for key, text := range first {
		rig.Must(t, rig.Want("turning the console on keeps "+key, strings.HasPrefix(credentials[key], text), true))
	}
	r.install(values...)
	rig.Must(t, rig.Want("an upgrade keeps the credentials", maps.Equal(credentials, r.secret("swell-hub")), true))
	rig.Must(t, rig.Want("the binder has rights outside its hub", r.hub.Has("ClusterRoleBinding.rbac.authorization.k8s.io", r.namespace+":swell-binder"), false))

	r.launch()
	rig.Must(t, rig.Want("pods", len(r.pods), 10))
	r.checkNetworkPolicies("hub:6443")
	r.awaitProbes(r.pods[slices.IndexFunc(r.pods, func(p *pod) bool { return p.container.Name == "kube-apiserver" })])
	r.runJob()
	r.awaitProbes(r.pods...)
	// Until the Job had run, the hub refused them everything.
	for _, p := range r.services() {
		p.quietFrom = len(p.Output())
	}

	forwarded := strings.Replace(credentials["kubeconfig"], "127.0.0.1:6443", r.address("swell-hub", 6443), 1)
	server := &testhub.Hub{Kubeconfig: write(t, t.TempDir(), "hub.yaml", forwarded)}
	var err error
	server.Config, err = clientcmd.BuildConfigFromFlags("", server.Kubeconfig)
	rig.Must(t, err)
	server.Config.QPS = -1
	hub := rig.Wrap(t, server)
	east.Join(hub)
	checkDelivery(hub, east, "from-bare")
	checkWildcard(hub, east)
	r.checkConsoleAnswers(hub, "store", "store-rolebinding", "--server", "https://"+r.address("swell-console", 443),
		"--server-ca", write(t, t.TempDir(), "ca.crt", certificate["ca.crt"]))
	r.checkQuiet()
	hub.Await("ConfigMap", api.ConsoleLocation.Path(), "data.url", "https://swell.example.com")
	hub.Await("ConfigMap", api.ConsoleLocation.Path(), `data.ca\.crt`, certificate["ca.crt"])
	checkConsoleRights(t, hub, "swell-console")
	for _, role := range []string{"admin", "edit", "view"} {
		hub.Await(clusterRoles, role, `rules.#(resources.0=="resourcebindings").verbs.0`, "get")
	}

	hub.Create(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: litter, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}]}}`)
	hub.Delete("Namespace", "from-bare")
	hub.AwaitGone("ConfigMap", "default/litter")
	hub.AwaitGone("Secret", "from-bare/login")
	hub.AwaitCount(rig.Bindings, "from-bare", 0)
}

// runJob runs each container of the release's one Job to its end.
func (r *release) runJob() {
	r.t.Helper()
	jobs, err := r.admin.BatchV1().Jobs(r.namespace).List(r.t.Context(), metav1.ListOptions{})
	rig.Must(r.t, err)
	rig.Must(r.t, rig.Want("Jobs after an upgrade", len(jobs.Items), 1))
	admitted, err := r.admin.CoreV1().Pods(r.namespace).Create(r.t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "job"}, Spec: jobs.Items[0].Spec.Template.Spec}, dryRun)
	rig.Must(r.t, err)
	for _, container := range admitted.Spec.Containers {
		rig.Eventually(r.t, func() error { // As with restartPolicy OnFailure: kube-system comes a moment after the hub is ready.
			p := &pod{Pod: admitted, container: container}
			r.start(p)
			status := p.Wait()
			return rig.Want("the exit status after "+p.Output(), status, 0)
		})
	}
}
