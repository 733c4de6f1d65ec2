// Package binder carries out decisions at the hub and logs what came of each.
//
// It keeps no state and never retries: every write is conditional on what its decision assumed,
// so one that is stale, repeated or out of order changes nothing, and the matcher decides again.
package binder

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/keyqueue"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/webhook"
)

// Config says which decisions are carried out, and how many at once.
type Config struct {
	// Namespaced and ClusterScoped are shared by the kinds of each scope.
	Namespaced, ClusterScoped int
	// Status is the number of workers that write status.
	Status int
	// Kinds gives a kind workers of its own. The keys are Kind.group in lower case.
	Kinds map[string]int
	// Shares are the kinds whose decisions this binder takes. There is at least one.
	Shares []event.Share
}

// Workers that are set apart, so that a slow webhook or a flood of Events takes none from the bindings.
const (
	askersPerKind = 8
	announcers    = 2
)

// grace is how long the writes under way may take to finish at a stop.
const grace = 5 * time.Second

// A slot is what is never worked twice at once. An Event about an object must not replace its decision.
type slot struct {
	key    object.Key
	notice bool
}

type pool = keyqueue.Pool[slot]

// A Binder runs once.
type Binder struct {
	hub      *kube.Client
	log      *eventlog.Log
	webhooks *webhook.Client
	config   Config

	queue    keyqueue.Queue[slot]
	pools    map[string]*pool
	joined   atomic.Bool
	complain rate.Sometimes

	// policies has the last look at each at the hub, by fingerprint.
	policies *lru.Cache[uint64, *look]
	outcomes *reporter
}

// New returns a binder.
func New(hub *kube.Client, log *eventlog.Log, webhooks *webhook.Client, config Config) *Binder {
	showMetrics()
	policies, _ := lru.New[uint64, *look](1024) // Only a size below one fails.
	return &Binder{
		hub: hub, log: log, webhooks: webhooks, config: config, policies: policies,
		pools: map[string]*pool{}, outcomes: &reporter{writer: log.Writer()}, complain: rate.Sometimes{Interval: time.Minute},
	}
}

// Unready says why the binder takes no work; "" if it does.
func (b *Binder) Unready() string {
	if !b.joined.Load() {
		return "the binder has not joined the decisions stream"
	}
	return ""
}

// Run works until ctx is done, and then finishes what it has begun and hands back the rest.
func (b *Binder) Run(ctx context.Context) error {
	orders, failed := make(chan event.Order), make(chan error, len(b.config.Shares))
	for _, share := range b.config.Shares {
		feed, err := b.log.Work(ctx, share)
		if err != nil {
			return err
		}
		go func() { failed <- pass(ctx, feed, share, orders) }()
	}
	b.joined.Store(true)
	defer b.joined.Store(false)

	// Reports go on a little longer than the writes that they tell of.
	reporting, stopReporting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopReporting()
	writing, stopWriting := context.WithCancel(reporting)
	defer stopWriting()
	defer func() {
		defer time.AfterFunc(grace, stopWriting).Stop()
		defer time.AfterFunc(grace+time.Second, stopReporting).Stop()
		unstarted := b.queue.Close()
		stopWriting()
		for _, job := range unstarted {
			job.Run()
		}
		b.outcomes.flush(reporting)
	}()

	// The matcher bounds what is outstanding, so everything is taken at once and urgent work can pass the rest.
	for {
		select {
		case err := <-failed:
			return err
		case order := <-orders:
			b.enqueue(writing, reporting, order)
		}
	}
}

// pass hands on the decisions about a share's kinds, until ctx is done.
func pass(ctx context.Context, feed *eventlog.Feed[event.Order], share event.Share, orders chan<- event.Order) error {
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
			case orders <- order:
			case <-ctx.Done():
			}
		}
	}
}

func (b *Binder) enqueue(writing, reporting context.Context, order event.Order) {
	received := time.Now()
	b.queue.Add(keyqueue.Job[slot]{
		Key: slot{order.Key(), order.GetNotice() != nil}, Pool: b.poolFor(order.Decision), Group: order.Key().Kind.String(), Bulk: order.Bulk,
		Run: func() {
			if order.GetNotice() != nil {
				b.announce(writing, order.Decision)
				b.measure()
				return
			}
			o, waiting := b.carryOut(writing, order, received), b.measure()
			b.outcomes.report(reporting, o, order.Bulk && waiting > 0)
		},
	})
	b.measure()
}

// measure reports, and returns, how many decisions wait for a worker.
func (b *Binder) measure() int {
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
		name, workers = "Events", announcers
	case d.WritesStatus():
		name, workers = "Status", b.config.Status
	case len(d.GetQuestions()) > 0:
		name, workers = "Questions about "+kind, askersPerKind
	case ok:
		name, workers = kind, own
	case key.Namespace == "":
		workers = b.config.ClusterScoped
	}
	if b.pools[name] == nil {
		b.pools[name] = keyqueue.NewPool[slot](workers)
	}
	return b.pools[name]
}
