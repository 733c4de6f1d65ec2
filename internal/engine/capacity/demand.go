// Package capacity counts how many pods fit in a member, node by node, and keeps the ledger of the room that placements
// have reserved.
//
// It counts what kube-scheduler's filters for resources, node affinity and taints would, and the namespace's quotas. It
// does not count pod affinity, topology spread, host ports or volumes. Every result depends on the arguments alone.
package capacity

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/swell-io/swell/internal/model/api"
)

// A Demand is what one replica of a workload needs. For a workload of several components that is all of their pods.
type Demand struct {
	Namespace  string
	Components []api.Component
}

// DemandOf reads a binding. Its schema rules out requirements that cannot be read.
func DemandOf(b *api.Binding) Demand {
	if b.Spec.Components != nil {
		return ParseDemand(b.Metadata.Namespace, b.Spec.Components)
	}
	pod := api.Component{Replicas: 1}
	if b.Spec.ReplicaRequirements != nil {
		_ = json.Unmarshal(b.Spec.ReplicaRequirements, &pod.ReplicaRequirements)
	}
	return Demand{b.Metadata.Namespace, []api.Component{pod}}
}

// ParseDemand undoes Encode. What cannot be read needs nothing.
func ParseDemand(namespace string, components []byte) Demand {
	d := Demand{Namespace: namespace}
	if json.Unmarshal(components, &d.Components) != nil {
		d.Components = nil
	}
	return d
}

// Encode returns the components as JSON.
func (d Demand) Encode() []byte {
	text, _ := json.Marshal(d.Components) // They were read from JSON.
	return text
}

// A Pod is what one pod asks of a node and of its namespace's quotas.
type Pod struct {
	// Requests has the amounts by resource, and counts the pod itself as one of "pods".
	Requests      map[string]int64
	Claim         *api.NodeClaim
	PriorityClass string
}

// NewPod returns a pod with these requests, which any node may run.
func NewPod(requests corev1.ResourceList) Pod {
	p := Pod{Requests: map[string]int64{}}
	for name, q := range requests {
		if n := api.Amount(name, q); n > 0 {
			p.Requests[string(name)] = n
		}
	}
	p.Requests[string(corev1.ResourcePods)] = 1
	return p
}

func podOf(c api.Component) Pod {
	r := c.ReplicaRequirements
	if r == nil {
		return NewPod(nil)
	}
	p := NewPod(r.ResourceRequest)
	p.Claim, p.PriorityClass = r.NodeClaim, r.PriorityClassName
	return p
}

// Added returns, by cluster, the replicas that one binding has and an earlier one lacks. Either may be nil.
func Added(before, after *api.Binding) map[string]int32 {
	added, had := map[string]int32{}, before.Destinations()
	for cluster, now := range after.Destinations() {
		switch old := had[cluster]; {
		case !now.Placed:
		case after.Spec.Components != nil && old == nil:
			added[cluster] = 1
		case old == nil && now.Replicas > 0:
			added[cluster] = now.Replicas
		case old != nil && now.Replicas > old.Replicas:
			added[cluster] = now.Replicas - old.Replicas
		}
	}
	return added
}
