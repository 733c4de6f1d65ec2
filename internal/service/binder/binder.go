// Package binder carries out decisions at the hub and logs what came of each.
//
// It keeps no state and never retries: every write is conditional on what its decision assumed,
// so one that is stale, repeated or out of order changes nothing, and the matcher decides again.
package binder

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/keyqueue"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/tracing"
	"github.com/swell-io/swell/internal/infra/webhook"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// Config says which decisions are carried out, and how many at once.
type Config struct {
	// Namespaced and ClusterScoped are the numbers of workers that the kinds of each scope share.
	Namespaced, ClusterScoped int
	// Status is the number of workers that write status.
	Status int
	// Kinds gives a kind workers of its own. The keys are Kind.group in lower case.
	Kinds map[string]int
	// Shares are the kinds whose decisions this binder takes. There is at least one.
	Shares []event.Share
}

// Webhook calls and Events have their own workers, so that a slow webhook or a flood of Events delays no binding.
const (
	webhookWorkersPerKind = 8
	eventWorkers          = 2
)

// shutdownGrace is how long the writes in progress may take to finish when the binder stops.
const shutdownGrace = 5 * time.Second

// A queueKey is never worked on by two workers at once, and its newest decision replaces one that still waits. An
// Event has a key of its own, so that it does not replace the decision about its object.
type queueKey struct {
	key    object.Key
	notice string
}

type pool = keyqueue.Pool[queueKey]

// A Binder runs once.
type Binder struct {
	hub      *kube.Client
	log      *eventlog.Log
	webhooks *webhook.Client
	config   Config

	queue     keyqueue.Queue[queueKey]
	pools     map[string]*pool
	joined    atomic.Bool
	warnLimit rate.Sometimes

	// policies has the latest check of each policy at the hub, by the policy's fingerprint.
	policies *lru.Cache[uint64, *policyCheck]
	outcomes *reporter
}

// New returns a binder.
func New(hub *kube.Client, log *eventlog.Log, webhooks *webhook.Client, config Config) *Binder {
	showMetrics()
	policies, _ := lru.New[uint64, *policyCheck](1024) // Only a size below one fails.
	return &Binder{
		hub: hub, log: log, webhooks: webhooks, config: config, policies: policies,
		pools: map[string]*pool{}, outcomes: &reporter{writer: log.Writer()},
		warnLimit: rate.Sometimes{Interval: time.Minute},
	}
}

// Unready says why the binder takes no work; "" if it does.
func (b *Binder) Unready() string {
	if !b.joined.Load() {
		return "the binder has not joined the decisions stream"
	}
	return ""
}

// Run works until ctx is done. It then finishes the decisions in progress, and reports those that have not started as
// stale, so that the matcher sends them to another binder at once.
func (b *Binder) Run(ctx context.Context) error {
	orders, failed := make(chan eventlog.Item[event.Order]), make(chan error, len(b.config.Shares))
	for _, share := range b.config.Shares {
		feed, err := b.log.Work(ctx, share)
		if err != nil {
			return err
		}
		go func() { failed <- forward(ctx, feed, share, orders) }()
	}
	b.joined.Store(true)
	defer b.joined.Store(false)

	// Reporting outlasts writing, so that the last writes get their outcomes.
	reporting, stopReporting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopReporting()
	writing, stopWriting := context.WithCancel(reporting)
	defer stopWriting()
	defer func() {
		defer time.AfterFunc(shutdownGrace, stopWriting).Stop()
		defer time.AfterFunc(shutdownGrace+time.Second, stopReporting).Stop()
		unstarted := b.queue.Close()
		stopWriting()
		for _, job := range unstarted {
			job.Run() // Writing is cancelled, so this only reports the decision as stale.
		}
		b.outcomes.flush(reporting)
	}()

	// The matcher limits how many decisions are outstanding, so all can be queued here, where urgent ones pass the
	// rest.
	for {
		select {
		case err := <-failed:
			return err
		case item := <-orders:
			b.enqueue(writing, reporting, item.Value, item.Trace)
		}
	}
}

// forward passes on the decisions about a share's kinds, until ctx is done.
func forward(
	ctx context.Context, feed *eventlog.Feed[event.Order], share event.Share, orders chan<- eventlog.Item[event.Order],
) error {
	for {
		var item eventlog.Item[event.Order]
		select {
		case item = <-feed.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if item.Err != nil {
			return item.Err
		}
		if order := item.Value; order.GetSubject() != nil && order.GetWork() == nil && share.Has(order.Key().Kind) {
			select {
			case orders <- item:
			case <-ctx.Done():
			}
		}
	}
}

func (b *Binder) enqueue(writing, reporting context.Context, order event.Order, parent trace.SpanContext) {
	received := time.Now()
	b.queue.Add(keyqueue.Job[queueKey]{
		Key:   queueKey{order.Key(), order.GetNotice().GetReason() + order.GetNotice().GetMessage()},
		Pool:  b.poolFor(order.Decision),
		Group: order.Key().Kind.String(),
		Bulk:  order.Bulk,
		Run: func() {
			if order.GetNotice() != nil {
				b.raiseEvent(writing, order.Decision)
				b.updateQueueDepth()
				return
			}
			span := tracing.Child(parent, spanName(order.Decision), order.Key())
			outcome := b.carryOut(writing, order, received)
			endSpan(span, outcome)
			waiting := b.updateQueueDepth()
			b.outcomes.report(reporting, outcome, order.Bulk && waiting > 0)
		},
	})
	b.updateQueueDepth()
}

func spanName(d *event.Decision) string {
	switch {
	case d.WritesStatus():
		return "binder.status"
	case d.GetReservation() != nil:
		return "binder.reserve"
	case len(d.GetWrites()) == 0:
		return "binder.ask"
	}
	return "binder.write"
}

func endSpan(span tracing.Span, o *event.Outcome) {
	if !span.Recording() {
		return
	}
	span.Set("swell.result", o.GetResult().Word())
	span.Set("swell.message", o.GetError())
	var failure error
	if o.GetResult() == event.Outcome_RESULT_FAILED {
		failure = errors.New(o.GetError())
	}
	span.End(failure)
}

// updateQueueDepth sets the metric, and returns how many decisions wait for a worker.
func (b *Binder) updateQueueDepth() int {
	waiting, _ := b.queue.Len()
	queueDepth.WithLabelValues().Set(float64(waiting))
	return waiting
}

func (b *Binder) poolFor(d *event.Decision) *pool {
	key := d.Key()
	kind := strings.ToLower(key.Kind.String())
	name, workers := api.ScopeOf(key.Namespace).Binding.Kind, b.config.Namespaced
	switch own, ok := b.config.Kinds[kind]; {
	case d.GetNotice() != nil:
		name, workers = "Events", eventWorkers
	case d.WritesStatus():
		name, workers = "Status", b.config.Status
	case len(d.GetQuestions()) > 0:
		name, workers = "Questions about "+kind, webhookWorkersPerKind
	case ok:
		name, workers = kind, own
	case key.Namespace == "":
		workers = b.config.ClusterScoped
	}
	if b.pools[name] == nil {
		b.pools[name] = keyqueue.NewPool[queueKey](workers)
	}
	return b.pools[name]
}
