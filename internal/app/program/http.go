package program

import (
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// A Web server runs until it is closed.
type Web struct {
	URL    string
	server *http.Server
}

// ServeHTTP serves the probes and the metrics in the background. Each function gives a reason, or "" if all is well.
//
//	/livez    the process runs. A restart cures nothing that the other two report, so this is for liveness probes
//	/healthz  its data folder can be written
//	/readyz   it has caught up as well
func ServeHTTP(address string, profiling bool, roles []string, unhealthy, unready func() string) (*Web, error) {
	listener, err := net.Listen("tcp", address) //nolint:noctx // It does not block.
	if err != nil {
		return nil, fmt.Errorf("cannot serve /healthz and /metrics (%w): give another --http-address", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics(roles, unready))
	mux.Handle("GET /livez", probe(func() string { return "" }))
	mux.Handle("GET /healthz", probe(unhealthy))
	mux.Handle("GET /readyz", probe(unready))
	if profiling {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	w := &Web{"http://" + listener.Addr().String(), &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}}
	go func() { _ = w.server.Serve(listener) }() // It ends only by close.
	return w, nil
}

var ready = promauto.NewGaugeVec(prometheus.GaugeOpts{
	Name: "swell_ready", Help: "1 while /readyz says that the process has caught up.",
}, []string{"role"})

// metrics calls unready before the gathering, and not from a GaugeFunc. A gathering keeps other metrics locked, and
// unready may wait for a service that is updating one of those.
func metrics(roles []string, unready func() string) http.HandlerFunc {
	gather := promhttp.Handler()
	return func(w http.ResponseWriter, r *http.Request) {
		value := 0.0
		if unready() == "" {
			value = 1
		}
		for _, role := range roles {
			ready.WithLabelValues(role).Set(value)
		}
		gather.ServeHTTP(w, r)
	}
}

func probe(problem func() string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if why := problem(); why != "" {
			http.Error(w, why, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

// Close stops the server.
func (w *Web) Close() { _ = w.server.Close() }
