package inspect

import (
	"slices"

	"github.com/swell-io/swell/internal/engine/core"
)

type positionsQuery struct {
	Objects []Name `json:"objects"`
	// Until is the last position of interest.
	Until uint64 `json:"until"`
	Limit int    `json:"limit"`
}

// positions returns, in order, the last log positions that are about any of the objects.
func positions(c *core.Core, q *positionsQuery) []uint64 {
	var all []uint64
	limit := min(max(q.Limit, 0), maxVisits)
	for _, name := range q.Objects {
		own := c.Index.Positions(name.Key())
		end, found := slices.BinarySearch(own, q.Until)
		if found {
			end++
		}
		all = append(all, own[max(0, end-limit):end]...)
	}
	slices.Sort(all)
	all = slices.Compact(all)
	return all[max(0, len(all)-limit):]
}
