package eventlog

import (
	"math/rand/v2"
	"testing"

	"github.com/swell-io/swell/internal/infra/broker"
	"github.com/swell-io/swell/internal/infra/broker/embedded"
)

// NATS drops a connection that has 64 MB waiting, and with it the leases and decisions that share it.
func TestABacklogOfLargeEventsKeepsTheConnection(t *testing.T) {
	const events = 300
	dir := t.TempDir()
	server, err := embedded.Start(dir)
	must(t, err)
	defer server.Close()
	address, err := broker.Local(dir)
	must(t, err)
	conn, err := broker.Dial(address, "test")
	must(t, err)
	defer conn.Close()
	l, err := Open(t.Context(), conn, Config{Prefix: DefaultPrefix})
	must(t, err)

	noise := make([]byte, 700<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for range events {
		add(t, l, change(deployments.At("shop", "web"), noise))
	}
	if read, reconnects := len(entries(t, l, Filter{})), conn.Stats().Reconnects; read != events || reconnects != 0 {
		t.Errorf("read %d events, with %d reconnects", read, reconnects)
	}
}
