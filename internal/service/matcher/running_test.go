package matcher

import (
	"context"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/broker"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/lease"
	"github.com/swell-io/swell/internal/infra/store"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/testing/logtest"
)

// A liveMatcher is a real Matcher on Pebble and an embedded NATS. It holds the partition of namespace "a".
type liveMatcher struct {
	*Matcher
	t         *testing.T
	hub       *logtest.Hub
	partition event.Partition
	stopped   chan struct{}
	err       error // What Run returned, once stopped is closed.
}

func require(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newLiveMatcher publishes the hub's log, and returns a matcher that has not been started.
func newLiveMatcher(t *testing.T, hub *logtest.Hub) *liveMatcher {
	t.Helper()
	dir := t.TempDir()
	log := hub.Publish(dir)
	address, err := broker.Local(dir)
	require(t, err)
	conn, err := broker.Dial(address, "test")
	require(t, err)
	t.Cleanup(conn.Close)
	partition := logtest.Layout.Of("a")
	m := New(log, lease.New(conn, log.LeaseSubject("matcher"), true), Config{
		Dir: filepath.Join(dir, "index"), Partitions: []event.Partition{partition},
		Holder: "test", Parallel: 1, Window: 64, CacheMiB: 32,
	})
	return &liveMatcher{Matcher: m, t: t, hub: hub, partition: partition, stopped: make(chan struct{})}
}

// start runs the matcher until the test ends, and waits until it has caught up or stopped.
func (m *liveMatcher) start() (err error) {
	go func() {
		defer close(m.stopped)
		m.err = m.Run(m.t.Context())
	}()
	m.t.Cleanup(func() { <-m.stopped })
	m.await("the matcher to catch up", func() bool {
		select {
		case <-m.stopped:
			err = m.err
			return true
		default:
			return m.Unready() == "" && m.Total().Lag == 0
		}
	})
	return err
}

func (m *liveMatcher) await(what string, done func() bool) {
	m.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// apply creates an object at the hub, and appends the events to the log.
func (m *liveMatcher) apply(manifest string) {
	m.t.Helper()
	m.logEventsOf(func() { m.hub.Apply(manifest) })
}

// logEventsOf appends to the live log what a change adds to the hub's.
func (m *liveMatcher) logEventsOf(change func()) {
	m.t.Helper()
	before, w := len(m.hub.Events), m.log.Writer()
	change()
	for _, e := range m.hub.Events[before:] {
		require(m.t, w.Append(m.t.Context(), e.Event))
	}
	require(m.t, w.Flush(m.t.Context()))
}

// decidedAbout reports whether the log holds a decision about the object with that name.
func (m *liveMatcher) decidedAbout(ctx context.Context, name string) bool {
	for order, err := range m.log.Decisions(ctx, eventlog.Filter{}, 0) {
		require(m.t, err)
		if order.Key().Name == name {
			return true
		}
	}
	return false
}

func TestAnIndexOfAnotherFormat(t *testing.T) {
	formatKey := []byte("mformat\x00")
	for name, c := range map[string]struct {
		format string
		kept   bool
	}{
		"older is rebuilt":      {strconv.Itoa(index.Format - 1), false},
		"unreadable is rebuilt": {"\xff?", false},
		"newer is refused":      {strconv.Itoa(index.Format + 1), true},
	} {
		t.Run(name, func(t *testing.T) {
			m := newLiveMatcher(t, logtest.New(t))
			dir := filepath.Join(m.config.Dir, m.partition.String())
			s, err := store.Open(dir, nil)
			require(t, err)
			s.Set(formatKey, []byte(c.format))
			s.Set([]byte("eeast\x00"), []byte("a member, in that format"))
			require(t, s.Commit())
			require(t, s.Close())

			err = m.start()
			if !c.kept {
				require(t, err)
				return
			}
			if err == nil || !strings.Contains(err.Error(), "upgrade Swell") {
				t.Fatalf("the matcher ended with %v", err)
			}
			s, err = store.Open(dir, nil)
			require(t, err)
			defer s.Close()
			if got, _ := s.Get(formatKey); string(got) != c.format {
				t.Errorf("the index now has format %q", got)
			}
		})
	}
}
