package courier

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// A ledger knows what has been reported of each copy, and reports what has changed.
//
// It hears from watches and from workers, who share no order. It sorts them out by resourceVersion,
// so that its reports of one copy never go back in time.
type ledger struct {
	// report is called in order, with the ledger locked.
	report func(*object.Ref, *event.Holding)
	// later has settle called for a key after a time.
	later func(object.Key, time.Duration)

	mu    sync.Mutex
	pages map[object.Kind]*page
	// departed keeps the last word on copies that went lately, in case it has to be said again.
	departed *simplelru.LRU[object.Key, *event.Holding]
}

// A page holds one kind.
type page struct {
	collection *object.Ref
	// position is the resourceVersion of the kind's last list, or of the last deletion watched since.
	position string
	entries  map[object.Key]*entry
	// live counts the entries that are not gone.
	live int
}

// An entry that is gone stays until the watch has come as far.
type entry struct {
	version string
	state   state
	// progress is a hash of the rest of the holding: status, generation and replicas.
	progress uint64
	// pending is a newer holding that differs only in that. It waits until pause has passed since the last report.
	pending  *event.Holding
	reported time.Time
	pause    time.Duration
}

// state is the part of a holding whose changes are reported at once.
type state struct {
	uid, template, digest                      string
	preserve, adopted, drifted, deleting, gone bool
}

func stateOf(h *event.Holding) state {
	return state{h.GetUid(), h.GetTemplateUid(), h.GetDigest(), h.GetPreserve(), h.GetAdopted(), h.GetDrifted(), h.GetDeleting(), h.GetGone()}
}

func (s state) holding() *event.Holding {
	return &event.Holding{Uid: s.uid, TemplateUid: s.template, Digest: s.digest, Preserve: s.preserve, Adopted: s.adopted}
}

var seed = maphash.MakeSeed()

func progressOf(h *event.Holding) uint64 {
	return maphash.Bytes(seed, h.GetStatus()) ^ maphash.Comparable(seed, [2]int64{h.GetGeneration(), int64(h.GetReplicas())})
}

// The pauses between reports of one copy's progress double from the shortest to the longest.
const shortestPause, longestPause = 200 * time.Millisecond, 30 * time.Second

func newLedger(report func(*object.Ref, *event.Holding), later func(object.Key, time.Duration)) *ledger {
	departed, _ := simplelru.NewLRU[object.Key, *event.Holding](256, nil) // Only a size below one fails.
	return &ledger{report: report, later: later, pages: map[object.Kind]*page{}, departed: departed}
}

func (l *ledger) page(ref *object.Ref) *page {
	p := l.pages[ref.GroupKind()]
	if p == nil {
		p = &page{collection: ref.At("", ""), entries: map[object.Key]*entry{}}
		l.pages[ref.GroupKind()] = p
	}
	return p
}

// A source says how a holding came to be known.
type source int

const (
	// A watch or a list tells everything, in order.
	watched source = iota
	// A worker has read or written it. What is new is reported at once, since a receipt may follow.
	handled
	// A worker has found that the matcher does not know it. It is reported even if it has been.
	disputed
)

// note takes in a copy's holding as of a resourceVersion.
func (l *ledger) note(ref *object.Ref, version string, h *event.Holding, from source) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key, p := ref.Key(), l.page(ref)
	e := p.entries[key]
	switch {
	case e == nil && (h.GetGone() || from != watched && (version == p.position || kube.Older(version, p.position))):
		// It was never known, or the watch has since seen it go.
	case e == nil:
		p.entries[key] = &entry{version: version, state: state{gone: true}}
		l.tell(ref, p.entries[key], h)
	case kube.Older(version, e.version):
	case e.state.gone && (h.GetGone() || version == e.version):
		if from == watched && h.GetGone() {
			delete(p.entries, key)
		}
	default:
		e.version = version
		l.revise(ref, e, h, from)
		if from == watched && h.GetGone() {
			delete(p.entries, key)
		}
	}
	if from == watched && h.GetGone() && !kube.Older(version, p.position) {
		p.position = version
	}
}

