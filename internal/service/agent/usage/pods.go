package usage

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/swell-io/swell/internal/engine/capacity"
	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// pods has those that have not ended.
type pods struct {
	byKey map[object.Key]*pod
	// shapes has what the pods ask for, by its JSON. The pods of one workload share an entry.
	shapes map[string]*shape
	// requested adds up their requests, by node. Those without a node are under "".
	requested map[string]map[string]int64
	// users has the pods that refer to each object.
	users map[object.Key]map[string]bool
}

type pod struct {
	// version tells whether its spec has changed.
	version, node string
	shape         *shape
}

type shape struct {
	id string
	capacity.Pod
	// Uses are the ConfigMaps, Secrets, volume claims and ServiceAccounts that it refers to.
	Uses []api.Dependency
	// pods counts those of this shape, and waiting those of them that have no node.
	pods, waiting int64
}

func newPods() *pods {
	return &pods{
		byKey: map[object.Key]*pod{}, shapes: map[string]*shape{}, requested: map[string]map[string]int64{},
		users: map[object.Key]map[string]bool{},
	}
}

var podCollection = &object.Ref{Version: "v1", Kind: "Pod", Resource: "pods"}

func (*pods) collection() *object.Ref { return podCollection }

func (t *pods) keys() []object.Key { return slices.Collect(maps.Keys(t.byKey)) }

func (t *pods) set(key object.Key, raw []byte) bool {
	old := t.byKey[key]
	fields := gjson.GetManyBytes(raw, "metadata.uid", "metadata.generation", "spec.nodeName", "status.phase")
	var next *pod
	if phase := corev1.PodPhase(fields[3].Str); raw != nil && phase != corev1.PodSucceeded && phase != corev1.PodFailed {
		next = &pod{version: fields[0].Str + fields[1].Raw, node: strings.Clone(fields[2].Str)}
	}
	switch {
	case old == nil && next == nil:
		return false
	case old == nil || next == nil || old.version != next.version:
	case old.node == next.node:
		return false // Most changes are of its status.
	default:
		next.shape = old.shape
	}
	if next != nil && next.shape == nil {
		next.shape = t.shapeOf(raw)
	}
	// The new one is counted first, so that a shape which both have is kept.
	t.count(next, +1)
	t.count(old, -1)
	t.refer(key, old, false)
	t.refer(key, next, true)
	if t.byKey[key] = next; next == nil {
		delete(t.byKey, key)
	}
	return true
}

// shapeOf counts a pod that cannot be read as one without requests.
func (t *pods) shapeOf(raw []byte) *shape {
	var p corev1.Pod
	_ = json.Unmarshal([]byte(gjson.GetBytes(raw, "spec").Raw), &p.Spec)
	s := &shape{Pod: capacity.NewPod(resourcehelper.PodRequests(&p, resourcehelper.PodResourcesOptions{}))}
	s.Claim = &api.NodeClaim{NodeSelector: p.Spec.NodeSelector, Tolerations: p.Spec.Tolerations}
	if a := p.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		s.Claim.HardNodeAffinity = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if needs, err := interpret.Builtin(api.InterpretDependency, podCollection.GVK())(raw); err == nil {
		s.Uses = needs.Dependencies
	}
	id, _ := json.Marshal(s) // It was read from JSON.
	if known := t.shapes[string(id)]; known != nil {
		return known
	}
	s.id = string(id)
	t.shapes[s.id] = s
	return s
}

// count adds a pod, which may be nil, to the sums, or takes it out.
func (t *pods) count(p *pod, n int64) {
	if p == nil {
		return
	}
	if t.requested[p.node] == nil {
		t.requested[p.node] = map[string]int64{}
	}
	for name, amount := range p.shape.Requests {
		t.requested[p.node][name] += n * amount
	}
	if t.requested[p.node][string(corev1.ResourcePods)] == 0 {
		delete(t.requested, p.node)
	}
	if p.node == "" {
		p.shape.waiting += n
	}
	if p.shape.pods += n; p.shape.pods == 0 {
		delete(t.shapes, p.shape.id)
	}
}

func (t *pods) refer(key object.Key, p *pod, refers bool) {
	if p == nil {
		return
	}
	for _, d := range p.shape.Uses {
		used := object.Key{Kind: object.Kind{Kind: d.Kind}, Namespace: key.Namespace, Name: d.Name}
		switch {
		case !refers && len(t.users[used]) <= 1 && t.users[used][key.Name]:
			delete(t.users, used)
		case !refers:
			delete(t.users[used], key.Name)
		case t.users[used] == nil:
			t.users[used] = map[string]bool{key.Name: true}
		default:
			t.users[used][key.Name] = true
		}
	}
}

func (t *pods) userOf(key object.Key) string {
	if len(t.users[key]) == 0 {
		return ""
	}
	return slices.Min(slices.Collect(maps.Keys(t.users[key])))
}
