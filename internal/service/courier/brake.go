package courier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/keyqueue"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A brakeRelay logs the inputs of one member's brake. The brake itself is the core's: see package delivery.
type brakeRelay struct {
	cluster   string
	hub       *kube.Client
	log       *eventlog.Log
	share     float64
	floor     int
	protected []string
	status    *statusWriter

	queue   keyqueue.Queue[object.Key]
	workers *keyqueue.Pool[object.Key]
	// review has the Cluster looked at for an approval. None is logged until the log has the brake's setup.
	review wake.Signal
	setUp  atomic.Bool

	mu sync.Mutex
	// recent is when removals of older copies were requested while the brake was off, oldest first. A new brake starts
	// from their number, so that a baseline does not let another share of the copies go.
	recent []time.Time
}

func newBrakeRelay(
	cluster string, hub *kube.Client, log *eventlog.Log, config Config, status *statusWriter,
) *brakeRelay {
	return &brakeRelay{
		cluster: cluster, hub: hub, log: log, share: config.BrakeShare, floor: config.BrakeFloor, status: status,
		protected: config.ProtectedKinds, workers: keyqueue.NewPool[object.Key](config.WorkSyncs), review: wake.New(),
	}
}

// announce logs the start of a resync, or that the member is unreachable, together with the brake's setup.
func (b *brakeRelay) announce(ctx context.Context, r *event.Resync) (position uint64, err error) {
	r.Cluster = b.cluster
	held := b.status.held.Load()
	r.Brake = &event.BrakeSetup{
		Share: b.share, Floor: uint32(b.floor), ProtectedKinds: b.protected,
		Held: held.count, On: held.brakeOn, Recent: uint32(b.countRecent()),
	}
	position, err = b.log.Append(ctx, r.Event())
	if err == nil {
		b.setUp.Store(true)
		b.review.Raise()
	}
	return position, err
}

// countRecent adds requests to those within the brake's window, and returns how many there are.
func (b *brakeRelay) countRecent(requests ...time.Time) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	expired, _ := slices.BinarySearchFunc(b.recent, time.Now().Add(-delivery.BrakeWindow), time.Time.Compare)
	b.recent = append(b.recent[expired:], requests...)
	return len(b.recent)
}

// relay answers a work with a brake event. A request comes with its session. If the event is lost, the work comes
// again.
func (b *brakeRelay) relay(ctx context.Context, order event.Order, s *session) {
	e := &event.BrakeEvent{Cluster: b.cluster, Ref: order.GetSubject().GetRef(), Decision: order.Sequence}
	run := func() {
		switch work := order.GetWork(); {
		case work.GetVerb() == event.Work_VERB_SHOW_HELD:
			e.Type, e.Held, e.Revision = event.BrakeEvent_TYPE_SHOWN, work.GetHeld().GetCount(), work.GetHeld().GetRevision()
			b.status.setHeld(work.GetHeld())
		case work.GetVerb() == event.Work_VERB_WITHDRAW_REMOVAL:
			e.Type = event.BrakeEvent_TYPE_WITHDRAWAL
		case s == nil:
			return
		default:
			began := time.Now()
			if err := b.request(order, s, e); err != nil {
				s.Send(transport.Message{Report: transport.ResultOf(order, err), Took: time.Since(began)})
				return
			}
		}
		if _, err := b.log.Append(ctx, e.Event()); err != nil {
			slog.Debug("a brake event could not be logged", "cluster", b.cluster, "error", err)
		}
	}
	key := order.Key()
	b.queue.Add(keyqueue.Job[object.Key]{Key: key, Pool: b.workers, Group: key.Kind.String(), Bulk: order.Bulk, Run: run})
}

