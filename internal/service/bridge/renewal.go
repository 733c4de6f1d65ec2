package bridge

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A renewal lists a kind for a routine baseline while its watch goes on, so that no edit waits for the list.
//
// A matcher takes a listed object for the truth. So if the watch has shown a newer version, that is listed in its
// place, and an object whose deletion it has shown is left out. No position is logged until the list is complete, so
// a bridge that takes the kind over lists it again.
type renewal struct {
	*kindWatcher

	mu sync.Mutex
	// watched has the last change of each object that the list had yet to reach.
	watched map[object.Key]kube.Change
	// listed has the hashes of the keys that it has reached.
	listed map[uint64]bool
	newest *event.WriteWitness
}

func newRenewal(f *kindWatcher) *renewal {
	return &renewal{kindWatcher: f, watched: map[object.Key]kube.Change{}, listed: map[uint64]bool{}}
}

// renew leaves the kind to an ordinary list if it fails.
func (f *kindWatcher) renew(ctx context.Context) (err error) {
	defer func() {
		if err != nil {
			f.epochs.reset()
		}
	}()
	listsTotal.WithLabelValues(f.collection.GroupKind().String()).Inc()
	// This marker's counts show a matcher whether it has all of the last epoch.
	if err := f.epochs.mark(ctx, event.Marker_TYPE_POSITION); err != nil {
		return err
	}
	// The watch's position is of the last baseline's history, so a restore ends the renewal.
	last, baseline := f.epochs.baseline, f.baseline.Load()
	if last < f.historyBegun() {
		return errRelist
	}
	err = f.epochs.begin(ctx, &event.Marker{Type: event.Marker_TYPE_LIST, Baseline: baseline, Renewal: true})
	if err != nil {
		return err
	}
	r := newRenewal(f)
	if err := r.run(ctx, last); err != nil {
		return err
	}
	if last < f.historyBegun() {
		return errRelist
	}
	if !kube.Older(r.newest.GetResourceVersion(), f.epochs.write.GetResourceVersion()) {
		f.epochs.write = cmp.Or(r.newest, f.epochs.write)
	}
	f.witnesses.add(f.collection.GroupKind(), f.epochs.epoch, f.epochs.write, nil)
	return f.epochs.mark(ctx, event.Marker_TYPE_LISTED)
}

// run returns once the list is complete, or either it or the watch has failed. The watch's position is of that baseline.
func (r *renewal) run(ctx context.Context, baseline uint64) error {
	query := kube.Query{Collection: r.collection}
	group, running := errgroup.WithContext(ctx)
	watching, stopWatching := context.WithCancel(running)
	defer stopWatching()
	group.Go(func() error {
		for {
			// Only this goroutine moves the version.
			err := r.hub.Watch(watching, query, r.epochs.version, func(c kube.Change) error { return r.noteChange(ctx, c) })
			if watching.Err() != nil && !errors.Is(err, errAppend) {
				return nil
			} else if err != nil {
				return err
			}
			backoff.Sleep(watching, firstRetryDelay)
			// The watch may have ended for a restore.
			if err := r.verifyHistory(watching); watching.Err() == nil && (err != nil || baseline < r.historyBegun()) {
				return cmp.Or(err, errRelist)
			}
		}
	})
	group.Go(func() error {
		defer stopWatching()
		if _, err := r.hub.List(running, query, func(raw []byte) error { return r.noteListed(ctx, raw) }); err != nil {
			return err
		}
		return r.verifyHistory(running) // This shows that all pages are of one history.
	})
	return group.Wait()
}

func (r *renewal) noteChange(ctx context.Context, c kube.Change) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pauseIfDetectorWrote(ctx, c)
	key := witnessOf(r.collection, c.Object, false).GetRef().Key()
	if c.Type != watch.Bookmark && !r.listed[r.hash(key)] {
		r.watched[key] = c
	}
	_, err := r.epochs.change(ctx, c)
	return err
}

func (r *renewal) noteListed(ctx context.Context, raw []byte) error {
	found := witnessOf(r.collection, raw, false)
	key := found.GetRef().Key()
	r.mu.Lock()
	defer r.mu.Unlock()
	c, changed := r.watched[key]
	delete(r.watched, key)
	r.listed[r.hash(key)] = true
	switch {
	case !changed || kube.Older(c.ResourceVersion(), found.GetResourceVersion()):
		if !kube.Older(found.GetResourceVersion(), r.newest.GetResourceVersion()) {
			r.newest = found
		}
	case c.Type == watch.Deleted:
		return nil
	default:
		raw = c.Object
	}
	_, err := r.epochs.append(ctx, raw, &event.Change{Listed: true})
	return err
}

func (r *renewal) hash(key object.Key) uint64 { return maphash.Comparable(r.epochs.seed, key) }
