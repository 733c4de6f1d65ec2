package inspect

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/testing/logtest"
)

// wide has each of some ConfigMaps in each of some members.
func wide(t *testing.T, members, templates int, value string) *logtest.Hub {
	t.Helper()
	h := logtest.New(t)
	h.Deliver()
	for i := range members {
		h.Join(fmt.Sprintf("m%d", i), "{}")
	}
	h.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: a, name: all}, spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]}}`)
	for i := range templates {
		h.ApplyJSON(fmt.Appendf(nil,
			`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"namespace":"a","name":"c%d","labels":{"id":"i%[1]d"}},"data":{"k":%q}}`, i, value))
	}
	h.Settle()
	return h
}

func TestWorkIsListedOnceWhereverAPageEnds(t *testing.T) {
	const members, templates = 7, 100
	h := wide(t, members, templates, "")
	// These two stay in m3, though they are deleted.
	h.Members["m3"].Disconnect("away")
	h.Delete(logtest.ConfigMap("a", "c1"))
	h.Delete(logtest.ConfigMap("a", "c2"))
	h.Settle()
	for name, c := range map[string]struct {
		Selection
		items, pages int
	}{
		"all":            {Selection{}, members*(templates-2) + 2, 3},
		"a namespace":    {Selection{Namespace: "a"}, members*(templates-2) + 2, 3},
		"a cluster":      {Selection{Cluster: "m3"}, templates, 1},
		"no cluster":     {Selection{Cluster: "m"}, 0, 1},
		"a label":        {Selection{Labels: "id=i7"}, members, 1},
		"without labels": {Selection{Labels: "!id"}, 2, 1},
	} {
		client, asked := counting(h)
		c.Set = Work
		list, err := client.List(t.Context(), c.Selection, 0)
		distinct := slices.CompactFunc(slices.Clone(list.Items), func(a, b Item) bool { return a.Compare(b) == 0 })
		if err != nil || len(list.Items) != c.items || len(distinct) != c.items || int(asked.Load()) != c.pages {
			t.Errorf("%s: %d items in %d pages, want %d in %d: %v",
				name, len(list.Items), asked.Load(), c.items, c.pages, err)
		}
	}
}

func TestOneTemplatesBodiesAreSpreadOverPages(t *testing.T) {
	const members = 12
	client, asked := counting(wide(t, members, 1, strings.Repeat("x", maxBytes/4)))
	list, err := client.List(t.Context(), Selection{Set: Work, Bodies: true}, 0)
	if err != nil || len(list.Items) != members || asked.Load() < members/4 {
		t.Fatalf("%d items in %d pages: %v", len(list.Items), asked.Load(), err)
	}
	for _, item := range list.Items {
		if len(item.Body) < maxBytes/4 {
			t.Errorf("the body for %s has %d bytes", item.Copy.Cluster, len(item.Body))
		}
	}
}

func TestARuleThatFailsOnAStatusMakesItsTemplateFail(t *testing.T) {
	h, web := logtest.Fleet(t), logtest.Deployment("shop", "web")
	h.Apply(`{apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: broken}, spec: {
		target: {apiVersion: apps/v1, kind: Deployment}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) error('oops') end"}}}}`)
	e, err := Local(h.Cores).Explain(t.Context(), web)
	if err != nil || e.State != "failing" || !strings.Contains(e.Reason, "oops") ||
		e.Delivery.Copies[0].Member.Health != "Unknown" {
		t.Errorf("got %+v: %v", e, err)
	}
}

func TestAHugeBacklogIsMarkedAsALowerBound(t *testing.T) {
	h := wide(t, 2, 0, "")
	c := h.Cores[1+logtest.Layout.Shard("a")]
	for i := range 5 {
		c.Index.SetPendingWork("m0", logtest.ConfigMap("a", fmt.Sprint("c", i)), true)
	}
	for limit, want := range map[int]MemberBacklog{5: {Pending: 5}, 4: {Pending: 4, Partial: true}} {
		got := memberBacklogs(c, limit)[0]
		if got.Pending != want.Pending || got.Partial != want.Partial {
			t.Errorf("counting up to %d: got %+v", limit, got)
		}
	}
}
