package agent

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A copyCache knows what has been reported of each copy, and reports what has changed.
//
// Watches and workers both feed it, in no common order. It orders what they say by resourceVersion,
// so that its reports of one copy never go back in time.
type copyCache struct {
	// report is called in order, with the cache locked.
	report func(*object.Ref, *event.ObservedCopy, transport.CopyCount)
	// later has reportPending called for a key after a time.
	later func(object.Key, time.Duration)

	// troubles, if set, says what is wrong with the pods of the copy with a UID. It is called with the cache locked,
	// so that no report goes back to earlier troubles.
	troubles func(uid string) (first []*event.PodTrouble, count int)

	// byNamespace says that each namespace is listed and watched on its own.
	byNamespace bool

	mu    sync.Mutex
	kinds map[scope]*kindCache
	count transport.CopyCount
	// departed keeps the last state of copies that went lately, in case it has to be reported again.
	departed *simplelru.LRU[object.Key, *event.ObservedCopy]
}

// A scope is what one list covers: a kind, in one namespace or in all.
type scope struct {
	kind      object.Kind
	namespace string
}

func (c *copyCache) scopeOf(key object.Key) scope {
	if c.byNamespace {
		return scope{key.Kind, key.Namespace}
	}
	return scope{kind: key.Kind}
}

// A kindCache holds one scope.
type kindCache struct {
	collection *object.Ref
	// position is the resourceVersion of the kind's last list, or of the last deletion watched since.
	position string
	entries  map[object.Key]*entry
}

// An entry is one copy. One that a worker has deleted stays until the watch has seen that too,
// so that the watch's earlier events cannot bring it back.
type entry struct {
	version string
	state   state
	// progress is a hash of the rest of the observed copy, such as its status, generation and pods' troubles.
	progress uint64
	// pending is a newer observed copy that differs only in that. It waits until pause has passed since the last
	// report.
	pending  *event.ObservedCopy
	reported time.Time
	pause    time.Duration
}

// state is the part of an observed copy whose changes are reported at once.
type state struct {
	uid, template, digest, source, envelope, identity     string
	preserve, adopted, drifted, deleting, gone, suspended bool
}

func stateOf(o *event.ObservedCopy) state {
	return state{
		o.GetUid(), o.GetTemplateUid(), o.GetDigest(), o.GetSource(), o.GetEnvelope(), o.GetIdentity(),
		o.GetPreserve(), o.GetAdopted(), o.GetDrifted(), o.GetDeleting(), o.GetGone(), o.GetSuspended(),
	}
}

func (s state) observed() *event.ObservedCopy {
	return &event.ObservedCopy{
		Uid: s.uid, TemplateUid: s.template, Digest: s.digest, Preserve: s.preserve, Adopted: s.adopted,
		Source: s.source, Envelope: s.envelope, Identity: s.identity,
	}
}

var seed = maphash.MakeSeed()

func progressOf(o *event.ObservedCopy) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	maphash.WriteComparable(&h, [3]int64{o.GetGeneration(), int64(o.GetReplicas()), int64(o.GetTroubledPods())})
	maphash.WriteComparable(&h, [2]int64{o.GetCreated(), int64(o.GetOverrides())})
	maphash.WriteComparable(&h, [3]bool{o.GetAutoscaled(), o.GetOwnsClaims(), o.GetHook()})
	_, _ = h.Write(o.GetStatus()) // A hash takes all.
	for _, t := range o.GetPodTroubles() {
		maphash.WriteComparable(&h, [4]string{t.GetPod(), t.GetContainer(), t.GetReason(), t.GetMessage()})
		maphash.WriteComparable(&h, t.GetSince())
		maphash.WriteComparable(&h, t.GetEnded())
	}
	return h.Sum64()
}

// The pauses between reports of one copy's progress double from the shortest to the longest.
const shortestPause, longestPause = 200 * time.Millisecond, 30 * time.Second

