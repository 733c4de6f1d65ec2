package eventlog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.opentelemetry.io/otel/trace"

	"github.com/swell-io/swell/internal/infra/tracing"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A Feed delivers a stream's messages in order, without end, until its context is done.
type Feed[T any] struct {
	C <-chan Item[T]
	// Backlog is how many messages were waiting when the feed began.
	Backlog uint64
}

// An Item is one message of a feed, or the reason why it could not be read.
type Item[T any] struct {
	Value T
	// Behind is how many messages were waiting behind this one.
	Behind uint64
	// Trace is the span that sent it. It is not valid unless that was traced, and this process traces too.
	Trace trace.SpanContext
	Err   error
}

// FollowEvents feeds the events after a position. Where those were trimmed, it starts with the oldest.
func (l *Log) FollowEvents(ctx context.Context, f Filter, after uint64) (*Feed[event.Entry], error) {
	return followUntilDone(ctx, l, eventsStream, f, after, readEntry)
}

// FollowDecisions feeds the decisions after a sequence number. It takes none away from the binders.
func (l *Log) FollowDecisions(ctx context.Context, f Filter, after uint64) (*Feed[event.Order], error) {
	return followUntilDone(ctx, l, decisionsStream, f, after, readOrder)
}

// Events yields the events after a position that are in the log now. It ends at the first error.
func (l *Log) Events(ctx context.Context, f Filter, after uint64) iter.Seq2[event.Entry, error] {
	return backlog(ctx, l, eventsStream, f, after, readEntry)
}

// Decisions is Events for the decisions stream.
func (l *Log) Decisions(ctx context.Context, f Filter, after uint64) iter.Seq2[event.Order, error] {
	return backlog(ctx, l, decisionsStream, f, after, readOrder)
}

type reader[T any] func(jetstream.Msg, *jetstream.MsgMetadata) (T, error)

func traceOf(msg jetstream.Msg) trace.SpanContext {
	return tracing.Parse(msg.Headers().Get(tracing.Header))
}

func readEntry(msg jetstream.Msg, meta *jetstream.MsgMetadata) (event.Entry, error) {
	e := event.Entry{Event: &event.Event{}, Position: meta.Sequence.Stream, Time: meta.Timestamp}
	return e, decodeOrSkip(msg.Headers(), msg.Data(), e.Event)
}

func readOrder(msg jetstream.Msg, meta *jetstream.MsgMetadata) (event.Order, error) {
	o := event.Order{
		Decision: &event.Decision{}, Sequence: meta.Sequence.Stream, Time: meta.Timestamp, Bulk: isBulk(msg.Headers()),
	}
	return o, decodeOrSkip(msg.Headers(), msg.Data(), o.Decision)
}

func followUntilDone[T any](
	ctx context.Context, l *Log, stream string, f Filter, after uint64, read reader[T],
) (*Feed[T], error) {
	feed, release, err := follow(ctx, l, stream, f, after, read)
	if err == nil {
		context.AfterFunc(ctx, release)
	}
	return feed, err
}

// follow also returns a function that deletes the feed's consumer, to be called once ctx is done. NATS would do that
// only after a minute, and an account may allow few consumers.
func follow[T any](
	ctx context.Context, l *Log, stream string, f Filter, after uint64, read reader[T],
) (feed *Feed[T], release func(), err error) {
	consumer, err := l.js.OrderedConsumer(ctx, l.stream(stream), jetstream.OrderedConsumerConfig{
		FilterSubjects:    l.subjects(stream, f),
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       after + 1,
		InactiveThreshold: time.Minute,
	})
	if err != nil {
		return nil, nil, fmt.Errorf("reading the log: %w", err)
	}
	feed, stop, err := consume(ctx, consumer, read, l.pullLimit())
	release = func() {
		stop() // Or the client would replace the consumer.
		deleting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if info := consumer.CachedInfo(); info != nil {
			_ = l.js.DeleteConsumer(deleting, info.Stream, info.Name) // If this fails, it expires.
		}
	}
	return feed, release, err
}

