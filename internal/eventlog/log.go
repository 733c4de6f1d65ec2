// Package eventlog keeps a hub's events and decisions in two JetStream streams.
//
// The events stream has one order, which every reader sees. An append that was acknowledged can
// still be lost with NATS's disk, so nothing here is the truth: readers number what they get,
// Watch notices a stream that was replaced, and the bridge can always list the hub again.
package eventlog

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/swell-io/swell/internal/event"
)

// MinPayload is the smallest max_payload that carries what an API server accepts.
const MinPayload = 4 << 20

// The defaults of a new log.
const (
	DefaultPrefix              = "swell"
	DefaultShards event.Layout = 4
)

// The keys of a stream's metadata.
const (
	keyID     = "swell.io/log"
	keyFormat = "swell.io/format"
	keyShards = "swell.io/shards"
)

// Errors that waiting does not mend.
var (
	// ErrUnfit says that NATS or the log cannot be used as it is set up.
	ErrUnfit = errors.New("cannot use the log")
	// ErrNoLog says that no Swell has run under this prefix.
	ErrNoLog = errors.New("NATS holds no log")
)

// Config says which log to use, and how to create it if there is none.
type Config struct {
	// Prefix starts every subject and stream name, so that hubs can share a NATS.
	Prefix string
	// Shards is zero to take the log's own, or the default for a new one.
	Shards   event.Layout
	Replicas int
}

var validPrefix = regexp.MustCompile(`^[A-Za-z0-9-]{1,64}$`)

// CheckPrefix refuses a prefix that is not one plain token.
func CheckPrefix(prefix string) error {
	if !validPrefix.MatchString(prefix) {
		return fmt.Errorf("%q is not 1 to 64 letters, digits and hyphens", prefix)
	}
	return nil
}

// A Log is safe for concurrent use.
type Log struct {
	// ID differs between a log and one that was created in its place.
	ID     string
	Layout event.Layout

	conn   *nats.Conn
	js     jetstream.JetStream
	prefix string
	events jetstream.Stream // Only for reading single messages: its Info is not safe to share.
}

// Open returns the log, and creates what is missing of it.
func Open(ctx context.Context, conn *nats.Conn, c Config) (*Log, error) {
	if limit := conn.MaxPayload(); limit < MinPayload {
		return nil, fmt.Errorf("%w: NATS has a max_payload of %d bytes, too small for Kubernetes objects: set max_payload to 8MB in its configuration", ErrUnfit, limit)
	}
	l, err := connect(conn, c.Prefix)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{decisionsStream, eventsStream} {
		if err := l.create(ctx, name, c); err != nil {
			return nil, explain(err)
		}
	}
	if err := l.load(ctx); err != nil {
		return nil, err
	}
	if c.Shards != 0 && c.Shards != l.Layout {
		return nil, fmt.Errorf("%w: it has %d shards and --shard-count is %d: leave the setting out, or start a new log under another --nats-prefix", ErrUnfit, l.Layout, c.Shards)
	}
	return l, nil
}

// Attach returns a log that exists, and changes nothing.
func Attach(ctx context.Context, conn *nats.Conn, prefix string) (*Log, error) {
	l, err := connect(conn, prefix)
	if err != nil {
		return nil, err
	}
	return l, l.load(ctx)
}

func connect(conn *nats.Conn, prefix string) (*Log, error) {
	if err := CheckPrefix(prefix); err != nil {
		return nil, fmt.Errorf("%w: the prefix %w", ErrUnfit, err)
	}
	// Each Writer bounds what it has in flight.
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(1<<20), jetstream.WithPublishAsyncTimeout(ackTimeout))
	return &Log{conn: conn, js: js, prefix: prefix}, err
}

func (l *Log) create(ctx context.Context, name string, c Config) error {
	if _, err := l.js.Stream(ctx, l.stream(name)); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	_, err := l.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: l.stream(name), Subjects: []string{l.prefix + "." + name + ".>"}, Storage: jetstream.FileStorage, Replicas: c.Replicas,
		// A full stream refuses what is new. Dropping what is old would leave half a picture.
		Discard: jetstream.DiscardNew, MaxConsumers: 10_000,
		Metadata: map[string]string{keyID: rand.Text(), keyFormat: strconv.Itoa(event.Format), keyShards: strconv.Itoa(int(cmp.Or(c.Shards, DefaultShards)))},
	})
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil // Another service was quicker.
	}
	return err
}

func (l *Log) load(ctx context.Context) error {
	stream, err := l.js.Stream(ctx, l.stream(eventsStream))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("%w under the prefix %q: start Swell, or check --nats-prefix", ErrNoLog, l.prefix)
	} else if err != nil {
		return explain(err)
	}
	meta := stream.CachedInfo().Config.Metadata
	format, formatErr := strconv.ParseUint(meta[keyFormat], 10, 32)
	if err := event.CheckFormat(uint32(format)); err != nil {
		return fmt.Errorf("%w: %w", ErrUnfit, err)
	}
	shards, shardsErr := strconv.ParseInt(meta[keyShards], 10, 32)
	if formatErr != nil || shardsErr != nil || shards < 1 {
		return fmt.Errorf("%w: the stream %s is not Swell's: choose another --nats-prefix", ErrUnfit, l.stream(eventsStream))
	}
	l.ID, l.Layout, l.events = meta[keyID], event.Layout(shards), stream
	return nil
}

func explain(err error) error {
	if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) || errors.Is(err, nats.ErrNoResponders) {
		return fmt.Errorf("NATS has no JetStream: start it with --jetstream (%w)", err)
	}
	return fmt.Errorf("opening the log: %w", err)
}

// A Span says what a stream holds. First is above Last where that is nothing.
type Span struct {
	First, Last    uint64
	Oldest, Newest time.Time
	Messages       uint64
	Bytes          uint64
}

// Span says what the events stream holds.
func (l *Log) Span(ctx context.Context) (Span, error) {
	span, _, err := l.span(ctx, eventsStream)
	return span, err
}

// DecisionSpan says what the decisions stream holds.
func (l *Log) DecisionSpan(ctx context.Context) (Span, error) {
	span, _, err := l.span(ctx, decisionsStream)
	return span, err
}

func (l *Log) span(ctx context.Context, name string) (span Span, id string, err error) {
	stream, err := l.js.Stream(ctx, l.stream(name))
	if err != nil {
		return Span{}, "", fmt.Errorf("asking NATS about %s: %w", l.stream(name), err)
	}
	s := stream.CachedInfo().State
	return Span{max(s.FirstSeq, 1), s.LastSeq, s.FirstTime, s.LastTime, s.Msgs, s.Bytes}, stream.CachedInfo().Config.Metadata[keyID], nil
}

// ErrReplaced says that the log is no longer the one that was opened.
var ErrReplaced = errors.New("the log was lost, recreated or rolled back")

// Watch returns ErrReplaced once that is so. NATS tells no reader or writer of it.
func (l *Log) Watch(ctx context.Context, every time.Duration) error {
	var last uint64
	for tick := time.Tick(every); ; {
		span, id, err := l.span(ctx, eventsStream)
		if err == nil {
			_, _, err = l.span(ctx, decisionsStream)
		}
		if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && (id != l.ID || span.Last < last) {
			return ErrReplaced
		}
		last = max(last, span.Last)
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick:
		}
	}
}
