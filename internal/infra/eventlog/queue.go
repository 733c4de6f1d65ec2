package eventlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/swell-io/swell/internal/model/event"
)

// The decisions stream carries two sorts of message:
//
//	PREFIX.decisions.GROUP.VERSION.KIND.LANE   writes to the hub, for binders
//	PREFIX.decisions.work.CLUSTER.KIND.LANE    work, for couriers
//
// Binders should not download work, but a NATS filter cannot exclude a token. So their filter lists VERSION tokens:
// the usual ones, and those of the newest catalog.
//
// A consumer does not go back when its filter is widened. That is why the filter does not list groups or kinds, which
// would skip the first decisions about every new CRD. It can still happen to a CRD with an unusual version, for up to
// catalogPoll. The matcher sends such a decision again when it gets no outcome.

// usualVersions are in the filter whether or not the hub serves them. A decision has no version if its kind is unknown.
var usualVersions = []string{
	"", "v1", "v1alpha1", "v1alpha2", "v1alpha3", "v1beta1", "v1beta2", "v1beta3",
	"v2", "v2alpha1", "v2alpha2", "v2beta1", "v2beta2",
	"v3",
}

// catalogPoll is how often a binder asks for a newer catalog. It has no right to a consumer of the events.
const catalogPoll = 100 * time.Millisecond

// Work feeds this binder's part of the decisions about some kinds. Each decision goes to one binder, once, and is
// not acknowledged: the matcher decides again about whatever gets no outcome.
//
// The caller must ignore what is not its own. The feed of the rest also has the dedicated kinds' decisions, and may
// have work: for a cluster that is named like a version, or just after the first catalog or the start of a binder of
// an earlier release.
func (l *Log) Work(ctx context.Context, kinds event.Share) (*Feed[event.Order], error) {
	q := &queue{log: l, kinds: kinds}
	consumer, err := q.join(ctx)
	if err != nil {
		return nil, fmt.Errorf("joining the binders: %w", err)
	}
	// If NATS loses the consumer, heartbeats stop and this is called, again and again until they are back.
	rejoin := func(jetstream.ConsumeContext, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, _ = q.join(ctx)
	}
	// Short pulls, so that decisions flow again soon after NATS was away.
	feed, _, err := consume(ctx, consumer, q.read, l.pullLimit(),
		jetstream.PullExpiry(10*time.Second), jetstream.PullHeartbeat(2*time.Second),
		jetstream.ConsumeErrHandler(rejoin))
	if _, dedicated := kinds.Only(); err == nil && !dedicated {
		go q.maintainFilter(ctx)
	}
	return feed, err
}

// A queue is one binder's handle on the durable consumer that all binders of some kinds share.
type queue struct {
	log   *Log
	kinds event.Share
	// sawWork suggests that the filter is gone: binders of the first release remove it when they start.
	sawWork atomic.Bool

	mu      sync.Mutex
	applied Filter // What this binder last gave the consumer.
	catalog uint64 // The position of the newest catalog that applied is right for.
}

// join creates the consumer or updates its filter. An update keeps the consumer's place in the stream.
func (q *queue) join(ctx context.Context) (jetstream.Consumer, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	last, err := q.log.LastCatalog(ctx)
	if err != nil && !errors.Is(err, ErrNoEvent) {
		return nil, err
	}
	filter := q.filter(last.GetCatalog())
	// FilterSubject, in the singular, would become part of the request's subject, which binders may not publish to.
	config := jetstream.ConsumerConfig{
		Durable: "binders", AckPolicy: jetstream.AckNonePolicy,
		FilterSubjects: q.log.subjects(decisionsStream, filter),
	}
	if only, ok := q.kinds.Only(); ok {
		config.Durable += "-" + token(only.String())
	}
	consumer, err := q.log.js.CreateOrUpdateConsumer(ctx, q.log.stream(decisionsStream), config)
	if errors.Is(err, jetstream.ErrConsumerMultipleFilterSubjectsNotSupported) {
		// NATS answers the first update after its restart with the settings that it recovered. If those have no
		// filter, the client concludes that the server knows none.
		consumer, err = q.log.js.CreateOrUpdateConsumer(ctx, q.log.stream(decisionsStream), config)
	}
	if err == nil {
		q.applied, q.catalog = filter, last.Position
	}
	return consumer, err
}

func (q *queue) filter(catalog *event.Catalog) Filter {
	if only, ok := q.kinds.Only(); ok {
		return Filter{[]string{pattern(only, "*")}}
	}
	if catalog == nil {
		return Filter{} // So that the first decisions of a new log are not skipped, whatever their versions.
	}
	versions := slices.Clone(usualVersions)
	for _, r := range catalog.GetResources() {
		versions = append(append(versions, r.GetRef().GetVersion()), r.GetVersions()...)
	}
	var patterns []string
	for _, version := range versions {
		patterns = append(patterns, "*."+token(version)+".*.*")
	}
	// A version that has left the catalog stays, since decisions about it may still be waiting.
	patterns = append(patterns, q.applied.patterns...)
	slices.Sort(patterns)
	return Filter{slices.Compact(patterns)}
}

func (q *queue) read(msg jetstream.Msg, meta *jetstream.MsgMetadata) (event.Order, error) {
	order, err := readOrder(msg, meta)
	if order.GetWork() != nil {
		q.sawWork.Store(true)
	}
	return order, err
}

// maintainFilter has the filter follow the catalog, and puts it back when it is gone.
func (q *queue) maintainFilter(ctx context.Context) {
	// A cluster that is named like a version brings work all the time, so that cause is looked at less often.
	for poll, repair := time.Tick(catalogPoll), time.Tick(5*time.Second); ; {
		var due bool
		select {
		case <-ctx.Done():
			return
		case <-poll:
			due = q.outdated(ctx)
		case <-repair:
			due = q.sawWork.Swap(false)
		}
		if due {
			_, _ = q.join(ctx) // After a failure, the same cause brings another try.
		}
	}
}

// outdated reports whether a newer catalog has versions that the filter lacks. Without one, NATS sends no body.
func (q *queue) outdated(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	q.mu.Lock()
	defer q.mu.Unlock()
	catalogs := jetstream.WithGetMsgSubject(q.log.subject(eventsStream, catalogRef, laneAll))
	next, err := entry(q.log.events.GetMsg(ctx, q.catalog+1, catalogs))
	if err != nil {
		return false
	}
	if !slices.Equal(q.filter(next.GetCatalog()).patterns, q.applied.patterns) {
		return true
	}
	q.catalog = next.Position
	return false
}
