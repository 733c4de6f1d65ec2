package interpret

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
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
		total[name] += api.Amount(name, q)
	}
	var list corev1.ResourceList
	for name, n := range total {
		if counted(name) && n > 0 {
			if list == nil {
				list = make(corev1.ResourceList, len(total))
			}
			list[name] = api.Quantity(name, n)
		}
	}
	return list
}

// each visits the container's requests. A limit stands in for a missing one, as it will in the pod.
func (c containerDemand) each(visit func(corev1.ResourceName, int64)) {
	for name, q := range c.Resources.Requests {
		visit(name, api.Amount(name, q))
	}
	for name, q := range c.Resources.Limits {
		if _, requested := c.Resources.Requests[name]; !requested {
			visit(name, api.Amount(name, q))
		}
	}
}

// counted reports whether a scheduler counts a resource.
func counted(name corev1.ResourceName) bool {
	switch name {
	case corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage, corev1.ResourcePods:
		return true
	}
	s := string(name)
	return strings.HasPrefix(s, corev1.ResourceHugePagesPrefix) ||
		strings.HasPrefix(s, corev1.ResourceAttachableVolumesPrefix) ||
		strings.Contains(s, corev1.ResourceDefaultNamespacePrefix) || extended(s)
}

// extended reports whether name is a vendor's resource, such as nvidia.com/gpu, that a quota could name.
func extended(name string) bool {
	const quota = corev1.DefaultResourceRequestsPrefix
	return strings.Contains(name, "/") && !strings.HasPrefix(name, quota) &&
		len(validation.IsQualifiedName(quota+name)) == 0
}
