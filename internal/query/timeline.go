package query

import (
	"cmp"
	"context"
	"fmt"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/history"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A TimelineRequest asks what happened last, in a namespace or in all.
type TimelineRequest struct {
	// Namespace is empty for all. Cluster, if set, keeps what is about one member.
	Namespace, Cluster string
	// Until is where the timeline ends. Limit is the most entries; 0 for 50.
	Until Moment
	Limit int
}

// A Timeline is changes at the hub, decisions with their outcomes, and members' troubles, the newest first.
type Timeline struct {
	Entries []history.Entry `json:"entries"`
	// Earlier is the position at which the next page ends; 0 if the log reaches no further back.
	Earlier uint64 `json:"earlier,omitzero"`
}

// Timeline reads a bounded part of the log, so a page may be empty and still have an earlier one.
func (s *Service) Timeline(ctx context.Context, r TimelineRequest) (*Timeline, error) {
	return serve(ctx, s, func(c *call) (*Timeline, error) {
		if r.Limit < 0 || r.Limit > inspect.MaxRows {
			return nil, fmt.Errorf("the limit must be from 1 to %d", inspect.MaxRows)
		}
		namespace := c.namespaceOrAll(ctx, r.Namespace)
		if err := cmp.Or(c.access.require(ctx, seeing(namespace)), c.log.Covers(namespace)); err != nil {
			return nil, err
		}
		until, err := r.Until.lastPosition(ctx, c.log)
		if err != nil {
			return nil, err
		}
		// The present index also has the positions of past events, so an earlier end needs no replay.
		client, err := c.client(ctx, namespace, Moment{})
		if err != nil {
			return nil, err
		}
		recent := history.Recent{
			Index: client, Cluster: r.Cluster, Start: c.log.Start, Until: until, Limit: cmp.Or(r.Limit, defaultRows),
			Picks: func(key object.Key) bool {
				return (namespace == "" || key.Namespace == namespace) && c.access.mayList(ctx, inspect.NameOf(key))
			},
		}
		if namespace != "" {
			recent.Filter = eventlog.OfShard(c.log.Layout.Shard(namespace))
		}
		t := &Timeline{}
		t.Entries, t.Earlier, err = recent.Read(ctx, c.log)
		return t, err
	})
}
