// Package usage follows a member's nodes, pods and quotas, and says what is free there and what the pods refer to.
//
// It keeps a few hundred bytes for each pod, and no object whole. A Tracker is safe for concurrent use.
package usage

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/object"
)

// A Tracker is for one session.
type Tracker struct {
	// Changed is raised when a Measure may give another result.
	Changed wake.Signal
	// Pods, if set before Run, shares the watch of the pods.
	Pods PodObserver

	mu     sync.Mutex
	nodes  *nodes
	pods   *pods
	quotas *quotas
	// listed has the collections that are known, and problems why each of the others cannot be listed.
	listed   map[string]bool
	problems map[string]string
}

// A PodObserver is told all that the watch of the pods sees, by one goroutine.
type PodObserver interface {
	// See takes in a pod or, given nil, its deletion. It must not keep raw.
	See(key object.Key, raw []byte)
	// Listed says that a namespace, or with "" the member, has no other pods than those seen.
	Listed(namespace string, seen map[object.Key]bool)
	// Failed says that a list or a watch of those pods has failed.
	Failed(namespace string)
}

// A table keeps what counts of one collection's objects.
type table interface {
	collection() *object.Ref
	// set takes in an object or, given nil, its deletion. It reports whether that changes what is free.
	set(key object.Key, raw []byte) bool
	keys() []object.Key
}

// NewTracker returns one that knows nothing yet.
func NewTracker() *Tracker {
	return &Tracker{
		Changed: wake.New(), nodes: &nodes{}, pods: newPods(), quotas: &quotas{},
		listed: map[string]bool{}, problems: map[string]string{},
	}
}

// Run watches until ctx is done. It passes the result of each list and watch to stepped.
func (t *Tracker) Run(ctx context.Context, member *kube.Client, stepped func(error)) {
	var watches sync.WaitGroup
	for _, table := range []table{t.nodes, t.pods, t.quotas} {
		watches.Go(func() { t.follow(ctx, member, table, stepped) })
	}
	watches.Wait()
}

// Refuse stands in for Run where the agent may not read the whole member.
func (t *Tracker) Refuse(why string) {
	t.update(func() bool {
		t.problems[t.pods.collection().GetResource()] = why
		return true
	})
}

func (t *Tracker) update(change func() bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if changed := change(); changed {
		t.Changed.Raise()
	}
}

// toleratedFailures is how often a list may fail in a row before the capacity counts as unknown.
const toleratedFailures = 3

func (t *Tracker) follow(ctx context.Context, member *kube.Client, table table, stepped func(error)) {
	name := table.collection().GetResource()
	observed := t.Pods != nil && table.collection() == podCollection
	f := &kube.Follower{
		Query: kube.Query{Collection: table.collection()},
		Visit: func(key object.Key, raw []byte, deleted bool) {
			if deleted {
				raw = nil
			}
			t.update(func() bool { return table.set(key, raw) })
			if observed {
				t.Pods.See(key, raw)
			}
		},
		Listed: func(seen map[object.Key]bool, _ string) {
			t.update(func() bool {
				for _, key := range table.keys() {
					if !seen[key] {
						table.set(key, nil)
					}
				}
				t.listed[name] = true
				delete(t.problems, name)
				return true
			})
			if observed {
				t.Pods.Listed("", seen)
			}
		},
	}
	failures := 0
	f.Run(ctx, member, time.Minute, func(err error) bool {
		stepped(err)
		if observed && err != nil {
			t.Pods.Failed("")
		}
		if failures++; err == nil {
			failures = 0
		}
		if failures >= toleratedFailures || apierrors.IsForbidden(err) {
			f.Relist()
			t.update(func() bool {
				t.listed[name], t.problems[name] = false, transport.Brief(fmt.Sprintf("its %s cannot be read: %v", name, err))
				return true
			})
		}
		return true
	})
}

// UserOf names a pod that refers to an object; "" if none does, or if the pods cannot be read.
// Known is false until they have been listed, or have failed to be.
func (t *Tracker) UserOf(key object.Key) (pod string, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	name := t.pods.collection().GetResource()
	if !t.listed[name] {
		return "", t.problems[name] != ""
	}
	return t.pods.userOf(key), true
}
