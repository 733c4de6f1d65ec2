package status

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// This file says more about a copy whose health is not Healthy.

// Starting reports whether a copy may only need time: its controller has yet to see it, or is at work and will say
// if that fails. Of the workloads, only a Deployment and a Job say so.
func (m Member) Starting(kind object.Kind) bool {
	switch seen := m.field(observedGeneration); {
	case !m.hasStatus(), seen.Exists() && seen.Int() < m.Generation:
		return true
	case kind == api.Job:
		return !m.is("Failed", isTrue) && !m.is("FailureTarget", isTrue)
	case kind == deploymentKind:
		reason := m.condition(progressing).Get("reason").Str
		return !m.is("ReplicaFailure", isTrue) && reason != deadlineExceeded && reason != rolloutComplete
	}
	return false
}

// Complaint says what in a copy's status shows that it is not healthy.
func (m Member) Complaint() string {
	said := func(name string) string {
		c := m.condition(name)
		return strings.TrimSuffix(c.Get("reason").Str+": "+c.Get("message").Str, ": ")
	}
	for _, name := range []string{"ReplicaFailure", "Failed", "FailureTarget", "Stalled"} {
		if m.is(name, isTrue) {
			return cmp.Or(said(name), "it has the condition "+name)
		}
	}
	pods := m.Pods()
	switch {
	case m.missedDeadline() && pods != nil:
		return fmt.Sprintf("it has missed its progress deadline, with %d of %d pods ready", pods.Ready, pods.Wanted)
	case pods != nil && pods.Ready < pods.Wanted:
		return fmt.Sprintf("%d of %d pods are ready", pods.Ready, pods.Wanted)
	case pods != nil:
		return "not all of its pods are up to date and available"
	}
	for _, name := range []string{ready, available} {
		if m.is(name, isFalse) {
			return strings.TrimSuffix("it is not "+name+": "+strings.TrimPrefix(said(name), ": "), ": ")
		}
	}
	if phase := m.field("phase").Str; phase != "" {
		return "its phase is " + phase
	}
	return "its status says that it is not ready"
}

// PodCounts are how many pods a copy should have, and how many are ready.
type PodCounts struct {
	Ready  int64 `json:"ready"`
	Wanted int64 `json:"wanted"`
}

// Pods returns nil for a copy whose status does not count pods.
func (m Member) Pods() *PodCounts { return CountPods(m.Replicas, m.Status) }

// CountPods is Pods for a copy's spec.replicas and status.
func CountPods(wanted *int32, status []byte) *PodCounts {
	field := func(name string) gjson.Result { return gjson.GetBytes(status, name) }
	switch scheduled := field("desiredNumberScheduled"); {
	case scheduled.Exists():
		return &PodCounts{field("numberReady").Int(), scheduled.Int()}
	case wanted != nil && (field(readyPods).Exists() || field(replicas).Exists()):
		return &PodCounts{field(readyPods).Int(), int64(*wanted)}
	}
	return nil
}
