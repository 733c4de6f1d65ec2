package eventlog

import (
	"context"

	"github.com/swell-io/swell/internal/model/event"
)

// FollowWork feeds the work that is decided from now on. Nothing earlier is needed: after a resync, the matcher sends
// again whatever is still to be done.
//
// It is the work for all members, since NATS looks at each message once for every consumer.
func (l *Log) FollowWork(ctx context.Context) (*Feed[event.Order], error) {
	span, err := l.DecisionSpan(ctx)
	if err != nil {
		return nil, err
	}
	return l.FollowDecisions(ctx, Filter{[]string{workGroup + ".*.*.*"}}, span.Last)
}
