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

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// A journal writes one kind's events: framed by markers, numbered, and without changes of status.
type journal struct {
	log        *eventlog.Log
	writer     *eventlog.Writer
	collection *object.Ref
	key        []byte // For Secrets' digests.
	counter    prometheus.Counter
	// recalledKey is the keyID of the epoch that recall found.
	recalledKey uint64

	epoch  uint64 // Zero until one is begun.
	counts map[int32]uint64
	// version is where a watch goes on, and is empty if a list is needed. Marked is the last one logged.
	version, marked string
	baseline        uint64 // The newest when the kind was last listed.
	refused         bool   // The epoch says that the kind cannot be read.

	// The last fingerprint of each object, by the hash of its key. A fingerprint covers the key,
	// so two keys that collide cost a needless event and never a missed one.
	seen map[uint64]uint64
	seed maphash.Seed
}

func newJournal(log *eventlog.Log, collection *object.Ref) *journal {
	return &journal{
		log: log, collection: collection, seed: maphash.MakeSeed(),
		counter: eventsTotal.WithLabelValues(collection.GroupKind().String()),
	}
}

// recall finds where the log left off, if anywhere.
func (j *journal) recall(ctx context.Context) error {
	begun, err := j.log.LastEpoch(ctx, j.collection.GroupKind())
	if errors.Is(err, eventlog.ErrNoEvent) {
		return nil
	}
	if err == nil && proto.Equal(begun.GetMarker().GetRef(), j.collection) {
		j.version, j.baseline = reached(ctx, j.log, begun), begun.GetMarker().GetBaseline()
		j.recalledKey = begun.GetMarker().GetKeyId()
	}
	return j.failed(err)
}

// reached returns the resourceVersion up to which an epoch is in the log; "" if its list is not complete.
func reached(ctx context.Context, log *eventlog.Log, begun event.Entry) string {
	if last, err := log.LastPosition(ctx, begun.Ref()); err == nil && last.GetMarker().GetEpoch() == begun.Position {
		return last.GetMarker().GetResourceVersion()
	}
	return begun.GetMarker().GetResourceVersion() // Only a marker that resumes has one.
}

func (j *journal) forget() { j.version = "" }

// errAppend ends a journal, which cannot know which of its events were stored.
var errAppend = errors.New("the log does not take events")

func (j *journal) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errAppend, err)
}

func (j *journal) begin(ctx context.Context, m *event.Marker) (err error) {
	m.Ref, m.KeyId, j.baseline = j.collection, keyID(j.key), m.GetBaseline()
	j.writer, j.counts, j.seen, j.refused = j.log.Writer(), map[int32]uint64{}, map[uint64]uint64{}, false
	j.epoch, err = j.log.Append(ctx, m.Event())
	return j.failed(err)
}

// resume begins an epoch that goes on from the position, unless one is under way.
func (j *journal) resume(ctx context.Context) error {
	if j.epoch != 0 {
		return nil
	}
	j.marked = j.version
	return j.begin(ctx, &event.Marker{Type: event.Marker_TYPE_RESUME, ResourceVersion: j.version, Baseline: j.baseline})
}

// unknown logs that the kind cannot be read, unless that is the last that the log heard of it.
func (j *journal) unknown(ctx context.Context, baseline uint64, cause error) error {
	j.forget()
	if j.refused && j.baseline >= baseline {
		return nil
	}
	err := j.begin(ctx, &event.Marker{Type: event.Marker_TYPE_UNKNOWN, Baseline: baseline, Error: strings.ToValidUTF8(cause.Error(), "?")})
	j.refused = err == nil
	return err
}

// list logs every object that read visits. The epoch begins only once the hub answers,
// so that a hub which is down or refuses does not fill the log with markers.
func (j *journal) list(ctx context.Context, baseline uint64, read func(visit func(raw []byte) error) (version string, err error)) error {
	begun := false
	begin := func() error {
		if begun {
			return nil
		}
		begun = true
		return j.begin(ctx, &event.Marker{Type: event.Marker_TYPE_LIST, Baseline: baseline})
	}
	version, err := read(func(raw []byte) error {
		if err := begin(); err != nil {
			return err
		}
		_, err := j.append(ctx, raw, &event.Change{Listed: true})
		return err
	})
	if err == nil {
		err = begin()
	}
	if err != nil {
		return err
	}
	j.version = version
	return j.mark(ctx, event.Marker_TYPE_LISTED)
}

// change logs what a watch saw, and reports whether that was news.
func (j *journal) change(ctx context.Context, c kube.Change) (logged bool, err error) {
	if c.Type != watch.Bookmark {
		if logged, err = j.append(ctx, c.Object, &event.Change{Deleted: c.Type == watch.Deleted}); err != nil {
			return false, err
		}
	}
	j.version = c.ResourceVersion()
	return logged, nil
}

func (j *journal) append(ctx context.Context, raw []byte, c *event.Change) (logged bool, err error) {
	if c.Meta, c.Body, err = object.Read(j.collection, raw, j.key); err != nil {
		// If it is taken for deleted, the binder finds it at the hub and removes nothing.
		errorsTotal.WithLabelValues("object").Inc()
		slog.Warn("an object cannot be read and is left out", "error", err)
		return false, nil
	}
	key := c.GetMeta().Key()
	switch id := maphash.Comparable(j.seed, key); {
	case c.GetDeleted():
		delete(j.seen, id)
		c.Body = nil
	case j.seen[id] == c.GetMeta().GetFingerprint():
		return false, nil
	default:
		j.seen[id] = c.GetMeta().GetFingerprint()
	}
	c.Epoch, c.Shard = j.epoch, int32(j.log.Layout.Shard(key.Namespace))
	j.counts[c.GetShard()]++
	c.Number = j.counts[c.GetShard()]
	j.counter.Inc()
	return true, j.failed(j.writer.Append(ctx, c.Event()))
}

// position logs where a restart may go on.
func (j *journal) position(ctx context.Context) error {
	if j.version == j.marked {
		return nil
	}
	return j.mark(ctx, event.Marker_TYPE_POSITION)
}

// mark waits until every earlier event is acknowledged, since the marker vouches for them.
func (j *journal) mark(ctx context.Context, t event.Marker_Type) error {
	err := j.writer.Flush(ctx)
	if err == nil {
		j.marked = j.version
		_, err = j.log.Append(ctx, (&event.Marker{Type: t, Ref: j.collection, Epoch: j.epoch, ResourceVersion: j.version, Counts: j.counts}).Event())
	}
	return j.failed(err)
}
