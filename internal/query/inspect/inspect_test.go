package inspect

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/testing/logtest"
)

// counting returns a client of the partition of namespace a, and how often it has asked.
func counting(h *logtest.Hub) (*Client, *atomic.Int64) {
	local, asked := Local(h.Cores).Of("a"), &atomic.Int64{}
	return &Client{local.Partitions, func(ctx context.Context, p event.Partition, query []byte) ([]byte, error) {
		asked.Add(1)
		return local.Ask(ctx, p, query)
	}}, asked
}

func TestAListCostsItsRarestRequirement(t *testing.T) {
	const total = 2*maxVisits + 1
	h := logtest.New(t)
	for i := range total {
		h.ApplyJSON(fmt.Appendf(nil,
			`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"namespace":"a","name":"c%d","labels":{"all":"yes","id":"i%[1]d"}}}`, i))
	}
	for selector, want := range map[string]struct{ items, pages int }{
		"all=yes,id=i8000":     {1, 1},
		"all,id in (i1,i8000)": {2, 1},
		"all=yes,nobody":       {0, 1},
		"!all":                 {0, 3},
		"all=yes":              {total, total/maxItems + 1},
	} {
		client, asked := counting(h)
		list, err := client.List(t.Context(), Selection{Set: Templates, Labels: selector}, 0)
		if err != nil || len(list.Items) != want.items || int(asked.Load()) != want.pages {
			t.Errorf("%s: %d items in %d pages, want %+v: %v", selector, len(list.Items), asked.Load(), want, err)
		}
	}
}

func TestALongHistoryComesInPages(t *testing.T) {
	h, key := logtest.New(t), logtest.Deployment("a", "web")
	for i := range maxVisits + 5 {
		h.ApplyJSON(fmt.Appendf(nil,
			`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"namespace":"a","name":"web"},"spec":{"replicas":%d}}`, i))
	}
	for limit, want := range map[int]int{0: maxVisits + 5, 3: 3} {
		got, err := Local(h.Cores).Positions(t.Context(), key, []Name{NameOf(key)}, h.Position(), limit)
		if err != nil || len(got) != want || got[want-1] != h.Position() {
			t.Errorf("limit %d: %d positions: %v", limit, len(got), err)
		}
	}
}

func TestABadQueryIsAnsweredWithItsFault(t *testing.T) {
	c := logtest.New(t).Cores[1]
	for query, want := range map[string]string{
		strings.Repeat(" ", MaxQueryBytes+1): "the query has 65537 bytes and the limit is 65536",
		`{"format":2,"status":{}}`:           "the query has format 2 and this matcher reads up to 1",
		`{"status":`:                         "the query cannot be read",
		`{"guess":{}}`:                       "asks nothing that this matcher knows",
		`{"list":{"set":"pods"}}`:            "there is no list of",
		`{"list":{"labels":"a in"}}`:         "the label selector is invalid",
		`{"explain":{"kind":"Namespace"}}`:   "is not in partition 0",
	} {
		if got := string(Answer(c, Live{}, []byte(query))); !strings.Contains(got, want) {
			t.Errorf("%.40s: got %s, want %q", query, got, want)
		}
	}
}

func TestALargeQueryIsNotSent(t *testing.T) {
	client, asked := counting(logtest.New(t))
	_, err := client.Explain(t.Context(), logtest.Deployment("a", strings.Repeat("x", MaxQueryBytes)))
	if err == nil || !strings.Contains(err.Error(), "the limit is 65536") || asked.Load() != 0 {
		t.Errorf("asked %d times: %v", asked.Load(), err)
	}
}

func TestAPartitionWithHalfAPictureIsAGap(t *testing.T) {
	h := logtest.New(t)
	for _, c := range h.Cores {
		c.Apply(event.Entry{Position: h.Position() + 1, Event: (&event.Marker{
			Type: event.Marker_TYPE_UNKNOWN, Ref: c.Resource(api.ClusterPropagationPolicy).GetRef(),
			Error: "forbidden",
		}).Event()})
	}
	_, err := Local(h.Cores).List(t.Context(), Selection{Set: Templates}, 0)
	want := "partition global, 0, 1, 2, 3: ClusterPropagationPolicy.policy.karmada.io cannot be read: forbidden"
	if err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestSelectorsThatCanNeverMatch(t *testing.T) {
	h := logtest.New(t)
	for selector, want := range map[string]string{
		`{apiVersion: apps/v1, kind: Deployment}`:                           "",
		`{apiVersion: apps/v2, kind: Deployment}`:                           "the hub serves Deployment.apps in v1, not in v2",
		`{apiVersion: v1, kind: Deployment}`:                                "it serves kind Deployment with apiVersion apps/v1",
		`{apiVersion: v1, kind: Namespace}`:                                 "is cluster-scoped, which takes a ClusterPropagationPolicy",
		`{apiVersion: v1, kind: Secret, namespace: b}`:                      "reaches only its own",
		`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy}`: "is never propagated",
		`{apiVersion: v1, kind: Secret, labelSelector: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: DoesNotExist}]}}`: "contradict each other",
	} {
		h.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: a, name: p}, spec: {resourceSelectors: [` + selector + `]}}`)
		list, err := Local(h.Cores).List(t.Context(), Selection{Set: Policies}, 0)
		if err != nil || len(list.Items) != 1 {
			t.Fatalf("%v: %v", list, err)
		}
		if got := strings.Join(list.Items[0].Flaws, ""); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", selector, got, want)
		}
	}
}
