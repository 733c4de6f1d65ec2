package formats

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/store"
	"github.com/swell-io/swell/internal/model/event"
)

func TestSamples(t *testing.T) {
	if *renew {
		record(t, present)
	}
	if _, err := os.Stat(present); err != nil {
		t.Fatalf("the present formats have no sample (%v): add one with -renew", err)
	}
	samples, err := filepath.Glob(filepath.Join("testdata", "log*"))
	rig.Must(t, err)
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			r := restore(t, sample)
			t.Run("events decode", r.eventsDecode)
			t.Run("decisions decode", r.decisionsDecode)
			t.Run("the log verifies", func(t *testing.T) { verify(t, "--data-dir", r.dir) })
			t.Run("the export verifies", func(t *testing.T) { verify(t, "--log", filepath.Join(sample, exportFile)) })
			t.Run("a matcher goes on", r.matcherGoesOn) // Last, since it edits the log.
		})
	}
}

// understood fails on a message that did not decode, and on a field that the schema has lost.
func understood(t *testing.T, format uint32, m proto.Message) {
	t.Helper()
	rig.Must(t, rig.Want("it has a format", format > 0, true))
	rig.Must(t, protorange.Range(m.ProtoReflect(), func(path protopath.Values) error {
		if m, ok := path.Index(-1).Value.Interface().(protoreflect.Message); ok {
			return rig.Want("unknown bytes in "+path.Path.String(), len(m.GetUnknown()), 0)
		}
		return nil
	}))
}

func (r *restored) eventsDecode(t *testing.T) {
	seen := map[string]bool{}
	for e, err := range r.log.Events(t.Context(), eventlog.Filter{}, 0) {
		rig.Must(t, err)
		understood(t, e.GetFormat(), e.Event)
		change := e.GetChange()
		for what, is := range map[string]bool{
			"the settings":      e.GetCatalog().GetSettings().GetPropagateDeps(),
			"a list's end":      e.GetMarker().GetType() == event.Marker_TYPE_LISTED,
			"an outcome":        e.GetOutcome().GetWritten() == 2,
			"a deletion":        change.GetDeleted() && e.Ref().Key().String() == "Deployment.apps shop/old",
			"a compressed body": gjson.GetBytes(change.GetBody(), "data.text").Str == largeText,
		} {
			seen[what] = seen[what] || is
		}
	}
	rig.Must(t, rig.Want("baselines", len(baselines(t, r.dir)), 1))
	for what, found := range seen {
		rig.Must(t, rig.Want("the log holds "+what, found, true))
	}
}

func (r *restored) decisionsDecode(t *testing.T) {
	var all strings.Builder
	for o, err := range r.log.Decisions(t.Context(), eventlog.Filter{}, 0) {
		rig.Must(t, err)
		understood(t, o.GetFormat(), o.Decision)
		all.WriteString(o.GetNotice().GetReason() + "\n")
		for _, w := range o.GetWrites() {
			all.WriteString(w.GetVerb().String() + " " + w.GetTarget().GetRef().Key().Path() + "\n")
		}
	}
	contains(t, all.String(), "VERB_PATCH shop/web\n", "VERB_CREATE shop/web-deployment\n",
		"VERB_DELETE shop/old-deployment\n", event.ReasonApplied)
}

func verify(t *testing.T, source ...string) {
	t.Helper()
	result := swell(t, append([]string{"replay", "--verify", "-o", "json"}, source...)...)
	if gjson.Get(result, "agreed").Int() < 6 || gjson.Get(result, "differing").Int() != 0 {
		t.Errorf("want a decision for each of six bindings at least, and all the same:\n%s", result)
	}
}

func (r *restored) matcherGoesOn(t *testing.T) {
	// With the Service's events gone, only the folder knows of it.
	for e, err := range r.log.Events(t.Context(), eventlog.Filter{}, 0) {
		rig.Must(t, err)
		if e.GetChange() != nil && e.Ref().Key().String() == "Service shop/web" {
			rig.Must(t, r.events.DeleteMsg(t.Context(), e.Position))
		}
	}
	matcher := r.startMatcher(t).AwaitReady()
	matcher.AwaitOutput(`msg="caught up"`)
	contains(t, rig.Swell(t, "get", "bindings", "-A", "--data-dir", r.dir),
		"web-deployment", "web-settings-configmap", "shop-viewer-clusterrole")
	contains(t, rig.Swell(t, "get", "waiting", "-n", "shop", "--data-dir", r.dir), "winter-sale")
	contains(t, rig.Swell(t, "get", "templates", "-n", "shop", "--kind", "Service", "--data-dir", r.dir),
		"web", "storefront")
	matcher.Stop()
	rig.Must(t, rig.Want("it rebuilt", strings.Contains(matcher.Output(), "rebuilding"), false))
	after, err := r.log.DecisionSpan(t.Context())
	rig.Must(t, err)
	rig.Must(t, rig.Want("new decisions", after.Last-r.log.Status().Decisions.Last, 0))
}

func TestNewerFormatsAreRefused(t *testing.T) {
	refused := func(t *testing.T, p *rig.Process, what string, format int) {
		t.Helper()
		rig.Must(t, rig.Want("the exit status", p.Wait(), 1))
		contains(t, strings.ReplaceAll(p.Output(), `"`, ""), what+" has format "+strconv.Itoa(format), "upgrade Swell")
	}
	t.Run("a stream", func(t *testing.T) {
		r := restore(t, present)
		config := r.events.CachedInfo().Config
		config.Metadata["swell.io/format"] = strconv.Itoa(event.Format + 1)
		_, err := r.js.UpdateStream(t.Context(), config)
		rig.Must(t, err)
		refused(t, r.startMatcher(t), "the log", event.Format+1)
		refused(t, rig.Start(t, "swell", "replay", "--data-dir", r.dir), "the log", event.Format+1)
	})
	t.Run("an event", func(t *testing.T) {
		r := restore(t, present)
		newer := (&event.Marker{Ref: event.CRDs}).Event()
		newer.Format++
		_, err := r.log.Append(t.Context(), newer)
		rig.Must(t, err)
		refused(t, r.startMatcher(t), "the log", event.Format+1)
	})
	t.Run("an index, which is left as it is", func(t *testing.T) {
		r := restore(t, present)
		dir, key, newer := filepath.Join(r.dir, "index", "global"), []byte("mformat\x00"), strconv.Itoa(index.Format+1)
		kv, err := store.Open(dir, nil)
		rig.Must(t, err)
		kv.Set(key, []byte(newer))
		rig.Must(t, kv.Commit())
		rig.Must(t, kv.Close())
		refused(t, r.startMatcher(t), "the index", index.Format+1)

		kv, err = store.Open(dir, nil)
		rig.Must(t, err)
		defer kv.Close()
		format, _ := kv.Get(key)
		rig.Must(t, rig.Want("the format", string(format), newer))
	})
}
