package oracle

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// A Cluster is a member as its own API server has it. It knows of node selectors, of tolerations by key, and of quotas
// on pods and on requests. Its pods have one container.
type Cluster struct {
	Nodes  []corev1.Node
	Quotas []corev1.ResourceQuota
	// Pods are all on nodes.
	Pods []corev1.Pod
}

// Room counts how many more such pods the cluster can run, by scheduling them one at a time.
func (c *Cluster) Room(pod corev1.Pod) (n int) {
	trial := Cluster{c.Nodes, c.Quotas, slices.Clone(c.Pods)}
	for trial.Schedule(pod) {
		n++
	}
	return n
}

// Schedule puts a pod on the first node that takes it, and reports whether one did.
func (c *Cluster) Schedule(pod corev1.Pod) bool {
	for _, quota := range c.Quotas {
		if quota.Namespace == pod.Namespace && exceeds(pod, c.Used(quota), quota.Spec.Hard) {
			return false
		}
	}
	for _, node := range c.Nodes {
		if !allows(node, pod) {
			continue
		}
		used := c.sum(func(p corev1.Pod) bool { return p.Spec.NodeName == node.Name }, node.Status.Allocatable)
		if !exceeds(pod, used, node.Status.Allocatable) {
			pod.Spec.NodeName = node.Name
			c.Pods = append(c.Pods, pod)
			return true
		}
	}
	return false
}

// Used returns a quota's status.used.
func (c *Cluster) Used(quota corev1.ResourceQuota) corev1.ResourceList {
	return c.sum(func(p corev1.Pod) bool { return p.Namespace == quota.Namespace }, quota.Spec.Hard)
}

// sum adds up what some pods request of each resource that has a limit.
func (c *Cluster) sum(counts func(corev1.Pod) bool, limits corev1.ResourceList) corev1.ResourceList {
	sums := corev1.ResourceList{}
	for name := range limits {
		var sum resource.Quantity
		for _, pod := range c.Pods {
			if counts(pod) {
				sum.Add(request(pod, name))
			}
		}
		sums[name] = sum
	}
	return sums
}

func request(pod corev1.Pod, name corev1.ResourceName) resource.Quantity {
	if name == corev1.ResourcePods {
		return resource.MustParse("1")
	}
	return pod.Spec.Containers[0].Resources.Requests[corev1.ResourceName(strings.TrimPrefix(string(name), "requests."))]
}

func exceeds(pod corev1.Pod, used, limits corev1.ResourceList) bool {
	for name, limit := range limits {
		needed := request(pod, name)
		if needed.IsZero() {
			continue
		}
		if needed.Add(used[name]); needed.Cmp(limit) > 0 {
			return true
		}
	}
	return false
}

func allows(node corev1.Node, pod corev1.Pod) bool {
	for key, value := range pod.Spec.NodeSelector {
		if node.Labels[key] != value {
			return false
		}
	}
	for name := range pod.Spec.Containers[0].Resources.Requests {
		if _, has := node.Status.Allocatable[name]; !has {
			return false
		}
	}
	for _, taint := range node.Spec.Taints {
		tolerates := func(t corev1.Toleration) bool { return t.Key == taint.Key }
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !slices.ContainsFunc(pod.Spec.Tolerations, tolerates) {
			return false
		}
	}
	isReady := func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}
	return !node.Spec.Unschedulable && slices.ContainsFunc(node.Status.Conditions, isReady)
}
