package place

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/model/api"
)

func byCluster(c api.SpreadConstraint) bool {
	return c.SpreadByLabel == "" && (c.SpreadByField == "" || c.SpreadByField == "cluster")
}

// fieldOf names what a constraint groups clusters by.
func fieldOf(c api.SpreadConstraint) string {
	if c.SpreadByLabel != "" {
		return "label " + c.SpreadByLabel
	}
	return cmp.Or(c.SpreadByField, "cluster")
}

// groupsOf returns a constraint's groups that a member is in. For one by cluster there are none.
func groupsOf(m *api.Member, c api.SpreadConstraint) []string {
	if c.SpreadByLabel == "" {
		return m.Field(c.SpreadByField)
	}
	if value, ok := m.Labels[c.SpreadByLabel]; ok {
		return []string{value}
	}
	return nil
}

// ignoresSpread reports whether static weights choose the clusters, in which case Karmada applies no bounds.
func ignoresSpread(p *api.Placement) bool {
	if !Divides(p) || Aggregates(p) {
		return false
	}
	w := p.ReplicaScheduling.WeightPreference
	return w == nil || len(w.StaticWeightList) > 0 && w.DynamicWeight == ""
}

// Chooses reports whether a placement takes only some of the clusters that it selects, so that one can stand in for
// another.
func Chooses(p *api.Placement) bool {
	bounds := func(c api.SpreadConstraint) bool { return !byCluster(c) || c.MaxGroups > 0 }
	return len(p.ClusterAffinities) > 1 || slices.ContainsFunc(p.SpreadConstraints, bounds) && !ignoresSpread(p)
}

// A bound is the range that a number of clusters or of groups must lie in.
type bound struct{ least, most int }

func boundOf(c api.SpreadConstraint) bound {
	return bound{max(c.MinGroups, 1), cmp.Or(c.MaxGroups, math.MaxInt)}
}

// A dimension is a constraint by region, zone, provider or label.
type dimension struct {
	bound
	by     api.SpreadConstraint
	chosen []int // for each group, how many of its clusters are chosen
	used   int   // the groups with any
	widest int   // the most groups that one cluster is in
}

// A site is a candidate with its groups. A cluster counts in every zone that it spans.
type site struct {
	candidate
	groups        [][]int // by dimension
	where         string  // the same for sites that can stand in for each other
	targets, size int     // the targets, and all the clusters, that share a group with it
	chosen        bool
}

// A preference puts the better of two new clusters first.
type preference func(a, b candidate) int

var errConflict = errors.New("no choice of the clusters that fit meets all spreadConstraints at once")

// spread is spreadExactly, and gives way as Karmada does where the constraints conflict. First the maximum of clusters
// yields to the minimums of groups. If that is not enough, only the constraints by region and by cluster count.
// The remark says so.
func spread(
	fit []candidate, constraints []api.SpreadConstraint, prefer preference, why notes,
) (chosen []candidate, remark string, err error) {
	chosen, err = spreadExactly(fit, constraints, prefer, why)
	if !errors.Is(err, errConflict) {
		return chosen, "", err
	}
	chosen, err = spreadExactly(fit, withRoomForGroups(constraints), prefer, why)
	if !errors.Is(err, errConflict) {
		return chosen, "; the spreadConstraints conflict, so it is in more clusters than their maxGroups", err
	}
	karmadas := slices.DeleteFunc(slices.Clone(constraints), func(c api.SpreadConstraint) bool {
		return !byCluster(c) && c.SpreadByField != "region"
	})
	if len(karmadas) == 0 {
		return nil, "", err
	}
	chosen, err = spreadExactly(fit, withRoomForGroups(karmadas), prefer, why)
	return chosen, "; the spreadConstraints conflict, so only those by region and by cluster count", err
}

