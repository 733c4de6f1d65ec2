package core_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query/export"
	"github.com/swell-io/swell/internal/query/replay"
)

// A witness watches the members of threeStages, and knows nothing of what Swell records.
type witness struct {
	*region

	// healthySince has, for each member, since when it has answered and been healthy with each value that it runs.
	healthySince map[string]map[string]time.Time
	// proven has the values that a member has been healthy with for its stage's soak.
	proven map[string]map[string]bool
	// approved has the values that the hub had when europe was approved.
	approved map[string]bool
	atHub    [3]string
}

func (w *witness) observe() {
	for i, name := range memberNames {
		soak := []time.Duration{2 * time.Minute, time.Minute, 0}[i]
		healthy := w.clusters[name].Ready["shop/app"] > 0 && !w.members[name].down
		since := map[string]time.Time{}
		for _, value := range w.versions(name) {
			for _, earlier := range memberNames[:i] {
				if value != "v1" && value != "" && (!w.proven[earlier][value] || !w.approved[value]) {
					w.t.Fatalf("%s has %s, which %s has not proven or nobody has approved: %s", name, value, earlier, w.rolloutField("status"))
				}
			}
			if began, was := w.healthySince[name][value]; was && healthy {
				since[value] = began
			} else if healthy {
				since[value] = w.Now().Add(-stepTime) // The step that has just ended.
			}
			w.proven[name][value] = w.proven[name][value] || healthy && w.Now().Sub(since[value]) >= soak
		}
		w.healthySince[name] = since
	}
}

// watchFor steps no further than a soak allows to be told apart.
func (w *witness) watchFor(d time.Duration) {
	for end := w.Now().Add(d); w.Now().Before(end); {
		w.step(stepTime)
		w.observe()
	}
}

func (w *witness) approve() {
	if strings.Contains(w.rolloutField("status.message"), "waits for `swell rollout promote`") && w.rolloutField("status.recording") == "" {
		for _, value := range w.versions("east") {
			w.approved[value] = true
		}
		w.request(api.Promote)
	}
}

func (w *witness) request(verb api.RolloutVerb) {
	w.patchf(appRollout, `{"spec":{"request":{"id":"%d","verb":%q,"revision":%s,"stage":"europe"}}}`,
		w.Version, verb, w.rolloutField("status.revision"))
}

func (w *witness) edit(part int, quality string) {
	w.atHub[part] = fmt.Sprint(quality, "-", w.Version)
	[]func(string){w.setImage, w.setConfig, w.setOverride}[part](w.atHub[part])
}

// export writes the engine's log to a file, and opens that.
func (r *region) export(path string) *export.File {
	e, file := r.engines[0], must(os.Create(path))
	to := must(export.NewWriter(file, export.Header{Log: "test", Layout: e.layout, Exported: e.now, Start: 1}))
	for _, entry := range e.events {
		must(to, to.Event(entry))
	}
	for _, order := range e.orders {
		must(to, to.Decision(order))
	}
	must(to.Close())
	must(file, file.Close())
	return must(export.Open(path))
}

// verify replays an export as `swell replay --verify` does, and closes it.
func (r *region) verify(exported *export.File) {
	defer exported.Close()
	e, ctx := r.engines[0], r.t.Context()
	v := must(must(replay.Exported(ctx, exported)).Verify(ctx, replay.Window{Until: e.position}, replay.Focus{}))
	// A redacted log lacks the messages in a rollout's own status.
	if v.Differing > 0 || v.Agreed == 0 || v.Agreed+v.Skipped[replay.NeedsRedacted] != len(e.orders) {
		r.t.Fatalf("of %d decisions: %+v, and first %+v", len(e.orders), v, v.First)
	}
}

func TestARedactedExportOfARolloutReplays(t *testing.T) {
	dir, tried := t.TempDir(), false
	rapid.Check(t, func(t *rapid.T) {
		if tried {
			return
		}
		e := newEngine(1, nil, "")
		e.records = true
		r := newRegion(t, e) // It has no override, whose decisions a redacted log cannot tell.
		r.deploy("shop", 6, evenly, `"propagateDeps":true`)
		r.mount(shopApp, "settings")
		r.setConfig("v1")
		r.stage(twoStages + rollsBack)
		r.run(5 * time.Minute)
		r.setConfig("confidential")
		r.run(5 * time.Minute)
		r.patchf(shopApp, `{"spec":{"template":{"spec":{"containers":[
			{"name":"app","image":"bad-2","env":[{"name":"TOKEN","value":"confidential"}]}]}}}}`)
		r.run(11 * time.Minute)
		r.wantRollout("RolledBack")

		plain, path := r.export(filepath.Join(dir, "plain.zip")), filepath.Join(dir, "redacted.zip")
		defer plain.Close()
		file, all := must(os.Create(path)), replay.Slice{Window: replay.Window{Until: e.position}, Redact: true}
		must(must(replay.Exported(t.Context(), plain)).Export(t.Context(), file, all))
		must(file, file.Close())
		redacted := must(export.Open(path))
		for entry, err := range must(replay.Exported(t.Context(), redacted)).Events(t.Context(), eventlog.Filter{}, 0) {
			if text := must(entry, err).String(); strings.Contains(text, "confidential") {
				t.Fatalf("it has a value in %s", text)
			}
		}
		r.verify(redacted)
		tried = true
	})
}

func TestPropertyNoMemberIsAheadOfItsStage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.zip")
	rapid.Check(t, func(t *rapid.T) {
		e := newEngine(pick[event.Layout](t, 1, 3), nil, "")
		e.records = true
		w := &witness{
			region:       stagedRegion(t, e, threeStages+`,"progressDeadline":"3m"`+pick(t, "", rollsBack)),
			healthySince: map[string]map[string]time.Time{}, approved: map[string]bool{}, atHub: [3]string{"v1", "v1", "v1"},
			proven: map[string]map[string]bool{"east": {}, "north": {}, "west": {}},
		}
		for range 10 {
			name := pick(t, memberNames...)
			switch pick(t, "edit", "edit", "edit", "approve", "approve", "outage", "wipe", "restart", "scale", "tamper", "abort", "retry") {
			case "edit":
				w.edit(pick(t, image, configuration, override), pick(t, "good", "good", "bad"))
			case "approve":
				w.approve()
			case "outage":
				w.silence(name, !w.members[name].down)
			case "wipe":
				w.verify(w.export(path))
				w.wipeWhole()
			case "restart":
				w.engines[0].reopen()
			case "scale":
				w.patchf(shopApp, `{"spec":{"replicas":%d}}`, pick(t, 6, 9))
			case "tamper":
				if key := pick(t, shopApp, settings); w.members[name].Copies[key] != nil {
					w.lose(name, key)
				}
			case "abort":
				w.request(api.Abort)
			case "retry":
				w.request(api.Retry)
			}
			w.watchFor(pick(t, stepTime, 30*time.Second, 150*time.Second, 200*time.Second))
		}

		for _, name := range memberNames {
			w.silence(name, false)
		}
		for part := range w.atHub {
			w.edit(part, "good")
		}
		w.watchFor(3 * time.Minute)
		w.approve()
		w.watchFor(2 * time.Minute)
		for part, value := range w.atHub {
			w.wantVersions(part, value, value, value)
		}
		w.wantRollout("Complete")
		w.wantNothingDue("a key that was left undirtied", true)
		w.verify(w.export(path))
	})
}
