package eventlog

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/swell-io/swell/internal/event"
)

// Work feeds this binder's part of the decisions about some kinds; for the rest, with the dedicated
// kinds' among them. Each goes to one binder, once, and is not acknowledged: the matcher decides
// again about whatever gets no outcome.
func (l *Log) Work(ctx context.Context, kinds event.Share) (*Feed[event.Order], error) {
	config := jetstream.ConsumerConfig{Durable: "binders", AckPolicy: jetstream.AckNonePolicy}
	if only, ok := kinds.Only(); ok {
		config.Durable += "-" + token(only.String())
		config.FilterSubjects = l.subjects(decisionsStream, Filter{[]string{pattern(only, "*")}})
	}
	consumer, err := l.js.CreateOrUpdateConsumer(ctx, l.stream(decisionsStream), config)
	if err != nil {
		return nil, fmt.Errorf("joining the binders: %w", err)
	}
	// A consumer that NATS has lost shows only as silence. If it cannot be made again now, the silence goes on and brings another try.
	rejoin := func(jetstream.ConsumeContext, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, _ = l.js.CreateOrUpdateConsumer(ctx, l.stream(decisionsStream), config)
	}
	// Short pulls, so that work flows again soon after NATS was away.
	return consume(ctx, consumer, readOrder, l.pullLimit(), jetstream.PullExpiry(10*time.Second), jetstream.PullHeartbeat(2*time.Second), jetstream.ConsumeErrHandler(rejoin))
}

// FollowWork feeds the work for one member that is decided from now on. Nothing earlier is needed:
// after a survey the matcher sends again whatever is still owed.
func (l *Log) FollowWork(ctx context.Context, cluster string) (*Feed[event.Order], error) {
	span, err := l.DecisionSpan(ctx)
	if err != nil {
		return nil, err
	}
	return l.FollowDecisions(ctx, Filter{[]string{workGroup + "." + token(cluster) + ".*.*"}}, span.Last)
}
