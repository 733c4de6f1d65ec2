package pods

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A Tracker knows which pods are in trouble, and what they descend from. It is a usage.PodObserver.
//
//	A pod's state  Input                                         Next state
//	well           its status shows a trouble                    due
//	due            Run finds its ancestors, and the trouble      shown: Of has it, for each ancestor
//	               counts by now
//	due            the trouble does not count yet                waiting, until it does
//	any            its trouble or its owners change, or a timer  due
//	due            it has no trouble, or is gone                 well, and forgotten
type Tracker struct {
	member Member
	// news is raised when a pod is due.
	news  wake.Signal
	known chan struct{}

	mu   sync.Mutex
	pods map[object.Key]*troubledPod
	// due has when Run has to look at a pod again.
	due map[object.Key]time.Time
	// shown has the troubles by the UID of each ancestor, and then by pod.
	shown map[string]map[object.Key]*event.PodTrouble
	// unlisted has the namespaces, or "" for all, whose first list has yet to end.
	unlisted map[string]bool
}

type troubledPod struct {
	// These are what the watch last said.
	diagnosis
	uid    string
	owners []identity

	// These are what Run last made of that. The ancestors include the pod.
	shown     *event.PodTrouble
	ancestors []identity
	traced    time.Time
}

const (
	// pause lets the changes of a workload's pods gather, so that they make one report.
	pause = 500 * time.Millisecond
	// retryPause follows a failure to read a pod's owners.
	retryPause = 5 * time.Second
)

// NewTracker returns one that knows no pod yet.
func NewTracker(member Member) *Tracker {
	t := &Tracker{
		member: member, news: wake.New(), known: make(chan struct{}), pods: map[object.Key]*troubledPod{},
		due: map[object.Key]time.Time{}, shown: map[string]map[object.Key]*event.PodTrouble{},
		unlisted: map[string]bool{},
	}
	for _, namespace := range member.Namespaces {
		t.unlisted[namespace] = true
	}
	if member.Namespaces == nil {
		t.unlisted[""] = true
	}
	return t
}

// Watch follows the pods of an agent that is limited to namespaces, until ctx is done. Any other has a watch of all
// pods already. It passes the result of each list and watch to stepped.
func (t *Tracker) Watch(ctx context.Context, stepped func(error)) {
	var watches sync.WaitGroup
	for _, namespace := range t.member.Namespaces {
		f := &kube.Follower{
			Query: kube.Query{Collection: podCollection.At(namespace, "")},
			Visit: func(key object.Key, raw []byte, deleted bool) {
				if deleted {
					raw = nil
				}
				t.See(key, raw)
			},
			Listed: func(seen map[object.Key]bool, _ string) { t.Listed(namespace, seen) },
		}
		watches.Go(func() {
			f.Run(ctx, t.member.Client, time.Minute, func(err error) bool {
				stepped(err)
				if err != nil {
					t.Failed(namespace)
				}
				return true
			})
		})
	}
	watches.Wait()
}

// See takes in a pod or, given nil, its deletion.
func (t *Tracker) See(key object.Key, raw []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seeLocked(key, raw, time.Now())
}

func (t *Tracker) seeLocked(key object.Key, raw []byte, now time.Time) {
	p := t.pods[key]
	var last *event.PodTrouble
	if p != nil && p.uid == gjson.GetBytes(raw, "metadata.uid").Str {
		last = p.trouble
	}
	d := diagnose(raw, last, now)
	if p == nil && d.trouble == nil {
		return
	} else if p == nil {
		p = &troubledPod{}
		t.pods[key] = p
	}
	metadata := gjson.GetBytes(raw, "metadata")
	uid, owners := strings.Clone(metadata.Get("uid").Str), ownersOf(metadata, key.Namespace)
	if uid != p.uid || !slices.Equal(owners, p.owners) {
		p.traced = time.Time{}
	}
	p.diagnosis, p.uid, p.owners = d, uid, owners
	t.due[key] = now
	t.news.Raise()
}

// Listed takes in that a namespace, or with "" the member, has no other pods than those seen.
func (t *Tracker) Listed(namespace string, seen map[object.Key]bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key := range t.pods {
		if !seen[key] && (namespace == "" || key.Namespace == namespace) {
			t.seeLocked(key, nil, time.Now())
		}
	}
	delete(t.unlisted, namespace)
	t.news.Raise()
}

// Failed takes in that those pods could not be listed or watched, so that nothing waits for them.
func (t *Tracker) Failed(namespace string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.unlisted, namespace)
	t.news.Raise()
}

// Known is closed once Of has the troubles that the first lists have shown.
func (t *Tracker) Known() <-chan struct{} { return t.known }

