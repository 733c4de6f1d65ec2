package debug

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/query"
)

// printWarnings prints the members' Warning Events, at most limit for each unless that is 0, and the members that
// could not be asked. Ages count up to now.
func printWarnings(s sheet, w query.Warnings, now time.Time, limit int) {
	var lines []string
	byCluster := map[string][]query.Warning{}
	for _, one := range w.Items {
		byCluster[one.Cluster] = append(byCluster[one.Cluster], one)
	}
	for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
		lines = append(lines, "in "+cluster+":")
		groups := groupWarnings(byCluster[cluster])
		for _, line := range describe(groups, len(groups), limit, func(g warningGroup) string { return g.line(now) }) {
			lines = append(lines, "  "+line)
		}
	}
	unasked := map[string][]string{}
	for _, cluster := range slices.Sorted(maps.Keys(w.Unasked)) {
		unasked[w.Unasked[cluster]] = append(unasked[w.Unasked[cluster]], cluster)
	}
	for _, why := range slices.Sorted(maps.Keys(unasked)) {
		lines = append(lines, fmt.Sprintf("not known for %s: %s", some(unasked[why], limit), why))
	}
	s.fact("Warnings", lines...)
}

// A warningGroup is the newest of the warnings that say the same of several objects, with their counts added up.
type warningGroup struct {
	query.Warning
	others int
}

// groupWarnings keeps their order.
func groupWarnings(warnings []query.Warning) (groups []warningGroup) {
	for _, w := range warnings {
		i := slices.IndexFunc(groups, func(g warningGroup) bool {
			return g.Kind == w.Kind && g.Reason == w.Reason && g.Message == w.Message
		})
		if i < 0 {
			groups = append(groups, warningGroup{Warning: w})
		} else {
			groups[i].Count += w.Count
			groups[i].others++
		}
	}
	return groups
}

func (g warningGroup) line(now time.Time) string {
	about, when := g.Kind+" "+g.Name, count(g.Count, "time")
	if g.others > 0 {
		about += " and others" // A member names only a few of them.
	}
	if !g.LastSeen.IsZero() {
		when += ", last " + ageAt(now, g.LastSeen) + " ago"
	}
	return fmt.Sprintf("%s: %s (%s): %s", about, g.Reason, when, g.Message)
}
