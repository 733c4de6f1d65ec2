package matcher

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/store"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/testing/logtest"
)

// A damaged block reads as missing entries. Here a member's list of copies then names one that has no record.
func TestAnIndexThatDamageMakesContradictItselfEndsNoProcess(t *testing.T) {
	hub := logtest.New(t)
	hub.Deliver()
	east := hub.Join("east", "{}")
	hub.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: a, name: all},
		spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}], placement: {}}}`)
	hub.Apply(configMapNamed("first"))
	hub.Apply(configMapNamed("second"))
	hub.Settle()
	m, dir := newLiveMatcher(t, hub), t.TempDir()

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- m.runPartition(ctx, m.partition, dir, nil, false) }()
	m.await("the index to be built", func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		state, shown := m.states[m.partition.String()]
		return shown && state.Unready == "" && state.Lag == 0
	})
	stop()
	<-stopped

	s, err := store.Open(dir, nil)
	require(t, err)
	var copies [][]byte
	for key := range s.Scan([]byte("y"), nil) {
		copies = append(copies, bytes.Clone(key))
	}
	if len(copies) != 2 {
		t.Fatalf("the index has the copies %q", copies)
	}
	s.Set(copies[0], []byte{0xff})
	s.Delete(copies[1])
	require(t, errors.Join(s.Commit(), s.Close()))

	clear(east.Copies)
	m.logEventsOf(east.Resync)
	if err := m.runPartition(t.Context(), m.partition, dir, nil, false); !errors.Is(err, index.ErrDamaged) {
		t.Errorf("the partition ended with %v", err)
	}
	if !m.turns.TryAcquire(1) {
		t.Error("it has kept its turn")
	}
}

// A failingSnapshot has failed a read, and panics at the next, as code does that meets a contradiction.
type failingSnapshot struct{ inspect.Snapshot }

func (failingSnapshot) Err() error { return index.ErrDamaged }

func (failingSnapshot) Get([]byte) ([]byte, bool) { panic("an entry is missing") }

func TestAQueryThatPanicsAfterAFailedReadEndsNoProcess(t *testing.T) {
	m := newLiveMatcher(t, hubWithConfigMaps(t, 1))
	m.queries.newReader = func(s inspect.Snapshot, p event.Partition, limits inspect.Limits) *inspect.Reader {
		return inspect.NewReader(failingSnapshot{s}, p, limits)
	}
	require(t, m.start())
	if _, err := m.listTemplates(); err == nil || !strings.Contains(err.Error(), index.ErrDamaged.Error()) {
		t.Errorf("got %v", err)
	}
}
