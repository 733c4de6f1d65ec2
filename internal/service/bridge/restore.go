package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// beginHistory ends the history that a finding is about, unless another bridge has done so. Any bridge may call it.
//
// It first marks the bindings as unknown, which stops every partition's decisions. Then it logs a catalog that begins
// a baseline. The bindings are listed last, so decisions go on only when no kind is left in the old history.
func (b *Bridge) beginHistory(ctx context.Context, ended uint64, found finding) error {
	id, err := b.hub.ID(ctx)
	if err != nil {
		return err
	}
	b.catalogWrite.Lock()
	defer b.catalogWrite.Unlock()
	last, err := b.log.LastCatalog(ctx)
	if errors.Is(err, eventlog.ErrNoEvent) {
		b.mu.Lock()
		last, err = b.catalog, nil // It has been purged.
		b.mu.Unlock()
	}
	if err != nil || last.GetCatalog() == nil {
		return appendError(err)
	}
	if err := last.GetCatalog().CheckHub(id); err != nil {
		return fmt.Errorf("%w: %w", eventlog.ErrUnfit, err)
	}
	before := last.GetCatalog().GetHistory()
	reported := before.GetRestored() == before.GetTime()
	if before.GetBegun() != ended && (reported || found.proof == "") {
		return b.useCatalog(last)
	}

	next := &event.History{Time: time.Now().Unix(), Restored: before.GetRestored(), Evidence: before.GetEvidence()}
	if found.proof != "" {
		next.Restored, next.Evidence = next.GetTime(), found.proof
	}
	next.Begun, err = b.suspendDecisions(ctx, last)
	if err != nil {
		return appendError(err)
	}
	catalog := proto.CloneOf(last.GetCatalog())
	catalog.Baseline, catalog.History, catalog.Routine = 0, next, false
	position, err := b.log.Append(ctx, catalog.Event())
	if err != nil {
		return appendError(err)
	}
	if found.proof != "" {
		slog.Error("the hub went back in time, as after a restore from a backup; listing everything again",
			"evidence", found.proof)
	} else {
		slog.Warn("a restore of the hub cannot be ruled out; listing everything again", "reason", found.doubt)
	}
	return b.useCatalog(event.Entry{Event: catalog.Event(), Position: position})
}

// repeatHistory begins a history again whose catalog was overwritten, by a leader that had not yet heard of it.
func (b *Bridge) repeatHistory(ctx context.Context, lost *event.History) error {
	found := finding{doubt: "two bridges logged a catalog at once"}
	if lost.GetRestored() == lost.GetTime() {
		found.proof = lost.GetEvidence()
	}
	var err error
	if current := b.historyBegun(); current < lost.GetBegun() {
		err = b.beginHistory(ctx, current, found)
	}
	if err == nil {
		b.overwritten.CompareAndSwap(lost, nil)
	}
	return err
}

// suspendDecisions logs that the bindings are unknown. It returns a position that no earlier epoch lies after.
func (b *Bridge) suspendDecisions(ctx context.Context, catalog event.Entry) (position uint64, err error) {
	position = catalog.Position
	for _, r := range catalog.GetCatalog().GetResources() {
		if !r.Watched() || !api.IsBinding(r.Kind()) {
			continue
		}
		marker := &event.Marker{
			Type: event.Marker_TYPE_UNKNOWN, Ref: r.GetRef(), Baseline: catalog.BaselineStart(),
			Error: "the hub may have been restored, so every other kind is listed first",
		}
		position, err = b.log.Append(ctx, marker.Event())
		if err != nil {
			return 0, err
		}
	}
	return position, nil
}

// relistPatience is how long after a restore the bindings wait for a kind that is slow or has no bridge.
const relistPatience = time.Minute

// awaitOtherKinds returns once every kind but the bindings has been listed in the newest history, or found unreadable.
func (b *Bridge) awaitOtherKinds(ctx context.Context) error {
	for done := map[string]bool{}; ; {
		b.mu.Lock()
		history, watched := b.catalog.GetCatalog().GetHistory(), b.watched
		b.mu.Unlock()
		waiting := false
		for unit, collection := range watched {
			if done[unit] || api.IsBinding(collection.GroupKind()) {
				continue
			}
			begun, err := b.log.LastEpoch(ctx, collection.GroupKind())
			if err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
				return appendError(err)
			}
			m := begun.GetMarker()
			done[unit] = m.GetBaseline() > history.GetBegun() &&
				(m.GetType() == event.Marker_TYPE_UNKNOWN || loggedVersion(ctx, b.log, begun) != "")
			waiting = !done[unit]
			if waiting {
				break
			}
		}
		if !waiting || time.Since(time.Unix(history.GetTime(), 0)) > relistPatience {
			return nil
		}
		if !backoff.Sleep(ctx, 100*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
}
