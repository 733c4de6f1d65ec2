package status

import (
	"maps"

	"github.com/tidwall/gjson"
)

// counts holds the numbers of a workload's status by name.
type counts map[string]int64

// The numbers that an entry has beside the kind's counters. All but the last are Karmada's.
const (
	generation         = "generation"
	observedGeneration = "observedGeneration"
	templateGeneration = "resourceTemplateGeneration"
	desired            = "desiredReplicas"
)

// A workload is a kind whose status is counters of pods.
type workload struct {
	counters []string
	healthy  func(counts) bool
	// rolledOut reports whether one member's rollout has finished. seemsRolledOut reports whether kubectl, reading the
	// summed status, would think so. Both are nil for kinds where the sum cannot hide an unfinished member.
	rolledOut, seemsRolledOut func(c counts, template []byte) bool
	conditions                bool
}

func updatedAndAvailable(c counts) bool {
	return c["updatedReplicas"] >= c[desired] && c["availableReplicas"] >= c["updatedReplicas"]
}

func deploymentRolledOut(c counts, _ []byte) bool {
	return updatedAndAvailable(c) && c["replicas"] <= c["updatedReplicas"]
}

var deployment = workload{
	counters: []string{"replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "unavailableReplicas"},
	healthy:  updatedAndAvailable, rolledOut: deploymentRolledOut, seemsRolledOut: deploymentRolledOut,
	conditions: true,
}

var statefulSet = workload{
	counters: []string{"replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "currentReplicas"},
	healthy:  updatedAndAvailable,
	rolledOut: func(c counts, template []byte) bool {
		strategy := gjson.GetBytes(template, "spec.updateStrategy")
		return c["readyReplicas"] >= c[desired] &&
			(strategy.Get("type").Str == "OnDelete" ||
				c["updatedReplicas"] >= c[desired]-strategy.Get("rollingUpdate.partition").Int())
	},
	seemsRolledOut: func(c counts, _ []byte) bool { return c["readyReplicas"] >= c[desired] },
}

var replicaSet = workload{
	counters: []string{"replicas", "readyReplicas", "availableReplicas"},
	healthy:  func(c counts) bool { return c["availableReplicas"] >= c[desired] },
}

var daemonSet = workload{
	counters: []string{
		"currentNumberScheduled", "desiredNumberScheduled", "updatedNumberScheduled",
		"numberAvailable", "numberUnavailable", "numberMisscheduled", "numberReady",
	},
	healthy: func(c counts) bool {
		return c["updatedNumberScheduled"] >= c["desiredNumberScheduled"] &&
			c["numberAvailable"] >= c["updatedNumberScheduled"]
	},
}

func (w workload) builtin() builtin {
	return builtin{reflect: w.reflect, sum: w.sum, healthy: func(o *observed) bool {
		c := w.read(o)
		return c[observedGeneration] == c[generation] && w.healthy(c)
	}}
}

// workloadStatus is an entry's status, and a sum.
type workloadStatus struct {
	Conditions []condition `json:"conditions,omitempty"`
	Counts     counts      `json:",embed"` //nolint:staticcheck // The linter does not know this option.
}

func (w workload) read(o *observed) counts {
	c := counts{
		generation: o.Generation, templateGeneration: o.templateGeneration,
		observedGeneration: o.field(observedGeneration).Int(),
	}
	for _, name := range w.counters {
		c[name] = o.field(name).Int()
	}
	if o.Replicas != nil {
		c[desired] = int64(*o.Replicas)
	}
	return c
}

func (w workload) reflect(o *observed) ([]byte, error) {
	s := workloadStatus{Counts: w.read(o)}
	if w.conditions {
		for _, c := range o.field("conditions").Array() {
			kept := condition{Type: c.Get("type").Str, Status: c.Get("status").Str, Reason: c.Get("reason").Str}
			if kept.Type == "Available" || kept.Reason == deadlineExceeded {
				s.Conditions = append(s.Conditions, kept)
			}
		}
	}
	return encode(s)
}

func (w workload) sum(f aggregation) ([]byte, error) {
	sum := counts{}
	for _, name := range w.counters {
		sum[name] = f.total(name)
	}
	seen := w.observesGeneration(f, sum)
	sum[observedGeneration] = f.generation
	if !seen {
		sum[observedGeneration] = max(f.generation-1, 0)
	}
	s := workloadStatus{Counts: sum}
	if w.conditions {
		s.Conditions = deploymentConditions(f)
	}
	return encode(s)
}

// observesGeneration reports whether the sum may have the template's generation as its observedGeneration. With
// duplicated replicas, one finished member already has as many pods as the template asks for, and kubectl would call
// the rollout complete. So the generation is not reported until the other members have finished too.
func (w workload) observesGeneration(f aggregation, sum counts) bool {
	wanted := gjson.GetBytes(f.template, "spec.replicas")
	if len(f.entries) == 0 {
		return wanted.Exists()
	}
	finished := true
	for i, status := range f.field("@this") {
		c := counts{}
		for name, value := range status.Map() {
			c[name] = value.Int()
		}
		if !f.entries[i].Applied || c[templateGeneration] < f.generation || c[observedGeneration] < c[generation] {
			return false
		}
		finished = finished && (w.rolledOut == nil || w.rolledOut(c, f.template))
	}
	// kubectl looks for a missed deadline before it counts pods.
	if finished || len(f.stuck()) > 0 {
		return true
	}
	atHub := maps.Clone(sum)
	atHub[desired] = wanted.Int()
	return !w.seemsRolledOut(atHub, f.template)
}

const deadlineExceeded = "ProgressDeadlineExceeded"

// stuck names the members in which a Deployment has missed its deadline.
func (f aggregation) stuck() (names []string) {
	for i, c := range f.field(`conditions.#(reason=="` + deadlineExceeded + `")`) {
		if c.Exists() {
			names = append(names, f.entries[i].ClusterName)
		}
	}
	return names
}

// deploymentConditions gives what `kubectl wait` and `kubectl rollout status` look for.
func deploymentConditions(f aggregation) []condition {
	var unavailable []string
	for i, conditions := range f.field("conditions") {
		if conditions.Get(`#(type=="Available").status`).Str != isTrue {
			unavailable = append(unavailable, f.entries[i].ClusterName)
		}
	}
	available := condition{Type: "Available", Status: isFalse, Reason: "MinimumReplicasUnavailable"}
	switch {
	case len(f.entries) == 0:
		available.Message = "It is placed in no member."
	case len(unavailable) > 0:
		available.Message = "It is not available in " + listNames(unavailable) + "."
	default:
		available.Status, available.Reason, available.Message = isTrue, "MinimumReplicasAvailable",
			"It is available in every member."
	}
	stuck := f.stuck()
	if len(stuck) == 0 {
		return []condition{available}
	}
	return []condition{available, {
		Type: "Progressing", Status: isFalse, Reason: deadlineExceeded,
		Message: "It has timed out progressing in " + listNames(stuck) + ".",
	}}
}
