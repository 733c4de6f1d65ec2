package pods

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"

	"github.com/swell-io/swell/internal/model/event"
)

// This file reads a pod's trouble from its status. A broken pod goes round several states, and all of them give the
// same trouble:
//
//	The status says                                               Reason
//	PodScheduled is false, as Unschedulable                       Unschedulable
//	a container waits with ErrImagePull or ImagePullBackOff       ImagePullBackOff
//	a container waits with another error                          that error
//	a container keeps exiting: it has, waits, or has just begun   CrashLoopBackOff, or OOMKilled
//	a container has failed, and will not be restarted             Error, or OOMKilled
//	the pod has failed                                            the same, or the pod's own, such as Evicted
//
// No termination message is read, since that can be the end of the container's log.

const (
	reasonImagePull = "ImagePullBackOff"
	reasonCrashLoop = "CrashLoopBackOff"
	reasonOOM       = "OOMKilled"

	// grace is how long a state may last that an ordinary pod passes through: a wait for a node or a volume, or the
	// time between a container's failure and the pod's.
	grace = 5 * time.Second
	// A container has left a crash loop once it has run for shortestProof, and twice as long as it last did.
	// After longRun a kubelet forgets its back-off too.
	shortestProof, longRun = 20 * time.Second, 10 * time.Minute
)

// A diagnosis is a pod's trouble, and when it counts.
type diagnosis struct {
	trouble *event.PodTrouble
	// from and until are zero for no bound.
	from, until time.Time
}

func (d diagnosis) holdsAt(now time.Time) bool {
	return d.trouble != nil && !now.Before(d.from) && (d.until.IsZero() || now.Before(d.until))
}

// diagnose returns no trouble for a pod that is well. Last is the same pod's earlier trouble, if it had one.
func diagnose(raw []byte, last *event.PodTrouble, now time.Time) diagnosis {
	status := gjson.GetBytes(raw, "status")
	var d diagnosis
	switch corev1.PodPhase(status.Get("phase").Str) {
	case corev1.PodSucceeded:
	case corev1.PodFailed:
		d.trouble = failure(status)
	default:
		d = diagnoseContainers(raw, status, last, now)
		if d.trouble == nil {
			d = diagnoseScheduling(status)
		}
	}
	if d.trouble == nil {
		return d
	}
	metadata := gjson.GetBytes(raw, "metadata")
	if metadata.Get("deletionTimestamp").Str != "" {
		return diagnosis{} // Its containers are killed, which is no failure of theirs.
	}
	d.trouble.Pod = metadata.Get("name").Str
	d.trouble.Since = cmp.Or(d.trouble.GetSince(), unix(condition(status, "Ready").Get("lastTransitionTime")),
		unix(metadata.Get("creationTimestamp")))
	d.trouble.Trim()
	d.trouble = steady(d.trouble, last)
	return d
}

var digits = regexp.MustCompile(`\d+`)

// steady keeps the last trouble where the next differs only in its time, or in a number such as the count of nodes.
func steady(next, last *event.PodTrouble) *event.PodTrouble {
	if last == nil || next.GetContainer() != last.GetContainer() || next.GetReason() != last.GetReason() ||
		next.GetEnded() != last.GetEnded() {
		return next
	}
	next.Since = last.GetSince()
	numbersVary := next.GetReason() == corev1.PodReasonUnschedulable || next.GetReason() == reasonCrashLoop
	if numbersVary && digits.ReplaceAllString(next.GetMessage(), "") == digits.ReplaceAllString(last.GetMessage(), "") {
		return last
	}
	return next
}

func unix(timestamp gjson.Result) int64 {
	if t := timestamp.Time(); !t.IsZero() {
		return t.Unix()
	}
	return 0
}

func condition(status gjson.Result, name string) gjson.Result {
	return status.Get(`conditions.#(type=="` + name + `")`)
}

func diagnoseScheduling(status gjson.Result) diagnosis {
	scheduled := condition(status, string(corev1.PodScheduled))
	if scheduled.Get("reason").Str != corev1.PodReasonUnschedulable || scheduled.Get("status").Str != "False" {
		return diagnosis{}
	}
	since := scheduled.Get("lastTransitionTime")
	return diagnosis{from: since.Time().Add(grace), trouble: &event.PodTrouble{
		Reason: corev1.PodReasonUnschedulable, Message: scheduled.Get("message").Str, Since: unix(since),
	}}
}

// statusLists has the init containers first, since they run first.
var statusLists = []string{"initContainerStatuses", "containerStatuses"}

// failure explains a pod whose phase is Failed.
func failure(status gjson.Result) *event.PodTrouble {
	trouble := &event.PodTrouble{Reason: status.Get("reason").Str, Message: status.Get("message").Str}
	// Sidecars are among the init containers, and are killed once another container has failed.
	for _, list := range slices.Backward(statusLists) {
		for _, c := range status.Get(list).Array() {
			if end := c.Get("state.terminated"); trouble.GetReason() == "" && end.Get("exitCode").Int() != 0 {
				trouble = exited(c, end)
			}
		}
	}
	trouble.Reason, trouble.Ended = cmp.Or(trouble.GetReason(), string(corev1.PodFailed)), true
	return trouble
}

