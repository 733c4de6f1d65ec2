package agent

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/agent/copies"
)

// repairWhileCutOff keeps the copies as they were last written, for as long as the hub cannot. It removes nothing.
func (s *session) repairWhileCutOff(ctx context.Context, hub transport.Remote) {
	originals := s.member.originals
	missing := func(key object.Key) bool {
		_, there := s.cache.lookUp(key)
		return !there
	}
	damaged := func(key object.Key) bool {
		state, there := s.cache.lookUp(key)
		return !there || state.drifted
	}
	for tick, n := time.Tick(time.Second), 0; ; n++ {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if hub.CutOff() {
			if keys := originals.keys(damaged); len(keys) > 0 && hub.StillServes(ctx) {
				for _, key := range keys {
					s.add(job{key, workJob}, s.workers, true, func() { s.worker.repair(ctx, key, hub) })
				}
			}
			continue
		}
		// Once the hub has heard that a copy is gone, whether it comes back is for the hub to say.
		if n%5 != 0 {
			continue
		}
		if gone := originals.keys(missing); len(gone) > 0 && hub.Heard() {
			for _, key := range gone {
				if missing(key) {
					originals.forget(key)
				}
			}
		}
	}
}

func (w *worker) repair(ctx context.Context, key object.Key, hub transport.Remote) {
	from, ok := w.member.originals.beginRepair(key)
	if !ok {
		return
	}
	alone := *w
	alone.hub = cutOff{hub}
	t := &task{worker: &alone, ref: from.ref}
	switch err := t.restore(ctx, from); {
	case err == nil:
		slog.Info("a copy was repaired without the hub", "object", key)
	case !errors.Is(err, errNoRepair) && ctx.Err() == nil:
		w.member.noteError(err)
		slog.Warn("a copy could not be repaired without the hub", "object", key, "error", err)
	}
}

var errNoRepair = errors.New("only the hub can tell what is right")

func (t *task) restore(ctx context.Context, from original) error {
	have, err := t.member.get(ctx, t.ref)
	if err != nil {
		return err
	}
	if !mayRestore(from, have) || have.Listed() && !t.member.observe(have).GetDrifted() {
		return errNoRepair
	}
	if err := t.watch(ctx, t.ref.At(t.ref.GetNamespace(), "")); err != nil {
		return err
	}
	draft := copies.NewDraft(t.ref.GroupKind(), from.body, from.mark)
	if have != nil {
		if err := draft.Retain(have, t.member.autoscaling(t.ref.Key()), nil); err != nil {
			return err
		}
	}
	w := &write{task: t, have: have, draft: draft}
	if err := w.run(ctx); err != nil {
		return err
	}
	t.cache.note(w.have.Ref, w.have.ResourceVersion, t.member.observe(w.have), handled)
	return nil
}

// mayRestore reports whether writing an original over have, which may be nil, does what the hub would have done.
func mayRestore(from original, have *copies.Object) bool {
	mark, kind := from.mark, from.ref.GroupKind()
	if have != nil {
		return have.Mark != nil && have.Mark.Digest == mark.Digest && !have.Deleting
	}
	// A Job or a Pod may have run to its end. Of a copy that is partly the member's, the original is not all.
	return kind != api.Job && kind != object.Kind{Kind: "Pod"} && !mark.CreateOnly && mark.LeaveAlone == nil
}

// cutOff is the transport of a repair.
type cutOff struct{ transport.Remote }

func (c cutOff) Confirm(context.Context, *event.Decision) error {
	if !c.CutOff() {
		return errNoRepair
	}
	return nil
}

func (cutOff) Schema(context.Context, *event.Decision) ([]byte, error) { return nil, errNoRepair }

// noteSuspension does a work that says whether the copy may be repaired without the hub.
func (t *task) noteSuspension(ctx context.Context) error {
	t.ref = t.refOfCopy()
	t.member.originals.setSuspended(t.ref.Key(), t.work.GetVerb() == event.Work_VERB_SUSPEND)
	have, err := t.readCopy(ctx)
	if err == nil && t.owns(have) {
		t.cache.note(have.Ref, have.ResourceVersion, t.member.observe(have), disputed)
	}
	return err
}
