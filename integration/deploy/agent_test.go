package deploy

import (
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/integration/rig"
)

// checkAgentChart joins a member to a running release, first by the printed manifests, and then by the agent's chart with
// rights in one namespace. Each agent runs as its service account.
func checkAgentChart(hub *release, member *rig.Hub) {
	t := hub.t
	t.Helper()
	dir := t.TempDir()
	join := []string{"join", "east", "--pull", "--kubeconfig", hub.hub.Kubeconfig, "--join-file", filepath.Join(dir, "join")}

	r := newRelease(t, member, "swell-system")
	manifests, _, _ := strings.Cut(rig.Swell(t, append(join, "--print-manifests")...), "east joined")
	_, err := member.Kubectl("apply", "-f", write(t, dir, "agent.yaml", manifests))
	rig.Must(t, err)
	whole := r.runAgent()
	checkDelivery(hub.hub, &rig.Member{Hub: member}, "pulled")
	whole.Stop()

	r = newRelease(t, member, "narrow")
	member.Create(rig.Namespace("team"))
	rig.Swell(t, join...)
	_, err = rig.Helm(t, "install", "agent", root+"/deployments/agent-chart", "--kubeconfig", member.Kubeconfig, "--namespace", "narrow",
		"--set-file", "joinFile="+filepath.Join(dir, "join"), "--set", "namespaces={team}")
	rig.Must(t, err)
	narrow := r.runAgent()
	for _, namespace := range []string{"team", "other"} {
		hub.hub.Create(rig.Namespace(namespace), rig.ConfigMap(namespace, "one"),
			strings.Replace(rig.Policy(namespace, "all"), "resourceSelectors:", "placement: {}, resourceSelectors:", 1))
	}
	member.Await("ConfigMap", "team/one", "data.key", "value")
	member.Delete("ConfigMap", "team/one")
	member.Await("ConfigMap", "team/one", "data.key", "value")
	hub.hub.Await(rig.Bindings, "other/one-configmap", "status.aggregatedStatus.0.appliedMessage", "the member's agent is limited to the namespaces team")
	hub.hub.Await(rig.Clusters, "east", rig.Condition("Ready", "message"), "the member answers, and its copies are known")
	hub.hub.Delete("ConfigMap", "team/one")
	member.AwaitGone("ConfigMap", "team/one")
	_, err = member.Kubectl("--as", "system:serviceaccount:narrow:agent", "-n", "default", "get", "secrets")
	rig.Must(t, rig.Want("the agent may read other namespaces", err == nil, false))
	awaitAllowed(t, member, "system:serviceaccount:narrow:agent", true, "get pods --subresource log -n team", "list events -n team")
	awaitAllowed(t, member, "system:serviceaccount:swell-system:swell-agent", true, "get pods --subresource log -A", "list events -A")
	narrow.Stop()
}

// runAgent runs the pod of the namespace's one Deployment, until its probes pass.
func (r *release) runAgent() *pod {
	r.t.Helper()
	deployments, err := r.admin.AppsV1().Deployments(r.namespace).List(r.t.Context(), metav1.ListOptions{})
	rig.Must(r.t, err)
	p := r.admit("agent", deployments.Items[0].Spec.Template)
	r.addresses[r.dnsName(p.host(), 8080)] = r.freeAddress()
	r.pods = []*pod{p}
	r.start(p)
	r.awaitProbes(p)
	return p
}