// withRoomForGroups allows as many clusters as any constraint needs groups.
func withRoomForGroups(constraints []api.SpreadConstraint) []api.SpreadConstraint {
	relaxed := slices.Clone(constraints)
	if i := slices.IndexFunc(relaxed, byCluster); i >= 0 && relaxed[i].MaxGroups > 0 {
		for _, c := range constraints {
			relaxed[i].MaxGroups = max(relaxed[i].MaxGroups, c.MinGroups)
		}
	}
	return relaxed
}

// spreadExactly chooses clusters within the constraints, keeping their order. Current targets stay where they can.
// As in Karmada, it opens no more groups than the minimums need, the largest first, and then takes as many
// of their clusters as it may. Ties go by name, so that the templates of one policy stay together.
func spreadExactly(
	fit []candidate, constraints []api.SpreadConstraint, prefer preference, why notes,
) ([]candidate, error) {
	s := search{clusters: bound{1, math.MaxInt}, sites: make([]*site, len(fit)), steps: maxSteps}
	sites := make([]site, len(fit))
	for i, c := range fit {
		sites[i].candidate, s.sites[i] = c, &sites[i]
	}
	for _, c := range constraints {
		n := len(fit)
		if byCluster(c) {
			s.clusters = boundOf(c)
		} else {
			n = s.addDimension(c)
		}
		if n < c.MinGroups {
			return nil, fmt.Errorf("the spread by %s needs %d groups, and the clusters that fit make %d", fieldOf(c),
				c.MinGroups, n)
		}
	}
	slices.SortStableFunc(s.sites, func(a, b *site) int {
		order := trueFirst(a.isTarget(), b.isTarget())
		if !a.isTarget() && !b.isTarget() {
			order = prefer(a.candidate, b.candidate)
		}
		return cmp.Or(order, cmp.Compare(b.targets, a.targets), cmp.Compare(b.size, a.size), cmp.Compare(a.where, b.where))
	})
	if !s.from(0) {
		if s.steps < 0 {
			return nil, errors.New("the search for clusters that meet all spreadConstraints at once was given up")
		}
		return nil, errConflict
	}
	for _, site := range s.sites {
		if !site.chosen && s.count < s.clusters.most && s.opens(site) == nil {
			s.choose(site, true)
		}
	}

	var chosen []candidate
	for i := range sites {
		switch site := &sites[i]; {
		case site.chosen:
			chosen = append(chosen, site.candidate)
		case why != nil:
			why[site.Name] = s.whyNot(site)
		}
	}
	return chosen, nil
}

// addDimension sorts the sites into a constraint's groups, and returns how many there are.
func (s *search) addDimension(c api.SpreadConstraint) int {
	d := &dimension{bound: boundOf(c), by: c}
	at := len(s.dimensions)
	ids := map[string]int{}
	var targets, size []int
	for _, site := range s.sites {
		names := slices.Compact(slices.Sorted(slices.Values(groupsOf(site.Member, c))))
		groups := make([]int, len(names))
		for i, name := range names {
			id, known := ids[name]
			if !known {
				id = len(ids)
				ids[name], targets, size = id, append(targets, 0), append(size, 0)
			}
			groups[i] = id
			size[id]++
			if site.isTarget() {
				targets[id]++
			}
		}
		site.groups = append(site.groups, groups)
		site.where += strings.Join(names, "\x01") + "\x00"
		d.widest = max(d.widest, len(groups))
	}
	for _, site := range s.sites {
		for _, id := range site.groups[at] {
			site.targets, site.size = site.targets+targets[id], site.size+size[id]
		}
	}
	d.chosen = make([]int, len(ids))
	s.dimensions = append(s.dimensions, d)
	return len(ids)
}

func (s *search) whyNot(site *site) string {
	if d := s.opens(site); d != nil {
		return fmt.Sprintf("it fits, but the spread by %s is met without %s", fieldOf(d.by),
			strings.Join(groupsOf(site.Member, d.by), ", "))
	}
	return fmt.Sprintf("it fits, but the spread by cluster allows %d; current targets come first, "+
		"then those that answer and have room, then names", s.clusters.most)
}
