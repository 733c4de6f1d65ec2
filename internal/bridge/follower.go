package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// A follower keeps the log up to date with one kind.
type follower struct {
	*Bridge
	collection *object.Ref
	journal    *journal // Nil when it has to be begun anew.
	lookout    *lookout // Nil but for bindings.
	// settle says that the log has the kind, or knows that it cannot be read.
	settle func()

	// What the bridge has heard, as log positions: of the kind's newest epoch, and of the last report of a gap.
	newest, gap atomic.Uint64
	nudged      chan struct{}
}

// nudge makes the follower call review.
func (f *follower) nudge() {
	select {
	case f.nudged <- struct{}{}:
	default:
	}
}

// review returns errRelist or errFenced if the follower's epoch must end.
func (f *follower) review() error {
	switch j := f.journal; {
	case j.epoch != 0 && f.newest.Load() > j.epoch:
		return errFenced
	case j.version == "":
		return nil
	case j.baseline < f.baseline.Load():
		return fmt.Errorf("%w for a baseline", errRelist)
	case j.epoch != 0 && f.gap.Load() >= j.epoch:
		slog.Warn("a matcher reports a gap; listing again", "kind", f.collection.GroupKind())
		return errRelist
	}
	return nil
}

// errFenced says that another bridge has begun an epoch, which voids this one's events.
var errFenced = errors.New("another bridge has written the kind")

// errRelist ends a watch whose events cannot be built on.
var errRelist = errors.New("the kind must be listed again")

// patience is how many failures in a row may be a passing thing, such as a CRD on its way in or out.
const patience = 4

func (f *follower) run(ctx context.Context) {
	var pause backoff
	for said := ""; ctx.Err() == nil; {
		err := f.catchUp(ctx)
		// Only a watch counts as having lasted: a list may take long to fail.
		var watched time.Duration
		if began := time.Now(); err == nil {
			f.settle()
			err = f.watch(ctx)
			watched = time.Since(began)
		}
		var status apierrors.APIStatus
		switch refused := apierrors.IsForbidden(err); {
		case err == nil, ctx.Err() != nil:
			said = ""
		case errors.Is(err, errFenced):
			f.journal = nil
		case errors.Is(err, errAppend):
			// The hub keeps the changes meanwhile, so a log that is full or away only slows the bridge.
			f.refused(err)
			f.journal = nil
		case errors.Is(err, errRelist), kube.Expired(err):
			slog.Debug("listing again", "kind", f.collection.GroupKind(), "reason", err)
			f.journal.forget()
		case refused, pause.failures >= patience:
			errorsTotal.WithLabelValues("read").Inc()
			// Where the hub cannot be reached at all, discovery says so once for all kinds.
			if errors.As(err, &status) && said != err.Error() {
				said = err.Error()
				slog.Warn("a kind cannot be read; its bindings are left alone", "kind", f.collection.GroupKind(), "error", err)
			}
			if (refused || f.journal.version == "" && !kube.Unreachable(err)) && f.journal.unknown(ctx, f.baseline.Load(), err) == nil {
				f.settle()
			}
		case pause.failures == 0 && !apierrors.IsTooManyRequests(err):
			f.poke()
		}
		pause.after(ctx, watched)
	}
}

// catchUp brings the log to where a watch can go on.
func (f *follower) catchUp(ctx context.Context) (err error) {
	if f.journal == nil {
		if f.journal = newJournal(f.log, f.collection); !primary(f.collection.GroupKind()) {
			if err := f.journal.recall(ctx); err != nil {
				return err
			}
		}
	}
	if err := f.review(); err != nil {
		return err
	}
	if f.collection.GroupKind() == object.Secret && f.journal.key == nil {
		if f.journal.key, err = f.digestKey(ctx); err != nil {
			return err
		}
		// Digests by another key, as after a shadow or an uninstall, would later pass for edits.
		if recalled := f.journal.recalledKey; recalled != 0 && recalled != keyID(f.journal.key) {
			f.journal.forget()
		}
	}
	if err := f.postLookout(ctx); err != nil {
		return err
	}
	if f.journal.version == "" {
		return f.list(ctx)
	}
	return f.goOn(ctx)
}

func (f *follower) list(ctx context.Context) error {
	listsTotal.WithLabelValues(f.collection.GroupKind().String()).Inc()
	return f.journal.list(ctx, f.baseline.Load(), func(visit func([]byte) error) (string, error) {
		f.lookout.forget()
		return f.hub.List(ctx, kube.Query{Collection: f.collection}, func(raw []byte) error {
			f.lookout.see("", raw)
			return visit(raw)
		})
	})
}

// goOn checks that the hub has reached the journal's position. One that was restored from a
// backup has not, and would answer a watch with silence.
func (f *follower) goOn(ctx context.Context) error {
	newest, err := f.hub.ResourceVersion(ctx, f.collection)
	if err != nil {
		return err
	}
	if order, err := resourceversion.CompareResourceVersion(newest, f.journal.version); err == nil && order < 0 {
		return errRelist
	}
	return f.journal.resume(ctx)
}

func (f *follower) watch(ctx context.Context) error {
	changes, after := make(chan kube.Change, 16), f.journal.version
	group, watching := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(changes)
		return f.hub.Watch(watching, kube.Query{Collection: f.collection}, after, func(c kube.Change) error {
			select {
			case changes <- c:
				return nil
			case <-watching.Done():
				return context.Cause(watching)
			}
		})
	})
	group.Go(func() error { return f.record(ctx, changes) })
	return group.Wait()
}

// record logs changes until there are no more, and a position soon after each.
func (f *follower) record(ctx context.Context, changes <-chan kube.Change) error {
	var due <-chan time.Time
	for urgent := false; ; {
		select {
		case c, open := <-changes:
			if !open {
				return f.journal.position(ctx)
			}
			f.yield(ctx, c)
			logged, err := f.journal.change(ctx, c)
			if err != nil {
				return err
			}
			// A position is also what shows that an event was lost. After no event it only keeps a restart short.
			if logged && !urgent {
				due, urgent = time.After(time.Second), true
			} else if due == nil {
				due = time.After(30 * time.Second)
			}
		case <-due:
			due, urgent = nil, false
			if err := f.journal.position(ctx); err != nil {
				return err
			}
		case <-f.nudged:
			if err := f.review(); err != nil {
				return err
			}
		}
	}
}
