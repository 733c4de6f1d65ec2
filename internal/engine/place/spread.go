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
	return c.SpreadByField == "" || c.SpreadByField == "cluster"
}

// ignoresSpread reports whether static weights choose the clusters, in which case Karmada applies no bounds.
func ignoresSpread(p *api.Placement) bool {
	if !divides(p) || p.ReplicaScheduling.ReplicaDivisionPreference == "Aggregated" {
		return false
	}
	w := p.ReplicaScheduling.WeightPreference
	return w == nil || len(w.StaticWeightList) > 0 && w.DynamicWeight == ""
}

// A bound is the range that a number of clusters or of groups must lie in.
type bound struct{ least, most int }

func boundOf(c api.SpreadConstraint) bound {
	return bound{max(c.MinGroups, 1), cmp.Or(c.MaxGroups, math.MaxInt)}
}

// A dimension is a constraint by region, zone or provider.
type dimension struct {
	bound
	field  string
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

// spread chooses clusters within the constraints, keeping their order. Current targets stay where they can.
// As in Karmada, it opens no more groups than the minimums need, the largest first, and then takes as many
// of their clusters as it may. Ties go by name, so that the templates of one policy stay together.
func spread(fit []candidate, constraints []api.SpreadConstraint, why notes) ([]candidate, error) {
	s := search{clusters: bound{1, math.MaxInt}, sites: make([]*site, len(fit)), steps: maxSteps}
	sites := make([]site, len(fit))
	for i, c := range fit {
		sites[i].candidate, s.sites[i] = c, &sites[i]
	}
	for _, c := range constraints {
		field, n := "cluster", len(fit)
		if byCluster(c) {
			s.clusters = boundOf(c)
		} else {
			field, n = c.SpreadByField, s.addDimension(c)
		}
		if n < c.MinGroups {
			return nil, fmt.Errorf("the spread by %s needs %d groups, and the clusters that fit make %d", field,
				c.MinGroups, n)
		}
	}
	slices.SortStableFunc(s.sites, func(a, b *site) int {
		return cmp.Or(trueFirst(a.isTarget(), b.isTarget()), cmp.Compare(b.targets, a.targets),
			cmp.Compare(b.size, a.size), cmp.Compare(a.where, b.where))
	})
	if !s.from(0) {
		if s.steps < 0 {
			return nil, errors.New("the search for clusters that meet all spreadConstraints at once was given up")
		}
		return nil, errors.New("no choice of the clusters that fit meets all spreadConstraints at once")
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
	d := &dimension{bound: boundOf(c), field: c.SpreadByField}
	at := len(s.dimensions)
	ids := map[string]int{}
	var targets, size []int
	for _, site := range s.sites {
		names := slices.Compact(slices.Sorted(slices.Values(site.Field(d.field))))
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
		return fmt.Sprintf("it fits, but the spread by %s is met without %s", d.field,
			strings.Join(site.Field(d.field), ", "))
	}
	return fmt.Sprintf("it fits, but the spread by cluster allows %d; current targets come first, then names",
		s.clusters.most)
}
