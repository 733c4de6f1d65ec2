package matcher

import (
	"slices"
	"time"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/object"
)

// routeWindow is how much live work, and how much of the rest, a partition has outstanding for one member.
const routeWindow = 64

// A route holds the work for one member.
type route struct {
	cluster     string
	inflight    map[*inflightWork]bool
	outstanding [2]int // Of live work, and of the rest.
	// progress has the latest result, of live work and of the rest.
	progress [2]struct{ sentAt, endedAt time.Time }
	// due is the queued work, in order. It may also hold work that has moved on.
	due []*inflightWork
	// walk goes over the keys in the index whose work found no room.
	walk
	retried bool // The last turn went to due.
	active  bool // It is in the dispatcher's list.
}

func (d *dispatcher) route(cluster string) *route {
	if d.routes[cluster] == nil {
		d.routes[cluster] = &route{cluster: cluster, inflight: map[*inflightWork]bool{}}
	}
	return d.routes[cluster]
}

// activate gives a route a turn if it can use one.
func (d *dispatcher) activate(r *route) {
	if !r.active && r.ready() {
		d.active, r.active = append(d.active, r), true
	}
}

func (r *route) hasRoom(c class) bool { return r.outstanding[c] < routeWindow }

func (r *route) noteResult(work *inflightWork, now time.Time) {
	r.progress[work.class].sentAt, r.progress[work.class].endedAt = work.sentAt, now
}

// isBusyBefore reports whether a work is only waiting its turn: results still come, but of none that was sent after it.
// To repeat such a work would add to the load that delays it.
func (r *route) isBusyBefore(work *inflightWork, now time.Time) bool {
	latest := r.progress[work.class]
	return now.Sub(latest.endedAt) < workOverdue && !latest.sentAt.After(work.sentAt)
}

func (r *route) ready() bool { return r.hasRoom(bulk) && (len(r.due) > 0 || len(r.passes) > 0) }

// resting returns the work that waits for a retry, in order of key.
func (r *route) resting() (all []*inflightWork) {
	for work := range r.inflight {
		if work.phase == resting {
			all = append(all, work)
		}
	}
	slices.SortFunc(all, func(a, b *inflightWork) int { return a.key.Compare(b.key) })
	return all
}

// next returns a key with work for the member, if it has room. Retries and new work take turns.
func (r *route) next(x *index.Index, inflight map[object.Key]map[string]*inflightWork) (object.Key, bool) {
	for r.ready() {
		r.retried = len(r.passes) == 0 || len(r.due) > 0 && !r.retried
		if r.retried {
			work := r.due[0]
			r.due[0], r.due = nil, r.due[1:]
			if work.phase == queued {
				return work.key, true
			}
			continue
		}
		for key, after := range x.Walk(index.PendingWork(r.cluster), r.passes[0]) {
			r.passes[0] = after
			if inflight[key][r.cluster] == nil {
				return key, true
			}
		}
		r.passes = r.passes[1:]
	}
	return object.Key{}, false
}
