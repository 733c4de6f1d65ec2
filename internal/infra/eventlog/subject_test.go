package eventlog

import (
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// Subjects are a stored format.
func TestSubjects(t *testing.T) {
	l := &Log{prefix: "hub", Shape: Shape{Layout: 4}}
	roles := &object.Ref{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "ClusterRole"}
	for want, e := range map[string]*event.Event{
		"apps.v1.Deployment.0": change(deployments.At("a", "web"), nil),
		"core.v1.Pod.1":        (&event.Outcome{Ref: &object.Ref{Version: "v1", Kind: "Pod", Namespace: "b"}}).Event(),
		"rbac_authorization_k8s_io.v1.ClusterRole.global": change(roles.At("", "system:*. >"), nil),
		"a%5Fb.%.%2A%20%3E.global":                        change(&object.Ref{Group: "a_b", Kind: "* >"}, nil),
		"apps.v1.Deployment.epoch":                        (&event.Marker{Type: event.Marker_TYPE_RESUME, Ref: deployments}).Event(),
		"apps.v1.Deployment.all":                          (&event.Marker{Type: event.Marker_TYPE_LISTED, Ref: deployments}).Event(),
		"swell_io.v1.Catalog.all":                         (&event.Catalog{}).Event(),
		"swell_io.v1.Baseline.baseline":                   (&event.Baseline{}).Event(),
	} {
		if got := l.eventSubject(e); got != "hub.events."+want {
			t.Errorf("got %s, want hub.events.%s", got, want)
		}
	}
}

// NATS does the filtering, and refuses patterns that overlap.
func TestFiltersPickWhatAPartitionReads(t *testing.T) {
	l := newLog(t)
	add(t, l, (&event.Catalog{}).Event(), (&event.Baseline{}).Event())
	for namespace, kinds := range map[string][]object.Kind{
		"":  append([]object.Kind{api.ClusterResourceBinding, {Kind: "Namespace"}, {Kind: "Node"}}, api.Global...),
		"a": {api.PropagationPolicy, api.OverridePolicy, api.ResourceBinding, object.Secret, deployments.GroupKind()},
		"b": {api.PropagationPolicy, api.OverridePolicy, api.ResourceBinding, object.Secret, deployments.GroupKind()},
	} {
		for _, kind := range kinds {
			ref := &object.Ref{Group: kind.Group, Version: "v1", Kind: kind.Kind}
			add(t, l, change(ref.At(namespace, "x"), nil), (&event.Outcome{Ref: ref.At(namespace, "x")}).Event(),
				(&event.Marker{Type: event.Marker_TYPE_LIST, Ref: ref}).Event(), (&event.Marker{Type: event.Marker_TYPE_POSITION, Ref: ref}).Event())
		}
	}
	all, dedicated := entries(t, l, Filter{}), []object.Kind{deployments.GroupKind(), {Kind: "Node"}}
	check := func(p event.Partition, f Filter, also func(object.Key) bool) {
		picked := entries(t, l, f)
		for _, e := range all {
			got := slices.ContainsFunc(picked, func(other event.Entry) bool { return other.Position == e.Position })
			// A Namespace's name is not in its subject, so each shard is sent those of the others.
			namespace := e.Ref().GroupKind() == api.Namespace && p.Shard != event.Global
			if got != (p.Reads(e.Event) || also(e.Ref().Key()) || namespace) {
				t.Errorf("partition %v: picked is %v for %s", p, got, l.eventSubject(e.Event))
			}
		}
	}
	for _, p := range l.Layout.Split(dedicated) {
		_, only := p.Kinds.Only()
		check(p, OfPartition(p), func(k object.Key) bool {
			return !only && slices.Contains(dedicated, k.Kind) && l.Layout.Shard(k.Namespace) == p.Shard
		})
	}
	for _, p := range l.Layout.Partitions() {
		check(p, WithPolicies(p), func(k object.Key) bool { return k.Kind == api.PropagationPolicy })
	}
}

func TestDecisionsAboutAKey(t *testing.T) {
	l, long := newLog(t), strings.Repeat(":", headerRoom)
	refs := []*object.Ref{deployments.At("a", "web"), deployments.At("a", "web-2"), deployments.At("a", long+"1"), deployments.At("a", long+"2")}
	decide(t, l, refs...)
	for i, ref := range refs {
		if about, err := l.DecisionsAbout(t.Context(), ref.Key()); err != nil || len(about) != 1 || about[0].Sequence != uint64(i+1) {
			t.Errorf("key %d: got %d decisions, %v", i, len(about), err)
		}
	}
	decide(t, l, refs[1], refs[0])
	about, err := l.DecisionsAbout(t.Context(), refs[0].Key())
	if err != nil || len(about) != 2 || about[0].Sequence != 1 || about[1].Sequence != 6 {
		t.Errorf("after more decisions: got %v, %v", about, err)
	}
}

func FuzzToken(f *testing.F) {
	for _, seed := range [][2]string{{"a.b", "a_b"}, {"", "%"}, {"*", ">"}, {" ", "%20"}, {"\r\n\x00", "é\xff"}, {strings.Repeat("*", 5000), "x"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		got := token(a)
		// Three of them must fit NATS's control line.
		if !server.IsValidLiteralSubject(got) || strings.ContainsAny(got, ".*> \t\r\n") || len(got) > server.MAX_CONTROL_LINE_SIZE/4 {
			t.Errorf("%q gives %q, which is no plain token", a, got)
		}
		if a != b && max(len(a), len(b)) <= 256 && got == token(b) {
			t.Errorf("%q and %q both give %q", a, b, got)
		}
	})
}
