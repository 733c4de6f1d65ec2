package capacity_test

import (
	"testing"
	"time"

	"github.com/swell-io/swell/internal/engine/capacity"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// Package usage compares what fits with the naive twin, from a member's own objects on.

// nodes returns east's capacity, with so many free CPUs on each node.
func nodes(cpus ...int64) *event.Capacity {
	c := &event.Capacity{Cluster: "east", Resources: []string{"cpu", "pods"}}
	for i, n := range cpus {
		c.Nodes = append(c.Nodes, &event.Node{Name: string(rune('a' + i)), Free: []int64{1000 * n, 100}})
	}
	return c
}

const twoCPUs = `{"replicas":1,"replicaRequirements":{"resourceRequest":{"cpu":"2"}}}`

func TestWhatFits(t *testing.T) {
	quota := func(scopes ...*event.QuotaScope) *event.Capacity {
		c := nodes(20)
		c.Quotas = []*event.Quota{{Namespace: "shop", Name: "q", Free: map[string]int64{"limits.cpu": 4000}, Scopes: scopes}}
		return c
	}
	const (
		inZone = `{"replicas":1,"replicaRequirements":{"nodeClaim":{"hardNodeAffinity":{"nodeSelectorTerms":[
			{"matchExpressions":[{"key":"zone","operator":"In","values":["a"]}]}]}}}}`
		workers = `{"name":"workers","replicas":3,"replicaRequirements":{"resourceRequest":{"cpu":"2"}}}`
	)
	zoned := nodes(1, 1)
	zoned.Labels, zoned.Nodes[1].Labels = []string{"zone=a"}, []uint32{0}
	for name, c := range map[string]struct {
		capacity   *event.Capacity
		components string
		want       capacity.Fit
	}{
		"small nodes":           {nodes(1, 1, 1, 1, 1, 1, 1, 1, 1, 1), twoCPUs, capacity.Fit{Replicas: 0, Limit: "counted node by node"}},
		"a node affinity":       {zoned, inZone, capacity.Fit{Replicas: 100, Limit: "counted node by node"}},
		"one that no node has":  {nodes(1), inZone, capacity.Fit{Replicas: 0, Limit: "no node meets the pod's node selector, node affinity and tolerations"}},
		"a quota on limits":     {quota(), twoCPUs, capacity.Fit{Replicas: 2, Limit: "limited by limits.cpu in the ResourceQuota q"}},
		"a quota on other pods": {quota(&event.QuotaScope{Name: "BestEffort"}), twoCPUs, capacity.Fit{Replicas: 10, Limit: "counted node by node"}},
		"components that fit":   {nodes(4, 4), twoCPUs + "," + workers, capacity.Fit{Replicas: 1, Limit: "all components go to one cluster"}},
		"each, but not both":    {nodes(4, 3), twoCPUs + "," + workers, capacity.Fit{Replicas: 0, Limit: "for the component workers, counted node by node"}},
		"an unreadable member":  {&event.Capacity{Error: "forbidden"}, twoCPUs, capacity.Fit{Replicas: 0, Limit: "its capacity is not known: forbidden"}},
	} {
		if got := capacity.NewRoom(c.capacity).Fit(capacity.ParseDemand("shop", []byte("["+c.components+"]"))); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAChangeMattersFromATenth(t *testing.T) {
	for name, c := range map[string]struct {
		after *event.Capacity
		want  capacity.Change
	}{
		"none":          {nodes(100, 0), capacity.Change{}},
		"a little less": {nodes(95, 0), capacity.Change{Any: true}},
		"a little more": {nodes(105, 0), capacity.Change{Any: true, Grew: true}},
		"much less":     {nodes(89, 0), capacity.Change{Any: true, Matters: true}},
		"a full node":   {nodes(100, 1), capacity.Change{Any: true, Matters: true, Grew: true}},
		"a new node":    {nodes(100, 0, 0), capacity.Change{Any: true, Matters: true, Grew: true}},
	} {
		if got := capacity.Compare(nodes(100, 0), c.after); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestReservedRoomIsCountedUntilACapacityHasItsPods(t *testing.T) {
	store, err := index.Open(index.NewMemory())
	if err != nil {
		t.Fatal(err)
	}
	ledger, now := capacity.NewLedger(store), time.Unix(1e9, 0)
	demand := []byte("[" + twoCPUs + "]")
	want := func(when string, room int32) {
		t.Helper()
		for _, l := range []*capacity.Ledger{ledger, capacity.NewLedger(store)} {
			if got := l.Room("east").Fit(capacity.ParseDemand("shop", demand)).Replicas; got != room {
				t.Fatalf("%s: there is room for %d, want %d", when, got, room)
			}
		}
	}
	request := func(name string) *event.Reservation {
		three := []*event.Target{{Cluster: "east", Replicas: 3}}
		ref := &object.Ref{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: name}
		return &event.Reservation{Ref: ref, Basis: name, Placement: three, Added: three, Demand: demand}
	}
	ledger.Report(nodes(10), now)
	if !ledger.Reserve(request("a"), 1, now) || !ledger.Reserve(request("a"), 2, now) || ledger.Reserve(request("b"), 3, now) {
		t.Fatal("the first request and its repetition are to be granted, and the other is not")
	}
	want("reserved", 2)
	ledger.Report(nodes(10), now.Add(time.Hour))
	want("the pods are not there yet", 2)
	ledger.Release(&event.Reservation{Ref: request("a").GetRef(), Released: []string{"east"}}, now)
	ledger.Report(nodes(10), now.Add(capacity.Settling/2))
	want("the capacity may be older than the pods", 2)
	ledger.Report(nodes(4), now.Add(capacity.Settling))
	want("the capacity has them", 2)
}
