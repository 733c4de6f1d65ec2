package bridge

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/swell-io/swell/internal/infra/broker/embedded"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/object"
)

// BenchmarkEpochWriter reports the heap that a bridge holds for each object of a kind.
func BenchmarkEpochWriter(b *testing.B) {
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The second empties the pools.
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	const objects = 200_000
	for b.Loop() {
		server, err := embedded.Start(b.TempDir())
		must(err)
		conn, err := server.Dial("benchmark")
		must(err)
		log, err := eventlog.Open(b.Context(), conn, eventlog.Config{Prefix: eventlog.DefaultPrefix})
		must(err)
		j := newEpochWriter(log, &object.Ref{Version: "v1", Kind: "ConfigMap", Resource: "configmaps"}, newWitnesses())
		must(j.list(b.Context(), 0, func(visit func([]byte) error) (string, error) {
			for i := range objects {
				must(visit(fmt.Appendf(nil, `{"metadata": {"namespace": "shop", "name": "settings-%d", "uid": "%[1]d"}, "data": {"key": "value"}}`, i)))
			}
			return "1", nil
		}))
		conn.Close()
		server.Close()
		with := heap()
		runtime.KeepAlive(j)
		b.ReportMetric((with-heap())/objects, "held-B/object")
		runtime.KeepAlive(server)
		runtime.KeepAlive(log)
	}
}
