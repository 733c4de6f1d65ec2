package courier

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	memberReady = gauge("swell_courier_member_ready",
		"1 while the member answers and its copies are known, else 0.")
	memberCopies = gauge("swell_courier_copies",
		"Objects in the member that are this hub's.")
	queueDepth = gauge("swell_courier_queue_depth",
		"Work and reports of status that wait for one of the member's workers.")
	removalsHeld = gauge("swell_courier_removals_held",
		"Removals that wait for `swell approve`.")
	unreadableKinds = gauge("swell_courier_unreadable_kinds",
		"Kinds and API groups of the member that cannot be listed, so that their copies are not known.")

	resyncsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_courier_surveys_total",
		Help: "Resyncs begun: lists of all the copies in the member.",
	}, []string{"cluster"})
	reportsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_courier_reports_total",
		Help: "Observed copies and work results logged.",
	}, []string{"cluster"})
	workSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "swell_courier_work_seconds",
		Help: "Time to carry out one work, by result: done, stale, failed, waiting, held or conflict.",
	}, []string{"cluster", "result"})
)

func gauge(name, help string) *prometheus.GaugeVec {
	return promauto.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"cluster"})
}

// showMetrics starts a member's series at zero, so that an alert sees their first rise.
func showMetrics(cluster string) {
	for _, g := range []*prometheus.GaugeVec{memberReady, memberCopies, queueDepth, removalsHeld, unreadableKinds} {
		g.WithLabelValues(cluster)
	}
	resyncsTotal.WithLabelValues(cluster)
	reportsTotal.WithLabelValues(cluster)
	workSeconds.WithLabelValues(cluster, "done")
	workSeconds.WithLabelValues(cluster, "failed")
}

// forgetMetrics ends a member's series, so that one which has left or has another courier raises no alarm here.
func forgetMetrics(cluster string) {
	for _, v := range []*prometheus.MetricVec{
		memberReady.MetricVec, memberCopies.MetricVec, queueDepth.MetricVec,
		removalsHeld.MetricVec, unreadableKinds.MetricVec,
		resyncsTotal.MetricVec, reportsTotal.MetricVec, workSeconds.MetricVec,
	} {
		v.DeletePartialMatch(prometheus.Labels{"cluster": cluster})
	}
}
