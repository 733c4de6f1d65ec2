package bridge

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/swell-io/swell/internal/eventlog"
)

var (
	eventsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_bridge_events_total", Help: "Changes of objects that were logged.",
	}, []string{"kind"})
	listsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_bridge_lists_total", Help: "Lists that were begun.",
	}, []string{"kind"})
	kindsHeld = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "swell_bridge_kinds", Help: "Kinds that this bridge holds.",
	}, nil)
	errorsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_bridge_errors_total", Help: "Failures, by step: discovery, read (of a kind), object, append or trim.",
	}, []string{"step"})
)

// showMetrics starts counters at zero, so that an alert sees their first rise.
func showMetrics() {
	for _, step := range []string{"discovery", "read", "object", "append", "trim"} {
		errorsTotal.WithLabelValues(step)
	}
	kindsHeld.WithLabelValues()
}

// The keeper's. A vector without labels shows only while it is set.
var (
	logBytes      = promauto.NewGaugeVec(prometheus.GaugeOpts{Name: "swell_log_bytes", Help: "The size of both streams."}, nil)
	logLimitBytes = promauto.NewGaugeVec(prometheus.GaugeOpts{Name: "swell_log_limit_bytes", Help: "The size that retention keeps them under; 0 for none."}, nil)
	logReach      = promauto.NewGaugeVec(prometheus.GaugeOpts{Name: "swell_log_reach_seconds", Help: "The age of the oldest event."}, nil)
	paused        = promauto.NewGaugeVec(prometheus.GaugeOpts{Name: "swell_paused", Help: "1 while writing to the hub is paused."}, nil)

	rivalWriting    = promauto.NewGaugeVec(prometheus.GaugeOpts{Name: "swell_rival_writing", Help: "1 while Swell is paused because Karmada's detector wrote a binding."}, nil)
	takeoverHolding = promauto.NewGaugeVec(prometheus.GaugeOpts{Name: "swell_takeover_holding", Help: "1 until a takeover from Karmada is accepted in full."}, nil)
)

func setLogMetrics(s eventlog.Status, r Retention, now time.Time) {
	logBytes.WithLabelValues().Set(float64(s.Events.Bytes + s.Decisions.Bytes))
	logLimitBytes.WithLabelValues().Set(float64(r.Bytes))
	if s.Events.Messages > 0 {
		logReach.WithLabelValues().Set(now.Sub(s.Events.Oldest).Seconds())
	}
	setFlag(paused, s.Paused)
	setFlag(rivalWriting, s.Rival != "")
}

func setFlag(vec *prometheus.GaugeVec, on bool) {
	value := 0.0
	if on {
		value = 1
	}
	vec.WithLabelValues().Set(value)
}

func forgetLogMetrics() {
	for _, vec := range []*prometheus.GaugeVec{logBytes, logLimitBytes, logReach, paused, rivalWriting, takeoverHolding} {
		vec.Reset()
	}
}
