package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// No subject has an object's name, so finding its decisions takes a scan of all that share its kind and shard.
// A directory remembers what such a scan has passed, so that the next reads only what is new.
type directory struct {
	mu sync.Mutex
	// It covers the sequences from first to last.
	first, last uint64
	// sequences are by the hash of the header that names the object.
	sequences map[uint64][]uint64
}

// directories has those of the last few kinds and shards that were asked about. The zero value has none.
type directories struct {
	once   sync.Once
	recent *lru.Cache[directoryID, *directory]
}

type directoryID struct {
	kind  object.Kind
	shard event.Shard
}

func (d *directories) of(id directoryID) *directory {
	const kept = 64
	d.once.Do(func() { d.recent, _ = lru.New[directoryID, *directory](kept) }) // Only a size below one fails.
	d.recent.ContainsOrAdd(id, &directory{})
	found, _ := d.recent.Get(id)
	return cmp.Or(found, &directory{})
}

// DecisionsAbout returns, in order, the decisions about one key.
func (l *Log) DecisionsAbout(ctx context.Context, key object.Key) ([]event.Order, error) {
	earlier, later, err := l.scanFor(ctx, key)
	if err != nil {
		return nil, err
	}
	stream, err := l.js.Stream(ctx, l.stream(decisionsStream))
	if err != nil {
		return nil, fmt.Errorf("reading the log: %w", err)
	}
	found := make([]event.Order, len(earlier))
	var reads errgroup.Group
	reads.SetLimit(16)
	for i, sequence := range earlier {
		reads.Go(func() (err error) {
			if found[i], err = order(stream.GetMsg(ctx, sequence)); errors.Is(err, ErrNoDecision) {
				return nil // It has just been trimmed.
			}
			return err
		})
	}
	err = reads.Wait()
	// The header of a long name is truncated, and two hashes may be the same.
	return slices.DeleteFunc(slices.Concat(found, later), func(o event.Order) bool { return o.Key() != key }), err
}

// scanFor brings a key's directory up to date. It returns the sequences that the directory had for the key, and the
// decisions that have come since. Those of other keys are not decoded.
func (l *Log) scanFor(ctx context.Context, key object.Key) (earlier []uint64, later []event.Order, _ error) {
	shard := l.Layout.Shard(key.Namespace)
	d := l.directories.of(directoryID{key.Kind, shard})
	d.mu.Lock()
	defer d.mu.Unlock()
	span, err := l.DecisionSpan(ctx)
	if err != nil {
		return nil, nil, err
	}
	if d.sequences == nil || span.First != d.first || span.Last < d.last {
		d.first, d.last, d.sequences = span.First, 0, map[uint64][]uint64{}
	}
	type scanned struct {
		name  uint64
		order event.Order
	}
	wanted := xxhash.Sum64String(objectHeader(key.Namespace, key.Name))
	read := func(msg jetstream.Msg, meta *jetstream.MsgMetadata) (s scanned, err error) {
		s.name, s.order.Sequence = xxhash.Sum64String(msg.Headers().Get(headerObject)), meta.Sequence.Stream
		if s.name == wanted {
			s.order, err = readOrder(msg, meta)
		}
		return s, err
	}
	earlier = slices.Clone(d.sequences[wanted])
	for s, err := range backlog(ctx, l, decisionsStream, about(key.Kind, shard.String()), d.last, read) {
		if err != nil {
			return nil, nil, err
		}
		d.last, d.sequences[s.name] = s.order.Sequence, append(d.sequences[s.name], s.order.Sequence)
		if s.name == wanted {
			later = append(later, s.order)
		}
	}
	return earlier, later, nil
}
