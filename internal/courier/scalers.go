package courier

import (
	"context"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/copies"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/keyqueue"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

var autoscalers = &object.Ref{Group: "autoscaling", Version: "v1", Kind: "HorizontalPodAutoscaler", Resource: "horizontalpodautoscalers"}

// scalers knows what the member's autoscalers aim at, whoever made them.
type scalers struct {
	mu      sync.Mutex
	targets map[object.Key]object.Key // By autoscaler.
	aimed   map[object.Key]int        // By target.
}

func (a *scalers) aimAt(key object.Key) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.aimed[key] > 0
}

// set gives an autoscaler a target, the zero Key for none, and returns the one that it had.
func (a *scalers) set(scaler, target object.Key) object.Key {
	a.mu.Lock()
	defer a.mu.Unlock()
	old, had := a.targets[scaler]
	if had {
		if a.aimed[old]--; a.aimed[old] == 0 {
			delete(a.aimed, old)
		}
		delete(a.targets, scaler)
	}
	if target != (object.Key{}) {
		a.targets[scaler] = target
		a.aimed[target]++
	}
	return old
}

func (s *session) holding(o *copies.Object) *event.Holding {
	return o.Holding(s.scalers.aimAt(o.Ref.Key()))
}

// followScalers returns once they are listed, or cannot be.
func (s *session) followScalers(ctx context.Context) {
	s.scalers.targets, s.scalers.aimed = map[object.Key]object.Key{}, map[object.Key]int{}
	aim := func(scaler, target object.Key) {
		if old := s.scalers.set(scaler, target); old != target {
			s.reread(ctx, old)
			s.reread(ctx, target)
		}
	}
	f := &kube.Follower{
		Query: kube.Query{Collection: autoscalers},
		Visit: func(key object.Key, raw []byte, deleted bool) {
			var target object.Key
			if ref := gjson.GetBytes(raw, "spec.scaleTargetRef"); !deleted {
				kind := schema.FromAPIVersionAndKind(ref.Get("apiVersion").Str, ref.Get("kind").Str).GroupKind()
				target = object.Key{Kind: kind, Namespace: key.Namespace, Name: ref.Get("name").Str}
			}
			aim(key, target)
		},
		Listed: func(seen map[object.Key]bool, _ string) {
			for scaler := range s.scalers.targets { // Only this goroutine writes them.
				if !seen[scaler] {
					aim(scaler, object.Key{})
				}
			}
		},
	}
	listed, failures := newSignal(), 0
	s.tasks.Go(func() {
		follow(ctx, s.client, f, time.Minute, func(err error) bool {
			if failures++; err == nil || failures >= patience || apierrors.IsForbidden(err) {
				listed.raise()
			}
			return s.troubled(err)
		})
	})
	listed.await(ctx, stall)
}

// reread looks again at a copy whose drift may have begun or ended without a change of its own.
func (s *session) reread(ctx context.Context, key object.Key) {
	ref := s.ledger.refOf(key)
	if ref == nil {
		return
	}
	s.queue.Add(keyqueue.Job[slot]{Key: slot{key, jobReread}, Pool: s.statusWorkers, Group: key.Kind.String(), Run: func() {
		if o, err := s.get(ctx, ref); err != nil {
			time.AfterFunc(lasting, func() { s.reread(ctx, key) })
		} else if o.Listed() {
			s.ledger.note(o.Ref, o.ResourceVersion, s.holding(o), handled)
		}
	}})
}
