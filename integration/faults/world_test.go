// Package faults breaks a three-node NATS, two of each service and the hub under a seeded workload.
// After each round the hub must equal what the oracle says, and on the way no claim may have
// moved without cause and no binding gone back. With delivery, members must hold what the hub says.
package faults

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

var (
	seed    = flag.Uint64("seed", 1, "the seed of the workload and of the faults")
	soak    = flag.Int("soak", 0, "play this many random faults, several at a time, instead of each once")
	deliver = flag.Bool("deliver", false, "give the soak members and couriers, and their faults too")
)

type role string

const bridge, matcher, binder, courier, agent role = "bridge", "matcher", "binder", "courier", "agent"

// A replica is one place for a service's process.
type replica struct {
	*rig.Process
	dir  string
	disk *rig.Disk // Holds dir.
}

type world struct {
	*rig.Site
	*rand.Rand
	t        *testing.T
	hub      *rig.Hub
	js       jetstream.JetStream
	replicas map[role][]*replica
	workload *workload
	witness  *witness
	// members is nil where Swell does not deliver.
	members []*rig.Member
	// gateway is the first courier's, through which west's agent comes.
	gateway *rig.Gateway
	stillAt map[string]string
	// claims has the UID of each volume claim that was seen in a member.
	claims map[string]types.UID

	mu      sync.Mutex
	filters []*rig.Filter
}

func newWorld(t *testing.T, bridgeFlags ...string) *world {
	t.Helper()
	return emptyWorld(t).start(bridgeFlags...)
}

// emptyWorld runs no service.
func emptyWorld(t *testing.T) *world {
	t.Helper()
	hub := rig.StartHub(t, testhub.WithFlag("watch-cache", "false"), testhub.WithFlag("etcd-compaction-interval", "0"))
	w := &world{
		Site: rig.NewSite(t, hub.Front(), rig.NewBreakableNATS(t, 3).Start(t)), Rand: rand.New(rand.NewPCG(*seed, 1)), t: t, hub: hub,
		replicas: map[role][]*replica{}, workload: &workload{Rand: rand.New(rand.NewPCG(*seed, 2)), hub: hub}, witness: newWitness(t, hub),
		stillAt: map[string]string{},
	}
	w.js = w.NATS.JetStream(t)
	w.Use(w.serve)
	for _, name := range namespaces {
		hub.Create(rig.Namespace(name))
	}
	return w
}

func (w *world) start(bridgeFlags ...string) *world {
	t := w.t
	t.Helper()
	for range 2 {
		disk := rig.NewDisk(t, 64)
		w.replicas[bridge] = append(w.replicas[bridge], &replica{Process: w.Bridge(bridgeFlags...)})
		w.replicas[matcher] = append(w.replicas[matcher], &replica{w.Matcher(disk.Dir), disk.Dir, disk})
		w.replicas[binder] = append(w.replicas[binder], &replica{Process: w.Binder()})
	}
	// A binding that loses its policy keeps its clusters, so it must not be placed before every member is there.
	for _, m := range w.members {
		w.hub.Await(rig.Clusters, m.Name, rig.Condition("Ready", "status"), "True")
	}
	w.workload.during(t.Context(), func() {
		rig.Eventually(t, func() error { _, err := w.Status(); return err })
		time.Sleep(time.Second)
	})
	w.check()
	return w
}

// filter puts f before the hub, until the returned function is called.
func (w *world) filter(f rig.Filter) (remove func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.filters = append(slices.Clip(w.filters), &f)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.filters = slices.DeleteFunc(slices.Clone(w.filters), func(other *rig.Filter) bool { return other == &f })
	}
}

func (w *world) serve(rw http.ResponseWriter, r *http.Request, hub http.Handler) {
	w.mu.Lock()
	filters := w.filters
	w.mu.Unlock()
	for _, f := range filters {
		next := hub
		hub = http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) { (*f)(rw, r, next) })
	}
	hub.ServeHTTP(rw, r)
}

