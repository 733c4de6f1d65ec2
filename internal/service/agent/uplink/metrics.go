package uplink

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	copiesKnown = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "swell_agent_copies", Help: "Objects in the member that are the hub's.",
	})
	queueDepth = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "swell_agent_queue_depth", Help: "Work and reports of status that wait for a worker.",
	})
	connectionsTotal = promauto.NewCounter(prometheus.CounterOpts{
		Name: "swell_agent_connections_total", Help: "Connections that the hub has welcomed.",
	})
	reportsTotal = promauto.NewCounter(prometheus.CounterOpts{
		Name: "swell_agent_reports_total", Help: "Observed copies sent to the hub.",
	})
	workSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "swell_agent_work_seconds",
		Help: "Time to carry out one work, by result: done, stale, failed, waiting or conflict.",
	}, []string{"result"})
)
