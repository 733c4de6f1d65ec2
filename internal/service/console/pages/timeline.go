package pages

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/history"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A timelineView is of the fleet, a namespace or one object, the newest first.
type timelineView struct {
	// Object is zero unless it is one object's history.
	Object  inspect.Name
	Entries []entry
	// Earlier is the URL of what came before; "" if there is nothing.
	Earlier string
}

type entry struct {
	history.Entry
	// Then leads to the object, or to the fleet, as it was right after the entry.
	Then string
	// Day is set where it differs from the entry above.
	Day string
	// Changes are the first few lines of what changed, and More counts the rest.
	Lines []string
	More  int
}

// Level marks a result that was no success.
func (e entry) Level() health.Level {
	return map[string]health.Level{
		"done": health.Healthy, "failed": health.Stuck, "conflict": health.Stuck, "held": health.Held,
		"waiting": health.Progressing, "stale": health.Progressing,
	}[e.Result]
}

// until returns where a page of a timeline ends.
func (f *Frame) until() (query.Moment, error) {
	if text := f.Parameter("until"); text != "" {
		return query.ParseMoment(text, time.UTC)
	}
	f.live(3)
	return f.at, nil
}

func timelinePage(ctx context.Context, f *Frame) (v timelineView, err error) {
	f.Title = "Timeline"
	r := query.TimelineRequest{Namespace: f.Namespace, Cluster: f.Parameter("cluster")}
	if r.Until, err = f.until(); err != nil {
		return v, err
	}
	t, err := f.querier.Timeline(ctx, r)
	if err != nil {
		return v, err
	}
	v.Entries = f.entries(t.Entries)
	if t.Earlier > 0 {
		v.Earlier = f.With("until", strconv.FormatUint(t.Earlier, 10))
	}
	return v, nil
}

func historyPage(ctx context.Context, f *Frame) (v timelineView, err error) {
	const limit, mostShown = 30, 200
	r := query.HistoryRequest{Object: f.object(), Cluster: f.Parameter("cluster"), Limit: limit}
	if r.Window.Until, err = f.until(); err != nil {
		return v, err
	}
	h, err := f.querier.History(ctx, r)
	if err != nil {
		return v, err
	}
	v.Object, f.Title = h.Object, "History of "+h.Object.String()
	h.Entries = history.WithOutcomes(h.Entries)
	shown := h.Entries[max(len(h.Entries)-mostShown, 0):]
	if len(shown) > 0 && (h.Earlier+h.EarlierReports > 0 || len(shown) < len(h.Entries)) && shown[0].Position > 1 {
		v.Earlier = f.With("until", strconv.FormatUint(shown[0].Position-1, 10))
	}
	slices.Reverse(shown)
	v.Entries = f.entries(shown)
	return v, nil
}

func (f *Frame) entries(all []history.Entry) (entries []entry) {
	const mostLines = 8
	var lastDay string
	for _, e := range all {
		position := strconv.FormatUint(e.Position, 10)
		one := entry{Entry: e, Then: f.To("/", "at", position)}
		if e.Object.Name != "" {
			one.Then = f.Of("objects", e.Object, "at", position)
		}
		if day := e.Time.UTC().Format(time.DateOnly); day != lastDay {
			one.Day, lastDay = day, day
		}
		for _, c := range e.Changes {
			one.Lines = append(one.Lines, c.Lines()...)
		}
		one.Lines, one.More = one.Lines[:min(len(one.Lines), mostLines)], max(len(one.Lines)-mostLines, 0)
		entries = append(entries, one)
	}
	return entries
}
