package pods

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A following watches a family's pods, and follows the log of each. All but follow is for the watch's goroutine.
type following struct {
	*reader
	// end stops it all.
	end   context.CancelCauseFunc
	tasks sync.WaitGroup
	// slots has an entry for each log that is open.
	slots chan struct{}
	pods  map[object.Key]*followedPod
	// listed says that the first list has ended. A pod that comes later is read from its first line.
	listed bool
}

// A followedPod is how the watch tells a pod's goroutine of changes.
type followedPod struct {
	uid string
	// now is nil once the pod is gone, or no longer the family's.
	now     atomic.Pointer[pod]
	changed wake.Signal
	stop    context.CancelFunc
}

func (p *followedPod) set(now *pod) {
	p.now.Store(now)
	p.changed.Raise()
}

// followAll returns why it cannot go on.
func (r *reader) followAll(ctx context.Context) error {
	q, err := r.family.podQuery(r.options.GetPod())
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	f := &following{
		reader: r, end: end, slots: make(chan struct{}, event.MaxFollowed), pods: map[object.Key]*followedPod{},
	}
	watch := &kube.Follower{
		Query: q,
		Visit: func(key object.Key, raw []byte, deleted bool) {
			if deleted {
				f.drop(key)
			} else {
				f.see(ctx, readPod(raw, r.options.GetContainer()))
			}
		},
		Listed: func(seen map[object.Key]bool, _ string) {
			for key := range f.pods {
				if !seen[key] {
					f.drop(key)
				}
			}
			f.listed = true
		},
	}
	watch.Run(ctx, r.server.member.Client, 10*time.Second, func(err error) bool {
		if apierrors.IsForbidden(err) {
			end(explain("list and watch pods", err))
		}
		return true
	})
	f.tasks.Wait()
	return context.Cause(ctx)
}

func (f *following) drop(key object.Key) {
	if p := f.pods[key]; p != nil {
		p.set(nil)
		// A pod that was deleted has last lines to read. One that was only orphaned would go on.
		const lastLines = 10 * time.Second
		time.AfterFunc(lastLines, p.stop)
		delete(f.pods, key)
	}
}

func (f *following) see(ctx context.Context, p pod) {
	own, err := f.family.descends(ctx, p.identity, p.owners, f.family.copy)
	if err != nil {
		f.end(fmt.Errorf("the owners of a pod cannot be read: %w", err))
	}
	followed := f.pods[p.key]
	if followed != nil && own && followed.uid == p.uid {
		followed.set(&p)
		return
	}
	f.drop(p.key)
	if !own {
		return
	}
	ctx, stop := context.WithCancel(ctx)
	followed = &followedPod{uid: p.uid, changed: wake.New(), stop: stop}
	followed.set(&p)
	f.pods[p.key] = followed
	q := f.firstQuery(p)
	if f.listed || p.run == 0 {
		q.Tail, q.SinceSeconds = nil, 0
	}
	f.tasks.Go(func() { f.follow(ctx, followed, q) })
}

// follow reads each run of a pod's container, until the pod is gone.
//
// A stream can end while its container runs, and the status can lag behind the node. So each later stream begins at
// the time of the last line, and none repeats a line.
func (f *following) follow(ctx context.Context, followed *followedPod, q kube.LogQuery) {
	var last time.Time
	var read int64 // The last run that was read.
	var said string
	say := func(p *pod, kind event.LogLine_Type, text string) {
		if text != said {
			said = text
			f.remark(ctx, *p, kind, text)
		}
	}
	for retry := backoff.New(time.Second, 30*time.Second); ctx.Err() == nil; {
		wait := time.Hour
		switch p := followed.now.Load(); {
		case p == nil:
			return
		case p.missing != "":
			say(p, event.LogLine_TYPE_ERROR, p.missing)
		case p.run == 0:
			say(p, event.LogLine_TYPE_NOTE, "it has not started: "+p.waitsFor)
		case p.run != read || p.running:
			if read != 0 && p.run != read {
				say(p, event.LogLine_TYPE_NOTE, fmt.Sprintf("it was restarted (restart %d)", p.run-1))
				retry.Reset()
			}
			began := time.Now()
			var err error
			last, err = f.streamInTurn(ctx, followed, q, last)
			switch {
			case apierrors.IsForbidden(err):
				f.end(err)
			case err != nil && !apierrors.IsNotFound(err) && followed.now.Load() != nil:
				say(p, event.LogLine_TYPE_ERROR, err.Error())
			case err == nil:
				read = p.run
			}
			q = resumed(q, last, began, err == nil)
			wait = retry.Next()
		}
		followed.changed.Await(ctx, wait)
	}
}

// resumed returns the query for what follows a stream, which began at a time and may have been read to its end.
func resumed(q kube.LogQuery, lastLine, began time.Time, whole bool) kube.LogQuery {
	if lastLine.IsZero() && whole && (q.Tail != nil || q.SinceSeconds > 0) {
		lastLine = began
	}
	if !lastLine.IsZero() {
		q.Tail, q.SinceSeconds, q.SinceTime = nil, 0, lastLine
	}
	return q
}

// streamInTurn waits until fewer than event.MaxFollowed logs are open.
func (f *following) streamInTurn(
	ctx context.Context, followed *followedPod, q kube.LogQuery, after time.Time,
) (time.Time, error) {
	for slow := time.After(2 * time.Second); ; {
		select {
		case f.slots <- struct{}{}:
			defer func() { <-f.slots }()
			if p := followed.now.Load(); p != nil { // Another pod may have its name by now.
				return f.stream(ctx, *p, q, after)
			}
			return after, nil
		case <-slow:
			if p := followed.now.Load(); p != nil {
				f.remark(ctx, *p, event.LogLine_TYPE_NOTE,
					fmt.Sprintf("it waits, since %d pods are followed already: --pod picks one", event.MaxFollowed))
			}
		case <-ctx.Done():
			return after, context.Cause(ctx)
		}
	}
}
