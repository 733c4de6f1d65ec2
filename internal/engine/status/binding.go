package status

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/swell-io/swell/internal/model/api"
)

// Placed is the outcome of placement.
type Placed struct {
	Scheduled       bool
	Reason, Message string
	// Affinity is the entry of clusterAffinities in use.
	Affinity string
}

// A condition has no time of transition, which only its writer can know.
type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

const (
	isTrue  = "True"
	isFalse = "False"
)

// Binding returns a binding's status. Placed is nil for one without a placement, and current says
// that every copy runs the wanted digest. The writer must give each condition its lastTransitionTime.
func Binding(b *api.Binding, placed *Placed, entries []api.ClusterStatus, current bool) ([]byte, error) {
	status := struct {
		Generation int64               `json:"schedulerObservedGeneration,omitempty"`
		Affinity   string              `json:"schedulerObservingAffinityName,omitempty"`
		Conditions []condition         `json:"conditions"`
		Entries    []api.ClusterStatus `json:"aggregatedStatus,omitempty"`
	}{Entries: sorted(entries)}
	if placed != nil {
		status.Affinity, status.Conditions = placed.Affinity, []condition{placed.condition()}
		if placed.Scheduled {
			status.Generation = b.Meta.GetGeneration()
		}
	}
	status.Conditions = append(status.Conditions, fullyApplied(status.Entries, current))
	return encode(status)
}

func (p *Placed) condition() condition {
	if p.Scheduled {
		return condition{"Scheduled", isTrue, cmp.Or(p.Reason, "Success"), cmp.Or(p.Message, "It is placed.")}
	}
	return condition{
		"Scheduled", isFalse, cmp.Or(p.Reason, "SchedulerError"), cmp.Or(p.Message, "It cannot be placed."),
	}
}

func fullyApplied(entries []api.ClusterStatus, current bool) condition {
	var missing []string
	for _, e := range entries {
		if !e.Applied {
			missing = append(missing, e.ClusterName)
		}
	}
	c := condition{Type: "FullyApplied", Status: isFalse, Reason: "FullyAppliedFailed"}
	switch {
	case len(entries) == 0:
		c.Message = "It is placed in no member."
	case len(missing) > 0:
		c.Message = "It is not applied in " + listNames(missing) + ": see status.aggregatedStatus."
	case !current:
		c.Message = "A member runs an earlier version."
	default:
		c.Status, c.Reason, c.Message = isTrue, "FullyAppliedSuccess", "It is applied in every member."
	}
	return c
}

// listNames names a few members, and counts the rest.
func listNames(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
