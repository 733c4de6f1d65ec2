// Package delivery tests `swell up --deliver` on a real hub with real members.
//
// Each test has a hub of its own, and all share the members' servers, where another hub's copies are
// just foreign objects. So a test names its namespaces and its cluster-scoped objects like no other.
//
// With -pull the same tests run on pulled members.
package delivery

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

var pulled = flag.Bool("pull", false, "give the members agents of their own, where the couriers would push to them")

// servers are started at their first use.
var servers = map[string]*sharedServer{"east": {}, "west": {}, "north": {}}

type sharedServer struct {
	once sync.Once
	hub  *testhub.Hub
	err  error
}

func TestMain(m *testing.M) {
	status := m.Run()
	for name, s := range servers {
		if s.hub == nil {
			continue
		}
		if err := s.hub.Stop(); err != nil {
			fmt.Fprintf(os.Stderr, "stopping %s: %v\n", name, err)
			status = 1
		}
	}
	os.Exit(status)
}

// member returns east, west or north behind a front of this test's own. It has not joined.
func member(tb testing.TB, name string) *rig.Member {
	tb.Helper()
	s := servers[name]
	s.once.Do(func() { s.hub, s.err = testhub.New() })
	rig.Must(tb, s.err)
	return rig.NewMember(tb, name, s.hub)
}

// A fleet is a hub that east and west have joined, each with the label side=NAME.
type fleet struct {
	tb  testing.TB
	hub *rig.Hub
	// front stands between the engine and the hub.
	front      *rig.Front
	east, west *rig.Member
	engine     *rig.Process
	dir        string
	// gateway is nil unless members are pulled.
	gateway *rig.Gateway
}

// newFleet starts no engine.
func newFleet(tb testing.TB) *fleet {
	tb.Helper()
	f := emptyFleet(tb, member(tb, "east"), member(tb, "west"))
	f.join(f.east, "--label", "side=east")
	f.join(f.west, "--label", "side=west")
	return f
}

// newPushedFleet is for a test of the credentials that the hub has of pushed members.
func newPushedFleet(tb testing.TB) *fleet {
	tb.Helper()
	f := emptyFleet(tb, member(tb, "east"), member(tb, "west"))
	f.east.Join(f.hub, "--label", "side=east")
	f.west.Join(f.hub, "--label", "side=west")
	return f
}

// emptyFleet has a hub that no member has joined.
func emptyFleet(tb testing.TB, east, west *rig.Member) *fleet {
	tb.Helper()
	f := &fleet{tb: tb, hub: rig.StartHub(tb), east: east, west: west, dir: tb.TempDir()}
	f.front = f.hub.Front()
	if *pulled {
		f.gateway = rig.NewGateway(tb, f.hub)
	}
	return f
}

// join runs `swell join` with these further flags, in the mode that the tests run in.
func (f *fleet) join(m *rig.Member, flags ...string) {
	f.tb.Helper()
	if *pulled {
		f.gateway.Join(m, flags...)
	} else {
		m.For(f.tb).Join(f.hub, flags...)
	}
}

// courierFlags returns these, and the gateway's. The agents of pulled members get those that are about their workers.
func (f *fleet) courierFlags(flags ...string) []string {
	if f.gateway == nil {
		return flags
	}
	workers := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !strings.HasPrefix(flag, "--concurrent-") })
	for name, agent := range f.gateway.Agents {
		if len(workers) > 0 {
			f.gateway.Agents[name] = agent.Again(workers...)
		}
	}
	return append(flags, f.gateway.Flags()...)
}

// up runs `swell up --deliver`, by default with no cap on the members' rates, and waits until every member is ready.
func (f *fleet) up(flags ...string) *fleet {
	f.tb.Helper()
	usual := []string{"up", "--deliver", "--kubeconfig", f.front.Kubeconfig, "--data-dir", f.dir, "--cluster-api-qps=0"}
	f.engine = rig.Start(f.tb, "swell", append(usual, f.courierFlags(flags...)...)...).AwaitReady()
	for _, cluster := range f.hub.List(rig.Clusters, "") {
		f.hub.Await(rig.Clusters, cluster.GetName(), rig.Condition("Ready", "status"), "True")
	}
	return f
}

// run runs a subtest, with a namespace of its own at the hub.
func (f *fleet) run(name, namespace string, test func(f *fleet)) {
	f.tb.(*testing.T).Run(name, func(t *testing.T) {
		view := *f
		view.tb, view.hub, view.east, view.west = t, f.hub.For(t), f.east.For(t), f.west.For(t)
		view.hub.Create(rig.Namespace(namespace))
		test(&view)
	})
}

// ask runs a command that reads the engine's log, such as why, and returns what it printed.
func (f *fleet) ask(args ...string) string {
	f.tb.Helper()
	return rig.Swell(f.tb, append(args, "--data-dir", f.dir)...)
}

// tell runs a command that acts on the hub, such as approve, and returns what it printed.
func (f *fleet) tell(args ...string) string {
	f.tb.Helper()
	return rig.Swell(f.tb, append(args, "--kubeconfig", f.hub.Kubeconfig)...)
}

// awaitQuiet waits for a second in which Swell writes neither to the hub nor to east or west.
func (f *fleet) awaitQuiet() {
	f.tb.Helper()
	writes := func() [3]int { return [3]int{f.front.Writes(), f.east.Front.Writes(), f.west.Front.Writes()} }
	rig.Eventually(f.tb, func() error {
		before := writes()
		time.Sleep(time.Second)
		return rig.Want("the writes to the hub, east and west after a second", writes(), before)
	})
}

// awaitPlacement waits until a binding has these clusters, written as "east:2 west:1" or, without replicas, "east
// west".
func (f *fleet) awaitPlacement(binding, want string) {
	f.tb.Helper()
	rig.Eventually(f.tb, func() error {
		targets, err := f.hub.Field(rig.Bindings, binding, `spec.clusters.#.[name,replicas]`)
		if err != nil {
			return err
		}
		got := strings.Fields(strings.NewReplacer("],[", " ", ",", ":", "[", "", "]", "", `"`, "").Replace(targets))
		slices.Sort(got)
		return rig.Want("the placement of "+binding, strings.Join(got, " "), want)
	})
}

// policy returns a PropagationPolicy for kinds that are written as "apps/v1 Deployment", with more fields of its spec.
func policy(namespace, name, spec string, kinds ...string) string {
	var selectors []string
	for _, kind := range kinds {
		apiVersion, kind, _ := strings.Cut(kind, " ")
		selectors = append(selectors, fmt.Sprintf(`{apiVersion: %s, kind: %s}`, apiVersion, kind))
	}
	return fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: %q, name: %q}, spec: {resourceSelectors: [%s], %s}}`,
		namespace, name, strings.Join(selectors, ", "), spec)
}

// onBoth is the placement, for a policy's spec, that duplicates on east and west.
const onBoth = `placement: {clusterAffinity: {clusterNames: [east, west]}}`