// Run brings Of up to date until ctx is done. It calls changed for each object for which Of may give another result.
func (t *Tracker) Run(ctx context.Context, changed func(ancestor object.Key)) {
	owners, known := newLineage(t.member, newRequestLimit()), false
	for wait := time.Hour; t.news.Await(ctx, wait); {
		if known {
			backoff.Sleep(ctx, pause)
		}
		keys, listed := t.takeDue()
		affected := map[object.Key]bool{}
		for _, key := range keys {
			for _, ancestor := range t.review(ctx, key, owners) {
				affected[ancestor.key] = true
			}
		}
		if listed && !known {
			known = true
			close(t.known)
		}
		for key := range affected {
			changed(key)
		}
		wait = t.untilDue()
	}
}

// takeDue returns the pods that are due, and whether those of the first lists are all among them or done.
func (t *Tracker) takeDue() (keys []object.Key, listed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for key, at := range t.due {
		if !at.After(now) {
			keys = append(keys, key)
			delete(t.due, key)
		}
	}
	return keys, len(t.unlisted) == 0
}

func (t *Tracker) untilDue() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	wait := time.Hour
	for _, at := range t.due {
		wait = min(wait, time.Until(at))
	}
	return wait
}

// review shows a pod's trouble, or stops doing so. It returns the objects whose troubles that changes.
func (t *Tracker) review(ctx context.Context, key object.Key, owners *lineage) []identity {
	t.mu.Lock()
	p := t.pods[key]
	seen := *p // If the watch changes it meanwhile, it is due again.
	t.mu.Unlock()

	now, ancestors, traced := time.Now(), seen.ancestors, seen.traced
	var trouble *event.PodTrouble
	var err error
	if seen.holdsAt(now) {
		trouble = seen.trouble
	}
	if trouble != nil && now.Sub(traced) > fresh {
		ancestors, err = owners.walk(ctx, identity{key, seen.uid}, seen.owners, t.isCopy)
		traced = now
	}
	if err != nil && !seen.traced.IsZero() {
		ancestors = seen.ancestors
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	_, changedMeanwhile := t.due[key]
	switch {
	case changedMeanwhile:
	case err != nil:
		t.due[key] = now.Add(retryPause)
	case trouble == nil && now.Before(p.from):
		t.due[key] = p.from
	case trouble == nil:
		delete(t.pods, key)
	case p.until.IsZero():
		p.traced = traced
	default:
		p.traced, t.due[key] = traced, p.until
	}
	return t.showLocked(key, p, trouble, ancestors)
}

// isCopy saves reading the owners of what the agent knows to be a copy.
func (t *Tracker) isCopy(o identity) bool {
	ref, uid := t.member.CopyOf(o.key)
	return ref != nil && uid == o.uid
}

func (t *Tracker) showLocked(
	key object.Key, p *troubledPod, trouble *event.PodTrouble, ancestors []identity,
) []identity {
	if trouble.Equal(p.shown) && slices.Equal(ancestors, p.ancestors) {
		return nil
	}
	before := p.ancestors
	for _, ancestor := range before {
		delete(t.shown[ancestor.uid], key)
		if len(t.shown[ancestor.uid]) == 0 {
			delete(t.shown, ancestor.uid)
		}
	}
	p.shown, p.ancestors = trouble, ancestors
	if trouble == nil {
		return before
	}
	for _, ancestor := range ancestors {
		if t.shown[ancestor.uid] == nil {
			t.shown[ancestor.uid] = map[object.Key]*event.PodTrouble{}
		}
		t.shown[ancestor.uid][key] = trouble
	}
	return slices.Concat(before, ancestors)
}

// Of returns the first troubles of the pods that descend from the object with a UID, and how many there are.
// The troubles must not be changed.
func (t *Tracker) Of(uid string) (first []*event.PodTrouble, count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.shown[uid]) == 0 {
		return nil, 0
	}
	return examples(slices.Collect(maps.Values(t.shown[uid]))), len(t.shown[uid])
}

// examples picks present troubles before ended ones, and among those one of each reason before a second of any.
// Of present ones it takes the oldest, which change least, and of ended ones the newest.
func examples(all []*event.PodTrouble) (first []*event.PodTrouble) {
	age := func(t *event.PodTrouble) int64 {
		if t.GetEnded() {
			return -t.GetSince()
		}
		return t.GetSince()
	}
	slices.SortFunc(all, func(a, b *event.PodTrouble) int {
		return cmp.Or(cmp.Compare(age(a), age(b)), cmp.Compare(a.GetPod(), b.GetPod()))
	})
	for _, ended := range []bool{false, true} {
		for _, newReason := range []bool{true, false} {
			for _, t := range all {
				repeats := func(picked *event.PodTrouble) bool {
					return picked == t || newReason && picked.GetReason() == t.GetReason()
				}
				if len(first) < event.MaxPodTroubles && t.GetEnded() == ended && !slices.ContainsFunc(first, repeats) {
					first = append(first, t)
				}
			}
		}
	}
	return first
}
