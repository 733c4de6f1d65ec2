package status

import (
	"slices"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
)

func podHealthy(o *observed) bool {
	phase := corev1.PodPhase(o.field("phase").Str)
	return phase == corev1.PodSucceeded || phase == corev1.PodRunning && o.field(podReady).Str == isTrue
}

const podReady = `conditions.#(type=="Ready").status`

func sumPod(f aggregation) ([]byte, error) {
	members, err := decode[corev1.PodStatus](f)
	if err != nil {
		return nil, err
	}
	ready := condition{Type: "Ready", Status: isTrue}
	notReady := func(s gjson.Result) bool { return s.Str != isTrue }
	if len(members) == 0 || slices.ContainsFunc(f.field(podReady), notReady) {
		ready.Status = isFalse
	}
	return encode(struct {
		Phase      string                   `json:"phase"`
		Conditions []condition              `json:"conditions"`
		Containers []corev1.ContainerStatus `json:"containerStatuses,omitempty"`
		Init       []corev1.ContainerStatus `json:"initContainerStatuses,omitempty"`
	}{
		f.phase("Failed", "Pending", "Running", "Succeeded"), []condition{ready},
		sumContainers(members, func(s *corev1.PodStatus) []corev1.ContainerStatus { return s.ContainerStatuses }),
		sumContainers(members, func(s *corev1.PodStatus) []corev1.ContainerStatus { return s.InitContainerStatuses }),
	})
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
			if progress(c.State) < progress(sums[i].State) {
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

func progress(s corev1.ContainerState) int {
	switch {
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
