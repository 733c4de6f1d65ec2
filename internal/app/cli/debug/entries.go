package debug

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/fielddiff"
	"github.com/swell-io/swell/internal/query/history"
	"github.com/swell-io/swell/internal/query/inspect"
)

// The columns' widths are fixed, so that lines which are printed as they come stay aligned.
const (
	timeWidth     = 23
	positionWidth = 8
)

// printRow avoids printf for speed, since a replay prints rows for every event. The last Flush reports any error.
func (s *session) printRow(time, position, text string) {
	gap := strings.Repeat(" ", max(timeWidth-len(time), 0)+2+max(positionWidth-len(position), 0))
	for _, part := range [...]string{time, gap, position, "  ", plaintext.Line(text), "\n"} {
		_, _ = s.out.WriteString(part)
	}
}

func (s *session) printHeader() { s.printRow("TIME", "POSITION", "WHAT") }

// printEntry prints a line, and under it what changed or is to be written.
func (s *session) printEntry(e history.Entry, text string) {
	s.printRow(query.FormatTime(e.Time), strconv.FormatUint(e.Position, 10), text)
	for _, line := range append(changeLines(e.Changes), describe(e.Steps, 0, 0, inspect.Step.String)...) {
		s.printRow("", "", "  "+line)
	}
}

// sentence describes an entry in one sentence.
func sentence(e history.Entry) string {
	switch {
	case e.Type == history.Decision:
		return fmt.Sprintf("decision %d on %v: %s", e.Decision, e.Object, e.Summary)
	case e.Type == history.Outcome:
		return fmt.Sprintf("decision %d on %v %s", e.Decision, e.Object, outcome(e, false))
	case e.Type == history.Observation:
		return fmt.Sprintf("%v in %s %s", e.Object, e.Cluster, e.Summary)
	case e.Object.IsZero():
		return e.Summary
	case e.Object.Name == "":
		return "the kind " + e.Object.Key().Kind.String() + " " + e.Summary
	}
	return e.Object.String() + " " + e.Summary
}

func outcome(e history.Entry, plural bool) string {
	text := e.Summary
	if e.Cluster != "" {
		text = e.Result + " in " + e.Cluster + strings.TrimPrefix(text, e.Result)
	}
	switch {
	case e.Result == "failed":
		return text
	case e.Result == "conflict":
		return "met a " + text
	case plural:
		return "are " + text
	}
	return "is " + text
}

// withSteps returns a line, followed by an indented line for each step.
func withSteps(line string, steps []inspect.Step) []string {
	lines := []string{line}
	for _, step := range steps {
		lines = append(lines, "  "+step.String())
	}
	return lines
}

func changeLines(changes []fielddiff.Change) []string {
	var lines []string
	for _, c := range changes {
		lines = append(lines, c.Lines()...)
	}
	return lines
}
