package deploy

import (
	"testing"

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

func checkConsoleRights(t *testing.T, hub *rig.Hub, user string) {
	t.Helper()
	awaitAllowed(t, hub, user, true, "create tokenreviews", "create subjectaccessreviews", "list namespaces", "get /apis",
		"get configmaps/extension-apiserver-authentication -n kube-system")
	awaitAllowed(t, hub, user, false, "list secrets -n kube-system", "list configmaps -n kube-system",
		"list resourcebindings -A", "impersonate users")
}