func exited(container, end gjson.Result) *event.PodTrouble {
	return &event.PodTrouble{
		Container: container.Get("name").Str, Reason: cmp.Or(end.Get("reason").Str, "Error"),
		Message: fmt.Sprintf("it exited with status %d", end.Get("exitCode").Int()), Since: unix(end.Get("finishedAt")),
	}
}

// diagnoseContainers returns the first container's trouble. One that may pass by itself gives way to one that will not.
func diagnoseContainers(raw []byte, status gjson.Result, last *event.PodTrouble, now time.Time) (first diagnosis) {
	for _, list := range statusLists {
		for _, c := range status.Get(list).ForEach {
			if c.Get("restartCount").Int() == 0 && c.Get("state.running").Exists() {
				continue // Nearly all containers end here.
			}
			d := container{raw, c, list == statusLists[0]}.diagnose(last)
			switch {
			case d.trouble == nil, !d.until.IsZero() && !now.Before(d.until):
			case d.trouble.GetContainer() == last.GetContainer():
				return d // Two broken containers do not take turns.
			case first.trouble == nil, !first.until.IsZero() && d.until.IsZero():
				first = d
			}
		}
	}
	return first
}

// A container is one of a pod that has not finished.
type container struct {
	pod    []byte
	status gjson.Result
	init   bool
}

func (c container) diagnose(last *event.PodTrouble) diagnosis {
	name, restarts := c.status.Get("name").Str, c.status.Get("restartCount").Int()
	end, previous := c.status.Get("state.terminated"), c.status.Get("lastState.terminated")
	looping := last.GetContainer() == name && (last.GetReason() == reasonCrashLoop || last.GetReason() == reasonOOM)
	trouble := &event.PodTrouble{Container: name, Reason: c.status.Get("state.waiting.reason").Str}
	switch trouble.GetReason() {
	case "ErrImagePull", reasonImagePull, "RegistryUnavailable", "SignatureValidationFailed":
		// The kubelet's message changes with each attempt. The pod's Events have it.
		trouble.Reason, trouble.Message = reasonImagePull, "cannot pull the image "+c.status.Get("image").Str
		return diagnosis{trouble: trouble}
	case "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError":
		trouble.Message = c.status.Get("state.waiting.message").Str
		return diagnosis{trouble: trouble}
	case "CreateContainerError", "ImageInspectError", "PreCreateHookError":
		return diagnosis{trouble: trouble} // The runtime's message may quote the container's environment.
	case reasonCrashLoop, "RunContainerError", "PreStartHookError", "PostStartHookError":
		return diagnosis{trouble: crashLoop(name, previous)}
	}
	switch {
	case !end.Exists():
	case !c.restartsAfter(end.Get("exitCode").Int()):
		if end.Get("exitCode").Int() == 0 {
			return diagnosis{}
		}
		return diagnosis{trouble: exited(c.status, end), from: end.Get("finishedAt").Time().Add(grace)}
	case looping || restarts > 0 && duration(end) < longRun:
		return diagnosis{trouble: crashLoop(name, end)}
	default:
		return diagnosis{} // One exit is no loop.
	}
	if !previous.Exists() || !looping && (restarts < 2 || duration(previous) >= longRun) {
		return diagnosis{}
	}
	d := diagnosis{trouble: crashLoop(name, previous)}
	if started := c.status.Get("state.running.startedAt"); started.Exists() {
		d.until = started.Time().Add(min(max(2*duration(previous), shortestProof), longRun))
	}
	return d
}

// restartsAfter reports whether the kubelet starts the container again after it has exited with a status.
func (c container) restartsAfter(exitCode int64) bool {
	list := "spec.containers"
	if c.init {
		list = "spec.initContainers"
	}
	policy := corev1.RestartPolicy(gjson.GetBytes(c.pod, "spec.restartPolicy").Str)
	if c.init && policy != corev1.RestartPolicyNever {
		policy = corev1.RestartPolicyOnFailure
	}
	own := named(gjson.GetBytes(c.pod, list), c.status.Get("name").Str).Get("restartPolicy").Str
	policy = cmp.Or(corev1.RestartPolicy(own), policy, corev1.RestartPolicyAlways)
	if own != "" && c.init && exitCode == 0 {
		return false // A sidecar is stopped when the other containers have finished.
	}
	return policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && exitCode != 0
}

// named finds a container, or its status, in a list.
func named(list gjson.Result, name string) gjson.Result {
	for _, c := range list.ForEach {
		if c.Get("name").Str == name {
			return c
		}
	}
	return gjson.Result{}
}

// duration returns how long a container ran; zero if it never started.
func duration(end gjson.Result) time.Duration {
	if unix(end.Get("startedAt")) <= 0 {
		return 0
	}
	return end.Get("finishedAt").Time().Sub(end.Get("startedAt").Time())
}

func crashLoop(container string, end gjson.Result) *event.PodTrouble {
	trouble := &event.PodTrouble{Container: container, Reason: reasonCrashLoop, Since: unix(end.Get("finishedAt"))}
	switch reason := end.Get("reason").Str; {
	case reason == reasonOOM:
		trouble.Reason, trouble.Message = reasonOOM, "it keeps running out of memory"
	case reason == "StartError" || reason == "ContainerCannotRun" || !end.Exists():
		trouble.Message = "it cannot be started"
	default:
		trouble.Message = fmt.Sprintf("it keeps exiting, with status %d", end.Get("exitCode").Int())
	}
	return trouble
}
