package api

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// The values of conflictResolution.
const (
	ConflictAbort     = "Abort"
	ConflictOverwrite = "Overwrite"
)

// DefaultScheduler is the schedulerName of the bindings that Swell places where it delivers.
const DefaultScheduler = "default-scheduler"

// applyDefaults does what Karmada's schema and mutating webhook do, so that a policy means the same
// with them, without them, and in a file that no API server has seen.
func (p *Policy) applyDefaults() error {
	spec := &p.Spec
	spec.SchedulerName = cmp.Or(spec.SchedulerName, DefaultScheduler)
	spec.ConflictResolution = cmp.Or(spec.ConflictResolution, ConflictAbort)
	for i := range spec.ResourceSelectors {
		s := &spec.ResourceSelectors[i]
		s.Namespace = cmp.Or(s.Namespace, p.Key().Namespace)
		// An import is of no use without the Service derived from it.
		if s.Kind == "ServiceImport" && s.APIVersion == "multicluster.x-k8s.io/v1alpha1" {
			spec.PropagateDeps = true
		}
	}
	if p.Passed.Placement.Kind() != '{' {
		p.Passed.Placement = jsontext.Value("{}")
	}
	if p.Passed.Failover.Kind() != '{' {
		p.Passed.Failover = nil
	}
	return cmp.Or(defaultPlacement(&p.Passed.Placement), defaultFailover(&p.Passed.Failover))
}

func defaultPlacement(placement *jsontext.Value) error {
	d := defaulter{doc: placement}
	for i := range d.get("spreadConstraints.#").Int() {
		constraint := fmt.Sprintf("spreadConstraints.%d.", i)
		if d.get(constraint+"spreadByLabel").Str == "" {
			d.fill(constraint+"spreadByField", `"cluster"`)
		}
		if d.get(constraint+"minGroups").Int() == 0 {
			d.set(constraint+"minGroups", "1")
		}
	}
	if d.get("replicaScheduling").IsObject() {
		d.fill("replicaScheduling.replicaSchedulingType", `"Divided"`)
	}
	if d.get("replicaScheduling.replicaSchedulingType").Str == "Divided" {
		d.fill("replicaScheduling.replicaDivisionPreference", `"Weighted"`)
	}
	return d.err
}

func defaultFailover(failover *jsontext.Value) error {
	d := defaulter{doc: failover}
	if d.get("application").IsObject() {
		d.fill("application.decisionConditions.tolerationSeconds", "300")
		d.fill("application.purgeMode", `"Gracefully"`)
	}
	if d.get("application.purgeMode").Str == "Gracefully" {
		d.fill("application.gracePeriodSeconds", "600")
	}
	if d.get("cluster").IsObject() {
		d.fill("cluster.purgeMode", `"Gracefully"`)
	}
	return d.err
}

// A defaulter edits canonical JSON in place, keeps it canonical, and remembers the first error.
type defaulter struct {
	doc *jsontext.Value
	err error
}

func (d *defaulter) get(path string) gjson.Result { return gjson.GetBytes(*d.doc, path) }

func (d *defaulter) fill(path, value string) {
	if d.get(path).String() == "" {
		d.set(path, value)
	}
}

func (d *defaulter) set(path, value string) {
	if d.err == nil {
		*d.doc, d.err = sjson.SetRawBytes(*d.doc, path, []byte(value))
	}
	if d.err == nil {
		d.err = d.doc.Format(jsontext.ReorderRawObjects(true))
	}
}
