package matcher

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/testing/logtest"
)

func configMapNamed(name string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: ` + name + `}}`
}

// hubWithConfigMaps has a policy for all of namespace a's ConfigMaps, and n of them that are settled.
func hubWithConfigMaps(t *testing.T, n int) *logtest.Hub {
	t.Helper()
	hub := logtest.New(t)
	hub.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: a, name: all},
		spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]}}`)
	for i := range n {
		hub.Apply(configMapNamed(fmt.Sprint("settled-", i)))
	}
	hub.Settle()
	return hub
}

func (m *liveMatcher) client() *inspect.Client {
	return &inspect.Client{Partitions: []event.Partition{m.partition}, Ask: m.log.Ask}
}

func (m *liveMatcher) listTemplates() ([]inspect.Item, error) {
	list, err := m.client().List(m.t.Context(), inspect.Selection{Set: inspect.Templates}, 0)
	return list.Items, err
}

// hookedSnapshot passes each value that a query gets about a settled ConfigMap through a function.
type hookedSnapshot struct {
	inspect.Snapshot
	hook func(value []byte) []byte
}

func (s hookedSnapshot) Get(key []byte) ([]byte, bool) {
	value, ok := s.Snapshot.Get(key)
	if ok && bytes.Contains(key, []byte("settled-")) {
		value = s.hook(value)
	}
	return value, ok
}

func (m *liveMatcher) hookReads(hook func(value []byte) []byte) {
	m.queries.newReader = func(s inspect.Snapshot, p event.Partition, limits inspect.Limits) *inspect.Reader {
		return inspect.NewReader(hookedSnapshot{s, hook}, p, limits)
	}
}

// blockReads makes queries hang in the middle of their reading until unblock is called. It counts those that hang.
func (m *liveMatcher) blockReads() (blocked *atomic.Int64, unblock func()) {
	gate, unblock := context.WithCancel(m.t.Context())
	blocked = &atomic.Int64{}
	m.hookReads(func(value []byte) []byte {
		if gate.Err() == nil {
			blocked.Add(1)
			<-gate.Done()
		}
		return value
	})
	return blocked, unblock
}

func (m *liveMatcher) limitQueries(edit func(*queryLimits)) {
	limits := defaultQueryLimits
	limits.timeout = time.Minute // The machine may be busy.
	edit(&limits)
	m.queries = newQueryPool(limits)
}

func TestASlowQueryDelaysNoDecisionAndSeesOneMoment(t *testing.T) {
	m := newLiveMatcher(t, hubWithConfigMaps(t, 3))
	m.limitQueries(func(l *queryLimits) { l.PageTime = time.Minute })
	blocked, unblock := m.blockReads()
	require(t, m.start())

	var items []inspect.Item
	var err error
	var slow sync.WaitGroup
	slow.Go(func() { items, err = m.listTemplates() })
	m.await("the query to hang", func() bool { return blocked.Load() == 1 })

	m.apply(configMapNamed("young")) // It sorts after what the query has read so far.
	m.await("a decision while the query hangs", func() bool { return m.decidedAbout(t.Context(), "young") })
	young, explainErr := m.client().Explain(t.Context(), logtest.ConfigMap("a", "young"))
	if explainErr != nil || !young.Exists {
		t.Errorf("a second query got %+v: %v", young, explainErr)
	}

	unblock()
	slow.Wait()
	if err != nil || len(items) != 3 {
		t.Errorf("the slow query lists %d templates, want the 3 from when it began: %v", len(items), err)
	}
}

func TestAQuerySeesWhatIsAppliedAndNotYetCommitted(t *testing.T) {
	m := newLiveMatcher(t, hubWithConfigMaps(t, 0))
	require(t, m.start())
	// A decision proves that the event was applied. The regular commit follows up to commitEvery later.
	for i := range 10 {
		name := fmt.Sprint("young-", i)
		m.apply(configMapNamed(name))
		m.await("a decision", func() bool { return m.decidedAbout(t.Context(), name) })
		items, err := m.listTemplates()
		if err != nil || len(items) != i+1 {
			t.Fatalf("got %d templates, want %d: %v", len(items), i+1, err)
		}
	}
}

