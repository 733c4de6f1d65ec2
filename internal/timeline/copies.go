package timeline

import (
	"context"
	"slices"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/object"
)

func clusterName(name string) inspect.Name {
	return inspect.NameOf(object.Key{Kind: api.Cluster, Name: name})
}

// tellMembers adds the works and what members said, and notes in inputs the clusters and overrides that the
// works rested on. Born is the object's first position.
func (r *Reader) tellMembers(ctx context.Context, h *History, s Scope, works []event.Order, born uint64, inputs map[inspect.Name][]interval) error {
	clusters := []string{s.Cluster}
	if s.Cluster == "" {
		clusters = r.about.Delivery.Clusters()
		for _, o := range works {
			clusters = append(clusters, o.GetWork().GetCluster())
		}
		slices.Sort(clusters)
	}
	var copies []inspect.Name
	for _, cluster := range slices.Compact(clusters) {
		copies = append(copies, inspect.NameOf(index.CopyKey(r.key, cluster)))
	}
	positions, err := r.index.Positions(ctx, r.key, copies, r.about.Position, 0)
	if err != nil {
		return err
	}
	if h.EarlierReports, _ = slices.BinarySearch(positions, s.From); s.Limit > 0 && len(positions)-s.Limit > h.EarlierReports {
		h.EarlierReports = len(positions) - s.Limit
		s.From = positions[h.EarlierReports]
	}
	answered, err := r.tellReports(ctx, h, positions[h.EarlierReports:])
	if err != nil {
		return err
	}

	last, shown := map[string]event.Order{}, map[string]int{}
	for _, o := range works {
		cluster := o.GetWork().GetCluster()
		before := last[cluster]
		last[cluster] = o
		at, told := shown[cluster]
		switch {
		case s.Cluster != "" && cluster != s.Cluster, o.GetPosition() < s.From && !answered[o.Sequence]:
		case told && !answered[o.Sequence] && repeats(o.GetWork(), before.GetWork()):
			h.Entries[at].Repeats++
		default:
			entry := OfDecision(o)
			if repeats(o.GetWork(), before.GetWork()) {
				entry.Summary = "it is sent again" // Its own reason is the last receipt's.
			}
			shown[cluster], h.Entries = len(h.Entries), append(h.Entries, entry)
			since := interval{max(before.GetPosition(), born), o.GetPosition(), true}
			inputs[clusterName(cluster)] = append(inputs[clusterName(cluster)], since)
			since.after = before.GetPosition()
			for _, override := range slices.Concat(before.GetWork().GetRecipe().GetOverrides(), o.GetWork().GetRecipe().GetOverrides()) {
				name := inspect.NameOf(override.GetPolicy().GetRef().Key())
				inputs[name] = append(inputs[name], since)
			}
		}
	}
	return nil
}

func repeats(w, before *event.Work) bool {
	return w.GetVerb() == before.GetVerb() && w.GetDigest() == before.GetDigest() && w.GetSeenUid() == before.GetSeenUid() && w.GetSeenDigest() == before.GetSeenDigest()
}

// tellReports adds reports, and returns the decisions that they answer. The holding that a work made is told with its receipt.
func (r *Reader) tellReports(ctx context.Context, h *History, positions []uint64) (answered map[uint64]bool, err error) {
	answered = map[uint64]bool{}
	var entries []Entry
	holdings := map[string]int{}
	for _, position := range positions {
		e, err := r.event(ctx, position)
		if err != nil {
			return nil, err
		}
		if e.Event == nil {
			h.EarlierReports++
			continue
		}
		entry, receipt := OfEvent(e, nil), e.GetReport().GetReceipt()
		at, held := holdings[entry.Cluster]
		delete(holdings, entry.Cluster)
		switch {
		case receipt == nil && !e.GetReport().GetHolding().GetDrifted():
			holdings[entry.Cluster] = len(entries)
		case receipt.GetResult() == event.Receipt_RESULT_DONE && held && entries[at].Position > receipt.GetPosition():
			entry.Summary, entries[at].Type = entry.Summary+": the copy "+entries[at].Summary, ""
		}
		answered[receipt.GetDecision()], entries = true, append(entries, entry)
	}
	h.Entries = append(h.Entries, slices.DeleteFunc(entries, func(e Entry) bool { return e.Type == "" })...)
	return answered, nil
}
