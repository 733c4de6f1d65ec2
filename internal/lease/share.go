package lease

import (
	"cmp"
	"maps"
	"slices"
)

// share gives each wanted unit to one of the members that want it: evenly, and moving as few
// as it can. Members who have heard the same get the same result.
func share(members []*member) map[string]*member {
	members = slices.SortedFunc(slices.Values(members), func(a, b *member) int { return cmp.Compare(a.ID, b.ID) })
	candidates := map[string][]*member{}
	for _, m := range members {
		for _, unit := range m.Wants {
			candidates[unit] = append(candidates[unit], m)
		}
	}
	owners, load := map[string]*member{}, map[*member]int{}
	for _, m := range members {
		for _, unit := range m.Holds {
			if owners[unit] == nil && slices.Contains(candidates[unit], m) {
				owners[unit] = m
				load[m]++
			}
		}
	}
	// Units that fewer can take choose first.
	units := slices.SortedFunc(maps.Keys(candidates), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(candidates[a]), len(candidates[b])), cmp.Compare(a, b))
	})
	idlest := func(unit string) *member {
		return slices.MinFunc(candidates[unit], func(a, b *member) int { return cmp.Compare(load[a], load[b]) })
	}
	for _, unit := range units {
		if owners[unit] == nil {
			owners[unit] = idlest(unit)
			load[owners[unit]]++
		}
	}
	for {
		// The busiest gives first, or another might give and then be given to.
		next := ""
		for _, unit := range units {
			if from := owners[unit]; load[from] > load[idlest(unit)]+1 && load[from] > load[owners[next]] {
				next = unit
			}
		}
		if next == "" {
			return owners
		}
		to := idlest(next)
		load[owners[next]]--
		load[to]++
		owners[next] = to
	}
}
