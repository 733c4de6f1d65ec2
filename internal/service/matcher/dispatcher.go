package matcher

import (
	"cmp"
	"log/slog"
	"math"
	"time"

	"github.com/google/btree"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A dispatcher sends work to the members until it is done. Each member has a route with windows of its own,
// and no task waits for a work, so a member that hangs delays neither the hub nor another member.
//
// Which keys have pending work is in the index. Only work that is sent, or waits for a retry, is in memory.
type dispatcher struct {
	core     *core.Core
	send     func(d *event.Decision, bulk bool) error
	verdicts *verdictCache
	// reportDelay is the scheduler's.
	reportDelay func() time.Duration
	// hasTask reports whether the scheduler is at work on a key.
	hasTask func(object.Key) bool

	routes map[string]*route
	// active are the routes that may have both work and room for it. They take turns.
	active   []*route
	inflight map[object.Key]map[string]*inflightWork
	timed    *btree.BTreeG[*inflightWork] // Those that are sent or resting.
	// recent remembers work that was done lately. If it is needed again at once, a controller in the
	// member is reverting it, and the backoff goes on.
	recent *lru.Cache[address, inflightWork]
	// needed has, for a dependency, the work that rests until it has arrived.
	needed map[object.Key]map[*inflightWork]bool
	// pending counts the keys in the index that have work, over all members.
	pending int
	// lagging has the verdicts of the tasks that lag behind their templates.
	lagging map[object.Key]laggingVerdicts
}

type address struct {
	key     object.Key
	cluster string
}

// An inflightWork is one key's work for one member.
//
//	Phase    Input                                     Next phase
//	queued   there is room in the route's window       sent
//	sent     its result                                resting, for longer each time
//	sent     no result by wakeAt                       queued, unless the member is busy with earlier work
//	resting  wakeAt                                    queued
//	resting  a renewal's end or a changed Cluster      queued, unless the core has delayed it
//	resting  its awaited dependency has been tried     queued
//	resting  a verdict with other content              sent or queued
//	any      a resync begins, or the member is away    finished
//	not sent a verdict without work for the member     finished
type inflightWork struct {
	address
	phase          phase
	class          class // Live or bulk.
	sentAt, wakeAt time.Time

	content content
	// need is the dependency that it rests for, if any.
	need object.Key
	// retries counts the results that did not end the work, and losses the times in a row that none came.
	retries, losses int
}

// content tells a repeat from new work.
type content struct {
	verb                event.Work_Verb
	digest              string
	overwrite, preserve bool
	waits               bool
	held                uint64
}

func contentOf(w *event.Work) content {
	return content{
		w.GetVerb(), w.GetDigest(), w.GetOverwrite(), w.GetPreserve(), len(w.GetNeeds()) > 0,
		w.GetHeld().GetRevision(),
	}
}

const (
	// workOverdue is how long work may go without a result before it is sent again.
	workOverdue = 10 * time.Second
	// slowestWaiting is how often work is tried that waits for something else to arrive in the member.
	slowestWaiting = 15 * time.Second
)

func newDispatcher(
	c *core.Core, verdicts *verdictCache, reportDelay func() time.Duration, send func(*event.Decision, bool) error,
) *dispatcher {
	recent, _ := lru.New[address, inflightWork](1024) // Only a size below one fails.
	d := &dispatcher{
		core: c, send: send, verdicts: verdicts, recent: recent, lagging: map[object.Key]laggingVerdicts{},
		reportDelay: reportDelay, routes: map[string]*route{}, inflight: map[object.Key]map[string]*inflightWork{},
		needed: map[object.Key]map[*inflightWork]bool{},
		timed: btree.NewG(16, func(a, b *inflightWork) bool {
			return cmp.Or(a.wakeAt.Compare(b.wakeAt), a.key.Compare(b.key), cmp.Compare(a.cluster, b.cluster)) < 0
		}),
	}
	for _, cluster := range c.Index.ClustersWithWork() {
		d.pending += c.Index.Count(index.PendingWork(cluster), math.MaxInt)
		d.route(cluster).rewind("")
		d.activate(d.route(cluster))
	}
	return d
}

// note takes in what an event says of members.
func (d *dispatcher) note(e event.Entry, effect core.Effect, now time.Time) {
	switch report, resync, changed := e.GetReport(), e.GetResync(), e.GetChange().GetMeta().Key(); {
	case report.GetWorkResult() != nil:
		d.conclude(address{report.GetRef().Key(), report.GetCluster()}, report.GetWorkResult().GetResult(), now)
	case e.GetBrake() != nil:
		d.conclude(address{e.GetBrake().GetRef().Key(), e.GetBrake().GetCluster()}, event.WorkResult_RESULT_DONE, now)
	case resync != nil && resync.GetType() != event.Resync_TYPE_END:
		// The courier drops what is under way, or in a renewal only the requests to its brake. The end of the next
		// resync has it all decided again.
		for work := range d.route(resync.GetCluster()).inflight {
			if !resync.GetRenewal() || work.phase == sent && work.content.verb.ForBrake() {
				d.drop(work)
			}
		}
	case resync.GetType() == event.Resync_TYPE_END:
		d.retryNow(resync.GetCluster()) // The index has just forgotten why work failed before a renewal.
	case changed.Kind == api.Cluster && effect.Changed:
		d.retryNow(changed.Name) // The member may now serve an API that work has waited for.
	}
}

// retryNow does not cut short a delay that the core has asked for, as for a removal whose template may come back.
func (d *dispatcher) retryNow(cluster string) {
	for _, work := range d.route(cluster).resting() {
		if work.retries > 0 || work.need != (object.Key{}) {
			d.move(work, queued, time.Time{})
		}
	}
}

// conclude takes in a work's result. Work is conditional, so that of an earlier one at worst causes a needless repeat.
func (d *dispatcher) conclude(at address, result event.WorkResult_Result, now time.Time) {
	if work := d.inflight[at.key][at.cluster]; work != nil && work.phase == sent {
		work.losses = 0
		d.route(at.cluster).noteResult(work, now)
		d.backOff(work, result, now)
	}
}

// offer takes in a verdict: it sends its work, as far as the windows allow, and lets go of what is no longer needed.
func (d *dispatcher) offer(v *core.Verdict, c class, now time.Time) {
	source := d.sourceOf(v)
	for cluster, work := range d.inflight[v.Key] {
		if work.phase != sent && source.pending(cluster) == nil {
			d.finish(work)
		}
	}
	for _, w := range source.all() {
		d.dispatch(source, w, min(c, bulk), now)
	}
}

func (d *dispatcher) dispatch(v workSource, w *event.Work, c class, now time.Time) {
	at, r, what := address{v.Key, w.GetCluster()}, d.route(w.GetCluster()), contentOf(w)
	work := d.inflight[at.key][at.cluster]
	if work != nil && (work.phase == sent || work.phase == resting && work.content == what) {
		return
	}
	if work != nil && work.content == what || !r.hasRoom(c) {
		c = bulk
	}
	if work == nil {
		d.setPending(at, true)
		if !r.hasRoom(c) {
			r.rewind(index.PendingWorkPlace(at.cluster, at.key))
			return
		}
		var delay time.Duration
		if copied := v.Delivery.Copy(at.cluster); copied != nil {
			delay = copied.Delay
		}
		work = d.begin(at, what, delay, now)
		if need, found := d.awaitedNeed(at, w); found && work.phase != resting {
			d.restFor(work, need, c, now)
		}
		if work.phase == resting {
			return
		}
	}
	if work.content != what {
		work.content, work.retries = what, 0
	}
	if !r.hasRoom(c) {
		d.move(work, queued, time.Time{})
		return
	}
	if err := d.send(v.decision(at.cluster), c != live); err != nil {
		errorsTotal.WithLabelValues("send").Inc()
		slog.Debug("work could not be sent", "object", at.key, "cluster", at.cluster, "error", err)
		d.backOff(work, event.WorkResult_RESULT_STALE, now)
		return
	}
	worksTotal.WithLabelValues(w.GetVerb().Word()).Inc()
	work.class, work.sentAt = c, now
	d.move(work, sent, now.Add(backoff.Delay(workOverdue, slowestFailed, work.losses)))
}

// begin takes a work into memory. It is resting if it must not be sent yet.
func (d *dispatcher) begin(at address, what content, delay time.Duration, now time.Time) *inflightWork {
	work := &inflightWork{address: at, phase: finished, content: what}
	if d.inflight[at.key] == nil {
		d.inflight[at.key] = map[string]*inflightWork{}
	}
	d.inflight[at.key][at.cluster], d.route(at.cluster).inflight[work] = work, true
	if last, ok := d.recent.Peek(at); ok && last.content == what && now.Before(last.wakeAt.Add(slowestStale)) {
		work.retries = last.retries
		if now.Before(last.wakeAt) {
			d.move(work, resting, last.wakeAt)
		}
	} else if delay > 0 {
		d.move(work, resting, now.Add(delay))
	}
	return work
}

// backOff puts off a repeat, for longer each time.
func (d *dispatcher) backOff(work *inflightWork, result event.WorkResult_Result, now time.Time) {
	slowest := slowestFailed
	switch result {
	case event.WorkResult_RESULT_STALE:
		slowest = slowestStale
	case event.WorkResult_RESULT_WAITING, event.WorkResult_RESULT_DONE:
		slowest = slowestWaiting
	default:
	}
	// The scheduler decides the key after reportDelay, for all members at once, and mostly ends the work then.
	decided := reportDelay(d.core, 0)
	if result == event.WorkResult_RESULT_DONE {
		decided = d.reportDelay()
	}
	delay := max(backoff.Delay(firstRetry, slowest, work.retries), 2*decided)
	d.move(work, resting, now.Add(delay))
	work.retries++
}

// move changes a work's phase, and keeps the windows, the queues and the timers in step.
func (d *dispatcher) move(work *inflightWork, to phase, wakeAt time.Time) {
	r, from := d.route(work.cluster), work.phase
	if from == sent {
		r.outstanding[work.class]--
	}
	if from == sent || from == resting {
		d.timed.Delete(work)
		d.stopResting(work)
	}
	work.phase = to
	if to == queued && from != queued {
		r.due = append(r.due, work)
	}
	if to == sent {
		r.outstanding[work.class]++
	}
	if to == sent || to == resting {
		work.wakeAt = wakeAt
		d.timed.ReplaceOrInsert(work)
	}
	d.activate(r)
}

// finish ends a work that is no longer needed.
func (d *dispatcher) finish(work *inflightWork) {
	d.recent.Add(work.address, *work)
	d.drop(work)
}

func (d *dispatcher) drop(work *inflightWork) {
	d.move(work, finished, time.Time{})
	d.setPending(work.address, false)
	delete(d.route(work.cluster).inflight, work)
	delete(d.inflight[work.key], work.cluster)
	if len(d.inflight[work.key]) == 0 {
		delete(d.inflight, work.key)
	}
}

func (d *dispatcher) setPending(at address, pending bool) {
	switch changed := d.core.Index.SetPendingWork(at.cluster, at.key, pending); {
	case changed && pending:
		d.pending++
	case changed:
		d.pending--
	}
}

// advance does a bounded amount of work, and returns when there is more; zero if not before the next event.
func (d *dispatcher) advance(now time.Time) time.Time {
	for work, ok := d.timed.Min(); ok && !work.wakeAt.After(now); work, ok = d.timed.Min() {
		if work.phase == sent && d.route(work.cluster).isBusyBefore(work, now) {
			d.move(work, sent, now.Add(workOverdue))
			continue
		}
		if work.phase == sent {
			errorsTotal.WithLabelValues("overdue").Inc()
			work.losses++
		}
		d.move(work, queued, time.Time{})
	}
	for budget := decisionsPerStep; len(d.active) > 0; budget-- {
		if budget == 0 {
			return now
		}
		r := d.active[0]
		d.active, r.active = d.active[1:], false
		if key, ok := r.next(d.core.Index, d.inflight); ok {
			d.serve(address{key, r.cluster}, now)
			d.activate(r)
		}
	}
	if work, ok := d.timed.Min(); ok {
		return work.wakeAt
	}
	d.verdicts.clear()
	return time.Time{}
}

// serve sends one key's work to a member that has room for it.
func (d *dispatcher) serve(at address, now time.Time) {
	var source workSource
	if v := d.verdicts.get(at); v != nil {
		source = d.sourceOf(v)
	}
	switch work := d.inflight[at.key][at.cluster]; {
	case source.Verdict == nil:
		d.offer(d.verdicts.decide(at.key), bulk, now)
	case source.pending(at.cluster) != nil:
		d.dispatch(source, source.pending(at.cluster), bulk, now)
	case work != nil:
		d.finish(work)
	}
	if d.inflight[at.key][at.cluster] == nil {
		d.setPending(at, false)
		d.wakeUsersIn(at)
	}
}