// pullLimit also bounds a pull's bytes, since NATS drops a connection that has 64 MB waiting.
func (l *Log) pullLimit() jetstream.PullConsumeOpt {
	return jetstream.PullMaxMessagesWithBytesLimit(1024, int(l.conn.MaxPayload())+headerRoom)
}

func consume[T any](
	ctx context.Context, consumer jetstream.Consumer, read reader[T], opts ...jetstream.PullConsumeOpt,
) (feed *Feed[T], stop func(), err error) {
	items := make(chan Item[T], 256)
	feed = &Feed[T]{C: items, Backlog: consumer.CachedInfo().NumPending}
	deliver := func(item Item[T]) {
		select {
		case items <- item:
		case <-ctx.Done():
		}
	}
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		var item Item[T]
		if meta, err := msg.Metadata(); err != nil {
			item.Err = err
		} else {
			item.Behind, item.Trace = meta.NumPending, traceOf(msg)
			item.Value, item.Err = read(msg, meta)
		}
		deliver(item)
	}, opts...)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the log: %w", err)
	}
	context.AfterFunc(ctx, consuming.Stop)
	closed := consuming.Closed()
	go func() {
		select {
		case <-closed:
			if ctx.Err() == nil {
				deliver(Item[T]{Err: errors.New("reading the log: NATS ended the consumer")})
			}
		case <-ctx.Done():
		}
	}()
	return feed, consuming.Stop, nil
}

// stallTimeout is how long a reader waits for a message that NATS has reported as pending.
const stallTimeout = 30 * time.Second

func backlog[T any](
	ctx context.Context, l *Log, stream string, f Filter, after uint64, read reader[T],
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var none T
		feed, release, err := follow(ctx, l, stream, f, after, read)
		if err != nil {
			yield(none, err)
			return
		}
		defer func() {
			cancel()
			release()
		}()
		timer := time.NewTimer(stallTimeout)
		for left := feed.Backlog; left > 0; timer.Reset(stallTimeout) {
			var item Item[T]
			select {
			case item = <-feed.C:
			case <-ctx.Done():
				item.Err = context.Cause(ctx)
			case <-timer.C:
				item.Err = errors.New("reading the log: NATS stopped sending")
			}
			if !yield(item.Value, item.Err) || item.Err != nil {
				return
			}
			left = min(left-1, item.Behind)
		}
	}
}

// ErrNoEvent is returned for an event that is not, or no longer, in the log.
var ErrNoEvent = errors.New("the log does not hold that event")

// Event returns the event at a position.
func (l *Log) Event(ctx context.Context, position uint64) (event.Entry, error) {
	return entry(l.events.GetMsg(ctx, position))
}

// LastCatalog returns the newest catalog.
func (l *Log) LastCatalog(ctx context.Context) (event.Entry, error) {
	return entry(l.events.GetLastMsgForSubject(ctx, l.subject(eventsStream, catalogRef, laneAll)))
}

// LastEpoch returns the marker that began a kind's newest epoch, in whichever version.
func (l *Log) LastEpoch(ctx context.Context, kind object.Kind) (event.Entry, error) {
	return entry(l.events.GetLastMsgForSubject(ctx, l.prefix+"."+eventsStream+"."+pattern(kind, laneEpoch)))
}

// LastPosition returns a kind's newest marker that closes a list or gives a position.
func (l *Log) LastPosition(ctx context.Context, collection *object.Ref) (event.Entry, error) {
	return entry(l.events.GetLastMsgForSubject(ctx, l.subject(eventsStream, collection, laneAll)))
}

func entry(msg *jetstream.RawStreamMsg, err error) (event.Entry, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return event.Entry{}, ErrNoEvent
	} else if err != nil {
		return event.Entry{}, fmt.Errorf("reading the log: %w", err)
	}
	e := event.Entry{Event: &event.Event{}, Position: msg.Sequence, Time: msg.Time}
	return e, decodeOrSkip(msg.Header, msg.Data, e.Event)
}
