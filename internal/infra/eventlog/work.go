package eventlog

import (
	"context"

	"github.com/swell-io/swell/internal/model/event"
)

// FollowWork feeds the work for one member that is decided from now on. Nothing earlier is needed: after a resync, the
// matcher sends again whatever is still to be done.
func (l *Log) FollowWork(ctx context.Context, cluster string) (*Feed[event.Order], error) {
	span, err := l.DecisionSpan(ctx)
	if err != nil {
		return nil, err
	}
	return l.FollowDecisions(ctx, Filter{[]string{workGroup + "." + token(cluster) + ".*.*"}}, span.Last)
}
