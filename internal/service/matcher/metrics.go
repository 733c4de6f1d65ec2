package matcher

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/swell-io/swell/internal/infra/lease"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query/inspect"
)

var (
	lagEvents      = gauge("swell_matcher_lag_events", "Events that the partition has yet to read.")
	backlogKeys    = gauge("swell_matcher_backlog_keys", "Keys that have yet to be decided or seen through.")
	waitingObjects = gauge("swell_matcher_waiting_objects", "Templates that no policy claims.")
	pendingObjects = gauge("swell_matcher_pending_objects",
		"Objects that wait for something which is expected to come.")
	failingObjects = gauge("swell_matcher_failing_objects",
		"Objects that cannot be bound until someone mends the cause.")
	pendingWorks      = gauge("swell_matcher_owed_works", "Work that members which answer have yet to carry out.")
	evictionsHeldBack = gauge("swell_matcher_evictions_held_back",
		"1 while so many members are silent that evictions from them are slowed or paused.")

	rollouts = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "swell_matcher_rollouts",
		Help: "Staged rollouts that are not complete, by state: recording, progressing, halted, rolled_back or blocked.",
	}, []string{"partition", "state"})
	objectsByHealth = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "swell_matcher_objects_by_health",
		Help: "Objects that are not healthy, by health: unhealthy, stuck, held, drifting, unknown or progressing.",
	}, []string{"partition", "health"})
	matchSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "swell_matcher_match_seconds", Help: "Time to decide about one key.",
		Buckets: prometheus.ExponentialBuckets(25e-6, 4, 9),
	}, []string{"partition"})
	decisionsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_matcher_decisions_total", Help: "Decisions that were sent, by lane: live or bulk.",
	}, []string{"lane"})
	worksTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_matcher_works_total", Help: "Work that was sent to couriers, by verb.",
	}, []string{"verb"})
	errorsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_matcher_errors_total", Help: "Decisions that could not be sent, or got no outcome in time.",
	}, []string{"step"})
)

// showMetrics starts counters at zero, so that an alert sees their first rise.
func showMetrics() {
	errorsTotal.WithLabelValues("send")
	errorsTotal.WithLabelValues("overdue")
	decisionsTotal.WithLabelValues("live")
	decisionsTotal.WithLabelValues("bulk")
}

func gauge(name, help string) *prometheus.GaugeVec {
	return promauto.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"partition"})
}

// gauges are one partition's metrics.
type gauges struct {
	label string
	match prometheus.Observer
}

func newGauges(p event.Partition) gauges {
	return gauges{p.String(), matchSeconds.WithLabelValues(p.String())}
}

func (g gauges) set(s inspect.Live, pending int) {
	pendingWorks.WithLabelValues(g.label).Set(float64(pending))
	lagEvents.WithLabelValues(g.label).Set(float64(s.Lag))
	backlogKeys.WithLabelValues(g.label).Set(float64(s.Backlog))
	waitingObjects.WithLabelValues(g.label).Set(float64(s.Waiting))
	pendingObjects.WithLabelValues(g.label).Set(float64(s.Pending))
	failingObjects.WithLabelValues(g.label).Set(float64(s.Failing))
}

// remove keeps a partition that is no longer held from showing its last figures for ever.
func (g gauges) remove() {
	for _, vec := range []*prometheus.GaugeVec{lagEvents, backlogKeys, waitingObjects, pendingObjects,
		failingObjects, pendingWorks, evictionsHeldBack} {
		vec.DeleteLabelValues(g.label)
	}
	rollouts.DeletePartialMatch(prometheus.Labels{"partition": g.label})
	objectsByHealth.DeletePartialMatch(prometheus.Labels{"partition": g.label})
}

// countUnheld adds a metric of the partitions that no matcher holds, and returns a function that removes it.
func countUnheld(leases *lease.Group, all []event.Partition) (remove func()) {
	unheld := prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "swell_matcher_unheld_partitions", Help: "Partitions that no matcher holds, as far as this one has heard.",
	}, func() float64 {
		return float64(len(slices.DeleteFunc(slices.Clone(all), func(p event.Partition) bool {
			return leases.Held(p.String())
		})))
	})
	if prometheus.Register(unheld) != nil {
		return func() {} // Another matcher of this process reports it.
	}
	return func() { prometheus.Unregister(unheld) }
}
