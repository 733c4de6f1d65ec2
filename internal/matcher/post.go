package matcher

import (
	"cmp"
	"log/slog"
	"math"
	"time"

	"github.com/google/btree"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/object"
)

// A post sees work through to the members. Each member has a route with windows of its own, and no
// task waits for a parcel, so a member that hangs holds up neither the hub nor another member.
//
// What is owed rests in the index. Only work that is under way, or waits for a retry, is a parcel in memory.
type post struct {
	core *core.Core
	send func(d *event.Decision, bulk bool) error

	routes  map[string]*route
	turns   []*route
	parcels map[object.Key]map[string]*parcel
	timed   *btree.BTreeG[*parcel] // Those that are outstanding or resting.
	// settled remembers recent parcels, so that a fight with a member's controller slows down.
	settled *lru.Cache[address, parcel]
	owed    int
}

type address struct {
	key     object.Key
	cluster string
}

// A route is the way to one member.
type route struct {
	cluster     string
	outstanding [2]int    // Of live work, and of the rest.
	due         []*parcel // It may hold parcels that have moved on.
	retried     bool      // The last turn went to one of those.
	walk
}

// A parcel is one template's work for one member.
type parcel struct {
	address
	phase phase // Queued, sent, resting or finished.
	class class // Live or bulk.
	// wakeAt is when it counts as lost, or may be sent again.
	wakeAt time.Time

	content         content
	strikes, losses int
}

// content tells a repeat from new work.
type content struct {
	verb                event.Work_Verb
	digest              string
	overwrite, preserve bool
}

const (
	// routeWindow is how much live work, and how much of the rest, a partition has outstanding for one member.
	routeWindow = 64
	// workOverdue is how long work may go without a receipt before it is sent again.
	workOverdue = 10 * time.Second
	// slowestWaiting is how often work is tried that waits for something else to arrive in the member.
	slowestWaiting = 15 * time.Second
	// unhurried is how long a dependency stays after its last workload, whose binding may just be coming back.
	unhurried = 2 * time.Second
)

func newPost(c *core.Core, send func(*event.Decision, bool) error) *post {
	settled, _ := lru.New[address, parcel](1024) // Only a size below one fails.
	p := &post{
		core: c, send: send, routes: map[string]*route{}, parcels: map[object.Key]map[string]*parcel{}, settled: settled,
		timed: btree.NewG(16, func(a, b *parcel) bool {
			return cmp.Or(a.wakeAt.Compare(b.wakeAt), a.key.Compare(b.key), cmp.Compare(a.cluster, b.cluster)) < 0
		}),
	}
	for _, cluster := range c.Index.Creditors() {
		p.owed += c.Index.Count(index.Owed(cluster), math.MaxInt)
		p.route(cluster).rewind("")
	}
	return p
}

func (p *post) route(cluster string) *route {
	if p.routes[cluster] == nil {
		p.routes[cluster] = &route{cluster: cluster}
		p.turns = append(p.turns, p.routes[cluster])
	}
	return p.routes[cluster]
}

// note takes in what an event says of members.
func (p *post) note(e event.Entry, effect core.Effect, now time.Time) {
	switch report, changed := e.GetReport(), e.GetChange().GetMeta().Key(); {
	case report.GetReceipt() != nil:
		// Work is conditional, so the receipt of an earlier one can at worst cause a needless repeat.
		if one := p.parcels[report.GetRef().Key()][report.GetCluster()]; one != nil && one.phase == sent {
			one.losses = 0
			p.strike(one, report.GetReceipt().GetResult(), now)
		}
	case e.GetSurvey() != nil && e.GetSurvey().GetType() != event.Survey_TYPE_END:
		// What is under way is void, and the end of the next survey has it all decided again.
		p.each(e.GetSurvey().GetCluster(), p.drop)
	case changed.Kind == api.Cluster && effect.Changed:
		// It may be an approval, or an API that work has waited for.
		p.each(changed.Name, func(one *parcel) {
			if one.phase == resting {
				p.move(one, queued, time.Time{})
			}
		})
	}
}

func (p *post) each(cluster string, visit func(*parcel)) {
	for _, byCluster := range p.parcels {
		if one := byCluster[cluster]; one != nil {
			visit(one)
		}
	}
}

// offer takes in a verdict: it sends what members are owed, as far as their windows allow, and lets go of the rest.
func (p *post) offer(v *core.Verdict, c class, now time.Time) {
	for cluster, one := range p.parcels[v.Key] {
		if owed := v.Delivery.Copy(cluster); one.phase != sent && (owed == nil || owed.Owed() == nil) {
			p.settled.Add(one.address, *one)
			p.drop(one)
		}
	}
	if v.Delivery != nil {
		for _, owed := range v.Delivery.Copies {
			if owed.Owed() != nil {
				p.dispatch(v, owed, min(c, bulk), now)
			}
		}
	}
}

