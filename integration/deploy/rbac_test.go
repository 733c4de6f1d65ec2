package deploy

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/swell-io/swell/integration/rig"
)

func podTemplate(namespace string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PodTemplate, metadata: {namespace: %s, name: job}, template: {spec: {containers: [{name: job, image: job}]}}}`, namespace)
}

// checkUnlistedKind sees that a kind which the binder may not claim fails aloud, and does not trap its policy.
func (r *release) checkUnlistedKind(namespace string) {
	r.t.Helper()
	r.hub.Create(rig.Namespace(namespace), podTemplate(namespace), policyFor(namespace, "v1", "PodTemplate"))
	r.hub.AwaitCount("Event", namespace, 1)
	wantText(r.t, fmt.Sprint(r.hub.List("Event", namespace)[0].Object["message"]), `cannot patch resource "podtemplates"`)
	r.hub.Delete(rig.Policies, namespace+"/podtemplate")
	r.hub.AwaitCount(rig.Policies, namespace, 0)
}

// checkExtraKinds sees rbac.extraTemplates and rbac.propagateRoles at work.
func (r *release) checkExtraKinds(namespace string) {
	r.t.Helper()
	const rbac = "rbac.authorization.k8s.io/v1"
	r.hub.Create(rig.Namespace(namespace), podTemplate(namespace),
		fmt.Sprintf(`{apiVersion: %s, kind: Role, metadata: {namespace: %s, name: job}, rules: [{apiGroups: [""], resources: [pods], verbs: [delete]}]}`, rbac, namespace),
		fmt.Sprintf(`{apiVersion: %s, kind: RoleBinding, metadata: {namespace: %s, name: job}, roleRef: {kind: Role, name: job}}`, rbac, namespace),
		policyFor(namespace, "v1", "PodTemplate"), policyFor(namespace, rbac, "Role"), policyFor(namespace, rbac,
			"RoleBinding"))
	r.hub.AwaitCount(rig.Bindings, namespace, 3)
}

// Requests are written as a method and a path, which these begin.
const (
	core        = " /api/v1/namespaces/default/"
	deployments = " /apis/apps/v1/namespaces/default/deployments"
	policies    = " /apis/policy.karmada.io/v1alpha1/namespaces/default/propagationpolicies"
	bindings    = " /apis/work.karmada.io/v1alpha2/namespaces/default/resourcebindings"
	clusters    = " /apis/cluster.karmada.io/v1alpha1/clusters"
	digestKey   = " /api/v1/namespaces/kube-system/secrets/swell-digest-key"
	system      = " /apis/apps/v1/namespaces/kube-system/deployments"
)

var (
	nobodys = []string{
		"POST" + deployments, "PUT" + deployments + "/a", "DELETE" + deployments + "/a", "DELETE" + system + "/a",
		"POST" + policies, "DELETE" + policies + "/a", "DELETE" + bindings, "POST" + clusters, "DELETE" + clusters + "/a",
		"GET" + core + "pods/a/log", "PATCH /apis/apiextensions.k8s.io/v1/customresourcedefinitions/a",
	}
	claims = []string{
		"PATCH" + deployments + "/a", "PATCH" + policies + "/a", "POST" + bindings, "PATCH" + bindings + "/a", "DELETE" + bindings + "/a", "POST" + core + "events",
		"POST /api/v1/namespaces/kube-system/configmaps",
	}
	// snapshots are the binder's for staged rollouts.
	snapshots = []string{"POST" + core + "secrets", "DELETE" + digestKey,
		"POST /apis/swell.io/v1alpha1/clustertemplatesnapshots"}
	// keys are the binder's for digests, and the courier's for agents.
	keys     = []string{"POST /api/v1/namespaces/kube-system/secrets"}
	statuses = []string{"PATCH" + deployments + "/a/status", "PATCH" + bindings + "/a/status"}
	// specs are the binder's for taints, and the courier's for a member's ID and its finalizer.
	specs    = []string{"PATCH" + clusters + "/a"}
	couriers = []string{"PATCH" + clusters + "/a/status", "POST" + system, "DELETE" + system + "/swell-probe"}
	reads    = []string{"GET" + deployments, "GET" + policies, "GET" + bindings, "GET" + digestKey,
		"GET /api/v1/namespaces/kube-system"}
)

// checkRequests makes requests as a service. The hub judges them before it looks for the object.
func (r *release) checkRequests(role string, allowed bool, requests ...[]string) {
	r.t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(r.kubeconfig("swell-" + role)))
	rig.Must(r.t, err)
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	rig.Must(r.t, err)
	for _, request := range slices.Concat(requests...) {
		verb, path, _ := strings.Cut(request, " ")
		call := client.RESTClient().Verb(verb).AbsPath(path)
		if verb != http.MethodGet {
			call.Param("dryRun", "All")
		}
		if err := call.Do(r.t.Context()).Error(); apierrors.IsForbidden(err) == allowed {
			r.t.Errorf("%s by the %s: want allowed to be %v, got %v", request, role, allowed, err)
		}
	}
}

func (r *release) checkHubRefusals() {
	r.t.Helper()
	for _, role := range roles {
		r.checkRequests(role, false, nobodys, snapshots, statuses, specs, couriers,
			[]string{"PATCH /apis/rbac.authorization.k8s.io/v1/clusterroles/a"})
		r.checkRequests(role, role == "binder", claims, keys)
		r.checkRequests(role, role != "matcher", reads)
	}
	for _, p := range r.pods {
		role := p.container.Name
		rig.Must(r.t, rig.Want(p.Name+" has a token", *p.Spec.AutomountServiceAccountToken, role == "bridge" ||
			role == "binder"))
	}
}

func (r *release) checkDeliveryRefusals() {
	r.t.Helper()
	for _, role := range programs {
		r.checkRequests(role, false, nobodys)
		r.checkRequests(role, role == "binder", claims, statuses, snapshots)
		r.checkRequests(role, role == "courier", couriers)
		r.checkRequests(role, role == "binder" || role == "courier", keys, specs)
	}
}

// checkShadow runs the services with no right to write, and has them say what they would do.
func checkShadow(t *testing.T, r *release) {
	t.Helper()
	nats := rig.StartNATS(t, 1)
	r.install("--set", "shadow=true,rbac.propagateRoles=true,workload.replicas=1,nats.streamReplicas=1,nats.url="+nats.URL)
	r.run()
	r.hub.Create(rig.Deployment(r.namespace, "web"), rig.Policy(r.namespace, "all"))
	rig.Eventually(t, func() error {
		_, output := rig.Run(t, "swell", "diff", "--nats-url", nats.URL)
		return rig.Want("the Deployment is in: "+output, strings.Contains(output, r.namespace+"/web"), true)
	})
	for _, role := range roles {
		r.checkRequests(role, false, nobodys, snapshots, claims, keys, statuses, specs, couriers)
	}
	r.checkQuiet()
}
