package agent

import (
	"context"
	"errors"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/agent/copies"
)

// A worker carries out work. It is safe for concurrent use, on different keys.
type worker struct {
	hub       transport.Transport
	member    *member
	discovery *discovery
	cache     *copyCache
	// watch returns once a kind's copies are in the cache, and kept up to date there.
	watch func(context.Context, *object.Ref) error
	// userOf is usage.Tracker.UserOf.
	userOf func(object.Key) (pod string, known bool)
}

// A task is one work under way.
type task struct {
	*worker
	decision *event.Decision
	work     *event.Work
	// ref is how the copy is reached in the member.
	ref *object.Ref
	// body is the rendered object, once it is known.
	body []byte
}

var errChanged = &transport.DeclinedError{
	Result: event.WorkResult_RESULT_STALE, Obstacle: event.WorkResult_OBSTACLE_TRANSIENT,
	Message: "the copy has changed since the decision",
}

func waitingFor(what string) *transport.DeclinedError {
	return &transport.DeclinedError{Result: event.WorkResult_RESULT_WAITING, Message: "it waits for " + what}
}

func (w *worker) carryOut(ctx context.Context, order event.Order) {
	began := time.Now()
	err := w.attempt(ctx, order.Decision)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		w.member.noteError(err)
		slog.Debug("work was not carried out",
			"cluster", order.GetWork().GetCluster(), "object", order.Key(), "error", err)
	}
	w.hub.Send(transport.Message{Report: transport.ResultOf(order, err), Took: time.Since(began)})
}

// rereads is how often a copy is read again when its status changes between a read and the write that rests on it.
const rereads = 4

func (w *worker) attempt(ctx context.Context, d *event.Decision) (err error) {
	t := &task{worker: w, decision: d, work: d.GetWork()}
	if err := w.member.checkReach(d.Key()); err != nil {
		return err
	}
	for try := 0; try <= rereads; try++ {
		switch t.work.GetVerb() {
		case event.Work_VERB_APPLY:
			err = t.apply(ctx, try > 0)
		case event.Work_VERB_REMOVE, event.Work_VERB_RELEASE:
			err = t.remove(ctx)
		case event.Work_VERB_SUSPEND, event.Work_VERB_RESUME:
			err = t.noteSuspension(ctx)
		default:
			err = errors.New("this agent does not know that verb: upgrade it")
		}
		if !apierrors.IsConflict(err) {
			break
		}
	}
	return err
}

// readCopy reads the object, which is nil if there is none. Unless it is as the work assumes, it is reported as it is.
func (t *task) readCopy(ctx context.Context) (*copies.Object, error) {
	o, err := t.member.get(ctx, t.ref)
	switch uid, digest := t.work.GetSeenUid(), t.work.GetSeenDigest(); {
	case err != nil:
		return nil, err
	case o != nil && o.Fault != nil:
		return nil, o.Fault
	case t.owns(o) && (o.UID != uid || o.Mark.Digest != digest):
		return nil, t.dispute(o)
	case !t.owns(o) && uid != "":
		t.cache.reportAbsent(t.ref, state{uid: uid, digest: digest, envelope: t.envelope()})
		return nil, errChanged
	}
	return o, nil
}

// owns reports whether an object, which may be nil, is a copy of the subject and not of another template.
func (t *task) owns(o *copies.Object) bool { return o.Listed() && o.Mark.Envelope == t.envelope() }

// dispute reports a copy that the work has wrong, and returns the error that ends the work.
func (t *task) dispute(o *copies.Object) error {
	t.cache.note(o.Ref, o.ResourceVersion, t.member.observe(o), disputed)
	return errChanged
}
