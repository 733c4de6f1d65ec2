// Package matcher is the shell around the core. For each partition it reads the log into the index,
// chooses when to decide each dirty key, sends the decisions, and retries what is still pending.
//
// What is dirty is committed with the cursor, and a key stays dirty until a decision finds nothing
// to write. So no decision needs to be stored safely: after any loss the key is decided again.
package matcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/lease"
	"github.com/swell-io/swell/internal/infra/store"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query/inspect"
)

// Config says how a matcher works. Nothing in it changes what is decided.
type Config struct {
	// Dir holds a folder for each partition's index.
	Dir string
	// Partitions are those that this matcher may take.
	Partitions []event.Partition
	// Holder names this process in answers.
	Holder string
	// Parallel is how many partitions are stepped at once.
	Parallel int
	// Window is how many decisions a partition has outstanding for each kind's bulk work, and for its live work.
	Window   int
	CacheMiB int
	// NormalEvents raises an Event for each success too.
	NormalEvents bool
	// RefreshRate is how many unverified bindings are refreshed in a second; zero for no cap.
	RefreshRate float32

	refreshes *rate.Limiter // The partitions share it.
}

// A Matcher runs once.
type Matcher struct {
	log     *eventlog.Log
	leases  *lease.Group
	config  Config
	turns   *semaphore.Weighted
	queries *queryPool

	mu     sync.Mutex
	states map[string]inspect.Live // Of the partitions that it holds.
}

// New returns a matcher that shares the log's partitions with the others of its lease group.
func New(log *eventlog.Log, leases *lease.Group, config Config) *Matcher {
	showMetrics()
	if config.RefreshRate > 0 {
		config.refreshes = rate.NewLimiter(rate.Limit(config.RefreshRate), 1)
	}
	return &Matcher{
		log: log, leases: leases, config: config, turns: semaphore.NewWeighted(int64(config.Parallel)),
		queries: newQueryPool(defaultQueryLimits), states: map[string]inspect.Live{},
	}
}

// Run decides until ctx is done or a partition cannot go on.
func (m *Matcher) Run(ctx context.Context) error {
	if err := m.prepareFolder(ctx); err != nil {
		return err
	}
	cache := store.NewCache(int64(m.config.CacheMiB) << 20)
	defer cache.Unref()
	partitions := map[string]event.Partition{}
	for _, p := range m.config.Partitions {
		partitions[p.String()] = p
	}
	m.leases.Want(slices.Collect(maps.Keys(partitions)))
	defer countUnheld(m.leases, m.log.Partitions())()
	return m.leases.Run(ctx, func(ctx context.Context, unit string) error { return m.hold(ctx, partitions[unit], cache) })
}

// errOutdated says that an index was not built from this log.
var errOutdated = errors.New("the index does not fit the log")

// hold runs a partition, and rebuilds its index from the log whenever that cannot be trusted.
func (m *Matcher) hold(ctx context.Context, p event.Partition, cache *store.Cache) error {
	dir := filepath.Join(m.config.Dir, p.String())
	for wholeLog := false; ; {
		err := m.runPartition(ctx, p, dir, cache, wholeLog)
		// The index finds each object's history, so an upgrade reads all of the log. A repair takes the fastest way.
		wholeLog = errors.Is(err, index.ErrOlderFormat)
		m.publish(p, inspect.Live{Unready: opening})
		if !errors.Is(err, errOutdated) && !errors.Is(err, index.ErrDamaged) && !errors.Is(err, index.ErrOlderFormat) {
			return fmt.Errorf("partition %v: %w", p, err)
		}
		slog.Warn("rebuilding an index from the log", "partition", p, "reason", err)
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
}

func (m *Matcher) publish(p event.Partition, state inspect.Live) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.states[p.String()] = state
}

// Total adds up the partitions that the matcher holds. Its Unready is that of one which is not ready.
func (m *Matcher) Total() inspect.Live {
	held, settled := m.leases.Share()
	m.mu.Lock()
	defer m.mu.Unlock()
	var total inspect.Live
	if !settled {
		total.Unready = "it waits for the bridge's catalog, or for its share of the partitions"
	}
	for _, unit := range held {
		s, ok := m.states[unit]
		if !ok {
			s.Unready = opening
		}
		total.Lag += s.Lag
		total.Backlog += s.Backlog
		total.Waiting += s.Waiting
		total.Pending += s.Pending
		total.Failing += s.Failing
		total.Unready = cmp.Or(total.Unready, s.Unready)
	}
	return total
}

const opening = "an index is being opened"

// Unready says why the matcher has not caught up; "" if it has.
func (m *Matcher) Unready() string { return m.Total().Unready }
