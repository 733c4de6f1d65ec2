package courier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/copies"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/keyqueue"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// A verdict is an error that is no failure, and has a result of its own.
type verdict struct {
	result  event.Receipt_Result
	message string
}

func (v *verdict) Error() string { return v.message }

func waitingFor(what string) error {
	return &verdict{event.Receipt_RESULT_WAITING, "it waits for " + what}
}

var (
	errPaused = errors.New("writing is paused, or NATS is away")
	errUnseen = &verdict{event.Receipt_RESULT_STALE, "the copy has changed since the decision"}
	errHeld   = &verdict{event.Receipt_RESULT_HELD, "too many removals at once: it waits for `swell approve`"}
)

// passing reports whether err is a race, an outage or a plea for patience, which later work settles.
func passing(err error) bool {
	return errors.Is(err, kube.ErrStale) || errors.Is(err, errPaused) || errors.Is(err, kube.ErrAbsent) || kube.Unreachable(err) ||
		errors.Is(err, context.DeadlineExceeded) || apierrors.IsNotFound(err) || apierrors.IsConflict(err) ||
		apierrors.IsTooManyRequests(err) || apierrors.IsUnauthorized(err)
}

func (s *session) poolFor(kind object.Kind) *keyqueue.Pool[slot] {
	if kind == api.Namespace {
		return s.namespacers
	}
	return s.workers
}

func (s *session) enqueue(ctx context.Context, order event.Order) {
	key := order.Key()
	s.queue.Add(keyqueue.Job[slot]{
		Key: slot{key, jobWork}, Pool: s.poolFor(key.Kind), Group: key.Kind.String(), Bulk: order.Bulk,
		Run: func() { s.carryOut(ctx, order) },
	})
}

func (s *session) carryOut(ctx context.Context, order event.Order) {
	began, held := time.Now(), s.brake.Held()
	err := s.attempt(ctx, order.Decision)
	if ctx.Err() != nil {
		return
	}
	if s.brake.Held() != held {
		s.dirty.raise()
	}
	r := &event.Receipt{Result: event.Receipt_RESULT_DONE, Position: order.GetPosition(), Decision: order.Sequence, Digest: order.GetWork().GetDigest()}
	if err != nil {
		r.Result, r.Message = event.Receipt_RESULT_FAILED, brief(err.Error())
		if v, ok := errors.AsType[*verdict](err); ok {
			r.Result = v.result
		} else if passing(err) {
			r.Result = event.Receipt_RESULT_STALE
		}
		s.troubled(err)
		slog.Debug("work was not carried out", "cluster", s.name, "object", order.Key(), "error", err)
	}
	s.report(&event.Report{Ref: order.GetSubject().GetRef(), Receipt: r})
	workSeconds.WithLabelValues(s.name, r.GetResult().Word()).Observe(time.Since(began).Seconds())
}

// A task is one work under way.
type task struct {
	*session
	decision *event.Decision
	work     *event.Work
	// ref is how the copy is reached in the member.
	ref *object.Ref
	// body is the rendered object, once it is known.
	body []byte
}

// rereads is how often a copy is read again when its status moves between a read and the write that rests on it.
const rereads = 4

func (s *session) attempt(ctx context.Context, d *event.Decision) (err error) {
	if !s.log.Writable() {
		return errPaused
	}
	t := &task{session: s, decision: d, work: d.GetWork()}
	var act func(context.Context, bool) error
	switch t.work.GetVerb() {
	case event.Work_VERB_APPLY:
		act = t.apply
	case event.Work_VERB_REMOVE, event.Work_VERB_RELEASE:
		act = t.remove
	default:
		return errors.New("this courier does not know that verb: upgrade it")
	}
	for try := 0; ; try++ {
		if err = act(ctx, try > 0); !apierrors.IsConflict(err) || try == rereads {
			return err
		}
	}
}

// get returns nil for an object that does not exist.
func (s *session) get(ctx context.Context, ref *object.Ref) (*copies.Object, error) {
	raw, err := s.client.Get(ctx, ref)
	if errors.Is(err, kube.ErrAbsent) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read it in the member: %w", err)
	}
	return s.read(ref, raw), nil
}

// look reads the object. Unless it is as the work has seen it, the matcher is told how it is.
func (t *task) look(ctx context.Context) (*copies.Object, error) {
	o, err := t.get(ctx, t.ref)
	switch uid, digest := t.work.GetSeenUid(), t.work.GetSeenDigest(); {
	case err != nil:
		return nil, err
	case o != nil && o.Fault != nil:
		return nil, o.Fault
	case o.Listed() && (o.UID != uid || o.Mark.Digest != digest):
		t.ledger.note(o.Ref, o.ResourceVersion, t.holding(o), disputed)
		return nil, errUnseen
	case !o.Listed() && uid != "":
		t.ledger.deny(t.ref, uid, digest)
		return nil, errUnseen
	}
	return o, nil
}
