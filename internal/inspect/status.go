package inspect

import "github.com/swell-io/swell/internal/core"

type statusQuery struct {
	// Troubles is how many to name.
	Troubles int `json:"troubles"`
}

// Status is how one partition fares.
type Status struct {
	Live
	// Position is that of the last event applied.
	Position uint64 `json:"position"`
	// Troubles names some of the objects that are pending or failing, the failing first.
	Troubles []Trouble `json:"troubles,omitempty"`
	// Members is empty unless Swell delivers.
	Members []Debt `json:"members,omitempty"`
}

// A Trouble is an object that is pending or failing.
type Trouble struct {
	Object Name       `json:"object"`
	State  core.State `json:"state"`
	Reason string     `json:"reason"`
}

func status(c *core.Core, live Live, q *statusQuery) *Status {
	var failing, pending []Trouble
	limit, visits := min(max(q.Troubles, 0), maxItems), 0
	for key, t := range c.Index.Troubles() {
		if visits++; visits > maxVisits || len(failing) == limit {
			break
		}
		if t.GetFailing() {
			failing = append(failing, Trouble{NameOf(key), core.Failing, t.GetMessage()})
		} else if len(pending) < limit {
			pending = append(pending, Trouble{NameOf(key), core.Pending, t.GetMessage()})
		}
	}
	return &Status{live, c.Position(), append(failing, pending[:min(len(pending), limit-len(failing))]...), debts(c)}
}
