package interpret

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/swell-io/swell/internal/model/api"
)

// podDemand is the part of a pod's spec that says what it asks of a node.
type podDemand struct {
	Containers     []containerDemand   `json:"containers"`
	InitContainers []containerDemand   `json:"initContainers"`
	Overhead       corev1.ResourceList `json:"overhead"`
	NodeSelector   map[string]string   `json:"nodeSelector"`
	Tolerations    []corev1.Toleration `json:"tolerations"`
	Affinity       struct {
		Node struct {
			Required *corev1.NodeSelector `json:"requiredDuringSchedulingIgnoredDuringExecution"`
		} `json:"nodeAffinity"`
	} `json:"affinity"`
	PriorityClassName string `json:"priorityClassName"`
}

type containerDemand struct {
	Resources struct {
		Requests corev1.ResourceList `json:"requests"`
		Limits   corev1.ResourceList `json:"limits"`
	} `json:"resources"`
}

// requirements returns nil for a pod that fits any node.
func (p *podDemand) requirements() *api.ReplicaRequirements {
	r := &api.ReplicaRequirements{ResourceRequest: p.request(), PriorityClassName: p.PriorityClassName}
	if affinity := p.Affinity.Node.Required; affinity != nil || p.NodeSelector != nil || len(p.Tolerations) > 0 {
		r.NodeClaim = &api.NodeClaim{
			HardNodeAffinity: affinity, NodeSelector: p.NodeSelector, Tolerations: p.Tolerations,
		}
	}
	if r.NodeClaim == nil && r.ResourceRequest == nil {
		return nil
	}
	return r
}

// request is the larger of the containers' sum and any one init container, plus the overhead.
// Unlike the kubelet, Karmada counts a sidecar as an init container like any other.
func (p *podDemand) request() corev1.ResourceList {
	total := map[corev1.ResourceName]int64{}
	for _, c := range p.Containers {
		c.each(func(name corev1.ResourceName, n int64) { total[name] += n })
	}
	for _, c := range p.InitContainers {
		c.each(func(name corev1.ResourceName, n int64) { total[name] = max(total[name], n) })
	}
	for name, q := range p.Overhead {
		total[name] += amount(name, q)
	}
	var list corev1.ResourceList
	for name, n := range total {
		if q := quantity(name, n); q != nil && n > 0 {
			if list == nil {
				list = make(corev1.ResourceList, len(total))
			}
			list[name] = *q
		}
	}
	return list
}

// each visits the container's requests. A limit stands in for a missing one, as it will in the pod.
func (c containerDemand) each(visit func(corev1.ResourceName, int64)) {
	for name, q := range c.Resources.Requests {
		visit(name, amount(name, q))
	}
	for name, q := range c.Resources.Limits {
		if _, requested := c.Resources.Requests[name]; !requested {
			visit(name, amount(name, q))
		}
	}
}

// amount rounds up to the scheduler's units: thousandths of a CPU, and whole ones of all else.
func amount(name corev1.ResourceName, q resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		return q.MilliValue()
	}
	return q.Value()
}

// quantity spells an amount as Karmada does. It returns nil for a resource that no scheduler counts.
func quantity(name corev1.ResourceName, n int64) *resource.Quantity {
	switch s := string(name); {
	case name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(n, resource.DecimalSI)
	case name == corev1.ResourceMemory, name == corev1.ResourceEphemeralStorage,
		strings.HasPrefix(s, corev1.ResourceHugePagesPrefix):
		return resource.NewQuantity(n, resource.BinarySI)
	case name == corev1.ResourcePods, strings.HasPrefix(s, corev1.ResourceAttachableVolumesPrefix),
		strings.Contains(s, corev1.ResourceDefaultNamespacePrefix), extended(s):
		return resource.NewQuantity(n, resource.DecimalSI)
	}
	return nil
}

// extended reports whether name is a vendor's resource, such as nvidia.com/gpu, that a quota could name.
func extended(name string) bool {
	const quota = corev1.DefaultResourceRequestsPrefix
	return strings.Contains(name, "/") && !strings.HasPrefix(name, quota) &&
		len(validation.IsQualifiedName(quota+name)) == 0
}
