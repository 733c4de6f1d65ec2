package eventlog

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// sendWork publishes a work for the cluster east.
func sendWork(t *testing.T, l *Log) {
	t.Helper()
	d, w := decision(deployments.At("a", "copy")), l.Writer()
	d.Work = &event.Work{Cluster: "east"}
	must(t, w.Decide(t.Context(), d, false))
	must(t, w.Flush(t.Context()))
}

// serve logs a catalog that has Widgets in these versions.
func serve(t *testing.T, l *Log, versions ...string) {
	t.Helper()
	resource := &event.Resource{Ref: widget("v1").At("", ""), Versions: versions}
	add(t, l, (&event.Catalog{Resources: []*event.Resource{resource}}).Event())
}

// joinAsReleased makes the request with which a binder of the first release starts.
func joinAsReleased(t *testing.T, l *Log) jetstream.Consumer {
	t.Helper()
	config := jetstream.ConsumerConfig{Durable: "binders", AckPolicy: jetstream.AckNonePolicy}
	consumer, err := l.js.CreateOrUpdateConsumer(t.Context(), "swell_decisions", config)
	must(t, err)
	return consumer
}

func receive(t *testing.T, feed *Feed[event.Order]) event.Order {
	t.Helper()
	select {
	case item := <-feed.C:
		must(t, item.Err)
		return item.Value
	case <-time.After(10 * time.Second):
		t.Fatal("the feed is silent")
		return event.Order{}
	}
}

func expectDecision(t *testing.T, feed *Feed[event.Order], name string) {
	t.Helper()
	if got := receive(t, feed); got.Key().Name != name {
		t.Fatalf("got %v (work: %v), want the decision about %s", got.Key(), got.GetWork() != nil, name)
	}
}

// eventually repeats send, and a decision after it, until the feed delivers what send published, or no longer does.
func eventually(t *testing.T, l *Log, feed *Feed[event.Order], delivered bool, send func()) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		send()
		decide(t, l, deployments.At("a", "end"))
		got := receive(t, feed).Key().Name != "end"
		if got {
			expectDecision(t, feed, "end")
		}
		if got == delivered {
			return
		}
	}
	t.Fatalf("delivered is still %v after a minute", !delivered)
}

func widget(version string) *object.Ref {
	return &object.Ref{Group: "example.com", Version: version, Kind: "Widget", Namespace: "a", Name: "in-" + version}
}

func TestBindersAreSentNoWork(t *testing.T) {
	l := newLog(t)
	serve(t, l)
	feed, err := l.Work(t.Context(), event.Share{})
	must(t, err)
	work, err := l.FollowWork(t.Context())
	must(t, err)
	sendWork(t, l)
	decide(t, l, deployments.At("a", "web"))
	expectDecision(t, feed, "web")
	if got := receive(t, work).GetWork().GetCluster(); got != "east" {
		t.Errorf("the courier got work for %q, want east", got)
	}
}

func TestBindersGetTheFirstDecisionsOfANewLog(t *testing.T) {
	l := newLog(t)
	feed, err := l.Work(t.Context(), event.Share{})
	must(t, err)
	kind := widget("").GroupKind()
	dedicated, err := l.Work(t.Context(), event.Shares([]object.Kind{kind})[1])
	must(t, err)
	for _, version := range []string{"v1", "v2beta2", "v1api20210601", "stable", ""} {
		ref := widget(version)
		decide(t, l, ref)
		expectDecision(t, feed, ref.GetName())
		expectDecision(t, dedicated, ref.GetName())
		found, err := l.DecisionsAbout(t.Context(), ref.Key())
		if err != nil || len(found) != 1 || found[0].GetSubject().GetRef().GetVersion() != version {
			t.Errorf("version %q: the log has %v (%v), want the one decision", version, found, err)
		}
	}
}

func TestTheQueueIsSharedWithAReleasedBinder(t *testing.T) {
	t.Parallel()
	l := newLog(t)
	serve(t, l)
	released := joinAsReleased(t, l)
	decide(t, l, deployments.At("a", "taken"), deployments.At("a", "left"))
	_, err := released.Next()
	must(t, err)

	// The upgrade neither repeats nor skips a decision.
	feed, err := l.Work(t.Context(), event.Share{})
	must(t, err)
	expectDecision(t, feed, "left")

	// A released binder that starts takes the filter off, and this one puts it back.
	joinAsReleased(t, l)
	eventually(t, l, feed, false, func() { sendWork(t, l) })
}

func TestJoiningAQueueThatNATSRecoveredWithoutAFilter(t *testing.T) {
	dir := t.TempDir()
	t.Run("before", func(t *testing.T) {
		l := logIn(t, dir)
		serve(t, l)
		joinAsReleased(t, l)
	})
	_, err := logIn(t, dir).Work(t.Context(), event.Share{})
	must(t, err)
}

func TestAReleasedBinderReadsThroughTheFilter(t *testing.T) {
	l := newLog(t)
	serve(t, l, "stable")
	released := joinAsReleased(t, l)
	_, err := (&queue{log: l}).join(t.Context())
	must(t, err)
	sendWork(t, l)
	decide(t, l, widget("stable"))
	msg, err := released.Next()
	must(t, err)
	if got := msg.Headers().Get(headerObject); got != "a/in-stable" {
		t.Errorf("got %s, want a/in-stable", got)
	}
	if got, want := msg.Subject(), "swell.decisions.example_com.stable.Widget.0"; got != want {
		t.Errorf("got the subject %s, want %s", got, want)
	}
}

func TestTheBindersFilterFollowsTheCatalog(t *testing.T) {
	t.Parallel()
	l := newLog(t)
	feed, err := l.Work(t.Context(), event.Share{})
	must(t, err)
	serve(t, l, "stable")
	eventually(t, l, feed, false, func() { sendWork(t, l) })
	for _, version := range []string{"v1", "v1alpha2", "", "stable"} {
		decide(t, l, widget(version))
		expectDecision(t, feed, "in-"+version)
	}

	began := time.Now()
	for _, version := range []string{"next", "next", "last"} {
		serve(t, l, version)
	}
	eventually(t, l, feed, true, func() { decide(t, l, widget("last")) })
	if took := time.Since(began); took > 3*time.Second {
		t.Errorf("the filter followed after %v", took)
	}
	decide(t, l, widget("stable"))
	expectDecision(t, feed, "in-stable")
}
