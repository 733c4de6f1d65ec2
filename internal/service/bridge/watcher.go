package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// A kindWatcher keeps the log up to date with one kind. It is no kube.Follower, since it resumes from the log, and a
// failed append must end its list or watch.
//
//	State       Field                 Ends with                             Next state
//	loading     epochs == nil         a position in the log                 watching
//	                                  none, or a kind that is listedFirst   listing
//	listing     epochs.version == ""  a complete list                       watching
//	                                  403, or other errors that last        unreadable
//	unreadable  epochs.unreadable     the first object of a later list      listing
//	watching    epochs.version != ""  the watch's end, or another error     watching
//	                                  410, errRelist, a restored hub        listing
//	                                  403                                   unreadable
//	                                  a routine baseline                    renewing
//	renewing    epochs.version != ""  a complete list                       watching
//	                                  any error                             listing
//	any                               errFenced, errAppend                  loading
type kindWatcher struct {
	*Bridge
	collection *object.Ref
	epochs     *epochWriter   // Nil when the position has to be loaded from the log.
	detector   *detectorWatch // Nil unless the kind is a binding.
	// setReady tells other bridges that the log has the kind, or says that it cannot be read.
	setReady func()

	// Log positions, set by Bridge.listen: of the kind's newest epoch, and of the last gap that a matcher reported.
	newest, gap atomic.Uint64
	lastWarning string // So that an error which repeats is logged once.
	woken       chan struct{}
}

// wake makes the kindWatcher call checkEpoch.
func (f *kindWatcher) wake() {
	select {
	case f.woken <- struct{}{}:
	default:
	}
}

// checkEpoch returns errRelist, errRenew or errFenced if the kindWatcher's epoch must end.
func (f *kindWatcher) checkEpoch() error {
	j := f.epochs
	baselineLost := j.epoch != 0 && j.baseline > j.epoch // In this log, a baseline begins before its epochs.
	switch {
	case j.epoch != 0 && f.newest.Load() > j.epoch:
		return errFenced
	case j.version == "":
		return nil
	case j.epoch != 0 && j.baseline < f.baseline.Load() && !baselineLost && f.isBaselineRoutine():
		return errRenew
	case j.baseline < f.baseline.Load(), baselineLost && j.baseline != f.baseline.Load():
		return fmt.Errorf("%w for a baseline", errRelist)
	case j.epoch != 0 && f.gap.Load() >= j.epoch:
		slog.Warn("a matcher reports a gap; listing again", "kind", f.collection.GroupKind())
		return errRelist
	}
	return nil
}

// errFenced says that another bridge has begun an epoch, which voids this one's events.
var errFenced = errors.New("another bridge has written the kind")

// errRelist ends a watch because the kind needs a new list.
var errRelist = errors.New("the kind must be listed again")

// errRenew ends a watch, so that the next can have a list beside it.
var errRenew = errors.New("the kind must be listed beside its watch")

// maxTransientFailures is how many failures in a row go unreported. A CRD that is being created or deleted causes a
// few.
const maxTransientFailures = 4

const firstRetryDelay, maxRetryDelay = 50 * time.Millisecond, 5 * time.Second

func (f *kindWatcher) run(ctx context.Context) {
	pause := backoff.New(firstRetryDelay, maxRetryDelay)
	for ctx.Err() == nil {
		err := f.catchUp(ctx)
		// Only time spent watching resets the back-off: a list may take long to fail.
		var watched time.Duration
		if err == nil {
			began := time.Now()
			f.setReady()
			err = f.watch(ctx)
			watched = time.Since(began)
		}
		switch {
		case err == nil, ctx.Err() != nil:
			f.lastWarning = ""
		case errors.Is(err, errRenew):
			continue
		case errors.Is(err, errFenced):
			f.epochs = nil
		case errors.Is(err, errAppend):
			// The hub keeps the changes meanwhile, so a log that is full or away only slows the bridge.
			f.appendFailed(err)
			f.epochs = nil
		case errors.Is(err, errRelist), kube.Expired(err):
			slog.Debug("listing again", "kind", f.collection.GroupKind(), "reason", err)
			f.epochs.reset()
		case apierrors.IsForbidden(err), pause.Failures() >= maxTransientFailures:
			f.readFailed(ctx, err)
		case pause.Failures() == 0 && !apierrors.IsTooManyRequests(err):
			f.requestDiscovery() // The kind may have been removed, or have changed its version.
		}
		pause.WaitUnlessStable(ctx, watched)
	}
}

