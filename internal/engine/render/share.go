package render

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var replicaFields = map[object.Kind]string{
	{Group: "apps", Kind: "Deployment"}:  "/spec/replicas",
	{Group: "apps", Kind: "ReplicaSet"}:  "/spec/replicas",
	{Group: "apps", Kind: "StatefulSet"}: "/spec/replicas",
	api.Job:                              "/spec/parallelism",
}

// restartable are the kinds that replace their pods when their pod template changes.
var restartable = map[object.Kind]bool{
	{Group: "apps", Kind: "Deployment"}: true, {Group: "apps", Kind: "StatefulSet"}: true,
	{Group: "apps", Kind: "DaemonSet"}: true,
}

// Specs begins a render spec for each target, by name, with its share of the replicas and of a Job's completions
// where that is not the template's own number. The caller adds the revision rule and the overrides.
func Specs(
	b *api.Binding, kind object.Kind, body []byte, placement *api.Placement, targets []api.TargetCluster,
	workload bool,
) map[string]*event.RenderSpec {
	shared := workload && placement != nil
	specs := make(map[string]*event.RenderSpec, len(targets))
	for _, t := range targets {
		specs[t.Name] = &event.RenderSpec{}
		if shared && t.Replicas != b.Spec.Replicas {
			specs[t.Name].Replicas = new(t.Replicas)
		}
	}
	if !shared || kind != api.Job || placement.ReplicaScheduling == nil ||
		placement.ReplicaScheduling.ReplicaSchedulingType == "Duplicated" {
		return specs
	}
	// A Job that processes a work queue has no completions.
	if completions := gjson.GetBytes(body, "spec.completions"); completions.Type == gjson.Number {
		for i, n := range apportion(completions.Int(), targets) {
			if n != completions.Int() {
				specs[targets[i].Name].Completions = new(int32(n))
			}
		}
	}
	return specs
}

// apportion divides total in proportion to the targets' replicas, so that the members finish together.
// The remainder is assigned by the Sainte-Laguë method. It returns nil if there are no replicas.
func apportion(total int64, targets []api.TargetCluster) []int64 {
	var replicas int64
	for _, t := range targets {
		replicas += int64(t.Replicas)
	}
	if replicas == 0 {
		return nil
	}
	parts, left := make([]int64, len(targets)), total
	for i, t := range targets {
		parts[i] = total * int64(t.Replicas) / replicas
		left -= parts[i]
	}
	for range left {
		next := 0
		for i, t := range targets {
			if int64(t.Replicas)*(2*parts[next]+1) > int64(targets[next].Replicas)*(2*parts[i]+1) {
				next = i
			}
		}
		parts[next]++
	}
	return parts
}

// revise gives the copy its share, the labels that a failover has preserved, and what a rollout restarts it with.
func (d *draft) revise(spec *event.RenderSpec) error {
	if spec == nil {
		return nil
	}
	if spec.Replicas != nil {
		if err := d.setReplicas(spec.GetReplicas(), spec.GetRevision()); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(spec.GetPreservedLabels())) {
		doc, err := sjson.SetBytes(d.doc, "metadata.labels.:"+gjson.Escape(key), spec.GetPreservedLabels()[key])
		if err != nil {
			return err
		}
		d.doc = doc
	}
	if spec.GetRestart() != 0 && restartable[d.kind] {
		const annotations = "spec.template.metadata.annotations."
		doc, err := sjson.SetBytes(d.doc, annotations+gjson.Escape(api.RestartAnnotation), fmt.Sprint(spec.GetRestart()))
		if err != nil {
			return err
		}
		d.doc = doc
	}
	if spec.Completions != nil {
		return set(d, "/spec/completions", spec.GetCompletions())
	}
	return nil
}

func (d *draft) setReplicas(n int32, source string) error {
	rule, field := interpret.Compile(api.ReviseReplica, source), replicaFields[d.kind]
	switch {
	case rule == nil && field == "":
		return fmt.Errorf("its share of the replicas is %d, and %s has no ReviseReplica rule to set that", n, d.kind)
	case rule == nil:
		return set(d, field, n)
	}
	doc, err := rule(d.doc, strconv.AppendInt(nil, int64(n), 10))
	if err == nil {
		d.doc = doc
		err = d.checkAndPrune()
	}
	switch {
	case err == nil:
		return nil
	case d.kind == object.Secret:
		return errors.New("the ReviseReplica rule failed on a Secret")
	}
	return fmt.Errorf("the ReviseReplica rule: %w", err)
}
