package eventlog

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/swell-io/swell/internal/model/event"
)

// limitedLog opens a log on a server with this max_file_store, in an account with these JetStream limits.
func limitedLog(t *testing.T, serverLimit, accountLimits string) *Log {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "nats.conf")
	config := fmt.Appendf(nil, `
		listen: "127.0.0.1:-1", max_payload: 8MB, no_auth_user: swell
		jetstream { store_dir: %q, max_file_store: %s }
		accounts { A { users: [{user: swell, password: x}], jetstream { %s } } }`, dir, serverLimit, accountLimits)
	must(t, os.WriteFile(file, config, 0o600))
	options, err := server.ProcessConfigFile(file)
	must(t, err)
	options.NoSigs = true
	s, err := server.NewServer(options)
	must(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS does not start")
	}
	conn, err := nats.Connect(s.ClientURL())
	must(t, err)
	t.Cleanup(conn.Close)
	l, err := Open(t.Context(), conn, Config{Prefix: DefaultPrefix})
	must(t, err)
	return l
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until " + what)
		}
	}
}

func TestAnAccountThatRequiresMaxBytes(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		server, account string
		want            uint64
	}{
		"with room":               {"100GB", "", 8 << 30},
		"on a small server":       {"100MB", "", 32 * mib},
		"that one stream fills":   {"100GB", "max_file: 64MB", 32 * mib},
		"with a limit for each":   {"100GB", "disk_max_stream_bytes: 20MB", 16 * mib},
		"that limits other parts": {"100GB", "max_file: 10MB, max_consumers: 10", 4 * mib},
	} {
		t.Run(name, func(t *testing.T) {
			s := limitedLog(t, c.server, "max_bytes_required: true\n"+c.account).Status()
			if s.Events.Limit != c.want || s.Decisions.Limit != c.want {
				t.Errorf("got max_bytes of %d and %d, want %d for both", s.Events.Limit, s.Decisions.Limit, c.want)
			}
		})
	}
}

func TestReadersThatAreDoneLeaveNoConsumer(t *testing.T) {
	l := limitedLog(t, "1GB", "max_consumers: 2")
	add(t, l, (&event.Catalog{}).Event())
	for range 5 {
		if got := len(entries(t, l, Filter{})); got != 1 {
			t.Fatalf("got %d events, want 1", got)
		}
		ctx, cancel := context.WithCancel(t.Context())
		_, err := l.FollowEvents(ctx, Filter{}, 0)
		cancel()
		must(t, err)
		await(t, "no consumer is left", func() bool {
			info, err := l.info(t.Context(), eventsStream)
			return err == nil && info.State.Consumers == 0
		})
	}
}

func TestCapacityIsReadFromNATS(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		server, account string
		wanted, limit   uint64
	}{
		"the server's limit":     {"80MB", "max_streams: 2", 8 << 30, 80 * mib},
		"the account's limit":    {"80MB", "max_file: 24MB", 8 << 30, 24 * mib},
		"with no retention size": {"80MB", "max_streams: 2", 0, 80 * mib},
		"with room to spare":     {"80MB", "max_streams: 2", 40 * mib, 0},
	} {
		t.Run(name, func(t *testing.T) {
			l := limitedLog(t, c.server, c.account)
			before, err := l.info(t.Context(), decisionsStream)
			must(t, err)
			if got := l.Capacity(t.Context(), c.wanted); got > c.limit/8*7 || got < c.limit/6*5 {
				t.Errorf("got %d, want just under seven eighths of %d", got, c.limit)
			}
			after, err := l.info(t.Context(), decisionsStream)
			must(t, err)
			if !reflect.DeepEqual(after.Config, before.Config) {
				t.Errorf("the stream has changed to %+v", after.Config)
			}
		})
	}
}

func TestATrialDoesNotKeepTheEventsStreamFromComingBack(t *testing.T) {
	l := limitedLog(t, "80MB", "max_streams: 2")
	must(t, l.js.DeleteStream(t.Context(), "swell_events"))
	l.Capacity(t.Context(), 1<<20)
	again, err := Open(t.Context(), l.conn, Config{Prefix: DefaultPrefix})
	must(t, err)
	if got := again.Status().Decisions.Limit; got != 0 {
		t.Errorf("the decisions stream is left with a max_bytes of %d", got)
	}
}

// A matcher does not wait for acknowledgements, and it is the bridge that can make room.
func TestARefusedDecisionIsHeardOfElsewhere(t *testing.T) {
	t.Parallel()
	matcher := limitedLog(t, "1GB", "max_file: 8KB")
	bridge, err := Attach(t.Context(), matcher.conn, DefaultPrefix)
	must(t, err)
	for _, l := range []*Log{matcher, bridge} {
		go func() { _ = l.ShareRefusals(t.Context()) }()
	}
	for w, i := matcher.Writer(), 0; i < 200; i++ {
		must(t, w.Decide(t.Context(), decision(deployments.At("a", "web")), false))
	}
	await(t, "the bridge hears of it", func() bool {
		refusal, _ := bridge.Refusal()
		return refusal.AtLimit && strings.Contains(refusal.Reason, "no room for decisions")
	})
	if refusal, ok := bridge.OwnRefusal(); ok {
		t.Errorf("the bridge takes it for its own: %v", refusal)
	}
}
