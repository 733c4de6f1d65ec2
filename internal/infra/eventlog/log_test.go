package eventlog

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/infra/broker/embedded"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var deployments = &object.Ref{Group: "apps", Version: "v1", Kind: "Deployment"}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// newLog returns one of two shards, on a NATS of its own.
func newLog(tb testing.TB) *Log {
	tb.Helper()
	return logIn(tb, tb.TempDir())
}

func logIn(tb testing.TB, dir string) *Log {
	tb.Helper()
	server, err := embedded.Start(dir)
	must(tb, err)
	tb.Cleanup(server.Close)
	conn, err := server.Dial("test")
	must(tb, err)
	tb.Cleanup(conn.Close)
	l, err := Open(tb.Context(), conn, Config{Prefix: DefaultPrefix, Shape: Shape{Layout: 2}})
	must(tb, err)
	return l
}

func change(ref *object.Ref, body []byte) *event.Event {
	return (&event.Change{Meta: &object.Meta{Ref: ref}, Body: body}).Event()
}

func decision(ref *object.Ref) *event.Decision {
	return &event.Decision{Format: event.Format, Subject: event.AssumeAbsent(ref)}
}

func add(t *testing.T, l *Log, events ...*event.Event) {
	t.Helper()
	w := l.Writer()
	for _, e := range events {
		must(t, w.Append(t.Context(), e))
	}
	must(t, w.Flush(t.Context()))
}

func decide(t *testing.T, l *Log, refs ...*object.Ref) {
	t.Helper()
	w := l.Writer()
	for _, ref := range refs {
		must(t, w.Decide(t.Context(), decision(ref), false))
	}
	must(t, w.Flush(t.Context()))
}

func entries(t *testing.T, l *Log, f Filter) (all []event.Entry) {
	t.Helper()
	for e, err := range l.Events(t.Context(), f, 0) {
		must(t, err)
		all = append(all, e)
	}
	return all
}

func unfit(t *testing.T, err error, advice string) {
	t.Helper()
	if !errors.Is(err, ErrUnfit) || !strings.Contains(err.Error(), advice) {
		t.Errorf("got %v, want ErrUnfit with %q", err, advice)
	}
}

func TestOpen(t *testing.T) {
	l, ctx := newLog(t), t.Context()
	if again, err := Open(ctx, l.conn, Config{Prefix: DefaultPrefix}); err != nil || again.ID != l.ID || again.Layout != 2 {
		t.Errorf("with the shape left open: got %+v, %v", again, err)
	}
	for _, shape := range []Shape{{Layout: 3}, {Dedicated: []object.Kind{object.Secret}}} {
		_, err := Open(ctx, l.conn, Config{Prefix: DefaultPrefix, Shape: shape})
		unfit(t, err, "it has 2 shards, with no kind dedicated")
	}
	_, err := Open(ctx, l.conn, Config{Prefix: "a.b"})
	unfit(t, err, "letters, digits and hyphens")
	if _, err := Attach(ctx, l.conn, "other"); !errors.Is(err, ErrNoLog) {
		t.Errorf("under another prefix: got %v", err)
	}

	config := l.events.CachedInfo().Config
	for format, advice := range map[string]string{strconv.Itoa(event.Format + 1): "upgrade Swell", "": "is not Swell's"} {
		config.Metadata[keyFormat] = format
		_, err = l.js.UpdateStream(ctx, config)
		must(t, err)
		_, err = Attach(ctx, l.conn, DefaultPrefix)
		unfit(t, err, advice)
	}
}

func TestAPauseOutlastsTheLog(t *testing.T) {
	l, ctx := newLog(t), t.Context()
	must(t, l.Pause(ctx, true))
	must(t, l.Reshape(ctx, Shape{Layout: 5}))
	if err := l.refresh(ctx); !errors.Is(err, ErrReplaced) {
		t.Errorf("the old log says %v", err)
	}
	reshaped, err := Attach(ctx, l.conn, DefaultPrefix)
	must(t, err)

	must(t, errors.Join(l.js.DeleteStream(ctx, "swell_events"), l.js.DeleteStream(ctx, "swell_decisions")))
	remade, err := Open(ctx, l.conn, Config{Prefix: DefaultPrefix, Former: reshaped})
	must(t, err)
	if remade.ID == reshaped.ID || remade.Layout != 5 || remade.Writable() {
		t.Errorf("got %s, writable %v", remade.Describe(), remade.Writable())
	}
}

func TestTrimKeepsTheBaseline(t *testing.T) {
	l, ctx := newLog(t), t.Context()
	first, second := &event.Baseline{Start: 1}, &event.Baseline{Start: 3, Decisions: 1}
	catalog := (&event.Catalog{}).Event()
	add(t, l, catalog, first.Event(), catalog, second.Event(), catalog)
	decide(t, l, deployments.At("a", "1"), deployments.At("a", "2"))
	for i, b := range []*event.Baseline{first, second} {
		want := [][]uint64{{1, 1, 2, 3}, {3, 2, 1, 3}}[i]
		must(t, l.Trim(ctx, b))
		must(t, l.refresh(ctx))
		baselines, err := l.Baselines(ctx)
		must(t, err)
		origin, err := l.Origin(ctx)
		must(t, err)
		if got := []uint64{l.Status().Events.First, l.Status().Decisions.First, uint64(len(baselines)), origin}; !slices.Equal(got, want) {
			t.Errorf("first event, first decision, baselines and origin: got %v, want %v", got, want)
		}
	}
}

// The feed either goes on or says that it has ended. Silence would leave the binder idle for good.
func TestWorkSurvivesItsConsumer(t *testing.T) {
	l, ctx := newLog(t), t.Context()
	feed, err := l.Work(ctx, event.Share{})
	must(t, err)
	decide(t, l, deployments.At("a", "before"))
	must(t, (<-feed.C).Err)
	must(t, l.js.DeleteConsumer(ctx, "swell_decisions", "binders"))
	decide(t, l, deployments.At("a", "after"))
	for deadline := time.After(time.Minute); ; {
		select {
		case item := <-feed.C:
			if item.Err != nil || item.Value.Key().Name == "after" {
				return
			}
		case <-deadline:
			t.Fatal("the feed is silent")
		}
	}
}
