package query

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
)

// An OverviewRequest asks for one page of templates, policies or clusters, the worst first.
type OverviewRequest struct {
	// Set is templates, policies or clusters.
	Set inspect.Set
	// Namespace is empty for all.
	Namespace string
	// Kind keeps one kind of template, by any name that kubectl takes.
	// Without it, Workloads leaves out what runs no pods and needs no attention.
	Kind      string
	Workloads bool
	// Search keeps the objects that have this text in NAMESPACE/NAME. Labels is a Kubernetes label selector.
	Search, Labels string
	// Cluster keeps the templates that are in a member, or should be.
	Cluster string
	// Health keeps the rows that have one of these levels. It does not change the counts.
	Health []string
	// After is the Next of the page before. Limit is the most rows; 0 for 50.
	After string
	Limit int
	At    Moment
}

// An Overview is a page of rows, and how many there are in all.
type Overview struct {
	Namespace string `json:"namespace,omitzero"`
	// Counts are by the health that the matchers last recorded. Templates that have no level count under "".
	Counts map[health.Level]int `json:"counts"`
	Rows   []inspect.Row        `json:"rows"`
	// Next is empty on the last page.
	Next string `json:"next,omitzero"`
	// Behind says which partitions have not caught up, and why.
	Behind []string `json:"behind,omitempty"`
	// Now is the time that ages count up to.
	Now time.Time `json:"-"`
	// Incomplete, if set, says which partitions' objects are missing.
	Incomplete error `json:"-"`
}

const (
	defaultRows = 50
	// maxCells ends a page early where each row has very many members.
	maxCells = 3000
	// maxSearch is longer than any NAMESPACE/NAME.
	maxSearch = 512
)

// Overview costs a verdict for each row, and a walk over the names of all objects that could be one.
func (s *Service) Overview(ctx context.Context, r OverviewRequest) (*Overview, error) {
	return serve(ctx, s, func(c *call) (*Overview, error) {
		filter, err := c.filter(ctx, r)
		if err != nil {
			return nil, err
		}
		after, err := parseCursor(r.After)
		if err != nil {
			return nil, err
		}
		needs := seeing(filter.Namespace)
		if r.Set == inspect.Clusters {
			needs = Access{Verb: List, Kind: api.Cluster}
		}
		if err := c.access.require(ctx, needs); err != nil {
			return nil, err
		}
		client, err := c.client(ctx, "", r.At)
		if err != nil {
			return nil, err
		}
		o := c.overview(ctx, client, filter, after, cmp.Or(r.Limit, defaultRows))
		o.Behind = append(o.Behind, c.behindByPause(r.At)...)
		o.Now, err = r.At.time(ctx, c.log)
		return o, err
	})
}

// filter checks a request, and resolves its names.
func (c *call) filter(ctx context.Context, r OverviewRequest) (f inspect.Filter, err error) {
	f = inspect.Filter{Set: r.Set, Workloads: r.Workloads, Search: r.Search, Labels: r.Labels, Cluster: r.Cluster}
	switch {
	case r.Set != inspect.Templates && r.Set != inspect.Policies && r.Set != inspect.Clusters:
		return f, fmt.Errorf("there is no overview of %q: want templates, policies or clusters", r.Set)
	case r.Set != inspect.Templates && (r.Kind != "" || r.Cluster != ""):
		return f, fmt.Errorf("a kind or a cluster narrows templates, not %s", r.Set)
	case r.Limit < 0 || r.Limit > inspect.MaxRows:
		return f, fmt.Errorf("the limit must be from 1 to %d", inspect.MaxRows)
	case len(r.Search) > maxSearch:
		return f, fmt.Errorf("the search text has %d bytes and the limit is %d", len(r.Search), maxSearch)
	}
	if _, err := (inspect.Selection{Labels: r.Labels}).Selector(); err != nil {
		return f, err
	}
	if f.Health, err = parseLevels(r.Health); err != nil {
		return f, err
	}
	if r.Set == inspect.Clusters {
		return f, cmp.Or(c.checkDelivery(ctx), c.log.Covers(""))
	}
	f.Namespace = c.namespaceOrAll(ctx, r.Namespace)
	if r.Kind != "" {
		s, err := c.selection(ctx, ListRequest{Kind: r.Kind})
		if err != nil {
			return f, err
		}
		f.Kind = s.Kind
	}
	return f, c.log.Covers(f.Namespace)
}

// overview leaves out what the caller may not list.
func (c *call) overview(
	ctx context.Context, client *inspect.Client, f inspect.Filter, after *inspect.Candidate, limit int,
) *Overview {
	if f.Namespace != "" && f.Set == inspect.Templates {
		client = client.Of(f.Namespace)
	}
	found, findErr := client.Find(ctx, f, after, limit, func(kind object.Kind) bool {
		access := Access{Verb: List, Kind: kind, Namespace: f.Namespace}
		if slices.Contains(api.Global, kind) {
			access.Namespace = ""
		}
		return c.access.allows(ctx, access)
	})
	o := &Overview{Namespace: f.Namespace, Counts: found.Counts, Behind: found.Behind, Incomplete: findErr}
	// The first few rows show how many members each has.
	done, cells := 0, 0
	for step := 3; done < len(found.First) && cells < maxCells; {
		next := found.First[done:min(done+step, len(found.First))]
		rows, err := client.Rows(ctx, next)
		for _, row := range rows {
			c.access.hideCounts(ctx, row.Object, &row.Summary)
			o.Rows, cells = append(o.Rows, row), cells+len(row.Cells)
		}
		done, o.Incomplete = done+len(next), cmp.Or(o.Incomplete, err)
		step = max((maxCells-cells)*done/max(cells, 1), 1)
	}
	if done > 0 && (found.More || done < len(found.First)) {
		o.Next = cursorOf(found.First[done-1])
	}
	return o
}

// behindByPause says, while Swell is paused, that no matcher records any health.
func (c *call) behindByPause(at Moment) []string {
	if !c.isLive(at) || !c.pause().Paused {
		return nil
	}
	return []string{"the counts by health are from before the pause, so what has gone wrong since may be missing"}
}

func cursorOf(c inspect.Candidate) string {
	text, _ := json.Marshal(c, jsontext.AllowInvalidUTF8(true)) // Text always encodes.
	return base64.RawURLEncoding.EncodeToString(text)
}

// parseCursor returns nil for the first page.
func parseCursor(text string) (after *inspect.Candidate, _ error) {
	if text == "" {
		return nil, nil
	}
	decoded, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(decoded, &after) != nil {
		return nil, errors.New("that is no place in an overview: begin again at the first page")
	}
	return after, nil
}
