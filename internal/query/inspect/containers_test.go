package inspect

import (
	"slices"
	"testing"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/logtest"
)

func TestLeftContainersAreNamed(t *testing.T) {
	h := logtest.New(t)
	h.Deliver()
	h.Join("east", "{}")
	h.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: a, name: all}, spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}}`)
	h.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {namespace: a, name: mirror}, spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}],
		overriders: {imageOverrider: [{component: Registry, operator: replace, value: mirror.example}]}}}`)
	h.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: a, name: web}, spec: {replicas: 1, template: {spec: {
		initContainers: [{name: setup, image: setup}], containers: [{name: app, image: app}]}}}}`)
	web := logtest.Deployment("a", "web")
	c := h.Cores[slices.IndexFunc(h.Cores, func(c *core.Core) bool { return c.Partition.Owns(web) })]
	left := func() string {
		h.Settle()
		v := c.Decide(web)
		d := deliveryOf(c, v, nil)
		d.addLeftContainers(c, v)
		return d.Copies[0].Overrides[0].Left.String()
	}
	if got := left(); got != "init container setup: its image rule needs the annotation swell.io/all-containers=true" {
		t.Errorf("got %q", got)
	}
	h.Patch(object.Key{Kind: api.OverridePolicy, Namespace: "a", Name: "mirror"}, `{"metadata":{"annotations":{"swell.io/all-containers":"true"}}}`)
	if got := left(); got != "" {
		t.Errorf("with the annotation, got %q", got)
	}
}
