package debug

import (
	"fmt"
	"strconv"

	"github.com/swell-io/swell/internal/fielddiff"
	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/timeline"
)

// entryLayout is fixed, so that lines which are printed as they come stay aligned.
const entryLayout = "%-23s  %8s  %s\n"

func (s *session) printHeader() { s.printf(entryLayout, "TIME", "POSITION", "WHAT") }

// printEntry prints a line, and under it what changed or is to be written.
func (s *session) printEntry(e timeline.Entry, text string) {
	position := strconv.FormatUint(e.Position, 10)
	s.printf(entryLayout, clock(e.Time), position, text)
	for _, line := range append(changeLines(e.Changes), describe(e.Steps, 0, 0, inspect.Step.String)...) {
		s.printf(entryLayout, "", "", "  "+line)
	}
}

// sentence tells an entry in full.
func sentence(e timeline.Entry) string {
	switch {
	case e.Type == timeline.Decision:
		return fmt.Sprintf("decision %d on %v: %s", e.Decision, e.Object, e.Summary)
	case e.Type == timeline.Outcome:
		return fmt.Sprintf("decision %d on %v %s", e.Decision, e.Object, outcome(e))
	case e.Object.IsZero():
		return e.Summary
	case e.Object.Name == "":
		return "the kind " + e.Object.Key().Kind.String() + " " + e.Summary
	}
	return e.Object.String() + " " + e.Summary
}

func outcome(e timeline.Entry) string {
	if e.Result == "failed" {
		return e.Summary
	}
	return "is " + e.Summary
}

func changeLines(changes []fielddiff.Change) []string {
	var lines []string
	for _, c := range changes {
		lines = append(lines, c.Lines()...)
	}
	return lines
}
