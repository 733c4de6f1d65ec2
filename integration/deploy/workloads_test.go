package deploy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/swell-io/swell/integration/rig"
)

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

// schedule returns the pods that the controllers would make of the release's workloads.
// The API server admits each, since it checks more of a pod than of a template.
func (r *release) schedule() []*pod {
	r.t.Helper()
	var pods []*pod
	add := func(workload string, replicas int32, template corev1.PodTemplateSpec) {
		for i := range replicas {
			p := r.admit(fmt.Sprintf("%s-%d", workload, i), template)
			r.checkProtected(p.Pod)
			pods = append(pods, p)
		}
	}
	sets, err := r.admin.AppsV1().StatefulSets(r.namespace).List(r.t.Context(), metav1.ListOptions{})
	rig.Must(r.t, err)
	for _, set := range sets.Items {
		spec := &set.Spec.Template.Spec
		spec.Subdomain = set.Spec.ServiceName
		for _, claim := range set.Spec.VolumeClaimTemplates {
			_, err := r.admin.CoreV1().PersistentVolumeClaims(r.namespace).Create(r.t.Context(), &claim, dryRun)
			rig.Must(r.t, err)
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
			spec.Volumes = append(spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
		}
		service, err := r.admin.CoreV1().Services(r.namespace).Get(r.t.Context(), spec.Subdomain, metav1.GetOptions{})
		rig.Must(r.t, err)
		if service.Spec.ClusterIP != corev1.ClusterIPNone || !labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(set.Spec.Template.Labels)) {
			r.t.Fatalf("the Service %s gives the pods of %s no names", service.Name, set.Name)
		}
		add(set.Name, *set.Spec.Replicas, set.Spec.Template)
	}
	deployments, err := r.admin.AppsV1().Deployments(r.namespace).List(r.t.Context(), metav1.ListOptions{})
	rig.Must(r.t, err)
	for _, d := range deployments.Items {
		add(d.Name, *d.Spec.Replicas, d.Spec.Template)
	}
	return pods
}

func (r *release) admit(name string, template corev1.PodTemplateSpec) *pod {
	r.t.Helper()
	template.Name = name
	p, err := r.admin.CoreV1().Pods(r.namespace).Create(r.t.Context(), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, dryRun)
	rig.Must(r.t, err)
	return &pod{Pod: p, container: p.Spec.Containers[0]}
}

func (r *release) checkProtected(p *corev1.Pod) {
	r.t.Helper()
	list, err := r.admin.PolicyV1().PodDisruptionBudgets(r.namespace).List(r.t.Context(), metav1.ListOptions{})
	rig.Must(r.t, err)
	// A pod under two budgets cannot be evicted at all.
	budgets := slices.DeleteFunc(list.Items, func(b policyv1.PodDisruptionBudget) bool { return !r.selects(b.Spec.Selector, p) })
	rig.Must(r.t, rig.Want(p.Name+"'s disruption budgets", len(budgets), 1))
	c := p.Spec.Containers[0]
	if c.LivenessProbe == nil || c.ReadinessProbe == nil || c.Resources.Requests.Cpu().IsZero() || c.Resources.Limits.Memory().IsZero() {
		r.t.Errorf("%s lacks a probe, a request or a limit", p.Name)
	}
}

func (r *release) selects(s *metav1.LabelSelector, p *corev1.Pod) bool {
	r.t.Helper()
	selector, err := metav1.LabelSelectorAsSelector(s)
	rig.Must(r.t, err)
	return selector.Matches(labels.Set(p.Labels))
}
