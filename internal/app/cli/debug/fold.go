package debug

import (
	"fmt"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/query/history"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A fold is a group of entries that say the same about several members. It is printed as one line.
type fold struct {
	history.Entry
	clusters []string
}

// folded joins alike entries within each run of those about members. Each member's stay in their order.
func folded(entries []history.Entry) (folds []fold) {
	run, last := 0, map[string]int{}
	for _, e := range entries {
		from := max(run, last[e.Cluster])
		at := slices.IndexFunc(folds[from:], func(f fold) bool { return alike(f.Entry, e) })
		at += from
		if at < from {
			at, folds = len(folds), append(folds, fold{Entry: e})
		} else {
			folds[at].Repeats += e.Repeats
		}
		if e.Cluster == "" || e.Type == history.Event {
			run = len(folds)
			continue
		}
		folds[at].clusters, last[e.Cluster] = append(folds[at].clusters, e.Cluster), at+1
	}
	return folds
}

// alike also requires that the entries are close in time, since a fold has the time of its first entry.
func alike(a, b history.Entry) bool {
	const near = 5 * time.Second
	return b.Cluster != "" && b.Type != history.Event && a.Type == b.Type &&
		a.Summary == b.Summary && b.Time.Sub(a.Time) < near &&
		slices.EqualFunc(a.Steps, b.Steps, func(x, y inspect.Step) bool {
			return x.Verb == y.Verb && x.Detail == y.Detail
		})
}

// mostFolded is how many of a fold's members are named.
const mostFolded = 4

func (s *session) printFold(f fold) {
	e, subject := f.Entry, fmt.Sprintf("decision %d", f.Decision)
	if n := len(f.clusters); n > 1 {
		e.Cluster, subject = some(f.clusters, mostFolded), fmt.Sprintf("%s and %d more", subject, n-1)
	}
	switch e.Type {
	case history.Decision:
		e.Steps = slices.Clone(e.Steps)
		if e.Cluster != "" {
			e.Steps[0].Cluster = e.Cluster
		}
		text := subject + ": " + e.Summary
		if e.Repeats > 0 {
			text += " (" + count(e.Repeats, "repeat") + ")"
		}
		s.printEntry(e, text)
	case history.Outcome:
		s.printEntry(e, subject+" "+outcome(e, len(f.clusters) > 1))
	case history.Event, history.Observation:
		s.printEntry(e, sentence(e))
	}
}
