package inspect

import "github.com/swell-io/swell/internal/engine/core"

type statusQuery struct {
	// Troubles is how many to name.
	Troubles int `json:"troubles"`
}

// Status is the state of one partition.
type Status struct {
	Live
	// Position is that of the last event applied.
	Position uint64 `json:"position"`
	// Troubles names some of the objects that are pending or failing, the failing first.
	Troubles []Trouble `json:"troubles,omitempty"`
	// Members is empty unless Swell delivers.
	Members []MemberBacklog `json:"members,omitempty"`
	// EvictionsHeldBack is failover.Fleet.Alarm.
	EvictionsHeldBack string `json:"evictionsHeldBack,omitzero"`
}

// A Trouble is an object that is pending or failing.
type Trouble struct {
	Object Name   `json:"object"`
	State  State  `json:"state"`
	Reason string `json:"reason"`
}

func status(c *core.Core, live Live, q *statusQuery) *Status {
	var failing, pending []Trouble
	limit, visits := min(max(q.Troubles, 0), maxItems), 0
	for key, t := range c.Index.Troubles() {
		visits++
		if visits > maxVisits || len(failing) == limit {
			break
		}
		if t.GetFailing() {
			failing = append(failing, Trouble{NameOf(key), Failing, t.GetMessage()})
		} else if len(pending) < limit {
			pending = append(pending, Trouble{NameOf(key), Pending, t.GetMessage()})
		}
	}
	pending = pending[:min(len(pending), limit-len(failing))]
	return &Status{live, c.Position(), append(failing, pending...), memberBacklogs(c, maxCounted), c.Standing().Alarm()}
}
