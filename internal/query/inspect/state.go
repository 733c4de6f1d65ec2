package inspect

import "github.com/swell-io/swell/internal/engine/core"

// A State is the word for an object's state in an answer. A list mixes templates, policies and clusters, whose
// states have a type each in the core.
type State string

// The states that readers of an answer tell apart. Policies and Clusters use the same words for the last three.
const (
	Bound   = State(core.Bound)
	Waiting = State(core.Waiting)
	Skipped = State(core.Skipped)
	Active  = State(core.PolicyActive)
	Ready   = State(core.ClusterReady)
	Pending = State(core.Pending)
	Failing = State(core.Failing)
	Absent  = State(core.Absent)
)

// StateOf returns the word for one of the core's states.
func StateOf(s core.State) State { return State(s.String()) }
