package status

import (
	"slices"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
)

func podHealthy(o *observed) bool {
	phase := corev1.PodPhase(o.field("phase").Str)
	return phase == corev1.PodSucceeded || phase == corev1.PodRunning && o.is(ready, isTrue)
}

type podStatus struct {
	Phase      string                   `json:"phase"`
	Reason     string                   `json:"reason,omitempty"`
	Conditions []condition              `json:"conditions"`
	Containers []corev1.ContainerStatus `json:"containerStatuses,omitempty"`
	Init       []corev1.ContainerStatus `json:"initContainerStatuses,omitempty"`
}

func sumPod(f aggregation) ([]byte, error) {
	members, err := decode[corev1.PodStatus](f)
	if err != nil {
		return nil, err
	}
	sum := podStatus{Phase: f.phase("Failed", "Pending", "Running", "Succeeded")}
	ended := sum.Phase == string(corev1.PodFailed) || sum.Phase == string(corev1.PodSucceeded)
	if silence := silence(f.members); silence != "" && !ended {
		// It shows no containers, since the hub would refuse to take a terminated one back to waiting.
		sum.Reason, sum.Conditions = reasonSilent, []condition{newCondition(ready, isUnknown, reasonSilent, silence)}
		return encode(sum)
	}
	sum.Conditions = []condition{newCondition(ready, isFalse, "", "")}
	if !ended && f.all(func(m Member) bool { return m.Applied && podHealthy(m.observed) }) {
		sum.Conditions[0].Status = isTrue
	}
	// kstatus fails a pod that has been unschedulable for a while.
	full := names(f.members, func(m Member) bool {
		return m.condition(string(corev1.PodScheduled)).Get("reason").Str == corev1.PodReasonUnschedulable
	})
	if full != nil {
		sum.Conditions = append(sum.Conditions, newCondition(string(corev1.PodScheduled), isFalse,
			corev1.PodReasonUnschedulable, "It fits on no node in "+listNames(full)+"."))
	}
	sum.Containers = sumContainers(members,
		func(s *corev1.PodStatus) []corev1.ContainerStatus { return s.ContainerStatuses })
	sum.Init = sumContainers(members,
		func(s *corev1.PodStatus) []corev1.ContainerStatus { return s.InitContainerStatuses })
	return encode(sum)
}

// sumContainers shows each container once, in the state of the member where it has come least far.
func sumContainers(
	members []corev1.PodStatus, of func(*corev1.PodStatus) []corev1.ContainerStatus,
) []corev1.ContainerStatus {
	var sums []corev1.ContainerStatus
	reports := map[string]int{}
	for m := range members {
		for _, c := range of(&members[m]) {
			i := slices.IndexFunc(sums, func(s corev1.ContainerStatus) bool { return s.Name == c.Name })
			if i < 0 {
				i, sums = len(sums), append(sums, corev1.ContainerStatus{
					Name: c.Name, Image: c.Image, Ready: true, State: c.State,
				})
			}
			reports[c.Name]++
			sums[i].Ready = sums[i].Ready && c.Ready
			sums[i].RestartCount += c.RestartCount
			if howFar(c.State) < howFar(sums[i].State) {
				sums[i].State = c.State
			}
		}
	}
	for i, s := range sums {
		if reports[s.Name] < len(members) {
			sums[i].Ready, sums[i].State = false, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}
		}
	}
	return sums
}

// howFar puts a container that keeps crashing first, since kstatus fails its pod.
func howFar(s corev1.ContainerState) int {
	switch {
	case s.Waiting != nil && s.Waiting.Reason == "CrashLoopBackOff":
		return -1
	case s.Running != nil:
		return 1
	case s.Terminated == nil:
		return 0
	case s.Terminated.ExitCode != 0:
		return 2
	}
	return 3
}

// mergePod leaves a pod that has succeeded as it is, since its containers may not run again.
func mergePod(current, sum []byte) []byte {
	if corev1.PodPhase(gjson.GetBytes(current, "phase").Str) == corev1.PodSucceeded {
		return current
	}
	return sum
}
