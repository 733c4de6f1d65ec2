package app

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

type web struct {
	url    string
	server *http.Server
}

// serveHTTP serves the probes and the metrics in the background.
func serveHTTP(address string, profiling bool, roles []Role, unready func() string) (*web, error) {
	listener, err := net.Listen("tcp", address) //nolint:noctx // It does not block.
	if err != nil {
		return nil, fmt.Errorf("cannot serve /healthz and /metrics (%w): give another --http-address", err)
	}
	for _, role := range roles {
		promauto.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "swell_ready", Help: "1 while /readyz says that the process has caught up.", ConstLabels: prometheus.Labels{"role": string(role)},
		}, func() float64 {
			if unready() != "" {
				return 0
			}
			return 1
		})
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if why := unready(); why != "" {
			http.Error(w, why, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	if profiling {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	w := &web{"http://" + listener.Addr().String(), &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}}
	go func() { _ = w.server.Serve(listener) }() // It ends only by close.
	return w, nil
}

func (w *web) close() { _ = w.server.Close() }
