package usage

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// rows is the part of a table that needs no more than a map.
type rows[T any] struct{ byKey map[object.Key]*T }

func (r *rows[T]) keys() []object.Key {
	return slices.SortedFunc(maps.Keys(r.byKey), object.Key.Compare)
}

// put stores a row or, given nil, drops it. It reports whether that was a change.
func (r *rows[T]) put(key object.Key, row *T) bool {
	if r.byKey == nil {
		r.byKey = map[object.Key]*T{}
	}
	old := r.byKey[key]
	if row == nil {
		delete(r.byKey, key)
	} else {
		r.byKey[key] = row
	}
	return !reflect.DeepEqual(old, row)
}

// amounts reads a list of quantities. The API server has validated them.
// Here and elsewhere, text is cloned so that it does not keep the whole object in memory.
func amounts(list gjson.Result) map[string]int64 {
	all := map[string]int64{}
	for name, text := range list.ForEach {
		if q, err := resource.ParseQuantity(text.String()); err == nil {
			all[strings.Clone(name.Str)] = api.Amount(corev1.ResourceName(name.Str), q)
		}
	}
	return all
}

type nodes struct{ rows[node] }

type node struct {
	labels          []string // KEY=VALUE, in order.
	taints          []corev1.Taint
	ready, cordoned bool
	allocatable     map[string]int64
}

func (*nodes) collection() *object.Ref {
	return &object.Ref{Version: "v1", Kind: "Node", Resource: "nodes"}
}

func (t *nodes) set(key object.Key, raw []byte) bool {
	if raw == nil {
		return t.put(key, nil)
	}
	doc := gjson.ParseBytes(raw)
	n := &node{
		ready:    doc.Get(`status.conditions.#(type=="Ready").status`).Str == string(corev1.ConditionTrue),
		cordoned: doc.Get("spec.unschedulable").Bool(), allocatable: amounts(doc.Get("status.allocatable")),
	}
	for name, value := range doc.Get("metadata.labels").ForEach {
		n.labels = append(n.labels, name.Str+"="+value.Str)
	}
	slices.Sort(n.labels)
	for _, taint := range doc.Get("spec.taints").Array() {
		if effect := corev1.TaintEffect(taint.Get("effect").Str); effect != corev1.TaintEffectPreferNoSchedule {
			n.taints = append(n.taints, corev1.Taint{
				Key: strings.Clone(taint.Get("key").Str), Value: strings.Clone(taint.Get("value").Str),
				Effect: corev1.TaintEffect(strings.Clone(string(effect))),
			})
		}
	}
	return t.put(key, n)
}
