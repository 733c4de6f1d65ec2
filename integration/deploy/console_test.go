package deploy

import (
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes"

	"github.com/swell-io/swell/integration/rig"
)

// checkConsoleObjects follows the Ingress to the Service, and that to the console's port.
func (r *release) checkConsoleObjects() {
	r.t.Helper()
	const ingress = "Ingress.networking.k8s.io"
	name := r.namespace + "/swell-console"
	r.hub.Await(ingress, name, "spec.[ingressClassName,tls.0.hosts.0,rules.0.host]", `["edge","swell.example.com","swell.example.com"]`)
	r.hub.Await(ingress, name, "spec.rules.0.http.paths.0.backend.service.[name,port.name]", `["swell-console","http"]`)
	r.hub.Await("Service", name, "spec.[sessionAffinity,ports.0.name,ports.0.port,ports.0.targetPort]", `["ClientIP","http",80,8443]`)
	checkConsoleRights(r.t, r.hub, "system:serviceaccount:"+r.namespace+":swell-console")
}

// checkConsoleAnswers asks the console for a namespace's bindings, as a user who has swell-view there and as one who has not.
func (r *release) checkConsoleAnswers(hub *rig.Hub, namespace, template string, server ...string) {
	r.t.Helper()
	for _, command := range []string{"serviceaccount viewer", "serviceaccount stranger", "rolebinding viewer --clusterrole swell-view --serviceaccount " + namespace + ":viewer"} {
		_, err := hub.Kubectl(strings.Fields("create -n " + namespace + " " + command)...)
		rig.Must(r.t, err)
	}
	awaitAllowed(r.t, hub, "system:serviceaccount:"+namespace+":viewer", true, "list resourcebindings -n "+namespace)
	admin, err := kubernetes.NewForConfig(hub.Config)
	rig.Must(r.t, err)
	there := &release{t: r.t, hub: hub, admin: admin, namespace: namespace}
	for user, sees := range map[string]bool{"viewer": true, "stranger": false} {
		kubeconfig := write(r.t, r.t.TempDir(), user, there.kubeconfig(user))
		_, output := rig.Run(r.t, "swell", append([]string{"get", "bindings", "-n", namespace, "--kubeconfig", kubeconfig}, server...)...)
		rig.Must(r.t, rig.Want("the "+user+" sees the binding in: "+output, strings.Contains(output, template), sees))
	}
}

func checkConsoleRights(t *testing.T, hub *rig.Hub, user string) {
	t.Helper()
	awaitAllowed(t, hub, user, true, "create tokenreviews", "create subjectaccessreviews", "get /apis",
		"get configmaps/extension-apiserver-authentication -n kube-system")
	awaitAllowed(t, hub, user, false, "list secrets -n kube-system", "list configmaps -n kube-system",
		"list namespaces", "list resourcebindings -A", "impersonate users")
}
