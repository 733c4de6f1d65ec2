package status

import (
	"cmp"

	"github.com/swell-io/swell/internal/model/api"
)

// Placed is the outcome of placement.
type Placed struct {
	Scheduled       bool
	Reason, Message string
	// Affinity is the entry of clusterAffinities in use.
	Affinity string
}

// Binding returns a binding's status. Placed is nil for one without a placement.
// The writer must give each condition its lastTransitionTime.
func Binding(b *api.Binding, placed *Placed, members []Member) ([]byte, error) {
	members = sorted(members)
	status := struct {
		Generation int64               `json:"schedulerObservedGeneration,omitempty"`
		Affinity   string              `json:"schedulerObservingAffinityName,omitempty"`
		Conditions []condition         `json:"conditions"`
		Entries    []api.ClusterStatus `json:"aggregatedStatus,omitempty"`
	}{Entries: fit(entriesOf(members))}
	if placed != nil {
		status.Affinity, status.Conditions = placed.Affinity, []condition{placed.condition()}
		if placed.Scheduled {
			status.Generation = b.Meta.GetGeneration()
		}
	}
	everywhere := fullyApplied(members)
	// With this, `kubectl wait` does not take the condition for one about a later edit.
	everywhere.Generation = status.Generation
	status.Conditions = append(status.Conditions, everywhere)
	return encode(status)
}

func (p *Placed) condition() condition {
	c := condition{Type: "Scheduled", Status: isTrue, Reason: "Success", Message: "It is placed."}
	if !p.Scheduled {
		c.Status, c.Reason, c.Message = isFalse, "SchedulerError", "It cannot be placed."
	}
	c.Reason, c.Message = cmp.Or(p.Reason, c.Reason), cmp.Or(p.Message, c.Message)
	return c
}

func fullyApplied(members []Member) condition {
	missing := names(members, func(m Member) bool { return !m.Applied && !m.Behind && !m.Unknown })
	behind := names(members, func(m Member) bool { return m.Behind })
	c := condition{Type: "FullyApplied", Status: isFalse, Reason: "FullyAppliedFailed"}
	switch silence := silence(members); {
	case len(members) == 0:
		c.Message = placedNowhere
	case missing != nil:
		c.Message = "It is not applied in " + listNames(missing) + ": see status.aggregatedStatus."
	case behind != nil:
		c.Message = "A member runs an earlier version."
	case silence != "":
		c.Status, c.Reason, c.Message = isUnknown, reasonSilent, silence
	default:
		c.Status, c.Reason, c.Message = isTrue, "FullyAppliedSuccess", "It is applied in every member."
	}
	return c
}