func newCopyCache(
	report func(*object.Ref, *event.ObservedCopy, transport.CopyCount), later func(object.Key, time.Duration),
) *copyCache {
	departed, _ := simplelru.NewLRU[object.Key, *event.ObservedCopy](256, nil) // Only a size below one fails.
	return &copyCache{report: report, later: later, kinds: map[scope]*kindCache{}, departed: departed}
}

func (c *copyCache) kind(ref *object.Ref) *kindCache {
	k := c.kinds[c.scopeOf(ref.Key())]
	if k == nil {
		k = &kindCache{collection: ref.At("", ""), entries: map[object.Key]*entry{}}
		c.kinds[c.scopeOf(ref.Key())] = k
	}
	return k
}

// A source says how a copy came to be known.
type source int

const (
	// A watch or a list tells everything, in order.
	watched source = iota
	// A worker has read or written it. What is new is reported at once, since the work's result may follow.
	handled
	// A worker has found that the matcher does not know it. It is reported even if it has been.
	disputed
	// It was read again because its pods' troubles have changed. That is reported as other progress is.
	podsChanged
)

// note takes in a copy's state as of a resourceVersion.
func (c *copyCache) note(ref *object.Ref, version string, o *event.ObservedCopy, from source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.troubles != nil && o.Live() {
		first, count := c.troubles(o.GetUid())
		o.PodTroubles, o.TroubledPods = first, uint32(count)
	}
	key, k := ref.Key(), c.kind(ref)
	e := k.entries[key]
	switch {
	case e == nil && (o.GetGone() || from != watched && (version == k.position || kube.Older(version, k.position))):
		// It was never known, or the watch has since seen it go.
	case e == nil:
		k.entries[key] = &entry{version: version, state: state{gone: true}}
		c.send(ref, k.entries[key], o)
	case kube.Older(version, e.version):
	case e.state.gone && (o.GetGone() || version == e.version):
		if from == watched && o.GetGone() {
			delete(k.entries, key)
		}
	default:
		e.version = version
		c.revise(ref, e, o, from)
		if from == watched && o.GetGone() {
			delete(k.entries, key)
		}
	}
	if from == watched && o.GetGone() && !kube.Older(version, k.position) {
		k.position = version
	}
}

func (c *copyCache) revise(ref *object.Ref, e *entry, o *event.ObservedCopy, from source) {
	quiet := time.Since(e.reported)
	switch {
	case stateOf(o) != e.state || from == disputed:
		e.pause = 0
		c.send(ref, e, o)
	case progressOf(o) == e.progress:
		e.pending = nil
	case from == handled:
		e.pause = 0
		c.send(ref, e, o)
	case e.pending != nil:
		e.pending = o
	default:
		if quiet > 2*e.pause {
			e.pause = 0
		}
		e.pending = o
		c.later(ref.Key(), e.pause-quiet)
	}
}

func (c *copyCache) send(ref *object.Ref, e *entry, o *event.ObservedCopy) {
	if o.GetGone() {
		c.departed.Add(ref.Key(), o)
	}
	if !e.state.gone && e.state.envelope != o.GetEnvelope() {
		c.report(ref, gone(e.state.observed()), c.count) // Its last template has lost it to another.
	}
	if e.state.gone && !o.GetGone() && ref.GroupKind() != api.Namespace {
		c.count.Appeared++
	}
	c.add(ref.GroupKind(), e.state, -1)
	e.state, e.progress, e.pending, e.reported = stateOf(o), progressOf(o), nil, time.Now()
	c.add(ref.GroupKind(), e.state, +1)
	c.kind(ref).collection = ref.At("", "")
	c.report(ref, o, c.count)
}

// add counts a copy n times.
func (c *copyCache) add(kind object.Kind, s state, n int) {
	if s.gone {
		return
	}
	c.count.All += n
	if kind == api.Namespace {
		c.count.Namespaces += n
	}
	if s.deleting {
		c.count.Deleting += n
	}
}

