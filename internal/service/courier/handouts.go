package courier

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

const (
	// A work is open until its result, but at most for this long, for this many questions, and among this many.
	// The matcher repeats a work that is cut short by any of these.
	openFor                 = 5 * time.Minute
	mostQuestions, mostOpen = 256, 4096
	// concurrentQuestions is how many of one agent's are answered at once.
	concurrentQuestions = 16
)

// handouts are the works that a remote agent has been sent. It can report on those alone, and read at the hub only what
// they name. So it gets a Secret only while the core has work that applies that Secret in its member.
type handouts struct {
	// hasCopy reports whether the agent has reported a copy.
	hasCopy func(object.Key) bool
	turns   chan struct{}

	mu sync.Mutex
	// lastID starts at random, so that the work of an earlier session is not taken for one of this.
	lastID uint64
	open   *simplelru.LRU[uint64, *handout]
}

type handout struct {
	order     event.Order
	sent      time.Time
	questions int
}

func newHandouts(hasCopy func(object.Key) bool) *handouts {
	open, _ := simplelru.NewLRU[uint64, *handout](mostOpen, nil) // Only a size below one fails.
	return &handouts{
		hasCopy: hasCopy, turns: make(chan struct{}, concurrentQuestions), lastID: rand.Uint64(), open: open,
	}
}

// add returns what the agent gets of a work.
func (h *handouts) add(order event.Order) *pull.Work {
	w := &pull.Work{Subject: order.GetSubject(), Work: order.GetWork(), Bulk: order.Bulk}
	if order.GetWork().GetVerb() != event.Work_VERB_APPLY {
		// An agent can cause such a work by reporting any name. It must not learn what the hub has under that name.
		w.Subject, w.Work = &event.Assumption{Ref: order.GetSubject().GetRef()}, proto.CloneOf(order.GetWork())
		w.Work.Needs = slices.DeleteFunc(w.Work.Needs, func(user *event.Prerequisite) bool {
			return !h.hasCopy(user.GetRef().Key())
		})
	} else if work := w.GetWork(); work.GetRetentionWebhook() != nil || work.GetRenderSpec().GetRevisionWebhook() != nil {
		w.Work = withoutWebhooks(work)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, old, ok := h.open.GetOldest(); ok && time.Since(old.sent) > openFor; _, old, ok = h.open.GetOldest() {
		h.open.RemoveOldest()
	}
	h.lastID++
	w.Id = h.lastID
	h.open.Add(w.GetId(), &handout{order: order, sent: time.Now()})
	return w
}

// withoutWebhooks hides their addresses, since only the courier calls them. The agent learns that there is one for
// Retain.
func withoutWebhooks(work *event.Work) *event.Work {
	work = proto.CloneOf(work)
	work.RenderSpec.RevisionWebhook = nil
	if work.GetRetentionWebhook() != nil {
		work.RetentionWebhook = []byte("{}")
	}
	return work
}

// conclude returns the report of a work's result; nil if that work is not open.
func (h *handouts) conclude(r *pull.Result) *event.Report {
	h.mu.Lock()
	defer h.mu.Unlock()
	work, open := h.open.Peek(r.GetWork())
	if !open {
		return nil
	}
	h.open.Remove(r.GetWork())
	return transport.ResultOf(work.order, transport.ErrorOf(r.GetResult()))
}

// awaitTurn returns a function to call once the question is answered.
func (h *handouts) awaitTurn(ctx context.Context) (done func()) {
	select {
	case h.turns <- struct{}{}:
		return func() { <-h.turns }
	case <-ctx.Done():
		return func() {}
	}
}

var (
	errNotOpen = &transport.DeclinedError{Result: event.WorkResult_RESULT_STALE, Message: "the work is no longer open"}
	errNotOwn  = errors.New("the agent asks for something that its work does not name")
)

func (h *handouts) answer(ctx context.Context, hub transport.Transport, q *pull.Question) *pull.Answer {
	a := &pull.Answer{Id: q.GetId()}
	if q.GetType() == pull.Question_TYPE_FLUSH {
		hub.Flush()
	} else if err := h.ask(ctx, hub, q, a); err != nil {
		return &pull.Answer{Id: q.GetId(), Failure: transport.ResultOf(event.Order{}, err).GetWorkResult()}
	}
	return a
}

func (h *handouts) ask(ctx context.Context, hub transport.Transport, q *pull.Question, a *pull.Answer) (err error) {
	d := h.decisionOf(q.GetWork())
	switch {
	case d == nil:
		return errNotOpen
	case q.GetType() == pull.Question_TYPE_CONFIRM:
		return hub.Confirm(ctx, d)
	case d.GetWork().GetVerb() != event.Work_VERB_APPLY || !h.names(d, q.GetNeeds()):
		return errNotOwn
	}
	switch q.GetType() {
	case pull.Question_TYPE_COMPLETE:
		completion, err := hub.Complete(ctx, d, q.GetNeeds())
		if len(d.GetWork().GetBody()) == 0 {
			a.Body = completion.Body
		}
		a.Needs = completion.Needs
		return err
	case pull.Question_TYPE_SOURCES:
		sources, err := hub.Sources(ctx, d, q.GetNeeds())
		for _, s := range sources {
			ref := &object.Ref{
				Group: s.Key.Kind.Group, Kind: s.Key.Kind.Kind, Namespace: s.Key.Namespace, Name: s.Key.Name,
			}
			a.Sources = append(a.Sources, &pull.Source{Ref: ref, Digest: s.Digest})
		}
		return err
	case pull.Question_TYPE_SCHEMA:
		a.Body, err = hub.Schema(ctx, d)
		return err
	case pull.Question_TYPE_RETAIN:
		a.Body, err = hub.Retain(ctx, d, q.GetDesired(), q.GetObserved())
		return err
	default:
		return errors.New("the courier does not know that question: upgrade it")
	}
}

// decisionOf counts a question about a work. It returns nil unless that is open.
func (h *handouts) decisionOf(id uint64) *event.Decision {
	h.mu.Lock()
	defer h.mu.Unlock()
	work, open := h.open.Peek(id)
	if !open || time.Since(work.sent) > openFor || work.questions >= mostQuestions {
		return nil
	}
	work.questions++
	return work.order.Decision
}

// names reports whether each of some needs is the work's own, or an envelope beside it that has a copy in the member.
func (h *handouts) names(d *event.Decision, needs []*event.Prerequisite) bool {
	own := d.GetWork().GetNeeds()
	foreign := func(need *event.Prerequisite) bool {
		key := need.GetRef().Key()
		rival := &event.Prerequisite{Ref: event.EnvelopeRef(d.Key().Namespace, key.Name)}
		if api.IsEnvelope(key.Kind) && proto.Equal(need, rival) && h.hasCopy(key) {
			return false
		}
		return !slices.ContainsFunc(own, func(n *event.Prerequisite) bool { return proto.Equal(n, need) })
	}
	return len(needs) <= len(own)+1 && !slices.ContainsFunc(needs, foreign)
}
