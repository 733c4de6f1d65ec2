package courier

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/swell-io/swell/internal/infra/pull"

	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/event"
)

func TestCapacityIsLoggedWhenItMatters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			mu       sync.Mutex
			logged   int
			released time.Time
		)
		r := newUsageRelay("east", func(*event.Event) {
			mu.Lock()
			defer mu.Unlock()
			logged++
		}, nil, func(string) time.Time {
			mu.Lock()
			defer mu.Unlock()
			return released
		})
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go r.logCapacity(ctx)
		free := func(millicores int64) {
			r.set(&transport.Usage{Capacity: &event.Capacity{Resources: []string{"cpu"}, Nodes: []*event.Node{{Free: []int64{millicores}}}}})
		}
		want := func(what string, after time.Duration, events int) {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			mu.Lock()
			defer mu.Unlock()
			if logged != events {
				t.Fatalf("%s: %d events, want %d", what, logged, events)
			}
			logged = 0
		}

		free(1000)
		want("the first", 0, 1)
		free(1000)
		want("no change", 24*time.Hour, 0)
		free(990)
		want("a small change", smallChange-time.Second, 0)
		want("and later", time.Second, 1)
		free(500)
		want("a large change", 0, 1)

		mu.Lock()
		released = time.Now()
		mu.Unlock()
		r.toLog.Raise()
		want("a release", afterRelease-time.Millisecond, 0)
		want("once its pods are sure to be counted", time.Hour, 1)

		for i := range int64(1000) {
			free(1000 + 1000*i*i)
			time.Sleep(time.Millisecond)
		}
		want("a storm", 500*time.Millisecond, capacityBurst+1)
	})
}

func TestAnAgentCannotForgeOrInflateCapacity(t *testing.T) {
	cpu := []string{"cpu"}
	u, err := readUsage(&pull.Usage{Capacity: &event.Capacity{Cluster: "another", Resources: cpu, Nodes: []*event.Node{{Free: []int64{1}}}}})
	if err != nil || u.Capacity.GetCluster() != "" || len(u.Capacity.GetNodes()) != 1 {
		t.Errorf("got %v and %v", u, err)
	}
	for name, sent := range map[string]*pull.Usage{
		"too large":           {Capacity: &event.Capacity{Labels: []string{strings.Repeat("x", transport.MaxCapacity)}}},
		"too many nodes":      {Capacity: &event.Capacity{Nodes: slices.Repeat([]*event.Node{{}}, transport.MaxNodes+1)}},
		"too many resources":  {Capacity: &event.Capacity{Resources: slices.Repeat(cpu, transport.MaxResources+1)}},
		"a node lacks one":    {Capacity: &event.Capacity{Resources: cpu, Nodes: []*event.Node{{}}}},
		"a name is not valid": {Allocated: map[string]int64{"two words": 1}},
	} {
		if _, err := readUsage(sent); err == nil {
			t.Errorf("%s: it is taken", name)
		}
	}
}
