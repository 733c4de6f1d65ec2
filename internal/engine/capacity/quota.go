package capacity

import (
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/swell-io/swell/internal/model/event"
)

// A quota is a ResourceQuota, with what is left of it.
type quota struct {
	*event.Quota
	free map[string]int64
}

// ResourceOf returns the resource of a pod that an entry of a quota limits, such as cpu for requests.cpu.
// It is "" for an entry that counts other objects.
//
// A binding has no limits. They are at least the requests, so those are counted against an entry such as limits.cpu.
func ResourceOf(entry string) string {
	switch name := corev1.ResourceName(entry); {
	case entry == "count/pods":
		return string(corev1.ResourcePods)
	case name == corev1.ResourceRequestsStorage:
		return ""
	case name == corev1.ResourcePods, name == corev1.ResourceCPU, name == corev1.ResourceMemory,
		name == corev1.ResourceEphemeralStorage, strings.HasPrefix(entry, corev1.ResourceHugePagesPrefix):
		return entry
	}
	if prefix, resource, _ := strings.Cut(entry, "."); prefix == "requests" || prefix == "limits" {
		return resource
	}
	return ""
}

// admits returns how many such pods the quota has room for, and the entry that says so.
func (q *quota) admits(pod Pod) (most int64, entry string) {
	most = math.MaxInt64
	if !q.covers(pod) {
		return most, ""
	}
	for _, name := range slices.Sorted(maps.Keys(q.free)) {
		if amount := pod.Requests[ResourceOf(name)]; amount > 0 && max(q.free[name], 0)/amount < most {
			most, entry = max(q.free[name], 0)/amount, name
		}
	}
	return most, entry
}

func (q *quota) take(pod Pod, count int64) {
	if !q.covers(pod) {
		return
	}
	for name, free := range q.free {
		if amount := pod.Requests[ResourceOf(name)]; amount > 0 && count > free/amount {
			q.free[name] = 0
		} else {
			q.free[name] -= count * amount
		}
	}
}

// covers reports whether a pod is in all of the quota's scopes. It is taken to have no activeDeadlineSeconds.
func (q *quota) covers(pod Pod) bool {
	bestEffort := pod.Requests[string(corev1.ResourceCPU)] == 0 && pod.Requests[string(corev1.ResourceMemory)] == 0
	outside := func(s *event.QuotaScope) bool {
		switch corev1.ResourceQuotaScope(s.GetName()) {
		case corev1.ResourceQuotaScopeNotTerminating:
			return false
		case corev1.ResourceQuotaScopeBestEffort:
			return !bestEffort
		case corev1.ResourceQuotaScopeNotBestEffort:
			return bestEffort
		case corev1.ResourceQuotaScopePriorityClass:
			return !hasClass(s, pod.PriorityClass)
		}
		return true
	}
	return !slices.ContainsFunc(q.GetScopes(), outside)
}

func hasClass(s *event.QuotaScope, class string) bool {
	switch corev1.ScopeSelectorOperator(s.GetOperator()) {
	case corev1.ScopeSelectorOpIn:
		return slices.Contains(s.GetValues(), class)
	case corev1.ScopeSelectorOpNotIn:
		return !slices.Contains(s.GetValues(), class)
	case corev1.ScopeSelectorOpDoesNotExist:
		return class == ""
	}
	return class != ""
}
