package deploy

import (
	"fmt"
	"net/http"
	"strings"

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
		policyFor(namespace, "v1", "PodTemplate"), policyFor(namespace, rbac, "Role"), policyFor(namespace, rbac, "RoleBinding"))
	r.hub.AwaitCount(rig.Bindings, namespace, 3)
}

// checkHubRefusals makes requests as each service. The hub judges them before it looks for the object.
func (r *release) checkHubRefusals() {
	r.t.Helper()
	const (
		core        = " /api/v1/namespaces/default/"
		deployments = " /apis/apps/v1/namespaces/default/deployments"
		policies    = " /apis/policy.karmada.io/v1alpha1/namespaces/default/propagationpolicies"
		bindings    = " /apis/work.karmada.io/v1alpha2/namespaces/default/resourcebindings"
		digestKey   = " /api/v1/namespaces/kube-system/secrets/swell-digest-key"
	)
	nobody := []string{
		"POST" + deployments, "PUT" + deployments + "/a", "DELETE" + deployments + "/a", "PATCH" + deployments + "/a/status",
		"POST" + policies, "DELETE" + policies + "/a", "DELETE" + bindings, "PATCH" + bindings + "/a/status",
		"POST" + core + "secrets", "DELETE" + digestKey, "GET" + core + "pods/a/log",
		"PATCH /apis/rbac.authorization.k8s.io/v1/clusterroles/a", "PATCH /apis/apiextensions.k8s.io/v1/customresourcedefinitions/a",
	}
	writes := []string{"PATCH" + deployments + "/a", "PATCH" + policies + "/a", "POST" + bindings, "PATCH" + bindings + "/a", "DELETE" + bindings + "/a", "POST" + core + "events"}
	reads := []string{"GET" + deployments, "GET" + policies, "GET" + bindings, "GET" + digestKey, "GET /api/v1/namespaces/kube-system"}

	for _, role := range roles {
		config, err := clientcmd.RESTConfigFromKubeConfig([]byte(r.kubeconfig("swell-" + role)))
		rig.Must(r.t, err)
		config.QPS = -1
		client, err := kubernetes.NewForConfig(config)
		rig.Must(r.t, err)
		check := func(requests []string, allowed bool) {
			for _, request := range requests {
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
		check(nobody, false)
		check(writes, role == "binder")
		check(reads, role != "matcher")
	}
	for _, p := range r.pods {
		role := p.container.Name
		rig.Must(r.t, rig.Want(p.Name+" has a token", *p.Spec.AutomountServiceAccountToken, role == "bridge" || role == "binder"))
	}
}
