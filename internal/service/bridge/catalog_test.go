package bridge

import (
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/skip"
)

func TestCatalogsThroughAKindsLife(t *testing.T) {
	pods := kube.Kind{Collection: &object.Ref{Version: "v1", Kind: "Pod", Resource: "pods"}}
	widgets := kube.Kind{Collection: &object.Ref{Group: "example.com", Version: "v1", Kind: "Widget", Resource: "widgets"}}
	both, without := kube.Served{Kinds: []kube.Kind{widgets, pods}}, kube.Served{Kinds: []kube.Kind{pods}}
	failed := kube.Served{Kinds: without.Kinds, FailedGroups: []string{"example.com"}}
	defined, own, none := map[string]bool{"widgets.example.com": false}, map[string]bool{"widgets.example.com": true}, map[string]bool{}

	type step struct {
		served kube.Served
		crds   map[string]bool
		want   string
	}
	for name, steps := range map[string][]step{
		"a failed discovery is no news":        {{both, own, "Widget custom own"}, {failed, own, "Widget custom own"}, {failed, none, "Widget custom own"}},
		"only a CRD's end removes a kind":      {{both, defined, "Widget custom"}, {without, defined, ""}, {without, none, "Widget custom removed"}},
		"CRDs that cannot be read prove none":  {{both, defined, "Widget custom"}, {without, nil, ""}},
		"an aggregated kind is never removed":  {{both, none, "Widget"}, {without, none, ""}},
		"discovery may lag behind a CRD's end": {{both, defined, "Widget custom"}, {both, none, "Widget"}, {without, none, "Widget custom removed"}},
		"a removed kind can come back":         {{both, defined, "Widget custom"}, {without, none, "Widget custom removed"}, {both, defined, "Widget custom"}},
	} {
		c := newCatalogBuilder(Config{Skipped: skip.APIs{{Version: "v1", Kind: "Pod"}}}, &event.Catalog{Hub: "hub"})
		for i, s := range steps {
			catalog := c.next("", s.served, s.crds)
			if got, want := describe(catalog), strings.TrimSpace("hub Pod skipped "+s.want); got != want {
				t.Errorf("%s, step %d: got %q, want %q", name, i, got, want)
			}
		}
	}

	t.Run("a CRD's end during downtime is found", func(t *testing.T) {
		logged := newCatalogBuilder(Config{}, nil).next("hub", both, defined)
		if got := describe(newCatalogBuilder(Config{}, logged).next("hub", without, none)); got != "hub Pod Widget custom removed" {
			t.Errorf("got %q", got)
		}
	})
}

func describe(c *event.Catalog) string {
	words := []string{c.GetHub()}
	for _, r := range c.GetResources() {
		words = append(words, r.Kind().Kind)
		for i, set := range []bool{r.GetSkipped(), r.GetCustom(), r.GetOwn(), r.GetRemoved()} {
			if set {
				words = append(words, []string{"skipped", "custom", "own", "removed"}[i])
			}
		}
	}
	return strings.Join(words, " ")
}
