package debug_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/app/cli"
	"github.com/swell-io/swell/internal/app/program"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/broker"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/lease"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/matcher"
	"github.com/swell-io/swell/internal/testing/logtest"
)

func TestMain(m *testing.M) {
	if os.Args[0] == "swell" { // See spawn.
		os.Exit(program.Run(cli.Swell()))
	}
	time.Local = time.UTC // Golden files hold times.
	os.Exit(m.Run())
}

type result struct {
	stdout, stderr string
	code           int
}

// swell runs the program's own root command.
func swell(tb testing.TB, stdin string, args ...string) result {
	tb.Helper()
	var stdout, stderr bytes.Buffer
	root := cli.Swell()
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	code := program.Run(root)
	return result{stdout.String(), stderr.String(), code}
}

func mustSwell(tb testing.TB, args ...string) string {
	tb.Helper()
	r := swell(tb, "", args...)
	if r.code != 0 {
		tb.Fatalf("swell %v: status %d\n%s%s", args, r.code, r.stdout, r.stderr)
	}
	return r.stdout
}

// patience is no measure of speed: the machine may be busy.
const patience = 2 * time.Minute

func eventually(tb testing.TB, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("still waiting after %v", patience)
		}
	}
}

// follow runs a command that has no end, and interrupts it once it has printed last.
func follow(t *testing.T, last string, args ...string) string {
	t.Helper()
	ctx, interrupt := context.WithTimeout(t.Context(), patience)
	defer interrupt()
	out := &watcher{last: last, seen: interrupt}
	root := cli.Swell()
	root.SetArgs(args)
	root.SetOut(out)
	if err := root.ExecuteContext(ctx); err != nil || !strings.Contains(out.text, last) {
		t.Fatalf("swell %v: %v, and it printed\n%s", args, err, out.text)
	}
	return out.text
}

// A watcher keeps what is written, up to the write that holds last.
type watcher struct {
	text, last string
	seen       func()
}

func (w *watcher) Write(p []byte) (int, error) {
	if !strings.Contains(w.text, w.last) {
		w.text += string(p)
	}
	if strings.Contains(w.text, w.last) {
		w.seen()
	}
	return len(p), nil
}

// An engine is a log in an embedded NATS, which real matchers read. No binder runs.
type engine struct {
	dir string
	log *eventlog.Log
}

func publish(tb testing.TB, h *logtest.Hub, dedicated ...object.Kind) engine {
	tb.Helper()
	dir := tb.TempDir()
	return engine{dir, h.Publish(dir, dedicated...)}
}

// match runs a matcher for the partitions but those of some shards, and waits until it has caught up.
func (e engine) match(tb testing.TB, without ...event.Shard) *matcher.Matcher {
	tb.Helper()
	address, err := broker.Local(e.dir)
	if err != nil {
		tb.Fatal(err)
	}
	conn, err := broker.Dial(address, "test")
	if err != nil {
		tb.Fatal(err)
	}
	partitions := slices.DeleteFunc(e.log.Partitions(), func(p event.Partition) bool {
		return slices.Contains(without, p.Shard)
	})
	defaults := settings.New().Matcher
	config := matcher.Config{
		Parallel: defaults.Parallel, Window: defaults.Window, CacheMiB: defaults.CacheMiB,
		RefreshRate: defaults.RefreshRate,
	}
	config.Dir, config.Partitions, config.Holder = filepath.Join(e.dir, "index"), partitions, "test"
	m := matcher.New(e.log, lease.New(conn, e.log.LeaseSubject("matcher"), true), config)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := m.Run(tb.Context()); tb.Context().Err() == nil {
			tb.Errorf("the matcher stopped: %v", err)
		}
	}()
	tb.Cleanup(func() {
		<-done
		conn.Close()
	})
	for deadline := time.Now().Add(5 * time.Minute); m.Unready() != "" ||
		m.Total().Lag > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) || tb.Failed() {
			tb.Fatalf("the matcher did not catch up: %s", m.Unready())
		}
	}
	return m
}
