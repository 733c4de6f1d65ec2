package bridge

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// A follower keeps the log up to date with one kind.
type follower struct {
	hub        *kube.Client
	collection *object.Ref
	journal    *journal
	rediscover func()
	resume     bool // It may go on from its position in the log.

	cancel  context.CancelFunc
	done    chan struct{}
	gaps    chan uint64
	settled chan struct{} // Closed once the log has the kind, or knows that it cannot be read.
	settle  func()
}

func newFollower(hub *kube.Client, log *eventlog.Log, collection *object.Ref, rediscover func()) *follower {
	f := &follower{
		hub: hub, collection: collection, journal: newJournal(log, collection), rediscover: rediscover,
		done: make(chan struct{}), gaps: make(chan uint64, 1), settled: make(chan struct{}),
	}
	f.settle = sync.OnceFunc(func() { close(f.settled) })
	return f
}

// start runs the follower in the background, once the others have settled.
func (f *follower) start(ctx context.Context, others []*follower) {
	ctx, f.cancel = context.WithCancel(ctx)
	go func() {
		defer close(f.done)
		defer f.settle()
		for _, other := range others {
			select {
			case <-other.settled:
			case <-ctx.Done():
			}
		}
		f.run(ctx)
	}()
}

func (f *follower) hasSettled() bool {
	select {
	case <-f.settled:
		return true
	default:
		return false
	}
}

// reportGap says that the events up to a position do not give a matcher the whole kind.
func (f *follower) reportGap(position uint64) {
	select {
	case f.gaps <- position:
	default:
	}
}

// errRelist ends a watch whose events cannot be built on.
var errRelist = errors.New("the kind must be listed again")

// patience is how many failures in a row may be a passing thing, such as a CRD on its way in or out.
const patience = 4

func (f *follower) run(ctx context.Context) {
	if f.resume {
		f.journal.recall(ctx)
	}
	var pause backoff
	for said := ""; ctx.Err() == nil; {
		began := time.Now()
		err := f.attempt(ctx)
		var status apierrors.APIStatus
		switch refused := apierrors.IsForbidden(err); {
		case err == nil, ctx.Err() != nil:
			said = ""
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
			if (refused || f.journal.version == "") && f.journal.unknown(ctx, err) == nil {
				f.settle()
			}
		case pause.failures == 0 && !apierrors.IsTooManyRequests(err):
			f.rediscover()
		}
		pause.after(ctx, began)
	}
}

// attempt brings the log up to date and keeps it so, for as long as one watch lasts.
func (f *follower) attempt(ctx context.Context) (err error) {
	if f.collection.GroupKind() == object.Secret && f.journal.key == nil {
		if f.journal.key, err = f.hub.DigestKey(ctx); err != nil {
			return err
		}
	}
	if f.journal.version == "" {
		err = f.list(ctx)
	} else {
		err = f.goOn(ctx)
	}
	if err != nil {
		return err
	}
	f.settle()
	return f.watch(ctx)
}

func (f *follower) list(ctx context.Context) error {
	listsTotal.WithLabelValues(f.collection.GroupKind().String()).Inc()
	return f.journal.list(ctx, func(visit func([]byte) error) (string, error) {
		return f.hub.List(ctx, kube.Query{Collection: f.collection}, visit)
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
		case position := <-f.gaps:
			if f.journal.epoch <= position {
				slog.Warn("a matcher reports a gap; listing again", "kind", f.collection.GroupKind())
				return errRelist
			}
		}
	}
}
