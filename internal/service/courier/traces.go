package courier

import (
	"errors"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/trace"

	"github.com/swell-io/swell/internal/infra/tracing"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// workSpans time each traced work from its offer to the agent until its result, wherever that agent runs.
// The zero value is ready for use.
type workSpans struct {
	mu sync.Mutex
	// open has each key's spans, the oldest first.
	open  map[object.Key][]workSpan
	count int
}

type workSpan struct {
	tracing.Span
	sequence uint64
}

func (w *workSpans) begin(parent trace.SpanContext, order event.Order) {
	if !parent.IsValid() {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.count >= mostOpen {
		return // An agent that answers nothing must not fill the courier's memory.
	}
	span := tracing.Child(parent, "courier."+order.GetWork().GetVerb().Word(), order.Key())
	span.Set("swell.cluster", order.GetWork().GetCluster())
	if w.open == nil {
		w.open = map[object.Key][]workSpan{}
	}
	w.open[order.Key()] = append(w.open[order.Key()], workSpan{span, order.Sequence})
	w.count++
}

// end takes in a work's result. The key's earlier works will get none, since this one has replaced them in the agent's
// queue.
func (w *workSpans) end(key object.Key, result *event.WorkResult) {
	w.mu.Lock()
	defer w.mu.Unlock()
	left := slices.DeleteFunc(w.open[key], func(span workSpan) bool {
		var failure error
		switch {
		case span.sequence > result.GetDecision():
			return false
		case span.sequence < result.GetDecision():
			span.Set("swell.result", "replaced")
		case result.GetResult() == event.WorkResult_RESULT_FAILED:
			failure = errors.New(result.GetMessage())
			fallthrough
		default:
			span.Set("swell.result", result.GetResult().Word())
			span.Set("swell.message", result.GetMessage())
		}
		span.End(failure)
		w.count--
		return true
	})
	if len(left) > 0 {
		w.open[key] = left
	} else {
		delete(w.open, key)
	}
}

// abandon ends the spans of the work that the session's end has cut short.
func (w *workSpans) abandon(cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, spans := range w.open {
		for _, span := range spans {
			span.End(cause)
		}
	}
	w.open, w.count = nil, 0
}
