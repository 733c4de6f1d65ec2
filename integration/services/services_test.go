// Package services tests the bridge, the matcher and the binder as separate processes.
package services

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

// A site has one of each service.
type site struct {
	*rig.Site
	hub                     *rig.Hub
	dir                     string
	bridge, matcher, binder *rig.Process
}

func start(t *testing.T, hub *rig.Hub, nats *rig.NATS, bridgeFlags ...string) *site {
	t.Helper()
	s := &site{Site: rig.NewSite(t, hub.Front(), nats), hub: hub, dir: t.TempDir()}
	s.bridge, s.matcher, s.binder = s.Bridge(bridgeFlags...), s.Matcher(s.dir), s.Binder()
	rig.Eventually(t, s.Idle)
	return s
}

// stock fills enough namespaces that every shard has one.
func stock(hub *rig.Hub) (namespaces []string) {
	for i := range 4 {
		name := fmt.Sprint("shop-", i)
		hub.Create(rig.Namespace(name), rig.Policy(name, "all"), rig.Deployment(name, "web"), rig.ConfigMap(name, "settings"))
		namespaces = append(namespaces, name)
	}
	return namespaces
}

var lastReplicas atomic.Int32

// edit scales a stocked Deployment in each namespace, and returns a function that waits for the bindings to follow.
func edit(hub *rig.Hub, namespaces []string) (await func()) {
	replicas := fmt.Sprint(10 + lastReplicas.Add(1))
	for _, namespace := range namespaces {
		hub.Patch(rig.Deployments, namespace+"/web", "spec: {replicas: "+replicas+"}")
	}
	return func() {
		for _, namespace := range namespaces {
			hub.Await(rig.Bindings, namespace+"/web-deployment", "spec.replicas", replicas)
		}
	}
}

// costs checks that an upset, with an edit in each namespace, ends in one write for each edit and no other.
func (s *site) costs(t *testing.T, namespaces []string, upset, mend func()) {
	t.Helper()
	edit(s.hub, namespaces)()
	rig.Eventually(t, s.Idle)
	before := s.Writes()
	upset()
	await := edit(s.hub, namespaces)
	mend()
	await()
	rig.Eventually(t, s.Idle)
	rig.Must(t, rig.Want("writes", s.Writes()-before, len(namespaces)))
}

func TestServicesStartInAnyOrder(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)
	namespaces := stock(hub)
	s := &site{Site: rig.NewSite(t, hub.Front(), rig.NewNATS(t, 1, "")), hub: hub, dir: t.TempDir()}
	waitsFor := func(p *rig.Process, what string) {
		t.Helper()
		rig.Eventually(t, func() error {
			status, why := p.Get("/readyz")
			return rig.Want("unready for "+what+", and it says "+why, status == http.StatusServiceUnavailable && strings.Contains(why, what), true)
		})
	}

	s.Use(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	s.binder, s.matcher = s.Binder(), s.Matcher(s.dir)
	waitsFor(s.binder, "cannot reach the hub")
	waitsFor(s.matcher, "cannot reach NATS")
	s.matcher.AwaitOutput("cannot reach NATS")
	s.Use(nil)
	waitsFor(s.binder, "cannot reach NATS")
	s.NATS.Start(t)
	waitsFor(s.matcher, "the bridge's catalog")
	s.bridge = s.Bridge()
	for _, p := range []*rig.Process{s.bridge, s.matcher, s.binder} {
		p.AwaitReady()
	}
	hub.AwaitCount(rig.Bindings, "", 2*len(namespaces))

	hub.Create(rig.Policy("shop-0", "heir"))
	hub.Delete(rig.Policies, "shop-0/all")
	hub.Await(rig.Bindings, "shop-0/web-deployment", rig.Holder, "heir")

	for _, p := range []**rig.Process{&s.bridge, &s.matcher, &s.binder} {
		s.costs(t, namespaces, (*p).Stop, func() { *p = (*p).Again() })
	}
	s.Swell("replay", "--verify")
}

func TestPause(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)
	namespaces := stock(hub)
	s := start(t, hub, rig.StartNATS(t, 1))
	s.Swell("pause")
	before := s.Writes()
	await := edit(hub, namespaces)
	hub.Create(rig.ConfigMap("shop-0", "late"))
	// An upgrade with Helm waits for this: each service restarts during the pause, and becomes ready.
	for _, p := range []**rig.Process{&s.bridge, &s.matcher, &s.binder} {
		(*p).Stop()
		*p = (*p).Again().AwaitReady()
		(*p).AwaitOutput("paused")
	}
	rig.Eventually(t, func() error {
		return rig.Want("it is observed", strings.Contains(s.Swell("get", "templates", "-n", "shop-0"), "late"), true)
	})
	rig.Must(t, rig.Want("status says so", strings.Contains(s.Swell("status"), "Swell is paused"), true))
	rig.Must(t, rig.Want("swell_paused", s.bridge.Metric("swell_paused"), 1))
	rig.Must(t, rig.Want("writes while paused", s.Writes()-before, 0))

	s.Swell("resume")
	await()
	hub.Await(rig.Bindings, "shop-0/late-configmap", rig.Holder, "all")
}

func TestHubsShareANATS(t *testing.T) {
	t.Parallel()
	nats := rig.StartNATS(t, 1)
	sites := map[string]*rig.Site{}
	hubs := map[string]*rig.Hub{"east": rig.StartHub(t), "west": rig.StartHub(t)}
	for name, hub := range hubs {
		hub.Create(rig.Policy("default", name), rig.ConfigMap("default", "both"), rig.ConfigMap("default", name))
		s := rig.NewSite(t, hub.Front(), nats)
		s.Prefix, sites[name] = name, s
		s.Bridge()
		s.Matcher(t.TempDir())
		s.Binder()
	}
	for name, hub := range hubs {
		hub.Await(rig.Bindings, "default/both-configmap", rig.Holder, name)
		rig.Eventually(t, sites[name].Idle)
		rig.Must(t, rig.Want("bindings", len(hub.List(rig.Bindings, "")), 2))
	}

	astray := sites["east"]
	astray.Prefix = "west"
	for _, p := range []*rig.Process{astray.Bridge(), astray.Binder()} {
		rig.Must(t, rig.Want("exit status", p.Wait(), 1))
		p.AwaitOutput("belongs to another hub")
	}
}
