package status

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/object"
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

// A workload is a kind whose status is counters of pods. rollouts.go has the rules of each.
type workload struct {
	counters []string
	// healthy and rolledOut are asked only about a copy whose controller has seen the current template. A copy is
	// rolled out once neither kstatus nor `kubectl rollout status` would wait for it in its member.
	healthy, rolledOut func(*observed, counts) bool
	// seemsRolledOut reports whether kubectl, reading these counts at the hub, would stop waiting.
	seemsRolledOut func(c counts, template []byte) bool
	// scale turns the members' counts into progress against the template's replicas. It is nil for a kind without any.
	scale func(p progress, template []byte) counts
	// hasDeadline is set for a Deployment, whose conditions say whether it is available, and whether it has failed.
	hasDeadline bool
	readsSpec   bool
}

func (w workload) builtin() builtin {
	return builtin{reflect: w.reflect, sum: w.sum, readsSpec: w.readsSpec, healthy: func(o *observed) bool {
		return o.current() && w.healthy(o, w.read(o))
	}}
}

// workloadStatus is an entry's status, and a template's.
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
	if w.hasDeadline {
		for _, c := range o.field("conditions").Array() {
			kept := condition{Type: c.Get("type").Str, Status: c.Get("status").Str, Reason: c.Get("reason").Str}
			if kept.Type == available || kept.Reason == deadlineExceeded {
				s.Conditions = append(s.Conditions, kept)
			}
		}
	}
	return encode(s)
}

func (w workload) sum(f aggregation) ([]byte, error) {
	p := progress{wanted: gjson.GetBytes(f.Body, "spec.replicas").Int()}
	rolledOut := map[string]bool{}
	for _, m := range f.members {
		c := w.read(m.observed)
		rolledOut[m.Cluster] = m.current() && w.rolledOut(m.observed, c)
		p.add(m, c)
	}
	done := func(m Member) bool { return rolledOut[m.Cluster] }
	p.done = f.all(done)

	s := workloadStatus{Counts: counts{}}
	if f.Scaled && w.scale != nil {
		s.Counts = w.scale(p, f.Body)
	} else {
		for _, name := range w.counters {
			s.Counts[name] = p.total(name)
		}
	}
	failed := w.hasDeadline && names(f.members, Member.Stuck) != nil
	if w.hasDeadline {
		s.Conditions = deploymentConditions(f, done)
	}
	if !failed {
		s.Conditions = append(s.Conditions, f.reconcilingUntil(done)...)
	}
	// kubectl and kstatus see a failure only in a status of the current generation.
	s.Counts[observedGeneration] = f.earlierGeneration()
	if p.done || failed || f.Rollout.failed() || w.showsProgress(f, s.Counts, p.wanted) {
		s.Counts[observedGeneration] = f.Generation
	}
	return encode(s)
}

// showsProgress reports whether the counts of an unfinished rollout are about the current template, and would keep
// kubectl waiting. With duplicated replicas, for example, the sum is complete as soon as one member has finished.
// Then only an earlier observedGeneration makes kubectl wait for the others.
func (w workload) showsProgress(f aggregation, c counts, wanted int64) bool {
	if names(f.members, func(m Member) bool { return !m.current() }) != nil {
		return false
	}
	atHub := maps.Clone(c)
	atHub[desired] = wanted
	return !w.seemsRolledOut(atHub, f.Body)
}

// IsPremature reports whether a Deployment that has no status yet is better left so. That is the case if sum says only
// that the copies are applied, and that no controller has counted a pod. A new Deployment has no status at that point
// in any cluster, tools wait on it all the same, and the members' controllers are about to replace it.
func IsPremature(kind object.Kind, template, sum []byte) bool {
	var s workloadStatus
	if kind != deploymentKind || len(gjson.GetBytes(template, "status").Raw) > len("{}") ||
		json.Unmarshal(sum, &s) != nil {
		return false
	}
	for name, n := range s.Counts {
		if n != 0 && name != observedGeneration && name != "unavailableReplicas" {
			return false
		}
	}
	waits := func(c condition) bool { return c.Type == reconciling && strings.HasPrefix(c.Message, notReadyIn) }
	return s.Counts[observedGeneration] < gjson.GetBytes(template, "metadata.generation").Int() &&
		slices.ContainsFunc(s.Conditions, waits)
}

var deploymentKind = object.Kind{Group: "apps", Kind: "Deployment"}