func (p *post) dispatch(v *core.Verdict, owed *core.Copy, c class, now time.Time) {
	w, at, r := owed.Owed(), address{v.Key, owed.Cluster}, p.route(owed.Cluster)
	what := content{w.GetVerb(), w.GetDigest(), w.GetOverwrite(), w.GetPreserve()}
	one := p.parcels[at.key][at.cluster]
	if one != nil && (one.phase == sent || one.phase == resting && one.content == what) {
		return
	}
	if one != nil && one.content == what || r.outstanding[c] >= routeWindow {
		c = bulk
	}
	room := r.outstanding[c] < routeWindow
	if one == nil {
		if p.setOwed(at, true); !room {
			r.rewind(index.OwedPlace(at.cluster, at.key))
			return
		}
		if one = p.wrap(at, what, owed.Unhurried, now); one.phase == resting {
			return
		}
	}
	if one.content != what {
		one.content, one.strikes = what, 0
	}
	if !room {
		p.move(one, queued, time.Time{})
		return
	}
	if err := p.send(core.Work(v, owed), c != live); err != nil {
		errorsTotal.WithLabelValues("send").Inc()
		slog.Debug("work could not be sent", "object", at.key, "cluster", at.cluster, "error", err)
		p.strike(one, event.Receipt_RESULT_STALE, now)
		return
	}
	worksTotal.WithLabelValues(w.GetVerb().Word()).Inc()
	one.class = c
	p.move(one, sent, now.Add(min(workOverdue<<min(one.losses, 8), slowestFailed)))
}

// wrap makes a parcel. It is resting if it must not be sent yet.
func (p *post) wrap(at address, what content, later bool, now time.Time) *parcel {
	one := &parcel{address: at, phase: finished, content: what}
	if p.parcels[at.key] == nil {
		p.parcels[at.key] = map[string]*parcel{}
	}
	p.parcels[at.key][at.cluster] = one
	if last, ok := p.settled.Peek(at); ok && last.content == what && now.Before(last.wakeAt.Add(slowestStale)) {
		if one.strikes = last.strikes; now.Before(last.wakeAt) {
			p.move(one, resting, last.wakeAt)
		}
	} else if later {
		p.move(one, resting, now.Add(unhurried))
	}
	return one
}

// strike puts off a repeat, for longer each time.
func (p *post) strike(one *parcel, result event.Receipt_Result, now time.Time) {
	slowest := slowestFailed
	switch result {
	case event.Receipt_RESULT_STALE:
		slowest = slowestStale
	case event.Receipt_RESULT_WAITING, event.Receipt_RESULT_DONE:
		slowest = slowestWaiting
	default:
	}
	p.move(one, resting, now.Add(min(firstRetry<<min(one.strikes, 16), slowest)))
	one.strikes++
}

// move changes a parcel's phase, and keeps the windows, the queues and the timers in step.
func (p *post) move(one *parcel, to phase, wakeAt time.Time) {
	r := p.route(one.cluster)
	if one.phase == sent {
		r.outstanding[one.class]--
	}
	if one.phase == sent || one.phase == resting {
		p.timed.Delete(one)
	}
	if to == queued && one.phase != queued {
		r.due = append(r.due, one)
	}
	if one.phase = to; to == sent {
		r.outstanding[one.class]++
	}
	if to == sent || to == resting {
		one.wakeAt = wakeAt
		p.timed.ReplaceOrInsert(one)
	}
}

func (p *post) drop(one *parcel) {
	p.move(one, finished, time.Time{})
	p.setOwed(one.address, false)
	if delete(p.parcels[one.key], one.cluster); len(p.parcels[one.key]) == 0 {
		delete(p.parcels, one.key)
	}
}

func (p *post) setOwed(at address, owed bool) {
	switch changed := p.core.Index.SetOwed(at.cluster, at.key, owed); {
	case changed && owed:
		p.owed++
	case changed:
		p.owed--
	}
}

// advance does a bounded amount of work, and returns when there is more; zero if not before the next event.
func (p *post) advance(now time.Time) time.Time {
	for one, ok := p.timed.Min(); ok && !one.wakeAt.After(now); one, ok = p.timed.Min() {
		if one.phase == sent {
			errorsTotal.WithLabelValues("overdue").Inc()
			one.losses++
		}
		p.move(one, queued, time.Time{})
	}
	for budget, idle := decisionsPerStep, 0; idle < len(p.turns); {
		if budget == 0 {
			return now
		}
		r := p.turns[0]
		p.turns = append(p.turns[1:], r)
		key, ok := p.next(r)
		if idle++; !ok {
			continue
		}
		budget, idle = budget-1, 0
		p.offer(p.core.Decide(key), bulk, now)
		if p.parcels[key][r.cluster] == nil {
			p.setOwed(address{key, r.cluster}, false)
		}
	}
	if one, ok := p.timed.Min(); ok {
		return one.wakeAt
	}
	return time.Time{}
}

// next returns a key that a member with room is owed. Retries and new work take turns.
func (p *post) next(r *route) (object.Key, bool) {
	for r.outstanding[bulk] < routeWindow && (len(r.due) > 0 || len(r.passes) > 0) {
		if r.retried = len(r.passes) == 0 || len(r.due) > 0 && !r.retried; r.retried {
			one := r.due[0]
			if r.due[0], r.due = nil, r.due[1:]; one.phase == queued {
				return one.key, true
			}
			continue
		}
		for key, after := range p.core.Index.Walk(index.Owed(r.cluster), r.passes[0]) {
			if r.passes[0] = after; p.parcels[key][r.cluster] == nil {
				return key, true
			}
		}
		r.passes = r.passes[1:]
	}
	return object.Key{}, false
}