// request fills in a request's event. It fails for one whose causes no longer hold, so that it does not count. While
// the brake is on they are not checked, so that the alarm soon has all removals. They are before each deletion.
func (b *brakeRelay) request(order event.Order, s *session, e *event.BrakeEvent) error {
	work, r := order.GetWork(), order.GetWork().GetRequest()
	var checks errgroup.Group
	for ref, deleted := range map[*object.Ref]*bool{r.GetNamespace(): &e.NamespaceDeleted, r.GetCrd(): &e.CrdDeleted} {
		checks.Go(func() (err error) {
			*deleted, err = b.tookTemplate(s.ctx, r, ref)
			return err
		})
	}
	if !work.GetBrakeOn() {
		checks.Go(func() error { return s.Confirm(s.ctx, order.Decision) })
	}
	if err := checks.Wait(); err != nil {
		return err
	}
	switch now := time.Now(); {
	case work.GetBrakeOn() || r.GetHold() != event.Hold_HOLD_UNSPECIFIED:
		workSeconds.WithLabelValues(b.cluster, event.WorkResult_RESULT_HELD.Word()).Observe(0)
	case !r.GetUncounted() && !delivery.ShortLived(r, now):
		b.countRecent(now)
	}
	copies := s.copies.Load()
	e.Type, e.Uid, e.Request = event.BrakeEvent_TYPE_REQUEST, work.GetSeenUid(), r
	e.Copies, e.Created = uint32(copies.All-copies.Namespaces), uint32(copies.Appeared)
	return nil
}

// tookTemplate asks the hub about a request's Namespace or CRD, which may be nil.
// A matcher cannot tell that, since the watches of different kinds share no order.
func (b *brakeRelay) tookTemplate(ctx context.Context, r *event.RemovalRequest, ref *object.Ref) (bool, error) {
	if ref == nil {
		return false, nil
	}
	raw, err := b.hub.Get(ctx, ref)
	if errors.Is(err, kube.ErrAbsent) {
		return r.TookTemplate(nil), nil
	} else if err != nil {
		return false, fmt.Errorf("cannot confirm the removal at the hub: reading %s: %w", api.Title(ref.Key()), err)
	}
	meta := gjson.GetBytes(raw, "metadata")
	return r.TookTemplate(&object.Meta{
		Deleting: meta.Get("deletionTimestamp").Exists(), Created: meta.Get("creationTimestamp").Time().Unix(),
	}), nil
}

// relayApprovals logs each approval that the Cluster gets, and then takes it off, so that it approves nothing later.
func (b *brakeRelay) relayApprovals(ctx context.Context, current func() *api.Member) {
	for pause, logged := time.Hour, ""; b.review.Await(ctx, pause); {
		cluster := current()
		approval, approved := cluster.Annotations[api.ApproveAnnotation]
		pause = time.Hour
		if !approved || !b.setUp.Load() {
			continue
		}
		pause = time.Second // The Cluster's next change ends this.
		if approval != logged {
			if err := b.logApproval(ctx, approval); err != nil {
				continue
			}
			logged = approval
		}
		if b.log.Writable() {
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, api.ApproveAnnotation)
			_, err := b.hub.Patch(ctx, clusters.At("", b.cluster), cluster.ResourceVersion, patch)
			b.status.complain(ctx, err)
		}
	}
}

func (b *brakeRelay) logApproval(ctx context.Context, approval string) error {
	parsed, err := api.ParseApproval(approval)
	if err != nil {
		slog.Warn("an approval is ignored", "cluster", b.cluster, "annotation", api.ApproveAnnotation, "error", err)
		return nil
	}
	held := b.status.held.Load().count
	e := &event.BrakeEvent{Type: event.BrakeEvent_TYPE_APPROVAL, Cluster: b.cluster, Approval: approval}
	if _, err := b.log.Append(ctx, e.Event()); err != nil || held == 0 {
		return err
	}
	slog.Info("removals are approved", "cluster", b.cluster, "removals", held, "keep", parsed.Keep)
	if parsed.Narrowed() {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.recent = nil
	return nil
}
