// Package health has the words for how well an object is doing in the fleet, and their order.
package health

import (
	"fmt"
	"slices"
	"strings"
)

// A Level is one of those words. The empty Level is for an object that Swell sends nowhere.
type Level string

// The levels, worst first.
const (
	// Unhealthy is in a member, and does not work there.
	Unhealthy Level = "unhealthy"
	// Stuck does not reach a member until someone mends the cause.
	Stuck Level = "stuck"
	// Held waits for a person's decision: an approval, or the end of a pause.
	Held Level = "held"
	// Drifting was changed in a member by someone else, and has not been repaired yet.
	Drifting Level = "drifting"
	// Unknown is in a member that does not answer.
	Unknown Level = "unknown"
	// Progressing is on its way, or its pods are starting.
	Progressing Level = "progressing"
	// Healthy is as it should be.
	Healthy Level = "healthy"
)

// Levels has them all, worst first.
var Levels = []Level{Unhealthy, Stuck, Held, Drifting, Unknown, Progressing, Healthy}

// Parse reads a level, in any case.
func Parse(text string) (Level, error) {
	if level := Level(strings.ToLower(text)); slices.Contains(Levels, level) {
		return level, nil
	}
	return "", fmt.Errorf("there is no health %q: want %s", text, strings.Join(Words(), ", "))
}

// Words returns the Levels as users type them.
func Words() (words []string) {
	for _, level := range Levels {
		words = append(words, string(level))
	}
	return words
}

// Rank is lower the worse a level is. The empty Level comes last.
func (l Level) Rank() int {
	if i := slices.Index(Levels, l); i >= 0 {
		return i
	}
	return len(Levels)
}

// Worse reports whether l comes before other.
func (l Level) Worse(other Level) bool { return l.Rank() < other.Rank() }

// NeedsAttention reports whether a person should look at an object of this level.
func (l Level) NeedsAttention() bool { return l.Worse(Progressing) }

// A Remedy is the next step for a person. Commands and pages turn it into a command line.
type Remedy int

// The remedies.
const (
	NoRemedy Remedy = iota
	ReadLogs
	ReadPreviousLogs
	ReadHistory
	ExplainMember
	EditObject
	EditPolicy
	EditOverride
	OverwriteConflict
	ApproveRemoval
	ShowRollout
	PromoteRollout
	ResumeRollout
	AbortRollout
	AcceptChange
)

// A Finding is a level with its grounds.
type Finding struct {
	Level Level
	// Cluster is the member that it is about, if any.
	Cluster string
	// Reason is a sentence for people. It may hold users' and members' text.
	Reason string
	Remedy Remedy
}

// Worst returns the first of the findings that have the worst level.
func Worst(findings ...Finding) (worst Finding) {
	for _, f := range findings {
		if f.Level.Worse(worst.Level) {
			worst = f
		}
	}
	return worst
}