// readFailed reports a kind that cannot be read, and logs that fact so that matchers do not wait for its list.
func (f *kindWatcher) readFailed(ctx context.Context, err error) {
	errorsTotal.WithLabelValues("read").Inc()
	// If the hub cannot be reached at all, the catalog leader warns once for all kinds.
	var status apierrors.APIStatus
	if errors.As(err, &status) && f.lastWarning != err.Error() {
		f.lastWarning = err.Error()
		slog.Warn("a kind cannot be read; its bindings are left alone",
			"kind", f.collection.GroupKind(), "error", err)
	}
	// The hub has objects that it cannot show in this version, so what was logged of the kind is not all.
	if strings.Contains(err.Error(), "conversion webhook") {
		f.epochs.reset()
	}
	listFailed := f.epochs.version == "" && !kube.Unreachable(err)
	if !apierrors.IsForbidden(err) && !listFailed {
		return
	}
	if err := f.epochs.markUnreadable(ctx, f.baseline.Load(), err); err == nil {
		f.setReady()
	}
}

// catchUp lists the kind or resumes it, so that a watch can start.
func (f *kindWatcher) catchUp(ctx context.Context) (err error) {
	if f.epochs == nil {
		if err := f.load(ctx); err != nil {
			return err
		}
	}
	if err := f.joinHistory(ctx); err != nil {
		return err
	}
	if err := f.checkEpoch(); errors.Is(err, errRenew) {
		return f.renew(ctx)
	} else if err != nil {
		return err
	}
	if f.collection.GroupKind() == object.Secret && f.epochs.key == nil {
		f.epochs.key, err = f.digestKey(ctx)
		if err != nil {
			return err
		}
		// The key changes after a shadow run or an uninstall. Without a new list, each Secret's next digest would
		// differ from the logged one and look like an edit.
		if logged := f.epochs.loggedKeyID; logged != 0 && logged != keyID(f.epochs.key) {
			f.epochs.reset()
		}
	}
	if err := f.startDetectorWatch(ctx); err != nil {
		return err
	}
	if f.epochs.version == "" {
		return f.list(ctx)
	}
	return f.resume(ctx)
}

// load begins with what the log says of the kind.
func (f *kindWatcher) load(ctx context.Context) error {
	f.epochs = newEpochWriter(f.log, f.collection, f.witnesses)
	if err := f.epochs.loadWitnesses(ctx, f.loadedUpTo); err != nil || listedFirst(f.collection.GroupKind()) {
		return err
	}
	return f.epochs.loadPosition(ctx)
}

// joinHistory drops what the kindWatcher has from before a restore of the hub.
func (f *kindWatcher) joinHistory(ctx context.Context) error {
	if err := f.verifyHistory(ctx); err != nil || f.epochs.baseline >= f.historyBegun() {
		return err
	}
	f.epochs.reset()
	f.epochs.key, f.detector = nil, nil
	if api.IsBinding(f.collection.GroupKind()) {
		return f.awaitOtherKinds(ctx)
	}
	return nil
}

func (f *kindWatcher) list(ctx context.Context) error {
	listsTotal.WithLabelValues(f.collection.GroupKind().String()).Inc()
	baseline := f.baseline.Load()
	return f.epochs.list(ctx, baseline, func(visit func([]byte) error) (string, error) {
		f.detector.reset()
		version, err := f.hub.List(ctx, kube.Query{Collection: f.collection}, func(raw []byte) error {
			f.detector.observe("", raw)
			return visit(raw)
		})
		// This shows that all pages are of one history, and takes a witness that reaches the list's version.
		if err == nil {
			err = f.verifyHistory(ctx)
		}
		if err == nil && baseline < f.historyBegun() {
			err = errRelist
		}
		return version, err
	})
}

// resume checks that the kind has reached the logged resourceVersion, since the hub would otherwise accept the watch
// and send nothing. That is for a kind with a store of its own, and for a position that has no witnesses.
func (f *kindWatcher) resume(ctx context.Context) error {
	newest, err := f.hub.ResourceVersion(ctx, f.collection)
	if err != nil {
		return err
	}
	if kube.Older(newest, f.epochs.version) {
		return errRelist
	}
	return f.epochs.resume(ctx)
}

func (f *kindWatcher) watch(ctx context.Context) error {
	changes, after := make(chan kube.Change, 16), f.epochs.version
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

// record logs changes until the channel is closed, and a position marker soon after each.
func (f *kindWatcher) record(ctx context.Context, changes <-chan kube.Change) error {
	var due <-chan time.Time
	var marked time.Time
	for urgent := false; ; {
		select {
		case c, open := <-changes:
			if !open {
				return f.epochs.position(ctx)
			}
			f.pauseIfDetectorWrote(ctx, c)
			logged, err := f.epochs.change(ctx, c)
			if err != nil {
				return err
			}
			// A position marker counts the events before it, which lets a matcher notice a lost one, and holds their
			// witness. So it follows at once, though at most once a second. After a bookmark or a change of status it
			// only shortens a restart, and can wait.
			if logged && !urgent {
				due, urgent = time.After(time.Second-time.Since(marked)), true
			} else if due == nil {
				due = time.After(30 * time.Second)
			}
		case <-due:
			due, urgent, marked = nil, false, time.Now()
			if err := f.epochs.position(ctx); err != nil {
				return err
			}
		case <-f.woken:
			if err := f.checkEpoch(); err != nil {
				return err
			}
		}
	}
}