// round begins faults at random moments under the workload, mends each when it has lasted long enough, and checks.
func (w *world) round(some ...fault) {
	w.t.Helper()
	type running struct {
		mend func()
		at   time.Time
	}
	w.workload.during(w.t.Context(), func() {
		var begun []running
		mendUntil := func(end time.Time) {
			slices.SortStableFunc(begun, func(a, b running) int { return a.at.Compare(b.at) })
			for ; len(begun) > 0 && begun[0].at.Before(end); begun = begun[1:] {
				time.Sleep(time.Until(begun[0].at))
				begun[0].mend()
			}
		}
		for _, f := range some {
			at := time.Now().Add(w.upTo(time.Second))
			mendUntil(at)
			time.Sleep(time.Until(at))
			w.t.Log(time.Now().Format(time.TimeOnly), f.name)
			begun = append(begun, running{f.begin(w), time.Now().Add(f.lasts + w.upTo(time.Second))})
		}
		mendUntil(time.Now().Add(time.Hour))
		time.Sleep(time.Second)
	})
	w.check()
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.Int64N(int64(d))) }

func (w *world) check() {
	w.t.Helper()
	rig.Eventually(w.t, func() error {
		for _, r := range slices.Concat(slices.Collect(maps.Values(w.replicas))...) {
			if !r.Alive() {
				w.t.Fatalf("process %d has ended by itself", r.PID())
			}
		}
		rig.Must(w.t, w.dataIntact())
		w.approveAllButData()
		if err := errors.Join(w.witness.settled(), w.delivered()); err != nil {
			return err
		}
		return w.Idle()
	})
	rig.Must(w.t, errors.Join(w.witness.audit()...))
	w.undisturbed()
}

func TestFaults(t *testing.T) {
	t.Parallel()
	if *soak > 0 {
		playMany(t, *soak)
		return
	}
	w := newWorld(t)
	for _, f := range faults {
		w.round(f)
		if !f.losesEvents {
			w.Swell("replay", "--verify")
		}
	}
	rig.Must(t, rig.Want("the workload has moved claims", w.witness.moves > 0, true))
}

// exportIfFailed keeps the log of a failed soak, for `swell why --log` and `swell history --log`.
func (w *world) exportIfFailed() {
	if !w.t.Failed() {
		return
	}
	file := filepath.Join(os.TempDir(), fmt.Sprintf("swell-soak-%d.export", os.Getpid()))
	w.t.Logf("the log is in %s: %s", file, w.Swell("export", "-o", file))
}

func playMany(t *testing.T, n int) {
	t.Helper()
	const perRound = 10
	begin, faults := newWorld, faults
	if *deliver {
		begin, faults = newDeliveringWorld, slices.Concat(faults, deliveryFaults, accidents)
	}
	w := begin(t, "--retention-age=1m") // Many faults then meet a baseline.
	defer w.exportIfFailed()
	counts := map[string]int{}
	for left := n; left > 0; left -= perRound {
		some := make([]fault, min(left, perRound))
		for i := range some {
			some[i] = pick(w.Rand, faults...)
			counts[some[i].name]++
		}
		w.round(some...)
		t.Logf("%d faults are checked", n-left+len(some))
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%4d times: %s", counts[name], name)
	}
	t.Logf("seed %d: %d faults, %d edits, %d writes by Swell, %d claims moved with cause", *seed, n, w.workload.done, w.Writes(), w.witness.moves)
	t.Logf("%d copies of volume claims have kept their UIDs", len(w.claims))
}

// Neither of these faults may keep a baseline from being complete.
func TestLogIsTrimmedWhileAKindCannotBeRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "--retention-age=6s")
	mends := []func(){refuseKind(w), breakAggregatedAPI(w)}
	position := func(which string) uint64 {
		status, _ := w.Status() // The log's figures are there in any case.
		return status.Get("events." + which).Uint()
	}
	w.workload.during(t.Context(), func() {
		for range 2 { // The first baseline may have begun before the faults.
			last := position("last")
			rig.Eventually(t, func() error { return rig.Want("the log is trimmed", position("first") > last, true) })
		}
	})
	for _, mend := range mends {
		mend()
	}
	w.check()
}
