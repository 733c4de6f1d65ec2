package usage

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"

	"github.com/swell-io/swell/internal/engine/capacity"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// Measure returns what is free now; nil while the first lists are under way.
func (t *Tracker) Measure() *transport.Usage {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.problems) > 0 {
		first := slices.Min(slices.Collect(maps.Keys(t.problems)))
		return &transport.Usage{Capacity: &event.Capacity{Error: t.problems[first]}}
	}
	if len(t.listed) < len([]table{t.nodes, t.pods, t.quotas}) {
		return nil
	}
	u := &transport.Usage{Allocatable: map[string]int64{}, Allocated: map[string]int64{}, Allocating: map[string]int64{}}
	var usable []object.Key
	for key, n := range t.nodes.byKey {
		add(u.Allocatable, n.allocatable)
		if u.Nodes++; n.ready {
			u.ReadyNodes++
		}
		if n.ready && !n.cordoned {
			usable = append(usable, key)
		}
	}
	for node, requested := range t.pods.requested {
		if node == "" {
			add(u.Allocating, requested)
		} else {
			add(u.Allocated, requested)
		}
	}
	resources := resourcesOf(u.Allocatable)
	for _, sums := range []map[string]int64{u.Allocatable, u.Allocated, u.Allocating} {
		maps.DeleteFunc(sums, func(name string, n int64) bool { return n == 0 || !slices.Contains(resources, name) })
	}
	u.Capacity = t.fitting(usable, resources)
	t.takeWaiting(u.Capacity)
	return u
}

func add(sums, amounts map[string]int64) {
	for name, n := range amounts {
		sums[name] += n
	}
}

// resourcesOf puts those first that every pod needs, so that the limit cuts only others.
func resourcesOf(allocatable map[string]int64) []string {
	names := []string{string(corev1.ResourceCPU), string(corev1.ResourceMemory), string(corev1.ResourcePods)}
	for _, name := range slices.Sorted(maps.Keys(allocatable)) {
		if allocatable[name] > 0 && !slices.Contains(names, name) && len(names) < transport.MaxResources {
			names = append(names, name)
		}
	}
	return names
}

func (t *Tracker) free(node object.Key, resource string) int64 {
	return max(t.nodes.byKey[node].allocatable[resource]-t.pods.requested[node.Name][resource], 0)
}

// fitting leaves out the nodes with the least free CPU until the rest fit in an event. That only understates the room.
func (t *Tracker) fitting(usable []object.Key, resources []string) *event.Capacity {
	const cpu = string(corev1.ResourceCPU)
	slices.SortFunc(usable, func(a, b object.Key) int {
		return cmp.Or(cmp.Compare(t.free(b, cpu), t.free(a, cpu)), a.Compare(b))
	})
	quotas := t.quotas.encode()
	for n := min(len(usable), transport.MaxNodes); ; n = n * 9 / 10 {
		c := t.encode(slices.SortedFunc(slices.Values(usable[:n]), object.Key.Compare), resources)
		c.Quotas = quotas
		switch {
		case proto.Size(c) <= transport.MaxCapacity:
			return c
		case n == 0:
			return &event.Capacity{Error: "it has more ResourceQuotas than a report holds"}
		}
	}
}

func (t *Tracker) encode(nodes []object.Key, resources []string) *event.Capacity {
	c, places := &event.Capacity{Resources: resources}, map[string]uint32{}
	for _, key := range nodes {
		n, encoded := t.nodes.byKey[key], &event.Node{Name: key.Name}
		for _, label := range n.labels {
			if _, known := places[label]; !known {
				places[label], c.Labels = uint32(len(c.Labels)), append(c.Labels, label)
			}
			encoded.Labels = append(encoded.Labels, places[label])
		}
		for _, taint := range n.taints {
			encoded.Taints = append(encoded.Taints, &event.NodeTaint{
				Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect),
			})
		}
		for _, resource := range resources {
			encoded.Free = append(encoded.Free, t.free(key, resource))
		}
		c.Nodes = append(c.Nodes, encoded)
	}
	return c
}

// takeWaiting takes off the room that the pods without a node are about to use. The quotas count those already.
func (t *Tracker) takeWaiting(c *event.Capacity) {
	var waiting []*shape
	for _, s := range t.pods.shapes {
		if s.waiting > 0 {
			waiting = append(waiting, s)
		}
	}
	if waiting == nil {
		return
	}
	slices.SortFunc(waiting, func(a, b *shape) int { return cmp.Compare(a.id, b.id) })
	room := capacity.NewRoom(c)
	for _, s := range waiting {
		room.TakePods("", s.Pod, s.waiting)
	}
	for i, n := range c.GetNodes() {
		n.Free = room.Free(i)
	}
}
