// Package matcher is the shell around the core. For each partition it reads the log into the index,
// chooses when to decide each dirty key, sends the decisions, and retries what is still pending.
//
// What is dirty is committed with the cursor, and a key stays dirty until a decision finds nothing
// to write. So no decision needs to be stored safely: after any loss the key is decided again.
package matcher

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/store"
)

// Config says how a matcher works. Nothing in it changes what is decided.
type Config struct {
	// Dir holds a folder for each partition's index.
	Dir string
	// Holder names this process in answers.
	Holder string
	// Parallel is how many partitions are stepped at once.
	Parallel int
	// Window is how many decisions a partition has outstanding for each kind's bulk work, and for its live work.
	Window   int
	CacheMiB int
	// NormalEvents raises an Event for each success too.
	NormalEvents bool
}

// A Matcher runs once.
type Matcher struct {
	log    *eventlog.Log
	config Config
	turns  *semaphore.Weighted

	mu     sync.Mutex
	states map[event.Partition]inspect.Live
}

// New returns a matcher for every partition of the log.
func New(log *eventlog.Log, config Config) *Matcher {
	m := &Matcher{log: log, config: config, turns: semaphore.NewWeighted(int64(config.Parallel)), states: map[event.Partition]inspect.Live{}}
	for _, p := range log.Layout.Partitions() {
		m.states[p] = inspect.Live{Unready: "its index is being opened"}
	}
	return m
}

// Run decides until ctx is done or a partition cannot go on.
func (m *Matcher) Run(ctx context.Context) error {
	cache := store.NewCache(int64(m.config.CacheMiB) << 20)
	defer cache.Unref()
	group, ctx := errgroup.WithContext(ctx)
	for _, p := range m.log.Layout.Partitions() {
		group.Go(func() error { return m.hold(ctx, p, cache) })
	}
	return group.Wait()
}

// ErrFolder says that an index's folder cannot be used, and that rebuilding it would be no cure.
var ErrFolder = errors.New("cannot use the data folder")

// errOutdated says that an index was not built from this log.
var errOutdated = errors.New("the index does not fit the log")

// hold runs a partition, and rebuilds its index from the log whenever that cannot be trusted.
func (m *Matcher) hold(ctx context.Context, p event.Partition, cache *store.Cache) error {
	dir := filepath.Join(m.config.Dir, p.String())
	for {
		err := m.runPartition(ctx, p, dir, cache)
		if !errors.Is(err, errOutdated) && !errors.Is(err, index.ErrDamaged) {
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
	m.states[p] = state
}

// Total adds up the partitions. Its Unready is that of the first which is not ready.
func (m *Matcher) Total() inspect.Live {
	m.mu.Lock()
	defer m.mu.Unlock()
	var total inspect.Live
	for _, p := range m.log.Layout.Partitions() {
		s := m.states[p]
		total.Lag += s.Lag
		total.Backlog += s.Backlog
		total.Waiting += s.Waiting
		total.Pending += s.Pending
		total.Failing += s.Failing
		if total.Unready == "" {
			total.Unready = s.Unready
		}
	}
	return total
}

// Unready says why the matcher has not caught up; "" if it has.
func (m *Matcher) Unready() string { return m.Total().Unready }
