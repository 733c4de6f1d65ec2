package courier

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/brake"
	"github.com/swell-io/swell/internal/event"
)

// A member is what outlasts the sessions with one cluster.
type member struct {
	*Courier
	name  string
	brake *brake.Brake
	waits *waits

	cluster atomic.Pointer[api.Member]
	// voided is the log position up to which an epoch is no good.
	voided atomic.Uint64
	// asked says that a matcher wants to hear of the member.
	asked atomic.Bool
	// review wakes the session, or the wait for the next; dirty wakes the keeper of the Cluster's status.
	review, dirty signal

	// What the Cluster's status should say. Each is nil until it is known.
	ready atomic.Pointer[metav1.Condition]
	facts atomic.Pointer[facts]
}

func newMember(c *Courier, cluster *api.Member) *member {
	m := &member{
		Courier: c, name: cluster.Name, waits: newWaits(), review: newSignal(), dirty: newSignal(),
		brake: brake.New(c.config.BrakeShare, c.config.BrakeFloor, heldBy(cluster)),
	}
	m.cluster.Store(cluster)
	showMetrics(m.name)
	return m
}

func (m *member) update(cluster *api.Member) {
	if old := m.cluster.Load(); cluster.UID == old.UID {
		m.cluster.Store(cluster)
		m.dirty.raise()
		if routeTo(cluster) != routeTo(old) {
			m.review.raise()
		}
	}
}

// void is for one goroutine.
func (m *member) void(position uint64) {
	m.voided.Store(max(m.voided.Load(), position))
	m.review.raise()
}

// run holds one session after another until ctx is done.
func (m *member) run(ctx context.Context) {
	var keeper sync.WaitGroup
	defer keeper.Wait()
	keeper.Go(func() { m.keepStatus(ctx) })

	pause, told := backoff{slowest: 10 * time.Second}, false
	for ctx.Err() == nil {
		began := time.Now()
		surveyed, err := m.visit(ctx)
		if ctx.Err() != nil {
			return
		}
		if surveyed && time.Since(began) > lasting {
			pause.failures = 0
		}
		var away *absence
		if !errors.As(err, &away) {
			slog.Info("a member will be surveyed again", "cluster", m.name, "reason", err)
			told = false
			sleep(ctx, pause.next())
			continue
		}
		m.setReady(metav1.ConditionFalse, away.reason, away.Error())
		told = told && !surveyed
		// Only another way to the member cuts the pause short.
		route := routeTo(m.cluster.Load())
		for until := time.Now().Add(pause.next()); time.Now().Before(until) && route == routeTo(m.cluster.Load()); {
			if m.asked.Swap(false) || !told {
				_, err := m.log.Append(ctx, (&event.Survey{Type: event.Survey_TYPE_UNREACHABLE, Cluster: m.name, Error: away.Error()}).Event())
				told = err == nil
			}
			if !m.review.await(ctx, time.Until(until)) {
				return
			}
		}
	}
}

// visit holds one session, and returns whether it began a survey and why it ended.
func (m *member) visit(ctx context.Context) (surveyed bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cluster := m.cluster.Load()
	route := routeTo(cluster)
	if route.leaving && !route.purge {
		return false, m.dismiss(ctx)
	}
	link, err := m.connect(ctx, route)
	if err != nil {
		return false, err
	}
	s := newSession(m, link, cancel)
	err = s.run(ctx)
	return s.epoch != 0, err
}

func (m *member) setReady(status metav1.ConditionStatus, reason, message string) {
	old := m.ready.Swap(&metav1.Condition{Type: api.ClusterReady, Status: status, Reason: reason, Message: message})
	m.dirty.raise()
	if status == metav1.ConditionTrue {
		memberReady.WithLabelValues(m.name).Set(1)
	} else {
		memberReady.WithLabelValues(m.name).Set(0)
	}
	switch {
	case old != nil && old.Reason == reason && (status == metav1.ConditionFalse || old.Message == message):
	case status == metav1.ConditionFalse:
		slog.Warn("a member gets no work", "cluster", m.name, "reason", reason, "error", message)
	case message != allWell:
		slog.Warn("a member is ready in part", "cluster", m.name, "detail", message)
	default:
		slog.Info("a member is ready", "cluster", m.name)
	}
}
