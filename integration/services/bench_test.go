package services

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/swell-io/swell/integration/rig"
)

// BenchmarkBinders reports how many times as fast four binders are as one, each with two workers, where a write
// takes 20 ms longer. On a small machine, more NATS nodes take CPU from the hub.
func BenchmarkBinders(b *testing.B) {
	for _, nodes := range []int{1, 3} {
		b.Run(fmt.Sprint("nats-nodes=", nodes), func(b *testing.B) { compareBinders(b, rig.StartNATS(b, nodes)) })
	}
}

func compareBinders(b *testing.B, nats *rig.NATS) {
	b.Helper()
	const templates = 400
	hub := rig.StartHub(b)
	s := rig.NewSite(b, hub.Front(), nats)
	s.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
		if rig.IsWrite(r) {
			time.Sleep(20 * time.Millisecond)
		}
		hub.ServeHTTP(w, r)
	})
	// Watches need no delay, and to pass them through the front would take CPU from the hub.
	rig.NewSite(b, &rig.Front{Kubeconfig: hub.Kubeconfig}, nats).Bridge()
	s.Matcher(b.TempDir())
	rounds := 0
	bind := func(binders int) time.Duration {
		for range binders {
			defer s.Binder("--concurrent-resourcebinding-syncs=2").AwaitReady().Stop()
		}
		rounds++
		namespace := fmt.Sprint("round-", rounds)
		hub.Create(rig.Namespace(namespace))
		for i := range templates {
			hub.Create(rig.ConfigMap(namespace, fmt.Sprint("t", i)))
		}
		rig.Eventually(b, s.Idle)
		before, began := s.Writes(), time.Now()
		hub.Create(rig.Policy(namespace, "all"))
		for s.Writes()-before < 2*templates && time.Since(began) < rig.Patience {
			time.Sleep(5 * time.Millisecond)
		}
		took := time.Since(began)
		hub.AwaitCount(rig.Bindings, namespace, templates)
		return took
	}
	var one, four time.Duration
	for b.Loop() {
		one, four = one+bind(1), four+bind(4)
	}
	b.ReportMetric(one.Seconds()/float64(b.N), "one-s")
	b.ReportMetric(four.Seconds()/float64(b.N), "four-s")
	b.ReportMetric(one.Seconds()/four.Seconds(), "times-as-fast")
}

// BenchmarkHandover reports how long an edit in every shard waits when a bridge and a matcher that share the work end.
func BenchmarkHandover(b *testing.B) {
	hub := rig.StartHub(b)
	namespaces := stock(hub)
	s := rig.NewSite(b, hub.Front(), rig.StartNATS(b, 3))
	s.Binder()
	bridge, matcher := s.Bridge().AwaitReady(), s.Matcher(b.TempDir()).AwaitReady()
	ends := map[string]func(*rig.Process){"sigterm-s": (*rig.Process).Stop, "kill-s": (*rig.Process).Kill}
	slowest := map[string]time.Duration{}
	for b.Loop() {
		for name, end := range ends {
			old := []*rig.Process{bridge, matcher}
			bridge, matcher = s.Bridge().AwaitReady(), s.Matcher(b.TempDir()).AwaitReady()
			rig.Eventually(b, s.Idle)
			began := time.Now()
			for _, p := range old {
				end(p)
			}
			edit(hub, namespaces)()
			slowest[name] = max(slowest[name], time.Since(began))
		}
	}
	for name, took := range slowest {
		b.ReportMetric(took.Seconds(), name)
	}
}
