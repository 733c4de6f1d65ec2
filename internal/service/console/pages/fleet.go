package pages

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A listing is one page of an overview, with its counts.
type listing struct {
	*query.Overview
	Tiles []tile
	Total int
	// Filtered says that an empty page may be the filter's doing.
	Filtered bool
}

// A tile counts one level, and leads to the rows that have it or, if it is chosen, back to all.
type tile struct {
	Level  health.Level
	Count  int
	URL    string
	Chosen bool
}

// list takes the filters from the URL.
func (f *Frame) list(ctx context.Context, r query.OverviewRequest) (l listing, err error) {
	r.Search, r.Labels, r.Health = f.Parameter("search"), f.Parameter("labels"), f.parameters["health"]
	r.Namespace, r.After, r.At = f.Namespace, f.Parameter("after"), f.at
	if l.Overview, err = f.querier.Overview(ctx, r); err != nil {
		return l, err
	}
	f.live(2)
	f.caution(l.Behind, l.Incomplete)
	l.Filtered = r.Search+r.Labels+r.Kind+r.Cluster+r.After != "" || r.Health != nil
	for _, level := range health.Levels {
		t := tile{level, l.Counts[level], f.With("health", string(level)), slices.Contains(r.Health, string(level))}
		if t.Chosen {
			t.URL = f.With("health", "")
		}
		// Policies and members have only a few of the levels.
		if t.Count > 0 || t.Chosen || r.Set == inspect.Templates {
			l.Tiles = append(l.Tiles, t)
		}
	}
	for _, n := range l.Counts {
		l.Total += n
	}
	return l, nil
}

type fleet struct {
	listing
	// Urgent are the first of the rows that need attention, and MoreUrgent how many others do.
	Urgent     []inspect.Row
	MoreUrgent int
	Grid       grid
}

// allKinds is the value of the parameter kind that shows more than workloads.
const allKinds = "all"

func fleetPage(ctx context.Context, f *Frame) (p fleet, err error) {
	f.Title = "Fleet"
	r := query.OverviewRequest{Set: inspect.Templates, Kind: f.Parameter("kind"), Cluster: f.Parameter("cluster")}
	r.Workloads = r.Kind == "" && f.Parameter("search") == "" // Who types a name wants it found.
	if r.Kind == allKinds {
		r.Kind = ""
	}
	if p.listing, err = f.list(ctx, r); err != nil {
		return p, err
	}
	const mostUrgent = 4
	for _, row := range p.Rows {
		// A member that is away is one problem, however many objects it has.
		sameStep := func(other inspect.Row) bool { return other.Health.Command == row.Health.Command }
		if row.Health.GetLevel().NeedsAttention() && len(p.Urgent) < mostUrgent && f.Parameter("after") == "" &&
			!slices.ContainsFunc(p.Urgent, sameStep) {
			p.Urgent = append(p.Urgent, row)
		}
	}
	for _, t := range p.Tiles {
		if t.Level.NeedsAttention() && (t.Chosen || f.Parameter("health") == "") {
			p.MoreUrgent += t.Count
		}
	}
	p.MoreUrgent = max(p.MoreUrgent-len(p.Urgent), 0)
	if p.Urgent != nil {
		f.Title = fmt.Sprintf("(%d) Fleet", len(p.Urgent)+p.MoreUrgent)
	}
	from, _ := strconv.Atoi(f.Parameter("columns")) // Anything else is the start.
	p.Grid = gridOf(p.Rows, r.Cluster, from)
	return p, nil
}

// maxColumns is how many members a grid shows at once.
const maxColumns = 16

// A grid is rows by members.
type grid struct {
	Columns []string
	Rows    []gridRow
	// From counts the members before the first column, and Members all that the rows have.
	From, Members int
}

type gridRow struct {
	inspect.Row
	// Shown has an entry for each column, which is nil where there is no copy.
	Shown []*inspect.Cell
	// Others counts the copies that have no column, by level and the worst first.
	Others []tile
}

// gridOf has a column for each member that a row has, or for the only one. If those are too many, the worst come first.
func gridOf(rows []inspect.Row, only string, from int) grid {
	worst := map[string]health.Level{}
	for _, row := range rows {
		for _, c := range row.Cells {
			if level, seen := worst[c.Cluster]; (!seen || c.Level.Worse(level)) && (only == "" || only == c.Cluster) {
				worst[c.Cluster] = c.Level
			}
		}
	}
	members := slices.Sorted(maps.Keys(worst))
	if len(members) > maxColumns {
		// Columns should not move with each rollout, so progressing counts as healthy.
		rank := func(name string) int { return min(worst[name].Rank(), health.Progressing.Rank()) }
		slices.SortStableFunc(members, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	}
	if from < 0 || from >= len(members) {
		from = 0
	}
	g := grid{Columns: members[from:min(from+maxColumns, len(members))], From: from, Members: len(members)}
	for _, row := range rows {
		r, others := gridRow{Row: row, Shown: make([]*inspect.Cell, len(g.Columns))}, map[health.Level]int{}
		for _, c := range row.Cells {
			if column := slices.Index(g.Columns, c.Cluster); column >= 0 {
				r.Shown[column] = &c
			} else {
				others[c.Level]++
			}
		}
		for _, level := range health.Levels {
			if others[level] > 0 {
				r.Others = append(r.Others, tile{Level: level, Count: others[level]})
			}
		}
		g.Rows = append(g.Rows, r)
	}
	return g
}

// HasOthers reports whether any copy has no column.
func (g grid) HasOthers() bool {
	return slices.ContainsFunc(g.Rows, func(r gridRow) bool { return r.Others != nil })
}

// Earlier and Later return the parameter columns for the members before and after these; "" if there are none.
func (g grid) Earlier() string {
	if g.From == 0 {
		return ""
	}
	return strconv.Itoa(max(g.From-maxColumns, 0))
}

// Later is described at Earlier.
func (g grid) Later() string {
	if g.From+len(g.Columns) == g.Members {
		return ""
	}
	return strconv.Itoa(g.From + len(g.Columns))
}

func membersPage(ctx context.Context, f *Frame) (listing, error) {
	f.Title = "Members"
	return f.list(ctx, query.OverviewRequest{Set: inspect.Clusters})
}

func policiesPage(ctx context.Context, f *Frame) (listing, error) {
	f.Title = "Policies"
	return f.list(ctx, query.OverviewRequest{Set: inspect.Policies})
}

func enginePage(ctx context.Context, f *Frame) (*query.StatusResult, error) {
	f.Title = "Engine"
	if !f.About.Fleet {
		return nil, fmt.Errorf("%w: the engine's page is for those who may see every namespace", query.ErrForbidden)
	}
	status, err := f.querier.Status(ctx, query.StatusRequest{Troubles: 5, At: f.at})
	if err != nil {
		return nil, err
	}
	f.live(2)
	// Of a thousand members, those with something to say.
	const mostMembers = 50
	quiet := func(m inspect.MemberBacklog) bool {
		return m.State == inspect.Ready && m.Pending == 0 && m.Problem == ""
	}
	if len(status.Members) > mostMembers {
		status.Members = slices.DeleteFunc(status.Members, quiet)
		f.Cautions = append(f.Cautions, "Members that are ready and have no pending work are left out.")
	}
	return status, nil
}