func TestQueriesPastTheLimitsOnConcurrencyWaitOrAreRefused(t *testing.T) {
	for name, c := range map[string]struct{ workers, running int }{"partition": {2, 4}, "process": {3, 2}} {
		t.Run(name, func(t *testing.T) {
			const queued = 3
			m := newLiveMatcher(t, hubWithConfigMaps(t, 1))
			m.limitQueries(func(l *queryLimits) {
				l.workers, l.running, l.queued = c.workers, int64(c.running),
					queued
			})
			blocked, unblock := m.blockReads()
			require(t, m.start())

			const sent = 12
			results := make(chan error, sent)
			send := func() {
				_, err := m.listTemplates()
				results <- err
			}
			go send()
			go send()
			m.await("two queries to run", func() bool { return blocked.Load() == 2 })
			for range sent - 2 {
				go send()
			}
			refused := sent - c.workers - queued
			for range refused {
				if err := <-results; err == nil || !strings.Contains(err.Error(), "the matcher is busy") {
					t.Errorf("got %v, want a refusal", err)
				}
			}
			if blocked.Load() != 2 {
				t.Errorf("%d queries run at once, want 2", blocked.Load())
			}
			unblock()
			answered := 0
			for range sent - refused {
				if err := <-results; err == nil {
					answered++
				}
			}
			if answered < 2+queued {
				t.Errorf("%d queries were answered, want the 2 that ran and the %d that waited", answered, queued)
			}
		})
	}
}

func TestACostlyQueryIsRefusedAndTheNextIsAnswered(t *testing.T) {
	for want, limit := range map[string]func(*queryLimits){
		"too many index entries: the limit is 100": func(l *queryLimits) { l.Entries = 100 },
		"time limit of 1s":                         func(l *queryLimits) { l.timeout = time.Second },
	} {
		t.Run(want, func(t *testing.T) {
			m := newLiveMatcher(t, hubWithConfigMaps(t, 100))
			m.limitQueries(func(l *queryLimits) {
				l.workers, l.PageTime = 1, time.Minute
				limit(l)
			})
			m.hookReads(func(value []byte) []byte {
				time.Sleep(10 * time.Millisecond)
				return value
			})
			require(t, m.start())
			items, err := m.listTemplates()
			if err == nil || !strings.Contains(err.Error(), want) || len(items) > 0 {
				t.Errorf("got %d templates and %v", len(items), err)
			}
			_, err = m.client().Status(t.Context(), 1)
			require(t, err)
		})
	}
}

func TestASlowListEndsItsPagesEarlyAndLosesNothing(t *testing.T) {
	m := newLiveMatcher(t, hubWithConfigMaps(t, 20))
	m.limitQueries(func(l *queryLimits) { l.PageTime = 0 })
	require(t, m.start())
	pages, client := 0, m.client()
	client.Ask = func(ctx context.Context, p event.Partition, query []byte) ([]byte, error) {
		pages++
		return m.log.Ask(ctx, p, query)
	}
	list, err := client.List(t.Context(), inspect.Selection{Set: inspect.Templates}, 0)
	if err != nil || len(list.Items) != 20 || pages < 20 {
		t.Errorf("got %d templates in %d pages: %v", len(list.Items), pages, err)
	}
}

func TestDamageThatAQueryFindsRebuildsTheIndex(t *testing.T) {
	m := newLiveMatcher(t, hubWithConfigMaps(t, 1))
	var damage atomic.Bool
	damage.Store(true)
	m.hookReads(func(value []byte) []byte {
		if damage.Swap(false) {
			return []byte{0xff}
		}
		return value
	})
	require(t, m.start())
	marker := m.markIndexFolder()
	_, err := m.listTemplates()
	if err == nil || !strings.Contains(err.Error(), index.ErrDamaged.Error()) {
		t.Fatalf("got %v", err)
	}
	m.await("the index to be rebuilt", func() bool {
		_, statErr := os.Stat(marker)
		// A query that arrives just as the partition stops is lost.
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		list, err := m.client().List(ctx, inspect.Selection{Set: inspect.Templates}, 0)
		return errors.Is(statErr, fs.ErrNotExist) && err == nil && len(list.Items) == 1
	})
}

// markIndexFolder returns the path of a new file that a rebuild of the index deletes.
func (m *liveMatcher) markIndexFolder() string {
	path := filepath.Join(m.config.Dir, m.partition.String(), "marker")
	require(m.t, os.WriteFile(path, nil, 0o600))
	return path
}
