package eventlog

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// The keys of a stream's metadata.
const (
	keyID        = "swell.io/log"
	keyFormat    = "swell.io/format"
	keyShards    = "swell.io/shards"
	keyDedicated = "swell.io/dedicated"
	keyPaused    = "swell.io/paused"
)

// A Shape says how a log's work is divided. It is fixed for the life of the log.
type Shape struct {
	Layout event.Layout
	// Dedicated kinds have partitions and a binders' queue of their own.
	Dedicated []object.Kind
}

// Partitions returns every partition.
func (s Shape) Partitions() []event.Partition { return s.Layout.Split(s.Dedicated) }

// Or takes from other what is unset in s: a zero Layout, or a nil list of dedicated kinds.
func (s Shape) Or(other Shape) Shape {
	s.Layout = cmp.Or(s.Layout, other.Layout)
	if s.Dedicated == nil {
		s.Dedicated = other.Dedicated
	}
	return s
}

// Equal ignores the order of the kinds.
func (s Shape) Equal(other Shape) bool { return s.Layout == other.Layout && s.kinds() == other.kinds() }

// Describe says "4 shards, with Deployment.apps dedicated".
func (s Shape) Describe() string {
	return fmt.Sprintf("%d shards, with %s dedicated", s.Layout, cmp.Or(s.kinds(), "no kind"))
}

func (s Shape) kinds() string {
	names := make([]string, len(s.Dedicated))
	for i, kind := range s.Dedicated {
		names[i] = kind.String()
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ",")
}

func shapeOf(metadata map[string]string) (s Shape, ok bool) {
	shards, err := strconv.ParseInt(metadata[keyShards], 10, 32)
	for _, name := range strings.FieldsFunc(metadata[keyDedicated], func(r rune) bool { return r == ',' }) {
		s.Dedicated = append(s.Dedicated, schema.ParseGroupKind(name))
	}
	s.Layout = event.Layout(shards)
	return s, err == nil && shards > 0
}

// create makes whichever stream is missing. Several services may try at once.
func (l *Log) create(ctx context.Context, c Config, shape Shape, paused bool) error {
	size := int64(min(cmp.Or(c.MaxBytes, defaultMaxBytes), math.MaxInt64))
	for _, name := range []string{decisionsStream, eventsStream} {
		if _, err := l.js.Stream(ctx, l.stream(name)); err == nil {
			continue
		} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
			return explain(err)
		}
		config := jetstream.StreamConfig{
			Name: l.stream(name), Subjects: []string{l.prefix + "." + name + ".>"},
			Storage: jetstream.FileStorage, Replicas: c.Replicas,
			// A full stream refuses new messages. Dropping old ones could break the baseline that an index is built
			// from.
			Discard: jetstream.DiscardNew, MaxConsumers: 10_000,
			Metadata: map[string]string{keyFormat: strconv.Itoa(event.Format)},
		}
		if name == eventsStream {
			shape.stamp(config.Metadata)
		} else if paused {
			config.Metadata[keyPaused] = "true"
		}
		err := l.createStream(ctx, config, size)
		if err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return explain(err)
		}
	}
	return nil
}

// stamp writes this shape, and a new log ID, into the events stream's metadata.
func (s Shape) stamp(metadata map[string]string) {
	metadata[keyID], metadata[keyShards], metadata[keyDedicated] = rand.Text(), strconv.Itoa(int(s.Layout)), s.kinds()
}

// Reshape puts an empty log of another shape in this one's place. The services notice, and
// build everything again from the hub. A pause, and the streams' other settings, are kept.
func (l *Log) Reshape(ctx context.Context, shape Shape) error {
	for _, name := range []string{decisionsStream, eventsStream} {
		info, err := l.info(ctx, name)
		if err != nil {
			return err
		}
		if name == eventsStream {
			shape.stamp(info.Config.Metadata)
		}
		err = l.js.DeleteStream(ctx, info.Config.Name)
		if err == nil {
			_, err = l.js.CreateStream(ctx, info.Config)
		}
		if err != nil {
			return fmt.Errorf("replacing %s: %w", info.Config.Name, err)
		}
	}
	return nil
}
