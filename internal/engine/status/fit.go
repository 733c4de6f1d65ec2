package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/swell-io/swell/internal/model/api"
)

// entriesBudget is how many bytes a binding's entries may take. An API server stores no more than 1.5 MiB.
const entriesBudget = 768 << 10

// fit leaves out the largest statuses, and then cuts the messages, until the entries are within their budget. Each
// keeps its health. A Job's end is all that is kept of its status, since that is what stops it from running again.
func fit(entries []api.ClusterStatus) []api.ClusterStatus {
	const overhead, shortMessage = 100, 64
	statusSize := func(e *api.ClusterStatus) int {
		if e.Status == nil {
			return 0
		}
		return len(e.Status.Raw)
	}
	size := 0
	for i := range entries {
		size += overhead + len(entries[i].ClusterName) + len(entries[i].AppliedMessage) + statusSize(&entries[i])
	}
	if size <= entriesBudget {
		return entries
	}
	largestFirst := make([]*api.ClusterStatus, len(entries))
	for i := range entries {
		largestFirst[i] = &entries[i]
	}
	slices.SortStableFunc(largestFirst, func(a, b *api.ClusterStatus) int { return statusSize(b) - statusSize(a) })
	for _, e := range largestFirst {
		if before := statusSize(e); size > entriesBudget && before > 0 {
			e.Status = endOf(e.Status.Raw)
			size += statusSize(e) - before
		}
	}
	for _, e := range largestFirst {
		if before := len(e.AppliedMessage); size > entriesBudget && before > shortMessage {
			e.AppliedMessage = strings.ToValidUTF8(e.AppliedMessage[:shortMessage], "")
			size += len(e.AppliedMessage) - before
		}
	}
	return entries
}

// endOf returns a status with only the condition that ends a Job; nil if it has none.
func endOf(status []byte) *runtime.RawExtension {
	for _, name := range []string{"Failed", "Complete"} {
		c := gjson.GetBytes(status, `conditions.#(type=="`+name+`")`)
		if c.Get("status").Str == isTrue {
			return &runtime.RawExtension{Raw: fmt.Appendf(nil,
				`{"conditions":[{"lastTransitionTime":%q,"status":"True","type":%q}]}`,
				timeText(c.Get("lastTransitionTime").Time()), name)}
		}
	}
	return nil
}
