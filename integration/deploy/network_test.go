package deploy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/integration/rig"
)

const component = "app.kubernetes.io/component"

// metricsPorts are open to every pod by default.
var metricsPorts = []int32{8080, 8222, 2381, 10257}

// checkNetworkPolicies evaluates the policies, since no network plugin runs here to enforce them. A pod must reach
// each address that its arguments, variables or files name, and no other sort of pod but at a port for metrics or a
// public one, such as "hub:6443". A caller from outside the cluster must reach only the public ones.
func (r *release) checkNetworkPolicies(public ...string) {
	r.t.Helper()
	policies, err := r.admin.NetworkingV1().NetworkPolicies(r.namespace).List(r.t.Context(), metav1.ListOptions{})
	rig.Must(r.t, err)
	jobs, err := r.admin.BatchV1().Jobs(r.namespace).List(r.t.Context(), metav1.ListOptions{})
	rig.Must(r.t, err)
	callers := slices.Clone(r.pods)
	for _, job := range jobs.Items {
		callers = append(callers, r.admit("job", job.Spec.Template))
	}
	for _, caller := range callers {
		called := r.calledBy(caller)
		for _, target := range r.pods {
			for _, port := range target.container.Ports {
				name := fmt.Sprint(target.Labels[component], ":", port.ContainerPort)
				isPublic := slices.Contains(public, name)
				// etcd's members announce their client port, and do not call it.
				needed := called[name] && (name != "etcd:2379" || caller.Labels[component] != "etcd")
				want := needed || isPublic || slices.Contains(metricsPorts, port.ContainerPort)
				if got := r.admits(policies.Items, caller.Pod, target.Pod, port.ContainerPort); got != want {
					r.t.Errorf("%s may call %s: got %t", caller.Name, name, got)
				}
				if got := r.admits(policies.Items, nil, target.Pod, port.ContainerPort); got != isPublic {
					r.t.Fatalf("%s may be called from outside: got %t", name, got)
				}
			}
		}
	}
}

// calledBy returns each COMPONENT:PORT whose address the pod is given.
func (r *release) calledBy(p *pod) map[string]bool {
	r.t.Helper()
	given := slices.Concat(p.container.Args, slices.Collect(maps.Values(r.environment(p))))
	for _, volume := range p.Spec.Volumes {
		if volume.Projected != nil {
			r.project(volume.Projected.Sources, r.t.TempDir(), func(text string) string {
				given = append(given, text)
				return text
			})
		}
	}
	// The API server names itself as the issuer of tokens.
	given = slices.DeleteFunc(given, func(text string) bool { return strings.HasPrefix(text, "--service-account-issuer") })
	text, called := strings.Join(given, " "), map[string]bool{}
	for _, target := range r.pods {
		for _, port := range target.container.Ports {
			for name, address := range r.addresses {
				if address == r.address(target.host(), port.ContainerPort) && strings.Contains(text, name) {
					called[fmt.Sprint(target.Labels[component], ":", port.ContainerPort)] = true
				}
			}
		}
	}
	return called
}

// admits takes a nil caller for one outside the cluster. It knows only the sorts of peers that the tests' values have.
func (r *release) admits(policies []networkingv1.NetworkPolicy, caller, target *corev1.Pod, port int32) bool {
	r.t.Helper()
	isCaller := func(peer networkingv1.NetworkPolicyPeer) bool {
		return caller != nil && (peer.PodSelector == nil || r.selects(peer.PodSelector, caller))
	}
	isPort := func(p networkingv1.NetworkPolicyPort) bool { return p.Port.IntVal == port }
	isolated := false
	for _, policy := range policies {
		if !r.selects(&policy.Spec.PodSelector, target) {
			continue
		}
		isolated = true
		for _, rule := range policy.Spec.Ingress {
			if (len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, isPort)) &&
				(len(rule.From) == 0 || slices.ContainsFunc(rule.From, isCaller)) {
				return true
			}
		}
	}
	return !isolated
}
