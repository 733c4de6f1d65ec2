package logtest

import (
	"os"
	"path/filepath"

	"github.com/swell-io/swell/internal/infra/broker/embedded"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/export"
)

// Export writes the log from a position on to a file, and returns its path.
func (h *Hub) Export(start uint64) string {
	f, err := os.Create(filepath.Join(h.tb.TempDir(), "log.zip"))
	h.must(err)
	w, err := export.NewWriter(f, export.Header{Log: "test", Layout: Layout, Exported: h.Now, Start: start})
	h.must(err)
	for _, e := range h.Events[start-1:] {
		h.must(w.Event(e))
	}
	for _, o := range h.Decisions {
		h.must(w.Decision(o))
	}
	_, err = w.Close()
	h.must(err)
	h.must(f.Close())
	return f.Name()
}

// Publish writes the log to an embedded NATS in dir, which runs until the test ends. There its times are the clock's.
func (h *Hub) Publish(dir string, dedicated ...object.Kind) *eventlog.Log {
	ctx := h.tb.Context()
	server, err := embedded.Start(dir)
	h.must(err)
	h.tb.Cleanup(server.Close)
	conn, err := server.Dial("test")
	h.must(err)
	h.tb.Cleanup(conn.Close)
	log, err := eventlog.Open(ctx, conn, eventlog.Config{
		Prefix: eventlog.DefaultPrefix, Shape: eventlog.Shape{Layout: Layout, Dedicated: dedicated},
	})
	h.must(err)
	w, decisions := log.Writer(), h.Decisions
	for _, e := range h.Events {
		for ; len(decisions) > 0 && decisions[0].Time.Before(e.Time); decisions = decisions[1:] {
			h.must(w.Decide(ctx, decisions[0].Decision, false))
		}
		h.must(w.Append(ctx, e.Event))
		if e.Position == 1 {
			h.must(w.Flush(ctx)) // Each stream stamps its own messages, and no decision may be older than the log.
		}
	}
	h.must(w.Flush(ctx))
	return log
}
