package replay

import (
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A Result is one decision of a replay, or one verdict that leaves an object pending or failing.
type Result struct {
	Position uint64
	// Time is when the event at that position was stored.
	Time time.Time
	Key  object.Key
	// Cluster is set for a work. State and Reason are then the copy's.
	Cluster string
	State   inspect.State
	Reason  string
	// Decision is nil where there is nothing to write.
	Decision *event.Decision
}

func newResult(c *core.Core, v *core.Verdict, decide func(*core.Verdict) (*event.Decision, error)) Result {
	r := Result{
		Position: v.Position, Time: time.Unix(0, c.Index.Cursor().GetTime()), Key: v.Key, State: inspect.StateOf(v.State),
		Reason: v.Reason,
	}
	var err error
	r.Decision, err = decide(v)
	if err != nil {
		r.State, r.Reason = inspect.Failing, err.Error()
	}
	return r
}

func resultOf(c *core.Core, v *core.Verdict) Result { return newResult(c, v, core.Diff) }

func statusResult(c *core.Core, v *core.Verdict) Result { return newResult(c, v, c.Status) }

func workResult(c *core.Core, v *core.Verdict, cluster string) Result {
	r := newResult(c, v, func(v *core.Verdict) (*event.Decision, error) {
		return cmp.Or(v.Work(cluster), v.PreparedWork(cluster)), nil
	})
	r.Cluster = cluster
	if one := v.Delivery.Copy(cluster); one != nil {
		r.State, r.Reason = inspect.State(one.State), one.Reason
	}
	return r
}

// Decide runs the log through the core, and reports in order what it decides within a window.
// It reads no recorded decision. It returns the number of events that it read.
//
// It decides after every event, where a matcher folds a burst into one decision, so it may report more.
func (l *Log) Decide(ctx context.Context, w Window, focus Focus, report func(Result) error) (events int, err error) {
	partitions, err := l.Partitions(focus.Namespace)
	if err != nil {
		return 0, err
	}
	cores, err := scratch(partitions, true)
	if err != nil {
		return 0, err
	}
	newDecider := func(c *core.Core) player[Result] {
		return &decider{
			Core: c, from: w.From, focus: focus, dirty: map[object.Key]bool{}, open: map[object.Key]*open{},
			sent: map[object.Key]sent{},
		}
	}
	return run(ctx, l, cores, filterFor(partitions), w.Until, newDecider, func(results []Result) error {
		slices.SortStableFunc(results, func(a, b Result) int { return cmp.Compare(a.Position, b.Position) })
		for _, r := range results {
			if err := report(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// A decider plays the matcher's part in a replay: it chooses when to decide each dirty key.
type decider struct {
	*core.Core
	from  uint64
	focus Focus
	// dirty is empty between events, unless the partition is blocked.
	dirty map[object.Key]bool
	open  map[object.Key]*open
	sent  map[object.Key]sent
	// changed is the object of the last event, if that event changed the index.
	changed *object.Meta
}

// open is the last result reported for a key that is not settled.
type open struct {
	// said is the decision or, without one, only the reason. The reporter reads it too.
	said *event.Decision
	// digest is the template's, which tells the echo of a claim from a user's edit.
	digest string
	// unseen are the targets of the decision's writes that have not changed since.
	unseen []object.Key
	// echoed says that some have, and the key was not decided again.
	echoed bool
}

// sent has, for each cluster, the work that was reported and is not done yet.
type sent map[string]pendingWork

type pendingWork struct {
	work *event.Work // Without its body.
	// belongs says that the template should be in the member, so that a removal is followed by an apply.
	belongs bool
}

// completedBy reports whether the member's copy shows that the work is done, and that no other follows.
func (o pendingWork) completedBy(h *event.ObservedCopy) bool {
	if o.work.GetVerb() == event.Work_VERB_APPLY {
		return h.Live() && h.GetDigest() == o.work.GetDigest() && !h.GetDrifted() && !h.GetDeleting()
	}
	return o.work != nil && h.GetGone() && !o.belongs
}

func (d *decider) play(e event.Entry) []Result {
	effect := d.Apply(e)
	d.changed = nil
	if effect.Changed && !e.GetChange().GetDeleted() {
		d.changed = e.GetChange().GetMeta()
	}
	if e.Position < d.from || d.expects(e.GetReport(), effect) {
		return nil
	}
	for key := range d.Dirtied(effect) {
		if d.focus.Picks(key) && !d.awaits(key, e.GetChange()) {
			d.dirty[key] = true
		}
	}
	return d.decideDirty()
}

// expects reports whether a report only shows progress, or completes one of several works. Each verdict
// looks at every member, so to decide after each would cost the square of their number.
func (d *decider) expects(r *event.Report, effect core.Effect) bool {
	if r == nil || d.focus.Statuses {
		return false
	}
	if r.GetWorkResult().GetResult() == event.WorkResult_RESULT_DONE || !effect.Changed {
		return true
	}
	works := d.sent[r.GetRef().Key()]
	if len(works) < 2 || !works[r.GetCluster()].completedBy(r.GetObserved()) {
		return false
	}
	delete(works, r.GetCluster())
	return true
}

// awaits reports whether a change is the echo of one of key's writes, with more to come.
// To decide between them would only repeat the rest of the decision.
func (d *decider) awaits(key object.Key, ch *event.Change) bool {
	o, target := d.open[key], ch.GetMeta().Key()
	if o == nil || !slices.Contains(o.unseen, target) || target == key && ch.GetMeta().GetDigest() != o.digest {
		return false
	}
	o.unseen, o.echoed = slices.DeleteFunc(o.unseen, func(k object.Key) bool { return k == target }), true
	return len(o.unseen) > 0
}

// finish decides the keys of which the log shows some writes, but not all.
func (d *decider) finish() []Result {
	for key, o := range d.open {
		if o.echoed {
			d.dirty[key] = true
		}
	}
	return d.decideDirty()
}

func (d *decider) decideDirty() []Result {
	if len(d.dirty) == 0 || d.Blocker() != "" {
		return nil
	}
	var results []Result
	keys := slices.SortedFunc(maps.Keys(d.dirty), object.Key.Compare)
	d.dirty = map[object.Key]bool{} // A cleared map would cost its largest size at every event.
	for _, key := range keys {
		v := d.Decide(key)
		if r, news := d.conclude(v); news {
			results = append(results, r)
		}
		results = d.appendWork(results, v)
	}
	return results
}

// appendWork reports a work once, where a matcher repeats it until it is done.
func (d *decider) appendWork(results []Result, v *core.Verdict) []Result {
	d.Remind(v)
	before, now := d.sent[v.Key], sent{}
	for work := range v.PendingWorks() {
		cluster := work.GetCluster()
		c := v.Delivery.Copy(cluster)
		now[cluster] = pendingWork{work, c != nil && c.Destination != nil}
		if !proto.Equal(before[cluster].work, work) {
			results = append(results, workResult(d.Core, v, cluster))
		}
	}
	d.sent[v.Key] = now
	if len(now) == 0 {
		delete(d.sent, v.Key)
	}
	return results
}

func (d *decider) conclude(v *core.Verdict) (r Result, news bool) {
	key := v.Key
	r = resultOf(d.Core, v)
	if r.Decision == nil && d.focus.Statuses {
		r = statusResult(d.Core, v)
	}
	if r.Decision == nil && r.State != inspect.Pending && r.State != inspect.Failing {
		delete(d.open, key)
		return r, false
	}
	o := &open{said: r.Decision, digest: d.digest(key)}
	if o.said == nil {
		o.said = &event.Decision{Reason: r.Reason}
	}
	for _, w := range r.Decision.GetWrites() {
		if w.GetVerb() != event.Write_VERB_STATUS { // The log will not show that.
			o.unseen = append(o.unseen, w.GetTarget().GetRef().Key())
		}
	}
	last := d.open[key]
	d.open[key] = o
	return r, last == nil || summarize(proto.CloneOf(last.said)) != summarize(proto.CloneOf(o.said))
}

// digest avoids an index read where the key is decided because it has just changed, as most are.
func (d *decider) digest(key object.Key) string {
	if d.changed.Key() == key {
		return d.changed.GetDigest()
	}
	return d.Index.Record(key).GetMeta().GetDigest()
}

// summarize covers all of a decision but its position and its ownership, which the matcher's shell sets.
// So two can be compared without keeping either.
func summarize(d *event.Decision) [sha256.Size]byte {
	position, ownership := d.GetPosition(), d.GetOwnership()
	d.Position, d.Ownership = 0, 0
	// One that does not encode was never recorded, and so differs from all that were.
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(d)
	d.Position, d.Ownership = position, ownership
	return sha256.Sum256(encoded)
}
