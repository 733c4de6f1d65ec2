package replay

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/redact"
)

// A corePair maps the digests of a log to those of its redacted export. A work's digest covers the rendered
// object, so on a redacted log the core computes other digests than the members reported, and every copy would
// look outdated. One core reads the log as it is and the other as redacted, and their digests are paired.
type corePair struct {
	plain, redacted *core.Core
	// dirty is empty between events, unless the partition is blocked.
	dirty map[object.Key]bool
}

// pairDigests tells the redactor of every digest that the core wants on the way through the slice.
func (x *exporter) pairDigests(ctx context.Context, filter eventlog.Filter, start uint64) error {
	if delivers, err := x.everDelivers(ctx, start); err != nil || !delivers {
		return err
	}
	partitions, err := x.Partitions(x.slice.Namespace)
	if err != nil {
		return err
	}
	cores, err := scratch(append(partitions, partitions...), true)
	if err != nil {
		return err
	}
	all := make([]corePair, len(partitions))
	for i := range all {
		all[i] = corePair{cores[i], cores[len(all)+i], map[object.Key]bool{}}
	}
	for e, err := range x.Events(ctx, filter, start-1) {
		if err != nil || e.Position > x.slice.Until {
			return err
		}
		x.progress("rendering", e.Position-start, x.slice.Until-start)
		redacted := event.Entry{Event: proto.CloneOf(e.Event), Position: e.Position, Time: e.Time}
		x.redactor.Event(redacted.Event)
		for i := range all {
			all[i].play(e, redacted, x.redactor)
		}
	}
	return nil
}

func (l *Log) everDelivers(ctx context.Context, start uint64) (bool, error) {
	for e, err := range l.Events(ctx, eventlog.OfEpochs(), start-1) {
		if err != nil || e.GetCatalog().GetSettings().GetDeliver() {
			return true, err
		}
	}
	return false, nil
}

func (t *corePair) play(plain, redacted event.Entry, r *redact.Redactor) {
	t.redacted.Apply(redacted)
	// What a member or a binder says changes nothing that is rendered, unless it is a webhook's answer.
	if effect := t.plain.Apply(plain); plain.GetReport() == nil && !plain.GetOutcome().Routine() {
		for key := range t.plain.Dirtied(effect) {
			t.dirty[key] = true
		}
	}
	if len(t.dirty) == 0 || t.plain.Blocker() != "" {
		return
	}
	for key := range t.dirty {
		if wanted := t.plain.Decide(key).Delivery; wanted != nil && len(wanted.Copies) > 0 {
			other := t.redacted.Decide(key).Delivery
			for _, c := range wanted.Copies {
				if match := other.Copy(c.Cluster); match != nil {
					r.Pair(c.Digest, match.Digest)
				}
			}
		}
	}
	t.dirty = map[object.Key]bool{}
}
