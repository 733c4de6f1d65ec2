package logtest

import (
	_ "embed"
	"testing"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

//go:embed fleet.yaml
var fleet string

// ConfigMap returns the key of one.
func ConfigMap(namespace, name string) object.Key {
	return object.Key{Kind: object.Kind{Kind: "ConfigMap"}, Namespace: namespace, Name: name}
}

// Fleet returns a hub that delivers to four members, with copies in most states, and an hour of history.
func Fleet(tb testing.TB) *Hub {
	tb.Helper()
	h, web := New(tb), Deployment("shop", "web")
	h.Deliver()
	const prod = `metadata: {labels: {env: prod}}`
	east, west, north := h.Join("east", prod+"\nspec: {provider: aws, region: eu, zones: [eu-a]}"),
		h.Join("west", prod), h.Join("north", prod)
	lab := h.Join("lab", `metadata: {labels: {env: test}}`)
	lab.Brake.Share = 0 // Its brake holds every removal.
	lab.Resync()
	lab.Refuse = func(d *event.Decision) *event.WorkResult {
		if d.Key().Name == "banner" {
			return &event.WorkResult{
				Result: event.WorkResult_RESULT_FAILED, Message: `applying it: the webhook denies "welcome"`,
			}
		}
		return nil
	}
	h.Apply(fleet)
	h.later()

	// The members roll web out, and someone edits it in one.
	for _, step := range []struct {
		in    *Member
		ready int
	}{{east, 0}, {east, 1}, {west, 0}, {north, 1}, {east, 2}} {
		step.in.Ready(web, step.ready)
		h.Settle()
	}
	east.Edit(web, func(h *event.ObservedCopy) { h.Drifted = true })
	h.later()

	// A member leaves production, and an override changes.
	h.Patch(object.Key{Kind: api.Cluster, Name: "north"}, `{"metadata":{"labels":{"env":"retired"}}}`)
	h.Settle()
	h.Patch(object.Key{Kind: api.OverridePolicy, Namespace: "shop", Name: "mirrors"}, `{"spec":{"overrideRules":[{"targetCluster":{"clusterNames":["west"]},
		"overriders":{"imageOverrider":[{"component":"Registry","operator":"replace","value":"cache.west.example"}]}}]}}`)
	h.Settle()
	east.Ready(web, 3)
	h.later()

	// One member is away when a ConfigMap is deleted, and another's brake is on.
	north.SilentSince = h.Now.Unix()
	north.Disconnect("dial tcp 192.0.2.7:6443: connection refused")
	h.Delete(ConfigMap("shop", "old"))
	h.later()
	return h
}
