// Package eventlog keeps a hub's events and decisions in two JetStream streams.
//
// Every reader sees the events in the same order. An acknowledged append can still be lost with NATS's disk, so the
// log is not the source of truth. Events are numbered so that readers notice a loss, Watch notices a stream that was
// replaced, and the bridge can always list the hub again.
package eventlog

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/swell-io/swell/internal/model/event"
)

// MinPayload is the smallest max_payload that carries what an API server accepts.
const MinPayload = 4 << 20

// The defaults of a new log.
const (
	DefaultPrefix              = "swell"
	DefaultShards event.Layout = 4
)

// Errors that a retry does not fix.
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
	// Shape's unset fields are taken from the existing log. Those that are set must match it.
	Shape
	Replicas int
	// MaxBytes is the most that each stream reserves, in an account that requires max_bytes. Zero is 8 GiB.
	MaxBytes uint64
	// Spare says how large streams may grow that now take used bytes. It is nil unless NATS's disk is this machine's.
	Spare func(used uint64) uint64
	// Former is the log that this process last had open, if any. If the streams are gone, they are created with its
	// shape, and paused if it was.
	Former *Log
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
	ID string
	Shape

	workTraces  workTraces
	directories directories

	conn   *nats.Conn
	js     jetstream.JetStream
	prefix string
	events jetstream.Stream // Only for reading single messages: its Info is not safe to share.
	status atomic.Pointer[Status]

	spare    func(used uint64) uint64
	limit    limitCache
	refusals refusals
}

// Open returns the log, and creates what is missing of it.
func Open(ctx context.Context, conn *nats.Conn, c Config) (*Log, error) {
	if limit := conn.MaxPayload(); limit < MinPayload {
		return nil, fmt.Errorf("%w: NATS has a max_payload of %d bytes, too small for Kubernetes objects: "+
			"set max_payload to 8MB in its configuration", ErrUnfit, limit)
	}
	l, err := connect(conn, c.Prefix)
	if err != nil {
		return nil, err
	}
	l.spare = c.Spare
	shape, paused := Shape{Layout: DefaultShards}, false
	if c.Former != nil {
		shape, paused = c.Former.Shape, c.Former.Status().Paused
	}
	if err := l.create(ctx, c, c.Or(shape), paused); err != nil {
		return nil, err
	}
	if err := l.load(ctx); err != nil {
		return nil, err
	}
	if want := c.Or(l.Shape); !want.Equal(l.Shape) {
		return nil, fmt.Errorf("%w: it has %s, and this process is set to %s: "+
			"leave out --shard-count and --dedicated-kinds, or change the log with `swell layout`",
			ErrUnfit, l.Describe(), want.Describe())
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
	l := &Log{conn: conn, prefix: prefix, refusals: refusals{newest: map[string]datedRefusal{}}}
	failed := func(_ jetstream.JetStream, msg *nats.Msg, err error) { l.noteFailedAppend(msg.Subject, err) }
	// Each Writer bounds what it has in flight.
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(1<<20),
		jetstream.WithPublishAsyncTimeout(ackTimeout), jetstream.WithPublishAsyncErrHandler(failed))
	l.js = js
	return l, err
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
	shape, ok := shapeOf(meta)
	if formatErr != nil || !ok {
		return fmt.Errorf("%w: the stream %s is not Swell's: choose another --nats-prefix",
			ErrUnfit, l.stream(eventsStream))
	}
	l.ID, l.Shape, l.events = meta[keyID], shape, stream
	return l.refresh(ctx)
}

func explain(err error) error {
	if errors.Is(err, jetstream.ErrJetStreamNotEnabled) ||
		errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) ||
		errors.Is(err, nats.ErrNoResponders) {
		return fmt.Errorf("NATS has no JetStream: start it with --jetstream. "+
			"If it has turned JetStream off for a full disk, make room and restart it (%w)", err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("JetStream does not answer: NATS may be electing a leader, or lack a quorum (%w)", err)
	}
	return fmt.Errorf("opening the log: %w", err)
}
