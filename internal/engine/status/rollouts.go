package status

import (
	"github.com/tidwall/gjson"
)

// The counters that several workloads have.
const (
	replicas      = "replicas"
	updated       = "updatedReplicas"
	readyPods     = "readyReplicas"
	availablePods = "availableReplicas"
)

const (
	progressing      = "Progressing"
	deadlineExceeded = "ProgressDeadlineExceeded"
	rolloutComplete  = "NewReplicaSetAvailable"
)

var deployment = workload{
	counters: []string{replicas, updated, readyPods, availablePods, "unavailableReplicas"},
	healthy: func(o *observed, c counts) bool {
		return !o.missedDeadline() && deploymentRolledOut(c, nil)
	},
	rolledOut: func(o *observed, c counts) bool {
		return !o.missedDeadline() && deploymentRolledOut(c, nil) && c[replicas] <= c[desired]
	},
	seemsRolledOut: deploymentRolledOut,
	scale: func(p progress, _ []byte) counts {
		c := p.scaledCounts(updated, readyPods, availablePods)
		c["unavailableReplicas"] = max(c[replicas], p.wanted) - c[availablePods]
		return c
	},
	hasDeadline: true,
}

// deploymentRolledOut wants the old pods gone, since the count of available pods does not say which version they run.
func deploymentRolledOut(c counts, _ []byte) bool {
	return c[updated] >= c[desired] && c[replicas] <= c[updated] && c[availablePods] >= c[updated]
}

func (o *observed) missedDeadline() bool {
	return o.condition(progressing).Get("reason").Str == deadlineExceeded
}

// Stuck reports whether a Deployment has missed the deadline of the current template. That of an earlier one must not
// fail the rollback that follows it.
func (m Member) Stuck() bool { return m.current() && m.missedDeadline() }

// deploymentConditions gives what kstatus, `kubectl wait` and `kubectl rollout status` look for.
func deploymentConditions(f aggregation, rolledOut func(Member) bool) []condition {
	lacking := names(f.members, func(m Member) bool { return !m.silent() && (!m.current() || !m.is(available, isTrue)) })
	up := newCondition(available, isFalse, "MinimumReplicasUnavailable", placedNowhere)
	switch silence := silence(f.members); {
	case len(f.members) == 0:
	case lacking != nil:
		up.Message = "It is not available in " + listNames(lacking) + "."
	case silence != "":
		up = newCondition(available, isUnknown, reasonSilent, silence)
	default:
		up = newCondition(available, isTrue, "MinimumReplicasAvailable", "It is available in every member.")
	}

	// A member's own condition has another reason while its Deployment is paused, and is absent without a deadline.
	reason, message := f.waiting(func(m Member) bool {
		own := m.condition(progressing)
		return rolledOut(m) && (!own.Exists() || own.Get("reason").Str == rolloutComplete)
	})
	moving := newCondition(progressing, isTrue, reason, message)
	switch stuck := names(f.members, Member.Stuck); {
	case f.Rollout.failed():
		// It is the one reason at which kubectl gives up.
		moving = newCondition(progressing, isFalse, deadlineExceeded, message)
	case stuck != nil:
		moving = newCondition(progressing, isFalse, deadlineExceeded,
			"It has timed out progressing in "+listNames(stuck)+".")
	case reason == "":
		moving.Reason, moving.Message = rolloutComplete, "It is rolled out in every member."
	case reason == reasonSilent:
		moving.Status = isUnknown
	}
	return []condition{up, moving}
}

const currentPods = "currentReplicas"

var statefulSet = workload{
	counters: []string{replicas, updated, readyPods, availablePods, currentPods},
	healthy: func(o *observed, c counts) bool {
		return c[availablePods] >= c[desired] && c[updated] >= toUpdate(c[desired], o.Object)
	},
	rolledOut: func(o *observed, c counts) bool {
		if onDelete(o.Object) {
			return true // Its pods are the user's to replace, so no tool waits for them.
		}
		settled := partition(o.Object).Exists() ||
			c[currentPods] >= c[desired] && o.field("currentRevision").Str == o.field("updateRevision").Str
		return settled && c[replicas] <= c[desired] && statefulSetRolledOut(c, o.Object)
	},
	// Without a partition kubectl compares revisions, which the hub has none of.
	seemsRolledOut: func(c counts, template []byte) bool {
		return c[readyPods] >= c[desired] && (!partition(template).Exists() || statefulSetRolledOut(c, template))
	},
	scale: func(p progress, template []byte) counts {
		c := p.scaledCounts(updated, readyPods, availablePods, currentPods)
		// Each member keeps the partition's number of old pods, where the template counts them once.
		if p.done && c[replicas] >= p.wanted {
			c[updated] = max(c[updated], toUpdate(p.wanted, template))
			if !onDelete(template) && !partition(template).Exists() {
				c[currentPods] = p.wanted
			}
		}
		return c
	},
	readsSpec: true,
}

func statefulSetRolledOut(c counts, object []byte) bool {
	return c[readyPods] >= c[desired] && c[updated] >= toUpdate(c[desired], object)
}

func onDelete(object []byte) bool {
	return gjson.GetBytes(object, "spec.updateStrategy.type").Str == "OnDelete"
}

func partition(object []byte) gjson.Result {
	return gjson.GetBytes(object, "spec.updateStrategy.rollingUpdate.partition")
}

// toUpdate returns how many of a StatefulSet's or a DaemonSet's pods its controller brings to a new version.
func toUpdate(pods int64, object []byte) int64 {
	if onDelete(object) {
		return 0
	}
	return max(pods-partition(object).Int(), 0)
}

const labelledPods = "fullyLabeledReplicas"

// replicaSet is for a ReplicationController too.
var replicaSet = workload{
	counters: []string{replicas, labelledPods, readyPods, availablePods},
	healthy: func(o *observed, c counts) bool {
		return c[availablePods] >= c[desired] && !o.is("ReplicaFailure", isTrue)
	},
	rolledOut: func(o *observed, c counts) bool {
		return min(c[availablePods], c[labelledPods]) >= c[desired] && c[replicas] <= c[desired] &&
			!o.is("ReplicaFailure", isTrue)
	},
	seemsRolledOut: func(counts, []byte) bool { return false }, // kubectl has no rollout status for it.
	scale:          func(p progress, _ []byte) counts { return p.scaledCounts(labelledPods, readyPods, availablePods) },
}

// A DaemonSet's counters.
const (
	nodes          = "desiredNumberScheduled"
	scheduledNodes = "currentNumberScheduled"
	updatedNodes   = "updatedNumberScheduled"
	availableNodes = "numberAvailable"
)

var daemonSet = workload{
	counters: []string{
		scheduledNodes, nodes, updatedNodes, availableNodes, "numberUnavailable", "numberMisscheduled", "numberReady",
	},
	healthy: func(o *observed, c counts) bool {
		return c[availableNodes] >= c[nodes] && c[updatedNodes] >= toUpdate(c[nodes], o.Object)
	},
	rolledOut:      func(_ *observed, c counts) bool { return daemonSetRolledOut(c, nil) },
	seemsRolledOut: daemonSetRolledOut,
	readsSpec:      true,
}

func daemonSetRolledOut(c counts, _ []byte) bool {
	return c[updatedNodes] >= c[nodes] && c[availableNodes] >= c[nodes]
}
