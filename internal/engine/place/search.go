package place

import "slices"

// maxSteps bounds a search. Meeting several constraints at once is a covering problem,
// and one policy must not delay the rest.
const maxSteps = 5000

// A search looks, depth first, for sites that meet every constraint. It prefers the earlier ones.
type search struct {
	sites      []*site
	clusters   bound
	dimensions []*dimension
	count      int      // of the sites that are chosen
	failed     []string // the site.where of each dead end, so that equivalent sites are skipped
	steps      int      // the dead ends that may still be met
}

// from completes the choice with sites from i on. If it cannot, it leaves the choice as it was.
func (s *search) from(i int) bool {
	defer func(n int) { s.failed = s.failed[:n] }(len(s.failed))
	for ; i < len(s.sites) && s.steps >= 0; i++ {
		site := s.sites[i]
		if !site.isTarget() && s.met() {
			return true
		}
		if !s.admits(site) || !site.isTarget() && !s.needs(site) || slices.Contains(s.failed, site.where) {
			continue
		}
		s.choose(site, true)
		if s.withinReach(i+1) && s.from(i+1) {
			return true
		}
		s.choose(site, false)
		s.failed = append(s.failed, site.where)
		s.steps--
	}
	return s.met()
}

func (s *search) choose(site *site, chosen bool) {
	step := -1
	if chosen {
		step = 1
	}
	site.chosen = chosen
	s.count += step
	for i, d := range s.dimensions {
		for _, id := range site.groups[i] {
			was := d.chosen[id]
			d.chosen[id] += step
			if was == 0 || d.chosen[id] == 0 {
				d.used += step
			}
		}
	}
}

// met reports whether every minimum is reached. The maximums always hold.
func (s *search) met() bool {
	return s.count >= s.clusters.least &&
		!slices.ContainsFunc(s.dimensions, func(d *dimension) bool { return d.used < d.least })
}

// fresh counts the groups that are not in use.
func (d *dimension) fresh(groups []int) (n int) {
	for _, id := range groups {
		if d.chosen[id] == 0 {
			n++
		}
	}
	return n
}

// admits reports whether choosing a site would keep to every maximum.
func (s *search) admits(site *site) bool {
	for i, d := range s.dimensions {
		if d.used+d.fresh(site.groups[i]) > d.most {
			return false
		}
	}
	return s.count < s.clusters.most
}

// needs reports whether a site brings some minimum nearer.
func (s *search) needs(site *site) bool {
	for i, d := range s.dimensions {
		if d.used < d.least && d.fresh(site.groups[i]) > 0 {
			return true
		}
	}
	return s.count < s.clusters.least
}

// opens returns a dimension in which a site would add a group.
func (s *search) opens(site *site) *dimension {
	for i, d := range s.dimensions {
		if d.fresh(site.groups[i]) > 0 {
			return d
		}
	}
	return nil
}

// withinReach is false only if the sites from i on cannot reach some minimum.
func (s *search) withinReach(i int) bool {
	if s.met() {
		return true
	}
	rest := slices.DeleteFunc(slices.Clone(s.sites[i:]), func(site *site) bool {
		return !s.admits(site) || slices.Contains(s.failed, site.where)
	})
	room := min(len(rest), s.clusters.most-s.count)
	for at, d := range s.dimensions {
		sizes := make([]int, len(d.chosen)) // of the groups that are not in use
		inside := 0                         // the sites that add no group
		for _, site := range rest {
			if d.fresh(site.groups[at]) == 0 {
				inside++
			}
			for _, id := range site.groups[at] {
				if d.chosen[id] == 0 {
					sizes[id]++
				}
			}
		}
		sizes = slices.DeleteFunc(sizes, func(n int) bool { return n == 0 })
		if d.used+min(len(sizes), room*d.widest) < d.least {
			return false
		}
		slices.Sort(sizes)
		for _, n := range sizes[len(sizes)-min(len(sizes), d.most-d.used):] {
			inside += n
		}
		if s.count+inside < s.clusters.least {
			return false
		}
	}
	return s.count+room >= s.clusters.least
}
