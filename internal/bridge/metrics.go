package bridge

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	eventsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_bridge_events_total", Help: "Changes of objects that were logged.",
	}, []string{"kind"})
	listsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_bridge_lists_total", Help: "Lists that were begun.",
	}, []string{"kind"})
	errorsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_bridge_errors_total", Help: "Failures to discover kinds, read a kind or an object, or append to the log.",
	}, []string{"step"})
)
