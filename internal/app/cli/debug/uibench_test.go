package debug_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/service/console"
	"github.com/swell-io/swell/internal/testing/logtest"
)

// BenchmarkPages times the console's pages on a fleet of many workloads, and on one of many members.
// It leaves out the hub's checks of the caller.
func BenchmarkPages(b *testing.B) {
	for _, size := range []struct{ members, workloads int }{{2, *workloads}, {1000, max(*workloads/1000, 8)}} {
		b.Run(fmt.Sprintf("%d-workloads-%d-members", size.workloads, size.members), func(b *testing.B) {
			usual := debug.SetGCPercent(400) // The simulated hub is slow to fill otherwise.
			h := loggedFleet(b, size.members, size.workloads)
			debug.SetGCPercent(usual)
			e := publish(b, h)
			// Only the fleet's later events are needed from here on.
			h.Events, h.Decisions = nil, nil
			for m := e.match(b); m.Total().Backlog > 0; {
				time.Sleep(100 * time.Millisecond)
			}
			get := e.browse(b)
			for _, page := range [][2]string{
				{"fleet", "/"}, {"namespace", "/?namespace=team-7"}, {"search", "/?search=app-7"},
				{"labels", "/?labels=tier%3Dweb"}, {"two-labels", "/?labels=tier%3Dweb,!canary"}, {"in-member", "/?cluster=m1"},
				{"object", "/objects/team-7/deploy/app-7"}, {"history", "/history/team-7/deploy/app-7"},
				{"members", "/members"}, {"member", "/objects/-/cluster/m1"}, {"policies", "/policies"},
				{"policy", "/objects/team-7/pp/g0"}, {"timeline", "/timeline"}, {"engine", "/engine"},
			} {
				b.Run(page[0], func(b *testing.B) {
					began := time.Now()
					get(page[1])
					first, cpu := time.Since(began), -ownTime()
					for b.Loop() {
						get(page[1])
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(first.Seconds()*1000, "first-ms")
					b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/op")
					b.ReportMetric((cpu+ownTime()).Seconds()*1000/float64(b.N), "cpu-ms/op")
				})
			}
			b.Run("deciding", func(b *testing.B) { e.timeDeciding(b, h, get) })
		})
	}
}

// browse serves the pages, and returns a function that fetches one.
func (e engine) browse(b *testing.B) func(path string) {
	b.Helper()
	service := query.ForEngine(e.log, query.AllowAll{}).WithBudget(query.NewBudget(0))
	local, err := console.ListenLocally(b.Context(), "127.0.0.1:0", service, "")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(local.Close)
	jar, _ := cookiejar.New(nil)
	base, key, _ := strings.Cut(local.URL, "/?")
	get := func(path string) {
		r, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, base+path, nil)
		answer, err := (&http.Client{Jar: jar}).Do(r)
		if err != nil {
			b.Error(err)
			return
		}
		defer answer.Body.Close()
		if body, _ := io.ReadAll(answer.Body); answer.StatusCode != http.StatusOK || bytes.Contains(body, []byte("are missing")) {
			b.Errorf("%s: status %d:\n%s", path, answer.StatusCode, body)
		}
	}
	get("/?" + key)
	return get
}

// timeDeciding reports the median time from a new workload's event to its decision: alone, and while the fleet's page
// is fetched without a pause.
func (e engine) timeDeciding(b *testing.B, h *logtest.Hub, get func(string)) {
	b.Helper()
	span, err := e.log.DecisionSpan(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	decisions, err := e.log.FollowDecisions(b.Context(), eventlog.Filter{}, span.Last)
	if err != nil {
		b.Fatal(err)
	}
	w := e.log.Writer()
	median := func() float64 {
		var times []time.Duration
		// No binder answers, so all of these together must fit into the partitions' windows.
		for range 40 {
			time.Sleep(20 * time.Millisecond)
			i := 1e6 + int(h.Position())
			h.ApplyJSON(fmt.Appendf(nil, workload, i%namespaces, i, 0))
			change, began := h.Events[len(h.Events)-1], time.Now()
			if err := cmp.Or(w.Append(b.Context(), change.Event), w.Flush(b.Context())); err != nil {
				b.Fatal(err)
			}
			for (<-decisions.C).Value.Key() != change.Ref().Key() { //nolint:revive // Earlier decisions are repeated.
			}
			times = append(times, time.Since(began))
		}
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(), "alone-ms")
	ctx, stop := context.WithCancel(b.Context())
	var viewer sync.WaitGroup
	viewer.Go(func() {
		for ctx.Err() == nil {
			get("/")
		}
	})
	b.ReportMetric(median(), "viewed-ms")
	stop()
	viewer.Wait()
}
