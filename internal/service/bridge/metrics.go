package bridge

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
)

var (
	eventsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_bridge_events_total", Help: "Changes of objects that were logged.",
	}, []string{"kind"})
	listsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_bridge_lists_total", Help: "Lists that were begun.",
	}, []string{"kind"})
	kindsOwned = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "swell_bridge_kinds", Help: "Kinds that this bridge owns.",
	}, nil)
	restoredAt = gauge("swell_hub_restored_timestamp_seconds",
		"When the hub was last found to have gone back in time; 0 if the log knows of no such time.")
	errorsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_bridge_errors_total",
		Help: "Failures, by step: discovery, read (of a kind), object, append or trim.",
	}, []string{"step"})
)

// showMetrics starts counters at zero, so that an alert sees their first rise.
func showMetrics() {
	for _, step := range []string{"discovery", "read", "object", "append", "trim"} {
		errorsTotal.WithLabelValues(step)
	}
	kindsOwned.WithLabelValues()
}

func setRestored(h *event.History) { restoredAt.WithLabelValues().Set(float64(h.GetRestored())) }

// Only the catalog leader sets these.
var (
	logBytes      = gauge("swell_log_bytes", "The size of both streams.")
	logLimitBytes = gauge("swell_log_limit_bytes", "The size that retention keeps them under; 0 for none.")
	logReach      = gauge("swell_log_reach_seconds", "The age of the oldest event.")
	paused        = gauge("swell_paused", "1 while writing to the hub is paused.")

	rivalWriting = gauge("swell_rival_writing",
		"1 while Swell is paused because Karmada's detector wrote a binding.")
	takeoverHolding = gauge("swell_takeover_holding", "1 until a takeover from Karmada is accepted in full.")
)

var discardsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "swell_log_discards_total", Help: "Times that history was given up because NATS had no room.",
}, nil)

// gauge returns a vector without labels, which unlike a plain gauge is exported only while it is set.
func gauge(name, help string) *prometheus.GaugeVec {
	return promauto.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, nil)
}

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
	for _, vec := range []*prometheus.GaugeVec{
		logBytes, logLimitBytes, logReach, paused, rivalWriting, takeoverHolding,
	} {
		vec.Reset()
	}
}
