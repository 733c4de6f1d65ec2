package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A StatusRequest asks how the engine is doing.
type StatusRequest struct {
	// Troubles is how many pending or failing objects to name for each partition, and how many that need attention.
	Troubles int
	// Namespace, if set, asks only for the health of what is there.
	Namespace string
	At        Moment
}

// A StatusResult is the state of the partitions, the members and the log.
type StatusResult struct {
	// Health is nil if no partition could be asked. If it names a namespace, the rest is empty but for the pause.
	Health *StatusHealth `json:"health,omitzero"`
	// Partitions is empty for an export and for the past, which have no matchers.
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

// StatusHealth counts the objects by health, and names the worst of those that need attention.
type StatusHealth struct {
	Namespace string               `json:"namespace,omitzero"`
	Counts    map[health.Level]int `json:"counts"`
	Worst     []Related            `json:"worst,omitempty"`
	// Behind says why the counts may be out of date.
	Behind []string `json:"behind,omitempty"`
}

// NeedAttention adds up the counts of the levels that do.
func (h *StatusHealth) NeedAttention() (n int) {
	for level, count := range h.Counts {
		if level.NeedsAttention() {
			n += count
		}
	}
	return n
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

// Status asks every matcher. For an export and for the past it gives no partitions.
func (s *Service) Status(ctx context.Context, r StatusRequest) (*StatusResult, error) {
	return serve(ctx, s, func(c *call) (*StatusResult, error) {
		namespace := c.namespaceOrAll(ctx, r.Namespace)
		if err := c.access.require(ctx, seeing(namespace)); err != nil {
			return nil, err
		}
		client, err := c.client(ctx, namespace, r.At)
		if err != nil {
			return nil, err
		}
		status := &StatusResult{Pause: c.pause(), Mode: c.takeoverMode(ctx)}
		if status.Now, err = r.At.time(ctx, c.log); err != nil {
			return nil, err
		}
		status.Health, status.Incomplete = c.statusHealth(ctx, client, namespace, r)
		if namespace != "" && (c.log.Namespace == "" || !c.seesFleet(ctx)) {
			status.Rival = "" // It may name an object of any namespace.
			return status, nil
		}
		decisions, err := c.log.DecisionSpan(ctx)
		if err != nil {
			return nil, err
		}
		status.Events, status.Decisions = streamStatus(c.log.Held), streamStatus(decisions)
		catalog, err := c.log.LastCatalog(ctx)
		if err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
			return nil, err
		}
		status.Restore = recentRestore(catalog.GetCatalog().GetHistory(), status.Now)
		status.askMatchers(ctx, client, r.Troubles)
		if !c.isLive(r.At) {
			status.Partitions, status.Pause = nil, Pause{}
			return status, nil
		}
		for _, p := range status.Partitions {
			if p.Status != nil {
				p.Troubles = slices.DeleteFunc(p.Troubles, func(t inspect.Trouble) bool {
					return !c.access.mayList(ctx, t.Object)
				})
			}
		}
		status.Storage, err = c.engine.StorageProblems(ctx)
		return status, err
	})
}

// statusHealth returns what it could get even with an error.
func (c *call) statusHealth(
	ctx context.Context, client *inspect.Client, namespace string, r StatusRequest,
) (*StatusHealth, error) {
	filter := inspect.Filter{Set: inspect.Templates, Namespace: namespace}
	filter.Health = slices.DeleteFunc(slices.Clone(health.Levels), func(l health.Level) bool {
		return !l.NeedsAttention()
	})
	o := c.overview(ctx, client, filter, nil, min(max(r.Troubles, 0), inspect.MaxRows))
	if o.Incomplete != nil && len(o.Counts) == 0 {
		return nil, o.Incomplete
	}
	delete(o.Counts, "") // Those are sent nowhere.
	h := &StatusHealth{Namespace: namespace, Counts: o.Counts, Behind: append(o.Behind, c.behindByPause(r.At)...)}
	for _, row := range o.Rows {
		// A row is decided anew, and may have recovered.
		if row.Health.GetLevel().NeedsAttention() {
			h.Worst = append(h.Worst, Related{row.Object, row.Summary})
		}
	}
	return h, o.Incomplete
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
	s.Incomplete = cmp.Or(err, s.Incomplete)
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
