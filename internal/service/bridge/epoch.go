package bridge

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/tracing"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// An epochWriter writes one kind's events to the log. It begins each epoch with a marker, numbers the events within
// it, and drops changes that touch only status.
type epochWriter struct {
	log        *eventlog.Log
	writer     *eventlog.Writer
	collection *object.Ref
	key        []byte // For Secrets' digests.
	counter    prometheus.Counter
	// loggedKeyID is the keyID of the epoch that loadPosition found in the log.
	loggedKeyID uint64

	epoch  uint64 // Zero until one is begun.
	counts map[int32]uint64
	// version is the resourceVersion to watch from, and is empty if a list is needed. marked is the last one logged.
	version, marked string
	baseline        uint64 // The newest baseline when the kind was last listed.
	unreadable      bool   // The epoch says that the kind cannot be read.

	// witnesses are the bridge's, and write is the kind's newest. Markers carry them to whoever resumes.
	witnesses *witnesses
	write     *event.WriteWitness

	// The last fingerprint of each object, by the hash of its key. A fingerprint covers the key,
	// so two keys that collide cost a needless event and never a missed one.
	seen map[uint64]uint64
	seed maphash.Seed
}

func newEpochWriter(log *eventlog.Log, collection *object.Ref, witnesses *witnesses) *epochWriter {
	return &epochWriter{
		log: log, collection: collection, witnesses: witnesses, seed: maphash.MakeSeed(),
		counter: eventsTotal.WithLabelValues(collection.GroupKind().String()),
	}
}

// loadPosition finds where the log left off, if anywhere.
func (w *epochWriter) loadPosition(ctx context.Context) error {
	begun, err := w.log.LastEpoch(ctx, w.collection.GroupKind())
	if errors.Is(err, eventlog.ErrNoEvent) {
		return nil
	}
	if err == nil && proto.Equal(begun.GetMarker().GetRef(), w.collection) {
		w.version, w.baseline = loggedVersion(ctx, w.log, begun), begun.GetMarker().GetBaseline()
		w.loggedKeyID = begun.GetMarker().GetKeyId()
	}
	return appendError(err)
}

// loadWitnesses takes over those of the kind's last position. The bridge has had all up to a position since its start.
func (w *epochWriter) loadWitnesses(ctx context.Context, known uint64) error {
	last, err := w.log.LastPosition(ctx, w.collection)
	if errors.Is(err, eventlog.ErrNoEvent) {
		return nil
	}
	m := last.GetMarker()
	w.write = m.GetWrite()
	if last.Position > known {
		w.witnesses.add(w.collection.GroupKind(), m.GetEpoch(), m.GetWrite(), m.GetServers())
	}
	return appendError(err)
}

// loggedVersion returns the resourceVersion up to which an epoch is in the log; "" if its list is not complete.
func loggedVersion(ctx context.Context, log *eventlog.Log, begun event.Entry) string {
	if last, err := log.LastPosition(ctx, begun.Ref()); err == nil && last.GetMarker().GetEpoch() == begun.Position {
		return last.GetMarker().GetResourceVersion()
	}
	return begun.GetMarker().GetResourceVersion() // Only a marker that resumes has one.
}

// reset makes a new list necessary.
func (w *epochWriter) reset() { w.version = "" }

// errAppend ends an epochWriter, which cannot know which of its events were stored.
var errAppend = errors.New("the log does not take events")

func appendError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errAppend, err)
}

func (w *epochWriter) begin(ctx context.Context, m *event.Marker) (err error) {
	m.Ref, m.KeyId, w.baseline = w.collection, keyID(w.key), m.GetBaseline()
	w.writer, w.counts, w.seen, w.unreadable = w.log.Writer(), map[int32]uint64{}, map[uint64]uint64{}, false
	w.epoch, err = w.log.Append(ctx, m.Event())
	return appendError(err)
}

// resume begins an epoch that goes on from the position, unless one is under way.
func (w *epochWriter) resume(ctx context.Context) error {
	if w.epoch != 0 {
		return nil
	}
	w.marked = w.version
	return w.begin(ctx, &event.Marker{
		Type: event.Marker_TYPE_RESUME, ResourceVersion: w.version, Baseline: w.baseline,
	})
}

// markUnreadable logs that the kind cannot be read, once for each baseline.
func (w *epochWriter) markUnreadable(ctx context.Context, baseline uint64, cause error) error {
	w.reset()
	if w.unreadable && w.baseline >= baseline {
		return nil
	}
	err := w.begin(ctx, &event.Marker{
		Type: event.Marker_TYPE_UNKNOWN, Baseline: baseline, Error: strings.ToValidUTF8(cause.Error(), "?"),
	})
	w.unreadable = err == nil
	return err
}

