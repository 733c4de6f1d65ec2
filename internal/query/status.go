package query

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A StatusRequest asks how the engine is doing.
type StatusRequest struct {
	// Troubles is how many pending or failing objects to name for each partition.
	Troubles int
}

// A StatusResult is the state of the partitions, the members and the log.
type StatusResult struct {
	// Partitions is empty for an export, which has no matchers.
	Partitions []PartitionStatus `json:"partitions"`
	Pause
	// Mode is empty where Swell writes whatever it decides.
	Mode inspect.Mode `json:"mode,omitzero"`
	// Restore is set for a day after the hub was found to have gone back in time.
	Restore *Restore `json:"restore,omitzero"`
	// EvictionsHeldBack is set while so many members are silent that evictions are slowed or paused, and says so.
	EvictionsHeldBack string `json:"evictionsHeldBack,omitzero"`
	// Members is the sum over the partitions. It is empty unless Swell delivers.
	Members   []inspect.MemberBacklog `json:"members,omitempty"`
	Events    StreamStatus            `json:"events"`
	Decisions StreamStatus            `json:"decisions"`
	// Storage says what cannot be written: a matcher's data folder, or the log.
	Storage []eventlog.StorageProblem `json:"storage,omitempty"`

	// Now is when the question was asked, or the export was made.
	Now time.Time `json:"-"`
	// Incomplete, if set, says which partitions did not answer.
	Incomplete error `json:"-"`
}

// A Pause says whether Swell has stopped writing to the hub.
type Pause struct {
	Paused bool `json:"paused"`
	// Rival says what Karmada's detector wrote, if that is why Swell paused.
	Rival string `json:"rival,omitzero"`
}

// A Restore says that the hub went back in time, as after a restore of its etcd.
type Restore struct {
	Noticed  time.Time `json:"noticed"`
	Evidence string    `json:"evidence"`
	// ShownUntil is when the status stops reporting it.
	ShownUntil time.Time `json:"shownUntil"`
}

// recentRestore returns nil if there was none within event.RestoreShownFor.
func recentRestore(h *event.History, now time.Time) *Restore {
	until := h.RestoredAt().Add(event.RestoreShownFor)
	if h.GetRestored() == 0 || now.After(until) {
		return nil
	}
	return &Restore{Noticed: h.RestoredAt(), Evidence: h.GetEvidence(), ShownUntil: until}
}

// A PartitionStatus has either an Error or a Status.
type PartitionStatus struct {
	Name  string `json:"name"`
	Error string `json:"error,omitzero"`
	*inspect.Status
}

// A StreamStatus says what the log holds of one stream.
type StreamStatus struct {
	First    uint64    `json:"first"`
	Last     uint64    `json:"last"`
	Oldest   time.Time `json:"oldest,omitzero"`
	Newest   time.Time `json:"newest,omitzero"`
	Messages uint64    `json:"messages"`
	Bytes    uint64    `json:"bytes"`
}

// Status asks every matcher. Of an export it gives the mode and the streams alone.
func (s *Service) Status(ctx context.Context, r StatusRequest) (*StatusResult, error) {
	return serve(ctx, s, func(c *call) (*StatusResult, error) {
		if err := c.access.require(ctx, listEverything); err != nil {
			return nil, err
		}
		decisions, err := c.log.DecisionSpan(ctx)
		if err != nil {
			return nil, err
		}
		status := &StatusResult{
			Pause: c.pause(), Mode: c.takeoverMode(ctx), Now: c.log.Exported,
			Events: streamStatus(c.log.Held), Decisions: streamStatus(decisions),
		}
		catalog, err := c.log.LastCatalog(ctx)
		if err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
			return nil, err
		}
		status.Restore = recentRestore(catalog.GetCatalog().GetHistory(), status.Now)
		if c.engine != nil {
			status.askMatchers(ctx, c.matchers(), r.Troubles)
			status.Storage, err = c.engine.StorageProblems(ctx)
		}
		return status, err
	})
}

func (c *call) pause() Pause {
	if c.engine == nil {
		return Pause{}
	}
	status := c.engine.Status()
	return Pause{Paused: status.Paused, Rival: status.Rival}
}

func (s *StatusResult) askMatchers(ctx context.Context, matchers *inspect.Client, troubles int) {
	statuses, err := matchers.Status(ctx, troubles)
	s.Incomplete = err
	gaps, _ := errors.AsType[inspect.GapError](err)
	positions := map[string]int{} // Of each cluster in s.Members.
	for i, p := range matchers.Partitions {
		if gap := gaps[p]; gap != nil {
			s.Partitions = append(s.Partitions, PartitionStatus{Name: p.String(), Error: gap.Error()})
			continue
		}
		for _, backlog := range statuses[i].Members {
			if at, seen := positions[backlog.Cluster]; seen {
				s.Members[at].Add(backlog)
				continue
			}
			positions[backlog.Cluster] = len(s.Members)
			s.Members = append(s.Members, backlog)
		}
		s.EvictionsHeldBack = cmp.Or(s.EvictionsHeldBack, statuses[i].EvictionsHeldBack)
		statuses[i].Members, statuses[i].EvictionsHeldBack = nil, ""
		s.Partitions = append(s.Partitions, PartitionStatus{Name: p.String(), Status: statuses[i]})
	}
}

func streamStatus(span eventlog.Span) StreamStatus {
	if span.Messages == 0 {
		return StreamStatus{First: span.First, Last: span.Last}
	}
	return StreamStatus{span.First, span.Last, span.Oldest.UTC(), span.Newest.UTC(), span.Messages, span.Bytes}
}
