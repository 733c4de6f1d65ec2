package agent

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/agent/copies"
)

var hpas = &object.Ref{
	Group: "autoscaling", Version: "v1", Kind: "HorizontalPodAutoscaler", Resource: "horizontalpodautoscalers",
}

// autoscalers knows what the member's HorizontalPodAutoscalers aim at, whoever made them.
type autoscalers struct {
	mu   sync.Mutex
	aims map[object.Key]aim // By autoscaler.
	// aimed has the same by target, and then by autoscaler.
	aimed map[object.Key]map[object.Key]copies.Autoscaling
}

// An aim is what one autoscaler does. The zero aim is that of one which does not exist.
type aim struct {
	target  object.Key
	scaling copies.Autoscaling
}

func newAutoscalers() *autoscalers {
	return &autoscalers{aims: map[object.Key]aim{}, aimed: map[object.Key]map[object.Key]copies.Autoscaling{}}
}

func (a *autoscalers) of(target object.Key) (strongest copies.Autoscaling) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, scaling := range a.aimed[target] {
		strongest = max(strongest, scaling)
	}
	return strongest
}

// set gives an autoscaler an aim, and returns the one that it had.
func (a *autoscalers) set(scaler object.Key, next aim) aim {
	a.mu.Lock()
	defer a.mu.Unlock()
	old := a.aims[scaler]
	delete(a.aims, scaler)
	delete(a.aimed[old.target], scaler)
	if len(a.aimed[old.target]) == 0 {
		delete(a.aimed, old.target)
	}
	if next != (aim{}) {
		if a.aimed[next.target] == nil {
			a.aimed[next.target] = map[object.Key]copies.Autoscaling{}
		}
		a.aims[scaler], a.aimed[next.target][scaler] = next, next.scaling
	}
	return old
}

func aimOf(namespace string, raw []byte) aim {
	hpa := gjson.ParseBytes(raw)
	ref := hpa.Get("spec.scaleTargetRef")
	kind := schema.FromAPIVersionAndKind(ref.Get("apiVersion").Str, ref.Get("kind").Str).GroupKind()
	a := aim{object.Key{Kind: kind, Namespace: namespace, Name: ref.Get("name").Str}, copies.Autoscaled}
	// Version v1, which every member serves, has the conditions in an annotation.
	conditions := gjson.Parse(hpa.Get(`metadata.annotations.autoscaling\.alpha\.kubernetes\.io/conditions`).Str)
	switch {
	case hpa.Get("spec.minReplicas").Raw == "0", hpa.Get("metadata.ownerReferences.#(controller==true)").Exists():
		a.scaling = copies.AutoscaledFromZero
	case hpa.Get("status.lastScaleTime").Exists() &&
		hpa.Get("status.desiredReplicas").Int() == hpa.Get("spec.minReplicas").Int():
		// It has brought the workload to its minimum, which takes no metrics.
	case conditions.Get(`#(type=="ScalingActive").status`).Str == "False":
		a.scaling = copies.AutoscalerStalled
	}
	return a
}

// follow starts a watch, which calls changed for each object whose autoscaling changes.
// It returns once they are listed, or cannot be.
func (a *autoscalers) follow(
	ctx context.Context, m *member, collection *object.Ref, start func(func()), changed func(object.Key),
) {
	set := func(scaler object.Key, next aim) {
		if old := a.set(scaler, next); old != next {
			changed(old.target)
			changed(next.target)
		}
	}
	f := &kube.Follower{
		Query: kube.Query{Collection: collection},
		Visit: func(key object.Key, raw []byte, deleted bool) {
			if deleted {
				set(key, aim{})
			} else {
				set(key, aimOf(key.Namespace, raw))
			}
		},
		Listed: func(seen map[object.Key]bool, _ string) {
			a.mu.Lock()
			all := slices.Collect(maps.Keys(a.aims))
			a.mu.Unlock()
			for _, scaler := range all {
				listed := cmp.Or(collection.GetNamespace(), scaler.Namespace)
				if listed == scaler.Namespace && !seen[scaler] {
					set(scaler, aim{})
				}
			}
		},
	}
	listed, steps := wake.New(), 0
	start(func() {
		f.Run(ctx, m.Client, time.Minute, func(err error) bool {
			steps++
			if err == nil || steps >= toleratedFailures || apierrors.IsForbidden(err) {
				listed.Raise()
			}
			m.noteError(err)
			return true
		})
	})
	listed.Await(ctx, stall)
}
