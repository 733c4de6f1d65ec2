package query

import (
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/query/export"
	"github.com/swell-io/swell/internal/query/fielddiff"
	"github.com/swell-io/swell/internal/query/history"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/replay"
)

// A ReplayRequest says which decisions to make again. The zero request means all.
type ReplayRequest struct {
	Namespace string
	Kinds     []string
	Window    Window
	// Statuses adds the statuses to write, and Bodies the body of each write. Verify always has both.
	Statuses, Bodies bool
}

// A Verdict is one decision of a replay, or the reason why an object is left pending or failing.
type Verdict struct {
	Time     time.Time    `json:"time"`
	Position uint64       `json:"position"`
	Object   inspect.Name `json:"object"`
	// Cluster is set for work in a member. State and Reason are then the copy's.
	Cluster string         `json:"cluster,omitzero"`
	State   inspect.State  `json:"state"`
	Reason  string         `json:"reason"`
	Steps   []inspect.Step `json:"steps,omitempty"`
}

func verdictOf(r replay.Result, bodies bool) Verdict {
	return Verdict{
		Time: r.Time.UTC(), Position: r.Position, Object: inspect.NameOf(r.Key), Cluster: r.Cluster,
		State: r.State, Reason: r.Reason, Steps: inspect.Steps(r.Decision, bodies),
	}
}

// A Replay is a request that has been checked and authorized.
type Replay struct {
	// Run calls report for each verdict, in order. Call it once.
	Run func(ctx context.Context, report func(Verdict) error) (ReplayCounts, error)
}

type preparedReplay struct {
	log    *replay.Log
	budget *Budget
	window replay.Window
	focus  replay.Focus
	bodies bool
}

// ReplayCounts says how many events a replay read, and how many decisions it made.
type ReplayCounts struct {
	Events    int `json:"events"`
	Decisions int `json:"decisions"`
}

func (r *preparedReplay) run(ctx context.Context, report func(Verdict) error) (ReplayCounts, error) {
	done, err := r.budget.admitReplay(ctx, r.log, r.window.Until)
	if err != nil {
		return ReplayCounts{}, err
	}
	defer done()
	decisions := 0
	events, err := r.log.Decide(ctx, r.window, r.focus, func(result replay.Result) error {
		if result.Decision != nil {
			decisions++
		}
		return report(verdictOf(result, r.bodies))
	})
	return ReplayCounts{events, decisions}, err
}

// Replay prepares to run the log through the core again.
func (s *Service) Replay(ctx context.Context, r ReplayRequest) (*Replay, error) {
	return serve(ctx, s, func(c *call) (*Replay, error) {
		prepared, err := c.prepareReplay(ctx, r)
		return &Replay{Run: prepared.run}, err
	})
}

func (c *call) prepareReplay(ctx context.Context, r ReplayRequest) (*preparedReplay, error) {
	// Even for one namespace, the count of events is that of its whole shard.
	if err := c.access.require(ctx, listEverything); err != nil {
		return nil, err
	}
	window, err := r.Window.resolve(ctx, c.log)
	if err != nil {
		return nil, err
	}
	kinds, err := c.findKinds(ctx, r.Kinds)
	if err != nil {
		return nil, err
	}
	c.noteIfTrimmed()
	focus := replay.Focus{Namespace: r.Namespace, Kinds: kinds, Statuses: r.Statuses}
	return &preparedReplay{c.log, c.budget, window, focus, r.Bodies}, nil
}

// A Verification says how many recorded decisions a replay makes in the same way.
type Verification struct {
	Events    int       `json:"events"`
	Agreed    int       `json:"agreed"`
	Differing int       `json:"differing"`
	Skipped   []Skipped `json:"skipped,omitempty"`
	// First is nil if all agree.
	First *Difference `json:"first,omitzero"`
}

// Skipped counts the decisions that cannot be verified for one reason.
type Skipped struct {
	Count int               `json:"count"`
	Why   replay.SkipReason `json:"why"`
}

// A Difference is a recorded decision that a replay makes in another way.
type Difference struct {
	Recorded history.Entry `json:"recorded"`
	Replayed Verdict       `json:"replayed"`
	// Changes lead from the recorded decision to the replayed one, if there is one.
	Changes []fielddiff.Change `json:"changes,omitempty"`
}

// Verify decides again at the position of each recorded decision, and compares.
func (s *Service) Verify(ctx context.Context, r ReplayRequest) (*Verification, error) {
	return serve(ctx, s, func(c *call) (*Verification, error) {
		prepared, err := c.prepareReplay(ctx, r)
		if err != nil {
			return nil, err
		}
		if err := c.takeTurn(ctx, prepared.window.Until); err != nil {
			return nil, err
		}
		result, err := c.log.Verify(ctx, prepared.window, prepared.focus)
		if err != nil {
			return nil, err
		}
		v := &Verification{Events: result.Events, Agreed: result.Agreed, Differing: result.Differing}
		for _, why := range slices.Sorted(maps.Keys(result.Skipped)) {
			v.Skipped = append(v.Skipped, Skipped{result.Skipped[why], why})
		}
		if first := result.First; first != nil {
			v.First = &Difference{
				Recorded: history.OfDecision(first.Recorded), Replayed: verdictOf(first.Replayed, true),
			}
			v.First.Changes, err = first.Changes()
		}
		return v, err
	})
}

// An ExportRequest says which part of the log to export. The zero request means all of it.
type ExportRequest struct {
	// Namespace keeps one namespace, and the cluster-scoped objects that its decisions read.
	Namespace string
	Window    Window
	// Redact drops ConfigMaps' data, environment values, and whatever can repeat them.
	Redact bool
}

// Export writes a zip file that ForExport can read.
func (s *Service) Export(ctx context.Context, r ExportRequest, to io.Writer) (export.Contents, error) {
	return serve(ctx, s, func(c *call) (export.Contents, error) {
		if err := c.access.require(ctx, listEverything); err != nil {
			return export.Contents{}, err
		}
		window, err := r.Window.resolve(ctx, c.log)
		if err != nil {
			return export.Contents{}, err
		}
		if err := c.takeTurn(ctx, window.Until); err != nil {
			return export.Contents{}, err
		}
		return c.log.Export(ctx, to, replay.Slice{Window: window, Namespace: r.Namespace, Redact: r.Redact})
	})
}
