package core_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/logtest"
)

// overriddenHub has delivered some templates of the namespace shop to east, with the override policy stamp.
func overriddenHub(t *testing.T, selectors, overriders string, templates ...string) *logtest.Hub {
	t.Helper()
	h := logtest.New(t)
	h.Deliver()
	h.Join("east", "metadata: {labels: {tier: gold}}")
	h.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: all}, spec: {resourceSelectors: [
		{apiVersion: v1, kind: ConfigMap}, {apiVersion: v1, kind: Secret}, {apiVersion: apps/v1, kind: Deployment}]}}`)
	h.Apply(fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {namespace: shop, name: stamp},
		spec: {resourceSelectors: [%s], overriders: {%s}}}`, selectors, overriders))
	for _, template := range templates {
		h.Apply(template)
	}
	h.Settle()
	return h
}

// worksAfter returns the works that a change brings.
func worksAfter(h *logtest.Hub, change func()) (works []*event.Work) {
	before := len(h.Decisions)
	change()
	h.Settle()
	for _, o := range h.Decisions[before:] {
		if o.GetWork() != nil && o.Key().Kind != api.Namespace {
			works = append(works, o.GetWork())
		}
	}
	return works
}

func TestAnnotationsAndClusterLabelsRenderAnew(t *testing.T) {
	const (
		variables     = `{"metadata":{"annotations":{"swell.io/variables":"true"}}}`
		allContainers = `{"metadata":{"annotations":{"swell.io/all-containers":"true"}}}`
		otherLabel    = `{"metadata":{"labels":{"other":"x"}}}`
		tierLabel     = `{"metadata":{"labels":{"tier":"tin"}}}`
		deployments   = `{apiVersion: apps/v1, kind: Deployment}`
		retag         = `imageOverrider: [{component: Tag, operator: replace, value: "2"}]`
		tier          = `labelsOverrider: [{operator: add, value: {tier: "${cluster.labels.tier}"}}]`
		template      = `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web}, spec: {replicas: 1, template: {spec: {
			initContainers: [{name: setup, image: "setup:1"}], containers: [{name: app, image: "app:1"}]}}}}`
	)
	type step struct {
		key   object.Key
		patch string
		// want is part of the one work's body or variables; empty for no work.
		want string
	}
	east := clusterKey("east")
	for name, c := range map[string]struct {
		selectors, overriders, template string
		steps                           []step
	}{
		"all containers": {deployments, retag, template, []step{
			{stamp, allContainers, "setup:2"}, {stamp, `{"metadata":{"annotations":null}}`, "setup:1"},
		}},
		"no variable is named": {deployments, retag, template, []step{{stamp, variables, ""}, {east, tierLabel, ""}}},
		"a label is named": {deployments, tier, template, []step{
			{stamp, variables, `"tier":"gold"`}, {east, otherLabel, ""}, {east, tierLabel, `"tier":"tin"`},
		}},
		"a Secret": {
			`{apiVersion: v1, kind: Secret}`, tier, `{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: db}}`,
			[]step{
				{east, otherLabel, ""}, {stamp, variables, "cluster.labels.tier:gold"},
				{east, tierLabel, "cluster.labels.tier:tin"},
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := overriddenHub(t, c.selectors, c.overriders, c.template)
			for _, s := range c.steps {
				var sent []string
				for _, w := range worksAfter(h, func() { h.Patch(s.key, s.patch) }) {
					sent = append(sent, fmt.Sprint(string(w.GetBody()), w.GetRenderSpec().GetVariables()))
				}
				if len(sent) != min(1, len(s.want)) || !strings.Contains(strings.Join(sent, ""), s.want) {
					t.Errorf("after %s: sent %q, want %q", s.patch, sent, s.want)
				}
			}
		})
	}
}

// The first release's fieldOverrider gave "v: 1.1" for "v: 1.10".
func TestAnUpgradeCorrectsFieldsWithoutRestartingPods(t *testing.T) {
	const respelled, exact = `"new: 1\nv: 1.1\n"`, `"v: 1.10\nnew: 1\n"`
	for _, c := range []struct {
		key             object.Key
		selector, field string
		body            string
		stays           bool
	}{
		{
			settings, `{apiVersion: v1, kind: ConfigMap}`, "/data/key",
			`{"apiVersion":"v1","data":{"key":%s},"kind":"ConfigMap","metadata":{"name":"settings","namespace":"shop"}}`, false,
		},
		{
			web, `{apiVersion: apps/v1, kind: Deployment}`, "/spec/template/metadata/annotations/key",
			`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web","namespace":"shop"},` +
				`"spec":{"replicas":1,"template":{"metadata":{"annotations":{"key":%s}}}}}`, true,
		},
	} {
		overriders := `fieldOverrider: [{fieldPath: ` + c.field + `, yaml: [{operator: add, subPath: /new, value: 1}]}]`
		h := overriddenHub(t, c.selector, overriders, fmt.Sprintf(c.body, `"v: 1.10\n"`))
		edit := func(change func(*event.ObservedCopy)) func() {
			return func() { h.Members["east"].Edit(c.key, change) }
		}
		wantSent := func(when, text string, works []*event.Work) {
			t.Helper()
			has := func(w *event.Work) bool { return strings.Contains(string(w.GetBody()), text) }
			if len(works) != min(1, len(text)) || text != "" && !slices.ContainsFunc(works, has) {
				t.Errorf("%v, %s: sent %v, want %s", c.key, when, works, text)
			}
		}
		upgraded := worksAfter(h, edit(func(o *event.ObservedCopy) {
			o.Digest = delivery.Digest(fmt.Appendf(nil, c.body, respelled))
		}))
		if !c.stays {
			wantSent("after the upgrade", exact, upgraded)
			continue
		}
		wantSent("after the upgrade", "", upgraded)
		wantSent("to repair it", respelled, worksAfter(h, edit(func(o *event.ObservedCopy) { o.Drifted = true })))
		wantSent("after an edit", exact, worksAfter(h, func() { h.Patch(c.key, `{"spec":{"paused":true}}`) }))
	}
}
