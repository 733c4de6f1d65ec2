package replay

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/export"
	"github.com/swell-io/swell/internal/query/redact"
)

// A Slice says what to export.
type Slice struct {
	// Window bounds the decisions. The events begin at the last baseline before it, so that they can be replayed.
	Window
	// Namespace keeps one namespace's objects, and the cluster-scoped ones that their decisions read.
	Namespace string
	Redact    bool
}

// Export writes a slice of the log as an export file.
func (l *Log) Export(ctx context.Context, to io.Writer, s Slice) (contents export.Contents, err error) {
	header, events, decisions := l.Header, eventlog.Filter{}, eventlog.Filter{}
	header.Namespace, header.Redacted = cmp.Or(s.Namespace, l.Namespace), s.Redact || l.Redacted
	if s.Namespace != "" {
		events = eventlog.OfPartition(l.Layout.Of(s.Namespace))
		decisions = eventlog.OfShard(l.Layout.Shard(s.Namespace))
		err = l.Covers(s.Namespace)
	}
	if err == nil {
		header.Start, err = l.baseline(ctx, s.From)
	}
	if err != nil {
		return contents, err
	}
	w, err := export.NewWriter(to, header)
	if err != nil {
		return contents, err
	}
	x := exporter{Log: l, slice: s, to: w, dropped: map[series]uint64{}, others: map[object.Key]int{}}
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
	to       *export.Writer
	redactor *redact.Redactor // Nil for none.
	dropped  map[series]uint64
	// others numbers the objects of other namespaces whose removals a brake has counted, or that have reserved room.
	others map[object.Key]int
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

// narrow reports false for an event about another namespace. It renumbers the other events,
// since the core treats a gap in the numbers as lost events. A real loss still shows.
func (x *exporter) narrow(e *event.Event) bool {
	key := e.Ref().Key()
	switch ch, m := e.GetChange(), e.GetMarker(); {
	case m != nil:
		for shard := range m.GetCounts() {
			m.Counts[shard] -= x.dropped[series{m.GetEpoch(), shard}]
		}
	case ch != nil && (x.keeps(key) || key == object.Key{Kind: api.Namespace, Name: x.slice.Namespace} ||
		slices.Contains(api.Global, key.Kind)):
		ch.Number -= x.dropped[series{ch.GetEpoch(), ch.GetShard()}]
	case ch != nil:
		x.dropped[series{ch.GetEpoch(), ch.GetShard()}]++
		return false
	case e.GetOutcome() != nil, e.GetReport() != nil:
		return x.keeps(key)
	case e.GetBrake().GetRef() != nil && !x.keeps(e.GetBrake().GetRef().Key()):
		x.anonymize(e.GetBrake())
	case e.GetReservation() != nil && !x.keeps(e.GetReservation().GetRef().Key()):
		x.anonymizeReservation(e.GetReservation())
	case e.GetCapacity() != nil:
		for _, q := range e.GetCapacity().GetQuotas() {
			if q.GetNamespace() != x.slice.Namespace {
				q.Namespace, q.Name = x.standIn(q.GetNamespace()), "other"
			}
		}
	}
	return true
}

// anonymize replaces the name in a brake event about another namespace. The event has to stay, since the brake
// counts the removals of all namespaces.
func (x *exporter) anonymize(b *event.BrakeEvent) {
	b.Ref, b.Uid = &object.Ref{Kind: "Other", Name: x.number(b.GetRef().Key())}, ""
	if r := b.GetRequest(); r != nil {
		r.Namespace, r.Crd = nil, nil
	}
}

// anonymizeReservation does the same, since all namespaces spend the same room. What the pods need has to stay.
func (x *exporter) anonymizeReservation(r *event.Reservation) {
	key := r.GetRef().Key()
	r.Ref = &object.Ref{Kind: "Other", Namespace: x.standIn(key.Namespace), Name: x.number(key)}
	r.AffinityGroup, r.AntiAffinityGroup = x.standIn(r.GetAffinityGroup()), x.standIn(r.GetAntiAffinityGroup())
}

// standIn replaces a name, which may be empty, by one that no namespace can have.
func (x *exporter) standIn(name string) string {
	if name == "" {
		return ""
	}
	return "Other" + x.number(object.Key{Name: name})
}

func (x *exporter) number(key object.Key) string {
	if x.others[key] == 0 {
		x.others[key] = len(x.others) + 1
	}
	return strconv.Itoa(x.others[key])
}
