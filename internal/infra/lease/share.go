package lease

import (
	"cmp"
	"maps"
	"slices"
)

// share gives each wanted unit to one of the peers that want it: evenly, and moving as few
// as it can. Peers with the same heartbeats get the same result.
func share(peers []*peer) map[string]*peer {
	peers = slices.SortedFunc(slices.Values(peers), func(a, b *peer) int { return cmp.Compare(a.ID, b.ID) })
	candidates := map[string][]*peer{}
	for _, m := range peers {
		for _, unit := range m.Wants {
			candidates[unit] = append(candidates[unit], m)
		}
	}
	owners, load := map[string]*peer{}, map[*peer]int{}
	for _, m := range peers {
		for _, unit := range m.Holds {
			if owners[unit] == nil && slices.Contains(candidates[unit], m) {
				owners[unit] = m
				load[m]++
			}
		}
	}
	// Units with fewer candidates are assigned first.
	units := slices.SortedFunc(maps.Keys(candidates), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(candidates[a]), len(candidates[b])), cmp.Compare(a, b))
	})
	idlest := func(unit string) *peer {
		return slices.MinFunc(candidates[unit], func(a, b *peer) int { return cmp.Compare(load[a], load[b]) })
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
