package inspect

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/index"
	enginestatus "github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/health"
)

// A Row is one object of an overview, decided anew.
type Row struct {
	Object Name `json:"object"`
	Summary
	// Cells are a template's copies, in the order of their members.
	Cells []Cell `json:"cells,omitempty"`
}

// A Cell is a copy in brief.
type Cell struct {
	Cluster string             `json:"cluster"`
	State   delivery.CopyState `json:"state"`
	Level   health.Level       `json:"level,omitzero"`
	// Reason is left out for a copy that is healthy, and is cut short.
	Reason string                  `json:"reason,omitzero"`
	Pods   *enginestatus.PodCounts `json:"pods,omitzero"`
	// Trouble is the word for what is wrong with its pods, such as ImagePullBackOff.
	Trouble string `json:"trouble,omitzero"`
}

// rows answers for the objects that the partition decides about, and gives its counts for those that all share.
func rows(c *core.Core, names []Name) (all []Row) {
	for _, name := range names {
		key, row := name.Key(), Row{Object: name}
		switch owned := c.Partition.Owns(key); {
		case !api.IsTemplate(key.Kind) && !c.Index.Has(key):
			continue // It has just been deleted.
		case key.Kind == api.Cluster && !owned:
			row.Member = memberCounts(c, key.Name)
		case key.Kind == api.Cluster:
			row.Summary = clusterSummary(c, key)
		case api.IsPolicy(key.Kind) && !owned:
			row.Holds = new(c.Index.Count(index.Claims(key), math.MaxInt))
		case !owned:
			continue
		case api.IsPolicy(key.Kind):
			row.Summary = policySummary(c, key)
		case api.IsOverride(key.Kind):
			row.Summary = overridePolicySummary(c, key)
		default:
			v := c.Decide(key)
			row.Summary, row.Cells = summaryOf(c, v), cells(v.Delivery)
		}
		all = append(all, row)
	}
	return all
}

func cells(r *delivery.Result) (all []Cell) {
	if r == nil {
		return nil
	}
	const longest = 160
	for _, c := range r.Copies[:min(len(r.Copies), maxMembers)] {
		f := r.Assess(c)
		cell := Cell{Cluster: c.Cluster, Level: f.Level, Pods: r.Pods(c)}
		cell.State, _ = r.Shown(c)
		if f.Level != health.Healthy {
			cell.Reason = strings.ToValidUTF8(f.Reason[:min(len(f.Reason), longest)], "")
		}
		if troubles := c.Observed.GetPodTroubles(); f.Level == health.Unhealthy && len(troubles) > 0 {
			cell.Trouble = troubles[0].GetReason()
		}
		all = append(all, cell)
	}
	return all
}

// Rows returns those of the candidates, in their order, and what it could get even with an error.
func (c *Client) Rows(ctx context.Context, candidates []Candidate) ([]Row, error) {
	parts, err := gather(c, func(p event.Partition) (all []Row, _ error) {
		var names []Name
		for _, one := range candidates {
			key := one.Object.Key()
			if p.Owns(key) || key.Kind == api.Cluster || api.IsPolicy(key.Kind) && p.Keeps(key.Kind) {
				names = append(names, one.Object)
			}
		}
		// A name has up to 1 KB, and a query must hold them all.
		for some := range slices.Chunk(names, MaxQueryBytes/1024) {
			r, err := c.ask(ctx, p, query{Rows: some})
			if err != nil {
				return all, err
			}
			all = append(all, r.Rows...)
		}
		return all, nil
	})
	byName, counts := map[Name]*Row{}, slices.Concat(parts...)
	for i, row := range counts {
		if row.State != "" {
			byName[row.Object] = &counts[i]
		}
	}
	for _, row := range counts {
		if owner := byName[row.Object]; owner != nil && row.State == "" {
			owner.add(row.Summary)
		}
	}
	var all []Row
	for _, one := range candidates {
		if row := byName[one.Object]; row != nil {
			all = append(all, *row)
		}
	}
	return all, err
}
