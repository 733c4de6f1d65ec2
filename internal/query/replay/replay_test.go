package replay_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/export"
	"github.com/swell-io/swell/internal/query/replay"
	"github.com/swell-io/swell/internal/testing/logtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *replay.Log {
	t.Helper()
	f, err := export.Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	l, err := replay.Exported(t.Context(), f)
	must(t, err)
	return l
}

func whole(l *replay.Log) replay.Window { return replay.Window{Until: l.Held.Last} }

func verify(t *testing.T, l *replay.Log) *replay.Verification {
	t.Helper()
	v, err := l.Verify(t.Context(), whole(l), replay.Focus{})
	must(t, err)
	return v
}

func slice(t *testing.T, l *replay.Log, s replay.Slice) *replay.Log {
	t.Helper()
	f, err := os.Create(filepath.Join(t.TempDir(), "slice.zip"))
	must(t, err)
	s.Until = l.Held.Last
	_, err = l.Export(t.Context(), f, s)
	must(t, errors.Join(err, f.Close()))
	return open(t, f.Name())
}

// crowd settles each of many templates in turn, over several batches and every shard.
func crowd(t *testing.T) *logtest.Hub {
	t.Helper()
	h := logtest.New(t)
	h.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: all}, spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]}}`)
	for i := range 400 {
		h.ApplyJSON(fmt.Appendf(nil,
			`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"namespace":"n%d","name":"c%d"}}`, i%11, i))
		h.Settle()
	}
	return h
}

func TestAReplayRepeatsTheDecisionsInOrder(t *testing.T) {
	h := crowd(t)
	l, n := open(t, h.Export(1)), 0
	l.Progress = func(_ string, done, total uint64) {
		if done > total {
			t.Errorf("progress is %d of %d", done, total)
		}
	}
	events, err := l.Decide(t.Context(), whole(l), replay.Focus{}, func(r replay.Result) error {
		n++
		if n > len(h.Decisions) || !proto.Equal(r.Decision, h.Decisions[n-1].Decision) {
			return fmt.Errorf("decision %d is %v", n, r.Decision)
		}
		return nil
	})
	if err != nil || n != len(h.Decisions) || events != len(h.Events) {
		t.Errorf("%d events gave %d decisions: %v", events, n, err)
	}
}

func TestAReplayEndsWhenItsReaderDoes(t *testing.T) {
	l, full := open(t, crowd(t).Export(1)), errors.New("the pipe is closed")
	_, err := l.Decide(t.Context(), whole(l), replay.Focus{}, func(replay.Result) error { return full })
	if !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := l.Verify(ctx, whole(l), replay.Focus{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestVerifyNoticesEachPartOfADecision(t *testing.T) {
	for part, edit := range map[string]func(*event.Decision){
		"reason":    func(d *event.Decision) { d.Reason += "!" },
		"writes":    func(d *event.Decision) { d.Writes = d.GetWrites()[:1] },
		"body":      func(d *event.Decision) { d.Writes[0].Body = []byte("{}") },
		"condition": func(d *event.Decision) { d.Subject.Fingerprint++ },
		"policy":    func(d *event.Decision) { d.Policy = nil },
	} {
		h := logtest.Shop(t)
		// These are in different partitions.
		edit(h.Decisions[3].Decision)
		edit(h.Decisions[4].Decision)
		v := verify(t, open(t, h.Export(1)))
		if v.Differing != 2 || v.Agreed != len(h.Decisions)-2 || v.First.Recorded.Sequence != 4 {
			t.Fatalf("%s: %+v", part, v)
		}
		if changes, err := v.First.Changes(); err != nil || len(changes) == 0 {
			t.Errorf("%s: the changes are %v: %v", part, changes, err)
		}
	}
}

func TestSettingsComeFromTheLog(t *testing.T) {
	h := logtest.Shop(t)
	h.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: urgent},
  spec: {priority: 99, preemption: Always, resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: basket}]}}`)
	h.Settle()
	h.Configure(func(s *event.Settings) { s.Preemption = true })
	h.Settle()
	preempted := 0
	for _, o := range h.Decisions {
		if o.GetPolicy().GetRef().GetName() == "urgent" {
			preempted++
		}
	}
	if v := verify(t, open(t, h.Export(1))); preempted != 1 || v.Agreed != len(h.Decisions) {
		t.Errorf("%d preempted: %+v", preempted, v)
	}
}

