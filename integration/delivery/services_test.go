package delivery

import (
	"fmt"
	"net/http"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/swell-io/swell/integration/rig"
)

// A gate holds a member's writes until it is opened, and counts them by resource.
type gate struct {
	open chan struct{}

	mu         sync.Mutex
	held, most map[string]int
}

func newGate(m *rig.Member) *gate {
	g := &gate{open: make(chan struct{}), held: map[string]int{}, most: map[string]int{}}
	m.Front.Use(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
		if rig.IsWrite(r) {
			resource := path.Base(r.URL.Path)
			if r.Method != http.MethodPost {
				resource = path.Base(path.Dir(r.URL.Path))
			}
			g.add(resource, +1)
			select {
			case <-g.open:
			case <-r.Context().Done():
			}
			g.add(resource, -1)
		}
		member.ServeHTTP(w, r)
	})
	return g
}

func (g *gate) add(resource string, n int) (most int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held[resource] += n
	g.most[resource] = max(g.most[resource], g.held[resource])
	return g.most[resource]
}

// The hub here is as the chart makes it: with a garbage collector, and controllers of namespaces and of finished Jobs.
func TestServicesApart(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	_, err := f.hub.StartControllers("ttl-after-finished")
	rig.Must(t, err)
	site := rig.NewSite(t, f.front, rig.StartNATS(t, 1))
	bridge := site.Bridge()
	site.Matcher(t.TempDir())
	site.Binder()

	f.run("without --deliver nothing is placed", "sv-off", func(f *fleet) {
		f.place("sv-off", ``)
		f.hub.Await(rig.Bindings, "sv-off/web-deployment", "spec.replicas", "2")
		rig.Eventually(f.tb, site.Idle)
		f.hub.Await(rig.Bindings, "sv-off/web-deployment", "[spec.clusters,status.conditions]", "[]")
	})
	courier := site.Courier(f.courierFlags("--concurrent-work-syncs=3", "--concurrent-namespace-syncs=2", "--cluster-api-qps=0")...)
	courier.AwaitOutput("no work will come until the bridges are given --deliver")
	bridge.Stop()
	bridge.Again("--deliver")

	f.run("with it, what was bound before arrives", "sv-on", func(f *fleet) {
		f.east.Await(rig.Deployments, "sv-off/web", "spec.replicas", "2")
		f.west.Await(rig.Deployments, "sv-off/web", "spec.replicas", "2")
	})

	f.run("N workers make N writes at once in each member", "sv-wide", func(f *fleet) {
		const each = 10
		f.east.Await("Namespace", "sv-wide", "kind", "Namespace")
		f.west.Await("Namespace", "sv-wide", "kind", "Namespace")
		gates := []*gate{newGate(f.east), newGate(f.west)}
		f.hub.Create(policy("sv-wide", "p", onBoth, "v1 ConfigMap"))
		for i := range each {
			f.hub.Create(rig.ConfigMap("sv-wide", fmt.Sprint("c", i)), rig.Namespace(fmt.Sprint("sv-wide-", i)))
		}
		atOnce := func() error {
			return rig.Want("ConfigMaps and Namespaces at once in east and west",
				[4]int{gates[0].add("configmaps", 0), gates[0].add("namespaces", 0), gates[1].add("configmaps", 0), gates[1].add("namespaces", 0)}, [4]int{3, 2, 3, 2})
		}
		rig.Eventually(f.tb, atOnce)
		f.hub.AwaitCount(rig.Bindings, "sv-wide", each)
		f.awaitQuiet()
		for _, g := range gates {
			close(g.open)
		}
		f.east.AwaitCount("ConfigMap", "sv-wide", each)
		f.west.AwaitCount("ConfigMap", "sv-wide", each)
		rig.Must(f.tb, atOnce())
	})

	courier.Stop()
	courier.Again("--cluster-api-qps=100", "--cluster-api-burst=1", "--concurrent-work-syncs=50", "--concurrent-status-syncs=1", "--concurrent-cluster-syncs=1")

	f.run("the rate is capped, and one worker of each sort is enough", "sv-rate", func(f *fleet) {
		const each = 50
		f.east.Await("Namespace", "sv-rate", "kind", "Namespace")
		for i := range each {
			f.hub.Create(rig.ConfigMap("sv-rate", fmt.Sprint("c", i)))
		}
		began := time.Now()
		f.hub.Create(policy("sv-rate", "p", onBoth, "v1 ConfigMap"))
		f.east.AwaitCount("ConfigMap", "sv-rate", each)
		// A busy machine can only make it longer.
		if took, least := time.Since(began), (each-1)*10*time.Millisecond; took < least {
			f.tb.Errorf("%d objects arrived in %v, and the cap allows no less than %v", each, took, least)
		}
		f.west.AwaitCount("ConfigMap", "sv-rate", each)
		f.east.RollOut("sv-off/web")
		f.west.RollOut("sv-off/web")
		f.hub.Await(rig.Deployments, "sv-off/web", "status.readyReplicas", "4")
	})

	f.run("the hub's garbage collector takes a template's copies with it", "sv-gone", func(f *fleet) {
		f.hub.Delete(rig.Deployments, "sv-off/web")
		f.hub.AwaitGone(rig.Bindings, "sv-off/web-deployment")
		rig.Must(f.tb, rig.Want("a copy outlived its binding", f.east.Has(rig.Deployments, "sv-off/web") || f.west.Has(rig.Deployments, "sv-off/web"), false))
	})

	f.run("a finished Job's time to live runs at the hub", "sv-ttl", func(f *fleet) {
		const at = `"2026-01-01T00:00:00Z"`
		f.hub.Create(job("sv-ttl", "task"), policy("sv-ttl", "p", on("east"), "batch/v1 Job"))
		f.hub.Patch(jobs, "sv-ttl/task", `spec: {ttlSecondsAfterFinished: 1}`)
		f.awaitApplied("sv-ttl/task-job")
		f.east.Patch(jobs, "sv-ttl/task", `status: {startTime: `+at+`, succeeded: 1, completionTime: `+at+`,
			conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True", lastTransitionTime: `+at+`}]}`, "status")
		f.hub.AwaitGone(jobs, "sv-ttl/task")
		f.east.AwaitGone(jobs, "sv-ttl/task")
	})
	site.Swell("replay", "--verify")
}
