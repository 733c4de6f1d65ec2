package agent

import (
	"context"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/object"
)

var hpas = &object.Ref{
	Group: "autoscaling", Version: "v1", Kind: "HorizontalPodAutoscaler", Resource: "horizontalpodautoscalers",
}

// autoscalers knows what the member's HorizontalPodAutoscalers aim at, whoever made them.
type autoscalers struct {
	mu      sync.Mutex
	targets map[object.Key]object.Key // By autoscaler.
	aimed   map[object.Key]int        // By target.
}

func newAutoscalers() *autoscalers {
	return &autoscalers{targets: map[object.Key]object.Key{}, aimed: map[object.Key]int{}}
}

func (a *autoscalers) aimAt(key object.Key) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.aimed[key] > 0
}

// set gives an autoscaler a target, the zero Key for none, and returns the one that it had.
func (a *autoscalers) set(scaler, target object.Key) object.Key {
	a.mu.Lock()
	defer a.mu.Unlock()
	old, had := a.targets[scaler]
	if had {
		delete(a.targets, scaler)
		a.aimed[old]--
		if a.aimed[old] == 0 {
			delete(a.aimed, old)
		}
	}
	if target != (object.Key{}) {
		a.targets[scaler] = target
		a.aimed[target]++
	}
	return old
}

// follow starts a watch, which calls changed for each object that gains or loses an autoscaler.
// It returns once they are listed, or cannot be.
func (a *autoscalers) follow(ctx context.Context, m *member, start func(func()), changed func(object.Key)) {
	aim := func(scaler, target object.Key) {
		if old := a.set(scaler, target); old != target {
			changed(old)
			changed(target)
		}
	}
	f := &kube.Follower{
		Query: kube.Query{Collection: hpas},
		Visit: func(key object.Key, raw []byte, deleted bool) {
			var target object.Key
			if ref := gjson.GetBytes(raw, "spec.scaleTargetRef"); !deleted {
				kind := schema.FromAPIVersionAndKind(ref.Get("apiVersion").Str, ref.Get("kind").Str).GroupKind()
				target = object.Key{Kind: kind, Namespace: key.Namespace, Name: ref.Get("name").Str}
			}
			aim(key, target)
		},
		Listed: func(seen map[object.Key]bool, _ string) {
			for scaler := range a.targets { // Only this goroutine writes them.
				if !seen[scaler] {
					aim(scaler, object.Key{})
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
