package matcher

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/store"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query/inspect"
)

// Queries are answered by worker goroutines, from Pebble snapshots. All that the deciding goroutine does for
// a query is to commit its batch early and hand over a snapshot, so a slow query delays no decision.

// queryLimits bound what queries cost a matcher. docs/debugging.md lists them for users.
type queryLimits struct {
	inspect.Limits
	// workers is how many queries run at once in one partition, and queued how many more may wait there.
	workers, queued int
	// running is how many run at once in the whole process.
	running int64
	// timeout counts from a query's arrival. It is below the client's, so that the client hears the reason.
	timeout time.Duration
	// keepSnapshot is how long an idle worker keeps its snapshot, in case a next page is asked for.
	keepSnapshot time.Duration
}

var defaultQueryLimits = queryLimits{
	Limits:  inspect.Limits{Entries: 5_000_000, PageTime: time.Second},
	workers: 2, queued: 64, running: 4,
	timeout: 8 * time.Second, keepSnapshot: 2 * time.Second,
}

// A queryPool is what the partitions of one matcher share for answering queries.
type queryPool struct {
	limits  queryLimits
	running *semaphore.Weighted
	// newReader is inspect.NewReader, except in tests.
	newReader func(inspect.Snapshot, event.Partition, inspect.Limits) *inspect.Reader
}

func newQueryPool(limits queryLimits) *queryPool {
	return &queryPool{limits: limits, running: semaphore.NewWeighted(limits.running), newReader: inspect.NewReader}
}

type queuedQuery struct {
	body     []byte
	deadline time.Time
	respond  func([]byte)
}

// A snapshotRequest asks the deciding goroutine for the partition's present state.
type snapshotRequest struct {
	// have is the worker's snapshot, or nil. It comes back in the reply if it is still current.
	have  *store.Snapshot
	reply chan<- snapshotReply
}

type snapshotReply struct {
	snapshot *store.Snapshot
	live     inspect.Live
	err      error
}

// serveQueries answers the partition's queries until stop is called. Once stop returns, no snapshot is open.
func (p *partition) serveQueries(ctx context.Context) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	limits := p.queries.limits
	queue := make(chan queuedQuery, limits.queued)
	err = p.log.Answer(ctx, p.core.Partition, func(body []byte, respond func([]byte)) {
		select {
		case queue <- queuedQuery{body, time.Now().Add(limits.timeout), respond}:
		default:
			busy := fmt.Errorf("the matcher is busy: %d queries are waiting; try again", limits.queued)
			respond(inspect.Refusal(busy))
		}
	})
	if err != nil {
		cancel()
		return nil, err
	}
	var workers sync.WaitGroup
	for range limits.workers {
		w := &queryWorker{queryPool: p.queries, partition: p.core.Partition, snapshots: p.snapshots}
		workers.Go(func() { w.run(ctx, queue) })
	}
	return func() {
		cancel()
		workers.Wait()
	}, nil
}

// sendSnapshot runs on the deciding goroutine, between two steps. It commits first, since a snapshot
// shows only what is committed and a query must see every event that has been applied.
func (p *partition) sendSnapshot(request snapshotRequest) error {
	err := p.health()
	if err == nil && !p.commitAt.IsZero() {
		err = p.commit()
	}
	if err != nil {
		request.reply <- snapshotReply{err: err}
		return err
	}
	snapshot := request.have
	if snapshot == nil || !p.store.Current(snapshot) {
		snapshot = p.store.Snapshot()
	}
	request.reply <- snapshotReply{snapshot: snapshot, live: p.state()}
	return nil
}

// A queryWorker answers one query at a time.
type queryWorker struct {
	*queryPool
	partition event.Partition
	snapshots chan<- snapshotRequest

	// Both are nil, or reader reads snapshot.
	snapshot *store.Snapshot
	reader   *inspect.Reader
}

func (w *queryWorker) run(ctx context.Context, queue <-chan queuedQuery) {
	defer w.release()
	idle := time.NewTimer(w.limits.keepSnapshot)
	defer idle.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-idle.C:
			w.release()
		case query := <-queue:
			answer, err := w.answer(ctx, query)
			if ctx.Err() != nil {
				err = errors.New("the matcher has stopped serving the partition; try again")
			}
			if err != nil {
				answer = inspect.Refusal(err)
			}
			query.respond(answer)
			idle.Reset(w.limits.keepSnapshot)
		}
	}
}

func (w *queryWorker) answer(ctx context.Context, query queuedQuery) ([]byte, error) {
	tooSlow := fmt.Errorf("the query was stopped at the matcher's time limit of %v", w.limits.timeout)
	ctx, cancel := context.WithDeadlineCause(ctx, query.deadline, tooSlow)
	defer cancel()
	if err := w.running.Acquire(ctx, 1); err != nil {
		return nil, context.Cause(ctx)
	}
	defer w.running.Release(1)

	live, err := w.refresh(ctx)
	if err != nil {
		return nil, err
	}
	answer, err := w.reader.Answer(ctx, live, query.body)
	if errors.Is(err, index.ErrDamaged) {
		w.snapshot.ReportDamage(err)
	}
	if err != nil {
		w.release() // A snapshot keeps its first read error, which must not fail the next query.
	}
	return answer, err
}

// refresh brings the worker's snapshot up to date, and returns the partition's state at that moment.
func (w *queryWorker) refresh(ctx context.Context) (inspect.Live, error) {
	replies := make(chan snapshotReply, 1)
	select {
	case w.snapshots <- snapshotRequest{w.snapshot, replies}:
	case <-ctx.Done():
		return inspect.Live{}, context.Cause(ctx)
	}
	reply := <-replies // A request that was received is always answered.
	if reply.err == nil && reply.snapshot != w.snapshot {
		w.release()
		w.snapshot, w.reader = reply.snapshot, w.newReader(reply.snapshot, w.partition, w.limits.Limits)
	}
	return reply.live, reply.err
}

func (w *queryWorker) release() {
	if w.snapshot == nil {
		return
	}
	if err := w.snapshot.Close(); err != nil {
		slog.Warn("a snapshot of the index could not be closed", "partition", w.partition, "error", err)
	}
	w.snapshot, w.reader = nil, nil
}