// list logs every object that read visits. The epoch begins only once the hub answers,
// so that a hub which is down or refuses does not fill the log with markers.
func (w *epochWriter) list(
	ctx context.Context, baseline uint64, read func(visit func(raw []byte) error) (version string, err error),
) error {
	begun := false
	var newest *event.WriteWitness
	begin := func() error {
		if begun {
			return nil
		}
		begun = true
		return w.begin(ctx, &event.Marker{Type: event.Marker_TYPE_LIST, Baseline: baseline})
	}
	version, err := read(func(raw []byte) error {
		if err := begin(); err != nil {
			return err
		}
		c := &event.Change{Listed: true}
		_, err := w.append(ctx, raw, c)
		if newest == nil || kube.Older(newest.GetResourceVersion(), c.GetMeta().GetResourceVersion()) {
			newest = witnessOf(w.collection, raw, false)
		}
		return err
	})
	if err == nil {
		err = begin()
	}
	if err != nil {
		return err
	}
	w.version, w.write = version, newest
	w.witnesses.add(w.collection.GroupKind(), w.epoch, newest, nil)
	return w.mark(ctx, event.Marker_TYPE_LISTED)
}

// change logs a watch event, unless it is a bookmark or changes only status.
func (w *epochWriter) change(ctx context.Context, c kube.Change) (logged bool, err error) {
	if c.Type == watch.Bookmark {
		w.bookmark(c.ResourceVersion())
		return false, nil
	}
	write := witnessOf(w.collection, c.Object, c.Type == watch.Deleted)
	w.witnesses.add(w.collection.GroupKind(), w.epoch, write, nil)
	logged, err = w.append(ctx, c.Object, &event.Change{Deleted: write.GetDeleted()})
	if err == nil {
		w.version, w.write = write.GetResourceVersion(), write
	}
	return logged && err == nil, err
}

// bookmark moves the position, but no further than a witness reaches.
func (w *epochWriter) bookmark(version string) {
	if witnessed := w.witnesses.newestServers().GetResourceVersion(); kube.Older(witnessed, version) {
		version = witnessed
	}
	if !kube.Older(version, w.version) {
		w.version = version
	}
}

func (w *epochWriter) append(ctx context.Context, raw []byte, c *event.Change) (logged bool, err error) {
	c.Meta, c.Body, err = object.Read(w.collection, raw, w.key)
	if err != nil {
		// The matcher may then think it deleted. That is safe: the binder checks at the hub before it removes
		// anything.
		errorsTotal.WithLabelValues("object").Inc()
		slog.Warn("an object cannot be read and is left out", "error", err)
		return false, nil
	}
	key := c.GetMeta().Key()
	switch id := maphash.Comparable(w.seed, key); {
	case c.GetDeleted():
		delete(w.seen, id)
		c.Body = nil
	case w.seen[id] == c.GetMeta().GetFingerprint() && !c.GetListed():
		return false, nil
	default:
		w.seen[id] = c.GetMeta().GetFingerprint()
	}
	c.Epoch, c.Shard = w.epoch, int32(w.log.Layout.Shard(key.Namespace))
	w.counts[c.GetShard()]++
	c.Number = w.counts[c.GetShard()]
	w.counter.Inc()
	span := traceChange(c)
	err = appendError(w.writer.Append(span.Into(ctx), c.Event()))
	span.End(err)
	return true, err
}

// traceChange begins the trace of an edit. A list shows no edits, and bindings are Swell's own work.
func traceChange(c *event.Change) tracing.Span {
	if !tracing.Enabled() || c.GetListed() || api.IsBinding(c.GetMeta().Key().Kind) {
		return tracing.Span{}
	}
	span := tracing.Root("bridge.change", c.GetMeta().Key())
	span.Set("swell.resource_version", c.GetMeta().GetResourceVersion())
	if c.GetDeleted() {
		span.Set("swell.deleted", "true")
	}
	return span
}

// position logs the resourceVersion from which a restart may resume.
func (w *epochWriter) position(ctx context.Context) error {
	if w.version == w.marked {
		return nil
	}
	return w.mark(ctx, event.Marker_TYPE_POSITION)
}

// mark logs a marker. It first waits until every earlier event is acknowledged, since a restart resumes after them.
func (w *epochWriter) mark(ctx context.Context, t event.Marker_Type) error {
	err := w.writer.Flush(ctx)
	if err == nil {
		w.marked = w.version
		marker := &event.Marker{
			Type: t, Ref: w.collection, Epoch: w.epoch, ResourceVersion: w.version, Counts: w.counts,
			Write: w.write, Servers: w.witnesses.newestServers(),
		}
		_, err = w.log.Append(ctx, marker.Event())
	}
	return appendError(err)
}
