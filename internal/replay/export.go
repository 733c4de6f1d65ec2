package replay

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/archive"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/redact"
)

// A Slice says what to export.
type Slice struct {
	// Window bounds the decisions. The events begin at the last baseline before it, so that they can be replayed.
	Window
	// Namespace keeps one namespace's objects, and the cluster-scoped ones that their decisions read.
	Namespace string
	Redact    bool
}

// Export writes a slice of the log as an archive.
func (l *Log) Export(ctx context.Context, to io.Writer, s Slice) (contents archive.Contents, err error) {
	header, events, decisions := l.Header, eventlog.Filter{}, eventlog.Filter{}
	header.Namespace, header.Redacted = cmp.Or(s.Namespace, l.Namespace), s.Redact || l.Redacted
	if s.Namespace != "" {
		events, decisions = eventlog.OfPartition(l.Layout.Of(s.Namespace)), eventlog.OfShard(l.Layout.Shard(s.Namespace))
		err = l.Covers(s.Namespace)
	}
	if err == nil {
		header.Start, err = l.baseline(ctx, s.From)
	}
	if err != nil {
		return contents, err
	}
	w, err := archive.NewWriter(to, header)
	if err != nil {
		return contents, err
	}
	x := exporter{Log: l, slice: s, to: w, dropped: map[series]uint64{}}
	if s.Redact {
		x.redactor = redact.New()
		if err := x.eachDecision(ctx, decisions, "reading decisions", func(o event.Order) error {
			x.redactor.Learn(o.Decision)
			return nil
		}); err != nil {
			return contents, err
		}
		if err := x.pairDigests(ctx, events, header.Start); err != nil {
			return contents, err
		}
	}
	if err := x.events(ctx, events, header.Start); err != nil {
		return contents, err
	}
	if err := x.eachDecision(ctx, decisions, "exporting decisions", x.decision); err != nil {
		return contents, err
	}
	return w.Close()
}

// baseline returns where the last baseline began that was complete by a position; the log's start if none was.
func (l *Log) baseline(ctx context.Context, by uint64) (uint64, error) {
	start := l.Start
	if by <= start {
		return start, nil
	}
	for e, err := range l.Events(ctx, eventlog.OfBaselines(), 0) {
		if err != nil || e.Position > by {
			return start, err
		}
		start = max(start, e.GetBaseline().GetStart())
	}
	return start, nil
}

type exporter struct {
	*Log
	slice    Slice
	to       *archive.Writer
	redactor *redact.Redactor // Nil for none.
	dropped  map[series]uint64
}

// A series is the changes that are numbered together.
type series struct {
	epoch uint64
	shard int32
}

func (x *exporter) decision(o event.Order) error {
	if !x.keeps(o.Key()) || !x.slice.holds(o.GetPosition()) {
		return nil
	}
	if x.redactor != nil {
		x.redactor.Decision(o.Decision)
	}
	return x.to.Decision(o)
}

func (x *exporter) keeps(key object.Key) bool {
	return x.slice.Namespace == "" || x.slice.Namespace == key.Namespace
}

func (x *exporter) events(ctx context.Context, filter eventlog.Filter, start uint64) error {
	for e, err := range x.Events(ctx, filter, start-1) {
		if err != nil || e.Position > x.slice.Until {
			return err
		}
		x.progress("exporting events", e.Position-start, x.slice.Until-start)
		if e.GetBody() == nil || x.slice.Namespace != "" && !x.narrow(e.Event) {
			continue
		}
		if x.redactor != nil {
			x.redactor.Event(e.Event)
		}
		if err := x.to.Event(e); err != nil {
			return err
		}
	}
	return nil
}

// narrow reports false for an event about another namespace. It numbers the rest as if there had been
// none such, since the core takes a gap for a loss. A real loss still shows.
func (x *exporter) narrow(e *event.Event) bool {
	key := e.Ref().Key()
	switch ch, m := e.GetChange(), e.GetMarker(); {
	case m != nil:
		for shard := range m.GetCounts() {
			m.Counts[shard] -= x.dropped[series{m.GetEpoch(), shard}]
		}
	case ch != nil && (x.keeps(key) || slices.Contains(api.Global, key.Kind)):
		ch.Number -= x.dropped[series{ch.GetEpoch(), ch.GetShard()}]
	case ch != nil:
		x.dropped[series{ch.GetEpoch(), ch.GetShard()}]++
		return false
	case e.GetOutcome() != nil, e.GetReport() != nil:
		return x.keeps(key)
	}
	return true
}