func TestASliceBeginsAtABaseline(t *testing.T) {
	h := logtest.Shop(t)
	h.Delete(logtest.Deployment("shop", "reports"))
	h.Lose(logtest.Deployment("shop", "basket"))
	h.Settle()
	early, start := len(h.Decisions), h.Relist()
	from := h.Position()
	h.Patch(logtest.Deployment("shop", "web"), `{"spec":{"replicas":9}}`)
	h.Settle()
	late := len(h.Decisions) - early

	v := verify(t, open(t, h.Export(start)))
	if v.Agreed != late || v.Differing != 0 || v.Skipped[replay.BeforeBaseline] != early {
		t.Errorf("a trimmed log: %+v, want %d agreed and %d skipped", v, late, early)
	}
	l := slice(t, open(t, h.Export(1)), replay.Slice{Window: replay.Window{From: from}})
	if v := verify(t, l); l.Start != start || late != 3 || v.Agreed != late || len(v.Skipped) > 0 {
		t.Errorf("a slice from %d, want %d: %+v", l.Start, start, v)
	}
}

func TestANamespaceIsSlicedFromItsShard(t *testing.T) {
	h := crowd(t)
	h.Relist()
	l := slice(t, open(t, h.Export(1)), replay.Slice{Namespace: "n3", Redact: true})
	if v := verify(t, l); v.Agreed != 37 || v.Differing != 0 {
		t.Errorf("%+v", v)
	}
	cores, err := l.Rebuild(t.Context(), []event.Partition{l.Layout.Of("n3")}, l.Held.Last)
	must(t, err)
	if blocker := cores[0].Blocker(); blocker != "" {
		t.Errorf("what was left out counts as lost: %s", blocker)
	}
	for e, err := range l.Events(t.Context(), eventlog.Filter{}, 0) {
		if ns := e.Ref().GetNamespace(); err != nil || ns != "" && ns != "n3" {
			t.Fatalf("the slice holds %v: %v", e.Ref(), err)
		}
	}
}

func TestARedactedLogKeepsAWebhooksAnswers(t *testing.T) {
	h := logtest.New(t)
	h.Binder.Answer = func(*event.Question) []byte { return []byte(`{"replicas":3}`) }
	h.Apply(`{apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterWebhookConfiguration, metadata: {name: hook}, webhooks: [{name: w.example.com,
  clientConfig: {url: "https://w.example.com"}, interpreterContextVersions: [v1alpha1],
  rules: [{operations: [InterpretReplica], apiGroups: [example.com], apiVersions: [v1], kinds: [Widget]}]}]}
---
{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: all}, spec: {resourceSelectors: [{apiVersion: example.com/v1, kind: Widget}]}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {namespace: a, name: w}}`)
	h.Settle()
	v := verify(t, slice(t, open(t, h.Export(1)), replay.Slice{Redact: true}))
	if len(h.Decisions[0].GetQuestions()) != 1 || v.Agreed < 2 || v.Agreed != len(h.Decisions) {
		t.Errorf("%+v of %d", v, len(h.Decisions))
	}
}

func TestARedactedLogDropsWhatMergedRulesSaid(t *testing.T) {
	h := logtest.New(t)
	for _, name := range []string{"a", "b"} {
		h.Apply(`{apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: ` + name + `}, spec: {
			target: {apiVersion: v1, kind: ConfigMap}, customizations: {dependencyInterpretation: {luaScript: "function GetDependencies(o) error(o.data.key) end"}}}}`)
	}
	h.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: settings}, data: {key: hunter2}}`)
	// The third edit gives a write whose reason is the rules' failure.
	for _, scheduler := range []string{"first", "second", "third"} {
		h.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: all}, spec: {
			propagateDeps: true, schedulerName: ` + scheduler + `, resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]}}`)
		h.Settle()
	}
	for _, redact := range []bool{false, true} {
		orders, err := slice(t, open(t, h.Export(1)), replay.Slice{Redact: redact}).DecisionsAbout(t.Context(),
			object.Key{Kind: object.Kind{Kind: "ConfigMap"}, Namespace: "shop", Name: "settings"})
		if err != nil {
			t.Fatal(err)
		}
		if reason := orders[len(orders)-1].GetReason(); strings.Contains(reason, "hunter2") == redact {
			t.Errorf("with redact %v, the reason is %q", redact, reason)
		}
	}
}
