package binder

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	// A vector without labels shows only in a process that runs a binder.
	queueDepth = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "swell_binder_queue_depth", Help: "Decisions that wait for a worker.",
	}, nil)
	decisionSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "swell_binder_decision_seconds", Help: "Time to carry out a decision, by result: done, stale or failed.",
	}, []string{"result"})
	writeSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "swell_binder_write_seconds", Help: "Time of one write to the hub, good or not.",
	}, []string{"verb"})
	nudgesTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_binder_work_nudges_total",
		Help: "Writes that make Karmada render a binding again, as its Work was behind the template.",
	}, nil)
)

// showMetrics starts counters at zero, so that an alert sees their first rise.
func showMetrics() {
	for _, result := range []string{"done", "stale", "failed"} {
		decisionSeconds.WithLabelValues(result)
	}
	queueDepth.WithLabelValues()
	nudgesTotal.WithLabelValues()
}