// reportPending reports a copy's pending progress, if that is due.
func (c *copyCache) reportPending(key object.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.kinds[c.scopeOf(key)]
	if e := k.entries[key]; e != nil && e.pending != nil && time.Since(e.reported) >= e.pause {
		e.pause = min(max(2*e.pause, shortestPause), longestPause)
		c.send(k.collection.At(key.Namespace, key.Name), e, e.pending)
	}
}

// endList takes in that a list is complete: a copy that it did not see is gone, unless it came later.
// With an empty version, all are gone.
func (c *copyCache) endList(collection *object.Ref, seen map[object.Key]bool, version string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.kind(collection)
	k.position = version
	for key, e := range k.entries {
		if seen[key] || kube.Older(version, e.version) {
			continue
		}
		if !e.state.gone {
			last := e.state.observed()
			if e.pending != nil {
				last = e.pending
			}
			c.send(collection.At(key.Namespace, key.Name), e, gone(last))
		}
		delete(k.entries, key)
	}
}

func gone(last *event.ObservedCopy) *event.ObservedCopy {
	o := proto.CloneOf(last)
	o.Gone = true
	return o
}

// reportAbsent reports that a copy which a work assumed does not exist. If the cache still has it,
// that is left to the watch, which knows its last state.
func (c *copyCache) reportAbsent(ref *object.Ref, assumed state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.kind(ref).entries[ref.Key()]; e != nil && !e.state.gone && e.state.envelope == assumed.envelope {
		return
	}
	last, _ := c.departed.Get(ref.Key())
	if last.GetUid() != assumed.uid || last.GetEnvelope() != assumed.envelope {
		last = gone(assumed.observed())
	}
	c.report(ref, last, c.count)
}

// lookUp returns what was last reported of a copy; false if there is none.
func (c *copyCache) lookUp(key object.Key) (state, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if k := c.kinds[c.scopeOf(key)]; k != nil && k.entries[key] != nil {
		return k.entries[key].state, !k.entries[key].state.gone
	}
	return state{}, false
}

func (c *copyCache) has(collection *object.Ref) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.kinds[c.scopeOf(collection.Key())]
	return k != nil && len(k.entries) > 0
}

// refOf returns nil unless there is such a copy.
func (c *copyCache) refOf(key object.Key) *object.Ref {
	c.mu.Lock()
	defer c.mu.Unlock()
	if k := c.kinds[c.scopeOf(key)]; k != nil && k.entries[key] != nil && !k.entries[key].state.gone {
		return k.collection.At(key.Namespace, key.Name)
	}
	return nil
}

// copyOf returns a template's copy and its UID; nil if there is none. An envelope's goes by another name.
func (c *copyCache) copyOf(template object.Key) (_ *object.Ref, uid string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !api.IsEnvelope(template.Kind) {
		if k := c.kinds[c.scopeOf(template)]; k != nil {
			if e := k.entries[template]; e != nil && !e.state.gone && e.state.envelope == "" {
				return k.collection.At(template.Namespace, template.Name), e.state.uid
			}
		}
		return nil, ""
	}
	for _, k := range c.kinds {
		for key, e := range k.entries {
			if name := e.state.envelope; name != "" && name == template.Name && !e.state.gone &&
				event.EnvelopeRef(key.Namespace, name).Key() == template {
				return k.collection.At(key.Namespace, key.Name), e.state.uid
			}
		}
	}
	return nil, ""
}

// firstRemovable returns the least of the keys that match, among the copies that a removal would delete.
func (c *copyCache) firstRemovable(matches func(object.Key) bool) (first object.Key, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, k := range c.kinds {
		for key, e := range k.entries {
			removable := !e.state.gone && !e.state.deleting && !e.state.adopted && !e.state.preserve
			if removable && matches(key) && (!found || key.Compare(first) < 0) {
				first, found = key, true
			}
		}
	}
	return first, found
}
