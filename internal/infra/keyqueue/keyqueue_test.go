package keyqueue

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/testing/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

// A bench runs jobs that end when told to. It needs a synctest bubble, where it can wait until all is still.
type bench struct {
	t     rapid.TB
	queue Queue[string]

	mu      sync.Mutex
	started []string
	gates   map[string]chan struct{} // Of the jobs that run.
}

func newBench(t rapid.TB) *bench { return &bench{t: t, gates: map[string]chan struct{}{}} }

// add takes names such as "a1" and "a1'": a group, a key within it, and primes for a key's later jobs.
func (b *bench) add(pool *Pool[string], bulk bool, names ...string) {
	for _, name := range names {
		b.queue.Add(Job[string]{Key: keyOf(name), Pool: pool, Group: name[:1], Bulk: bulk, Run: func() {
			gate := make(chan struct{})
			b.mu.Lock()
			b.started, b.gates[name] = append(b.started, name), gate
			b.mu.Unlock()
			<-gate
		}})
		synctest.Wait()
	}
}

func keyOf(name string) string { return strings.TrimRight(name, "'") }

func (b *bench) finish(name string) {
	gate := b.gates[name]
	delete(b.gates, name)
	close(gate)
	synctest.Wait()
}

func (b *bench) running() []string {
	return slices.DeleteFunc(slices.Clone(b.started), func(name string) bool { return b.gates[name] == nil })
}

// drain finishes the jobs in the order in which they start, and returns that order.
func (b *bench) drain() []string {
	for len(b.gates) > 0 {
		b.finish(b.running()[0])
	}
	return b.started
}

func (b *bench) want(got []string, names string) {
	b.t.Helper()
	if strings.Join(got, " ") != names {
		b.t.Errorf("got %v, want [%s]", got, names)
	}
}

// bubble runs a test with a bench of its own.
func bubble(t *testing.T, test func(*bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		defer b.drain()
		test(b)
	})
}

func TestEachPoolRunsItsNumberAtOnce(t *testing.T) {
	bubble(t, func(b *bench) {
		b.add(NewPool[string](3), false, "a1", "a2", "a3", "a4")
		b.add(NewPool[string](1), false, "b1", "b2")
		b.want(b.running(), "a1 a2 a3 b1")
		b.finish("a2")
		b.want(b.running(), "a1 a3 b1 a4")
	})
}

func TestABusyKeyHoldsNoWorker(t *testing.T) {
	bubble(t, func(b *bench) {
		b.add(NewPool[string](2), false, "a1", "a1'", "a1''", "a2")
		b.want(b.running(), "a1 a2")
		b.want(b.drain(), "a1 a2 a1''")
	})
}

func TestANewerJobKeepsTheOlderOnesPlace(t *testing.T) {
	bubble(t, func(b *bench) {
		b.add(NewPool[string](1), false, "a1", "a2", "a3", "a2'")
		b.want(b.drain(), "a1 a2' a3")
	})
}

func TestUrgentJobsPassBulkOnes(t *testing.T) {
	bubble(t, func(b *bench) {
		pool := NewPool[string](1)
		b.add(pool, true, "a1", "a2", "a3")
		b.add(pool, false, "a4", "a3'")
		b.want(b.drain(), "a1 a4 a3' a2")
	})
}

func TestGroupsTakeTurns(t *testing.T) {
	bubble(t, func(b *bench) {
		b.add(NewPool[string](1), false, "a1", "a2", "a3", "a4", "b1", "b2")
		b.want(b.drain(), "a1 b1 a2 b2 a3 a4")
	})
}

func TestAGroupThatHangsGetsNoMoreWorkers(t *testing.T) {
	bubble(t, func(b *bench) {
		b.add(NewPool[string](2), false, "a1", "b1", "a2", "b2", "b3")
		b.finish("b1")
		b.finish("b2")
		b.want(b.running(), "a1 b3")
	})
}

func TestCloseWaitsAndReturnsTheRest(t *testing.T) {
	bubble(t, func(b *bench) {
		pool, closed := NewPool[string](1), make(chan []Job[string], 1)
		b.add(pool, false, "a1", "a2")
		go func() { closed <- b.queue.Close() }()
		synctest.Wait()
		b.add(pool, false, "a3")
		if len(closed) > 0 {
			b.t.Error("Close returned while a job ran")
		}
		b.want(b.drain(), "a1")
		if rest := <-closed; len(rest) != 1 || rest[0].Key != "a2" {
			b.t.Errorf("got %v, want the job of a2", rest)
		}
	})
}

// Whatever is added and whichever job ends, no key runs twice at once, no pool has too many running
// or a worker idle beside a job that could run, and each key's last job is run.
func TestAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			b := newBench(t)
			defer b.drain()
			pools := []*Pool[string]{NewPool[string](1), NewPool[string](rapid.IntRange(1, 4).Draw(t, "workers"))}
			poolOf, last := map[string]*Pool[string]{}, map[string]string{}
			t.Repeat(map[string]func(*rapid.T){
				"add": func(t *rapid.T) {
					key := rapid.StringMatching(`[ab][123]`).Draw(t, "key")
					name := key + strings.Repeat("'", len(poolOf))
					poolOf[name], last[key] = pools[rapid.IntRange(0, 1).Draw(t, "pool")], name
					b.add(poolOf[name], rapid.Bool().Draw(t, "bulk"), name)
				},
				"finish": func(t *rapid.T) {
					if len(b.gates) == 0 {
						t.Skip("nothing runs")
					}
					b.finish(rapid.SampledFrom(b.running()).Draw(t, "job"))
				},
				"": func(t *rapid.T) {
					busy, load := map[string]bool{}, map[*Pool[string]]int{}
					for _, name := range b.running() {
						if load[poolOf[name]]++; busy[keyOf(name)] || load[poolOf[name]] > poolOf[name].workers {
							t.Fatalf("these run at once: %v", b.running())
						}
						busy[keyOf(name)] = true
					}
					for key, name := range last {
						if !slices.Contains(b.started, name) && !busy[key] && load[poolOf[name]] < poolOf[name].workers {
							t.Fatalf("%s waits beside an idle worker", name)
						}
					}
				},
			})
			started := b.drain()
			for _, name := range last {
				if !slices.Contains(started, name) {
					t.Fatalf("%s never ran", name)
				}
			}
			if waiting, running := b.queue.Len(); waiting+running != 0 {
				t.Fatalf("%d wait and %d run at the end", waiting, running)
			}
		})
	})
}