func (l *ledger) revise(ref *object.Ref, e *entry, h *event.Holding, from source) {
	quiet := time.Since(e.reported)
	switch {
	case stateOf(h) != e.state || from == disputed:
		e.pause = 0
		l.tell(ref, e, h)
	case progressOf(h) == e.progress:
		e.pending = nil
	case from == handled:
		e.pause = 0
		l.tell(ref, e, h)
	case e.pending != nil:
		e.pending = h
	default:
		if quiet > 2*e.pause {
			e.pause = 0
		}
		e.pending = h
		l.later(ref.Key(), e.pause-quiet)
	}
}

func (l *ledger) tell(ref *object.Ref, e *entry, h *event.Holding) {
	p := l.page(ref)
	if h.GetGone() {
		p.live--
		l.departed.Add(ref.Key(), h)
	} else if e.state.gone {
		p.live++
	}
	e.state, e.progress, e.pending, e.reported = stateOf(h), progressOf(h), nil, time.Now()
	p.collection = ref.At("", "")
	l.report(ref, h)
}

// settle reports a copy's pending progress, if that is due.
func (l *ledger) settle(key object.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.pages[key.Kind]
	if e := p.entries[key]; e != nil && e.pending != nil && time.Since(e.reported) >= e.pause {
		e.pause = min(max(2*e.pause, shortestPause), longestPause)
		l.tell(p.collection.At(key.Namespace, key.Name), e, e.pending)
	}
}

// sweep closes a list: a copy that it did not see is gone, unless it came later. An empty version sweeps all.
func (l *ledger) sweep(collection *object.Ref, seen map[object.Key]bool, version string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.page(collection)
	p.position = version
	for key, e := range p.entries {
		if seen[key] || kube.Older(version, e.version) {
			continue
		}
		if !e.state.gone {
			last := e.state.holding()
			if e.pending != nil {
				last = e.pending
			}
			l.tell(collection.At(key.Namespace, key.Name), e, gone(last))
		}
		delete(p.entries, key)
	}
}

func gone(last *event.Holding) *event.Holding {
	h := proto.CloneOf(last)
	h.Gone = true
	return h
}

// deny tells a matcher who believes in a copy that there is none. Where the ledger believes in it
// too, that is left to the watch, which knows its last state.
func (l *ledger) deny(ref *object.Ref, uid, digest string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.page(ref).entries[ref.Key()]; e != nil && !e.state.gone {
		return
	}
	last, _ := l.departed.Get(ref.Key())
	if last.GetUid() != uid {
		last = &event.Holding{Uid: uid, Digest: digest, Gone: true}
	}
	l.report(ref, last)
}

// lookUp returns what was last reported of a copy; false if there is none.
func (l *ledger) lookUp(key object.Key) (state, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.pages[key.Kind]; p != nil && p.entries[key] != nil {
		return p.entries[key].state, !p.entries[key].state.gone
	}
	return state{}, false
}

// standing returns the copies that are not on their way out.
func (l *ledger) standing() (refs []*object.Ref) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.pages {
		for key, e := range p.entries {
			if !e.state.gone && !e.state.deleting {
				refs = append(refs, p.collection.At(key.Namespace, key.Name))
			}
		}
	}
	return refs
}

func (l *ledger) has(kind object.Kind) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pages[kind] != nil && len(l.pages[kind].entries) > 0
}

func (l *ledger) size() int { return l.count(func(object.Kind) bool { return true }) }

// braked returns the number of copies of which the brake lets a share go.
func (l *ledger) braked() int { return l.count(underBrake) }

func (l *ledger) count(matches func(object.Kind) bool) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for kind, p := range l.pages {
		if matches(kind) {
			n += p.live
		}
	}
	return n
}

// refOf returns nil unless there is such a copy.
func (l *ledger) refOf(key object.Key) *object.Ref {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.pages[key.Kind]; p != nil && p.entries[key] != nil && !p.entries[key].state.gone {
		return p.collection.At(key.Namespace, key.Name)
	}
	return nil
}

// firstRemovable returns the least of the keys that match, among the copies that a removal would delete.
func (l *ledger) firstRemovable(matches func(object.Key) bool) (first object.Key, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.pages {
		for key, e := range p.entries {
			if s := e.state; !s.gone && !s.deleting && !s.adopted && !s.preserve && matches(key) && (!found || key.Compare(first) < 0) {
				first, found = key, true
			}
		}
	}
	return first, found
}
