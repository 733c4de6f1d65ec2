package wiring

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

// folderFull has no labels. It is a vector so that only a process with a data folder exports it.
var folderFull = promauto.NewGaugeVec(prometheus.GaugeOpts{
	Name: "swell_data_folder_full", Help: "1 while the process waits because its data folder cannot be written.",
}, nil)

type web struct {
	url    string
	server *http.Server
}

// serveHTTP serves the probes and the metrics in the background. Each function gives a reason, or "" if all is well.
//
//	/livez    the process runs. A restart cures nothing that the other two report, so this is for liveness probes
//	/healthz  its data folder can be written
//	/readyz   it has caught up as well
func serveHTTP(address string, profiling bool, roles []Role, unhealthy, unready func() string) (*web, error) {
	listener, err := net.Listen("tcp", address) //nolint:noctx // It does not block.
	if err != nil {
		return nil, fmt.Errorf("cannot serve /healthz and /metrics (%w): give another --http-address", err)
	}
	for _, role := range roles {
		promauto.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "swell_ready", Help: "1 while /readyz says that the process has caught up.",
			ConstLabels: prometheus.Labels{"role": string(role)},
		}, func() float64 {
			if unready() != "" {
				return 0
			}
			return 1
		})
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.Handler())
	mux.Handle("GET /livez", probe(func() string { return "" }))
	mux.Handle("GET /healthz", probe(unhealthy))
	mux.Handle("GET /readyz", probe(unready))
	if profiling {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	w := &web{"http://" + listener.Addr().String(), &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}}
	go func() { _ = w.server.Serve(listener) }() // It ends only by close.
	return w, nil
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

func (w *web) close() { _ = w.server.Close() }
