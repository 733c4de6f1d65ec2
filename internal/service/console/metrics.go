package console

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

var (
	requestsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "swell_console_requests_total", Help: "Requests for the console's pages and API, by route and status code.",
	}, []string{"route", "code"})
	requestSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "swell_console_request_duration_seconds", Help: "Time to answer a request that is not a stream.",
		Buckets: []float64{.01, .03, .1, .3, 1, 3, 10, 30},
	}, []string{"route"})
)

func measure(route string, long bool, h http.Handler) http.Handler {
	labels := prometheus.Labels{"route": route}
	if !long {
		h = promhttp.InstrumentHandlerDuration(requestSeconds.MustCurryWith(labels), h)
	}
	return promhttp.InstrumentHandlerCounter(requestsTotal.MustCurryWith(labels), h)
}
