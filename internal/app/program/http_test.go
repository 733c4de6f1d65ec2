package program

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

// A courier adds a member's series while it has the lock that its readiness needs.
func TestAScrapeLocksNoMetricWhileItAsksForReadiness(t *testing.T) {
	const moreThanAGatheringBuffers = 3000
	members := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "members"}, []string{"name"})
	prometheus.MustRegister(members)
	defer prometheus.Unregister(members)
	for i := range moreThanAGatheringBuffers {
		members.WithLabelValues(strconv.Itoa(i))
	}
	joined := 0
	handler := metrics([]string{"courier"}, func() string {
		joined++
		members.WithLabelValues("new-" + strconv.Itoa(joined))
		return ""
	})
	for range 20 {
		response := httptest.NewRecorder()
		handler(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
		for _, want := range []string{`swell_ready{role="courier"} 1`, `members{name="new-` + strconv.Itoa(joined)} {
			if !strings.Contains(response.Body.String(), want) {
				t.Fatalf("the metrics lack %s", want)
			}
		}
	}
}
