package eventlog

import (
	"context"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/nats-io/nats.go/jetstream"
	"go.opentelemetry.io/otel/trace"

	"github.com/swell-io/swell/internal/model/event"
)

// FollowWork feeds the work that is decided from now on. Nothing earlier is needed: after a resync, the matcher sends
// again whatever is still to be done.
//
// It is the work for all members, since NATS looks at each message once for every consumer.
func (l *Log) FollowWork(ctx context.Context) (*Feed[event.Order], error) {
	span, err := l.DecisionSpan(ctx)
	if err != nil {
		return nil, err
	}
	read := func(msg jetstream.Msg, meta *jetstream.MsgMetadata) (event.Order, error) {
		l.workTraces.keep(meta.Sequence.Stream, traceOf(msg))
		return readOrder(msg, meta)
	}
	return followUntilDone(ctx, l, decisionsStream, Filter{[]string{workGroup + ".*.*.*"}}, span.Last, read)
}

// TakeTrace returns, once, the span that sent an order of FollowWork. It is not valid if there is none.
func (l *Log) TakeTrace(order event.Order) trace.SpanContext {
	w := &l.workTraces
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bySequence == nil {
		return trace.SpanContext{}
	}
	parent, _ := w.bySequence.Peek(order.Sequence)
	w.bySequence.Remove(order.Sequence)
	return parent
}

// workTraces keep the spans of recent work while it waits in a courier. The work of other couriers' members is never
// taken, and drops out.
type workTraces struct {
	mu         sync.Mutex
	bySequence *simplelru.LRU[uint64, trace.SpanContext] // Nil until a work is traced.
}

func (w *workTraces) keep(sequence uint64, parent trace.SpanContext) {
	if !parent.IsValid() {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bySequence == nil {
		w.bySequence, _ = simplelru.NewLRU[uint64, trace.SpanContext](1<<14, nil) // Only a size below one fails.
	}
	w.bySequence.Add(sequence, parent)
}
