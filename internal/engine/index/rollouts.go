package index

import (
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// Staged is the templates, present or not, whose bindings name a rollout.
func Staged(rollout object.Key) Range { return Range(tableStaged.key(rollout)) }

// AnyStaged is those of all rollouts.
func AnyStaged() Range { return Range(tableStaged.path()) }

// SetStaged records whether a binding names a rollout.
func (x *Index) SetStaged(rollout object.Key, b *api.Binding, staged bool) {
	x.toggle(tableStaged.key(rollout).key(b.Template()).add(b.Metadata.Name), staged)
}

// Revising is the rollouts that have a template in a revision that is in use.
func Revising(template object.Key) Range { return Range(tableRevised.key(template)) }

// SetRevising records whether a rollout does.
func (x *Index) SetRevising(template, rollout object.Key, revises bool) {
	x.toggle(tableRevised.key(template).key(rollout), revises)
}

// Snapshots is those of a rollout.
func Snapshots(rollout object.Key) Range { return Range(tableSnapshot.key(rollout)) }

// SetSnapshot records whether a rollout has a snapshot.
func (x *Index) SetSnapshot(rollout, snapshot object.Key, has bool) {
	x.toggle(tableSnapshot.key(rollout).key(snapshot), has)
}

// A RolloutState sorts the rollouts that are not simply complete.
type RolloutState string

// The states. A rollout that is blocked has that one, whatever its phase.
const (
	Recording   RolloutState = "recording"
	Progressing RolloutState = "progressing"
	Halted      RolloutState = "halted"
	RolledBack  RolloutState = "rolled_back"
	Blocked     RolloutState = "blocked"
)

// RolloutStates lists them all.
var RolloutStates = []RolloutState{Recording, Progressing, Halted, RolledBack, Blocked}

// Rollouts is those of one state.
func Rollouts(s RolloutState) Range { return Range(tableUnfinished.path().add(string(s))) }

// SetRolloutState records whether a rollout has a state.
func (x *Index) SetRolloutState(rollout object.Key, s RolloutState, has bool) {
	x.toggle(path(Rollouts(s)).key(rollout), has)
}

// HasUnfinishedRollouts reports whether there is a rollout in any of the RolloutStates.
func (x *Index) HasUnfinishedRollouts() bool { return x.count(tableUnfinished.path(), 1) > 0 }
