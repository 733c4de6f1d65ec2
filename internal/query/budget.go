package query

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"golang.org/x/sync/semaphore"

	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/replay"
)

// What a Budget allows. docs/console.md lists these for users.
const (
	maxListed = 20_000
	// replayWait is how long a replay may wait for its turn.
	replayWait = 30 * time.Second
	// A past that has been rebuilt is kept for pastLifetime after its last use, and takes as much memory as the indexes.
	keptPasts, pastLifetime = 2, 5 * time.Minute
)

// A Budget bounds what the callers of a server may cost together. It lets one replay run at a time, and keeps the
// last few pasts, so that the pages of one moment share a replay. It is safe for concurrent use.
type Budget struct {
	maxReplayed uint64
	turn        *semaphore.Weighted
	pasts       *expirable.LRU[pastID, *inspect.Client]
}

type pastID struct {
	log      string
	position uint64
}

// NewBudget returns one that refuses to replay more than so many events.
func NewBudget(maxReplayed uint64) *Budget {
	return &Budget{
		maxReplayed: maxReplayed, turn: semaphore.NewWeighted(1),
		pasts: expirable.NewLRU[pastID, *inspect.Client](keptPasts, nil, pastLifetime),
	}
}

// WithBudget returns a copy of the service that keeps to b. It also refuses a list of all namespaces to a caller who
// may not see them all, since that costs as much however little it shows.
func (s *Service) WithBudget(b *Budget) *Service {
	bounded := *s
	bounded.budget = b
	return &bounded
}

// admitReplay waits for the turn to replay the log up to a position. A nil Budget admits all at once.
func (b *Budget) admitReplay(ctx context.Context, l *replay.Log, until uint64) (done func(), err error) {
	if b == nil {
		return func() {}, nil
	}
	if n := until + 1 - min(l.Start, until+1); n > b.maxReplayed {
		return nil, fmt.Errorf("%w: it takes a replay of %d events, and the limit is %d (--console-replay-limit); "+
			"an administrator can ask the log itself, with --data-dir or --nats-url", ErrTooCostly, n, b.maxReplayed)
	}
	waiting, cancel := context.WithTimeoutCause(ctx, replayWait,
		&Error{ErrUnavailable, fmt.Errorf("other replays have run for %v: try again", replayWait)})
	defer cancel()
	if b.turn.Acquire(waiting, 1) != nil {
		return nil, context.Cause(waiting)
	}
	return func() { b.turn.Release(1) }, nil
}

// past returns a client of all partitions as they were at a position.
func (b *Budget) past(ctx context.Context, l *replay.Log, until uint64) (*inspect.Client, error) {
	id := pastID{l.Log, until}
	client, kept := b.pasts.Get(id)
	if !kept {
		done, err := b.admitReplay(ctx, l, until)
		if err != nil {
			return nil, err
		}
		defer done()
		client, kept = b.pasts.Get(id) // Whoever had the turn may have asked about the same moment.
	}
	if !kept {
		partitions, _ := l.Partitions("") // Only a namespace can be refused.
		cores, err := l.Rebuild(ctx, partitions, until)
		if err != nil {
			return nil, err
		}
		client = inspect.Local(cores)
	}
	b.pasts.Add(id, client)
	return client, nil
}

// admitScan refuses to go through all namespaces for a caller who would see only some of the result.
func (c *call) admitScan(ctx context.Context) error {
	if c.budget == nil {
		return nil
	}
	return c.access.require(ctx, seeing(""))
}

// listLimit is the most items that one list may have; 0 for any number.
func (c *call) listLimit() int {
	if c.budget == nil {
		return 0
	}
	return maxListed
}

// capped lowers a request's limit, of which 0 means none, to listLimit.
func (c *call) capped(limit int) int {
	if most := c.listLimit(); most > 0 && (limit == 0 || limit > most) {
		return most
	}
	return limit
}
