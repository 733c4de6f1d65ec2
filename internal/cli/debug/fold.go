package debug

import (
	"fmt"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/timeline"
)

// A fold is the entries that say the same of several members, which people are shown as one.
type fold struct {
	timeline.Entry
	clusters []string
}

// folded joins alike entries within each run of those about members. Each member's stay in their order.
func folded(entries []timeline.Entry) (folds []fold) {
	run, last := 0, map[string]int{}
	for _, e := range entries {
		from := max(run, last[e.Cluster])
		at := slices.IndexFunc(folds[from:], func(f fold) bool { return alike(f.Entry, e) })
		if at += from; at < from {
			at, folds = len(folds), append(folds, fold{Entry: e})
		} else {
			folds[at].Repeats += e.Repeats
		}
		if e.Cluster == "" || e.Type == timeline.Event {
			run = len(folds)
			continue
		}
		folds[at].clusters, last[e.Cluster] = append(folds[at].clusters, e.Cluster), at+1
	}
	return folds
}

// alike also asks for nearness in time, since a fold has the time of its first entry.
func alike(a, b timeline.Entry) bool {
	const near = 5 * time.Second
	return b.Cluster != "" && b.Type != timeline.Event && a.Type == b.Type && a.Summary == b.Summary && b.Time.Sub(a.Time) < near &&
		slices.EqualFunc(a.Steps, b.Steps, func(x, y inspect.Step) bool { return x.Verb == y.Verb && x.Detail == y.Detail })
}

// mostFolded is how many of a fold's members are named.
const mostFolded = 4

func (s *session) printFold(f fold) {
	e, subject := f.Entry, fmt.Sprintf("decision %d", f.Decision)
	if n := len(f.clusters); n > 1 {
		e.Cluster, subject = some(f.clusters, mostFolded), fmt.Sprintf("%s and %d more", subject, n-1)
	}
	switch e.Type {
	case timeline.Decision:
		if e.Steps = slices.Clone(e.Steps); e.Cluster != "" {
			e.Steps[0].Cluster = e.Cluster
		}
		text := subject + ": " + e.Summary
		if e.Repeats > 0 {
			text += " (" + count(e.Repeats, "repeat") + ")"
		}
		s.printEntry(e, text)
	case timeline.Outcome:
		s.printEntry(e, subject+" "+outcome(e, len(f.clusters) > 1))
	case timeline.Event, timeline.Holding:
		s.printEntry(e, sentence(e))
	}
}
