package history

import (
	"context"
	"slices"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
)

func clusterName(name string) inspect.Name {
	return inspect.NameOf(object.Key{Kind: api.Cluster, Name: name})
}

// addMembers adds the works and the members' reports, and notes in inputs the clusters and overrides that the
// works rested on. The object's first event is at position first.
func (r *Reader) addMembers(
	ctx context.Context, h *History, s Scope, works []event.Order, first uint64, inputs map[inspect.Name][]interval,
) error {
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
	h.EarlierReports, _ = slices.BinarySearch(positions, s.From)
	if s.Limit > 0 && len(positions)-s.Limit > h.EarlierReports {
		h.EarlierReports = len(positions) - s.Limit
		s.From = positions[h.EarlierReports]
	}
	answered, err := r.addReports(ctx, h, positions[h.EarlierReports:])
	if err != nil {
		return err
	}

	last, shown := map[string]event.Order{}, map[string]int{}
	for _, o := range works {
		cluster := o.GetWork().GetCluster()
		before := last[cluster]
		last[cluster] = o
		at, listed := shown[cluster]
		switch {
		case s.Cluster != "" && cluster != s.Cluster, o.GetPosition() < s.From && !answered[o.Sequence]:
		case listed && !answered[o.Sequence] && repeats(o.GetWork(), before.GetWork()):
			h.Entries[at].Repeats++
		default:
			entry := OfDecision(o)
			if repeats(o.GetWork(), before.GetWork()) {
				entry.Summary = "it is sent again" // Its own reason only repeats the last result.
			}
			shown[cluster], h.Entries = len(h.Entries), append(h.Entries, entry)
			since := interval{max(before.GetPosition(), first), o.GetPosition(), true}
			inputs[clusterName(cluster)] = append(inputs[clusterName(cluster)], since)
			since.after = before.GetPosition()
			was, now := before.GetWork().GetRenderSpec(), o.GetWork().GetRenderSpec()
			for _, override := range slices.Concat(was.GetOverrides(), now.GetOverrides()) {
				name := inspect.NameOf(override.GetPolicy().GetRef().Key())
				inputs[name] = append(inputs[name], since)
			}
		}
	}
	return nil
}

func repeats(w, before *event.Work) bool {
	return w.GetVerb() == before.GetVerb() && w.GetDigest() == before.GetDigest() &&
		w.GetSeenUid() == before.GetSeenUid() && w.GetSeenDigest() == before.GetSeenDigest()
}

// addReports adds reports, and returns the decisions that they answer.
// A work's result and the change that it made in the member become one entry.
func (r *Reader) addReports(
	ctx context.Context, h *History, positions []uint64,
) (answered map[uint64]bool, err error) {
	answered = map[uint64]bool{}
	var entries []Entry
	observedAt := map[string]int{}
	for _, position := range positions {
		e, err := r.event(ctx, position)
		if err != nil {
			return nil, err
		}
		if e.Event == nil {
			h.EarlierReports++
			continue
		}
		entry, result := OfEvent(e, nil), e.GetReport().GetWorkResult()
		at, observed := observedAt[entry.Cluster]
		delete(observedAt, entry.Cluster)
		switch {
		case e.GetBrake() != nil:
		case result == nil && !e.GetReport().GetObserved().GetDrifted():
			observedAt[entry.Cluster] = len(entries)
		case result.GetResult() == event.WorkResult_RESULT_DONE && observed &&
			entries[at].Position > result.GetPosition():
			entry.Summary, entries[at].Type = entry.Summary+": the copy "+entries[at].Summary, ""
		}
		answered[entry.Decision], entries = true, append(entries, entry)
	}
	h.Entries = append(h.Entries, slices.DeleteFunc(entries, func(e Entry) bool { return e.Type == "" })...)
	return answered, nil
}
