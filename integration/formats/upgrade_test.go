package formats

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/query/export"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// An upgrade is today's Swell on the data folder of a release, beside the hub and the members that the release had
// settled. The members' controllers do not run again, so only Swell and the test change anything.
type upgrade struct {
	*fleet
	sample string
	// exported is the log as the release left it.
	exported *export.File
}

// The steps depend on each other, and on what recordRelease did.
func TestUpgrade(t *testing.T) {
	forEachRelease(t, func(t *testing.T, sample string) {
		t.Helper()
		if *release != "" && !t.Run("record", func(t *testing.T) { recordRelease(t, sample) }) {
			return
		}
		u := restoreRelease(t, sample)

		u.up(t, u.dir)
		u.awaitRest(t, u.dir)
		u.step(t, "it writes nothing", func(t *testing.T) {
			t.Helper()
			rig.Eventually(t, func() error { return missing(u.file("copies.txt"), u.copies(t)) })
			// The release left removals held. Their Cluster now lists them, and they no longer keep a deleted binding.
			migration := []string{"/clusters/west/status", "/resourcebindings/banner-widget"}
			// A workload's status gains the conditions that Helm and kstatus wait for.
			migration = append(migration, "/deployments/web/status", "/statefulsets/basket/status",
				"/resourcebindings/web-deployment/status", "/resourcebindings/basket-statefulset/status")
			// A policy gets its ID label, and a Cluster the summary of its nodes.
			migration = append(migration, "propagationpolicies/", "/clusters/east/status")
			u.wantWritesOnly(t, migration...)
		})
		u.step(t, "the whole history is there", u.historyIsWhole)
		u.step(t, "the JSON output has the released fields", func(t *testing.T) {
			t.Helper()
			rig.Eventually(t, func() error { return missing(u.file("json.txt"), u.outputFields(t)) })
		})
		u.step(t, "the released log verifies", func(t *testing.T) {
			t.Helper()
			verify(t, "--log", u.file(exportFile))
			verify(t, "--data-dir", u.dir)
		})
		_, firstMetrics := u.engine.Get("/metrics") // Only this run is sure to list the hub.
		u.engine.Stop()

		u.step(t, "without the data folder, the marks alone keep it from writing", func(t *testing.T) {
			t.Helper()
			empty := t.TempDir()
			u.up(t, empty)
			u.awaitRest(t, empty)
			u.awaitBrake(t)
			u.engine.Stop()
			// A conflict leaves no mark, so its binding may say that the copy is on its way until it is refused again.
			u.wantWritesOnly(t, "/resourcebindings/conflicting-configmap/status")
		})

		u.up(t, u.dir)
		u.step(t, "edits flow", u.editsFlow)
		u.step(t, "removals flow", u.removalsFlow)
		u.step(t, "the brake is still on, until an approval", u.brakeHolds)
		u.step(t, "the metrics have the released names", func(t *testing.T) {
			t.Helper()
			rig.Eventually(t, func() error {
				_, page := u.engine.Get("/metrics")
				return missing(u.file("metrics.txt"), metricsOf(firstMetrics+page))
			})
		})
		u.step(t, "the log of both releases verifies", func(t *testing.T) {
			t.Helper()
			verify(t, "--data-dir", u.dir)
		})
	})
}

func restoreRelease(t *testing.T, sample string) *upgrade {
	t.Helper()
	start := func(name string) *testhub.Hub {
		return testhub.Start(t, testhub.WithSnapshot(readSnapshot(t, snapshotFile(sample, name))))
	}
	hub := rig.Wrap(t, start("hub"))
	east, west := rig.NewMember(t, "east", start("east")), rig.NewMember(t, "west", start("west"))
	u := &upgrade{fleet: newFleet(t, hub, east, west), sample: sample}
	swell(t, "install", "--kubeconfig", hub.Kubeconfig)
	u.join(t) // The members have new addresses and keys.
	unpack(t, sample, u.dir)
	var err error
	u.exported, err = export.Open(u.file(exportFile))
	rig.Must(t, err)
	t.Cleanup(func() { _ = u.exported.Close() })
	return u
}

// step runs a subtest. While it does, the methods of the hub and the members fail that subtest.
func (u *upgrade) step(t *testing.T, name string, test func(t *testing.T)) {
	t.Helper()
	hub, east, west := u.hub, u.east, u.west
	defer func() { u.hub, u.east, u.west = hub, east, west }()
	t.Run(name, func(t *testing.T) {
		u.hub, u.east, u.west = hub.For(t), east.For(t), west.For(t)
		test(t)
	})
}

func (u *upgrade) file(name string) string { return filepath.Join(u.sample, name) }

// ask runs a command with -o json on the engine's log.
func (u *upgrade) ask(t *testing.T, command string) []gjson.Result {
	t.Helper()
	return documents(swell(t, append(strings.Fields(command), "-o", "json", "--data-dir", u.dir)...))
}

// copies lists each copy with its state, such as "Job shop/import in east is finished".
func (u *upgrade) copies(t *testing.T) (lines []string) {
	t.Helper()
	for _, item := range u.ask(t, "get work -A")[0].Get("items").Array() {
		path := strings.TrimPrefix(item.Get("metadata.namespace").Str+"/"+item.Get("metadata.name").Str, "/")
		lines = append(lines, fmt.Sprintf("%s %s in %s is %s",
			item.Get("kind"), path, item.Get("swell.copy.cluster"), item.Get("swell.copy.state")))
	}
	return lines
}

// subjects are the objects that the test asks about. Between them they are in every state that the sample has.
var subjects = []string{
	"deploy/web", "deploy/old", "job/import", "secret/web-key", "svc/web", "sts/basket", "widget/banner",
	"cm/adopted", "cm/conflicting", "cm/failing", "cm/lazy", "cm/pending", "cm/preserved", "cm/released",
	"cm/suspended", "cm/unplaced", "cm/waiting", "cm/web-settings",
	"pp/storefront", "pp/in-east", "op/registries", "cluster/west", "namespace/shop",
}

func (u *upgrade) historyIsWhole(t *testing.T) {
	t.Helper()
	log, detach := rig.Attach(t, u.dir)
	defer detach()
	for old, err := range u.exported.Events(t.Context(), eventlog.Filter{}, 0) {
		rig.Must(t, err)
		understood(t, old.GetFormat(), old.Event)
		now, err := log.Event(t.Context(), old.Position)
		rig.Must(t, err)
		rig.Must(t, rig.Want(fmt.Sprint("event ", old.Position, " is kept"), proto.Equal(now.Event, old.Event), true))
	}
	for old, err := range u.exported.Decisions(t.Context(), eventlog.Filter{}, 0) {
		rig.Must(t, err)
		understood(t, old.GetFormat(), old.Decision)
		now, err := log.Decision(t.Context(), old.Sequence)
		rig.Must(t, err)
		kept := proto.Equal(now.Decision, old.Decision)
		rig.Must(t, rig.Want(fmt.Sprint("decision ", old.Sequence, " is kept"), kept, true))
	}

	var lines []string
	for _, subject := range []string{"deploy/web", "deploy/old", "job/import", "cm/released", "cluster/west"} {
		for _, entry := range u.ask(t, "history -n shop --limit 0 "+subject)[0].Get("entries").Array() {
			if u.isReleased(t, entry) {
				lines = append(lines, subject+" "+entry.Get("[position,type,decision,cluster,result]").Raw)
			}
		}
	}
	rig.Must(t, missing(u.file("history.txt"), lines))
}

// isReleased reports whether an entry of a history is from before the upgrade.
func (u *upgrade) isReleased(t *testing.T, entry gjson.Result) bool {
	t.Helper()
	events, err := u.exported.Span(t.Context())
	rig.Must(t, err)
	decisions, err := u.exported.DecisionSpan(t.Context())
	rig.Must(t, err)
	return entry.Get("position").Uint() <= events.Last && entry.Get("decision").Uint() <= decisions.Last
}

// outputFields lists the fields that the commands print with -o json.
func (u *upgrade) outputFields(t *testing.T) (lines []string) {
	t.Helper()
	add := func(name string, all []gjson.Result) {
		for _, document := range all {
			lines = append(lines, fieldsOf(name+" ", document)...)
		}
	}
	for _, subject := range subjects {
		add("why", u.ask(t, "why -n shop "+subject))
	}
	for _, list := range []string{"templates", "waiting", "bindings", "policies", "work", "clusters"} {
		add("get "+list, u.ask(t, "get -A "+list))
	}
	// The release listed the hub's own objects as waiting. Their content is still printed among the templates.
	for _, line := range fieldsOf("get waiting ", u.ask(t, "get -A templates")[0]) {
		if !strings.Contains(line, ".items[].swell") {
			lines = append(lines, line)
		}
	}
	add("status", u.ask(t, "status"))
	add("diff", u.ask(t, "diff"))
	add("plan", u.ask(t, "plan -f testdata/fleet/edits.yaml"))
	add("plan", u.ask(t, "plan -f testdata/fleet/edits.yaml --delete"))
	// These read the export, so that what today's Swell has logged plays no part.
	for _, command := range []string{"history deploy/web -n shop --limit 3", "history deploy/old -n shop",
		"history cm/conflicting -n shop", "history cluster/west", "replay --status", "replay --verify",
		"why widget/banner -n shop", "why cm/conflicting -n shop", "why cluster/west"} {
		args := strings.Fields(command)
		add(args[0], documents(swell(t, append(args, "-o", "json", "--log", u.file(exportFile))...)))
	}

	tail := rig.Start(t, program("swell"), "tail", "--from", "1", "--status", "-o", "json", "--data-dir", u.dir)
	rig.Eventually(t, func() error {
		entries := documents(tail.Output())
		caughtUp := len(entries) > 0 && !u.isReleased(t, entries[len(entries)-1])
		return rig.Want("tail is past the upgrade", caughtUp, true)
	})
	tail.Kill()
	for _, entry := range documents(tail.Output()) {
		if u.isReleased(t, entry) {
			add("tail", []gjson.Result{entry})
		}
	}
	return lines
}

func (u *upgrade) editsFlow(t *testing.T) {
	t.Helper()
	uid, err := u.west.Field(rig.Deployments, "shop/web", "metadata.uid")
	rig.Must(t, err)
	// A field that the release had set must go when the template drops it.
	u.hub.Patch(rig.Deployments, "shop/web", `spec: {replicas: 9, minReadySeconds: null}`)
	const shown = "[spec.replicas,spec.minReadySeconds,spec.template.spec.containers.0.image]"
	u.east.Await(rig.Deployments, "shop/web", shown, `[6,"nginx:1.27"]`)
	u.west.Await(rig.Deployments, "shop/web", shown, `[3,"west.example.com/nginx:1.27"]`)
	u.west.Await(rig.Deployments, "shop/web", "metadata.uid", uid)
	u.east.RollOut("shop/web")
	u.west.RollOut("shop/web")
	u.hub.Await(rig.Deployments, "shop/web", "status.readyReplicas", "9")

	u.hub.Patch("Secret", "shop/web-key", `data: {API_KEY: bmV3, OTHER: bmV3}`)
	u.east.Await("Secret", "shop/web-key", "[data.API_KEY,data.OTHER]", `["bmV3","bmV3"]`)
	u.west.Await("Secret", "shop/web-key", "[data.API_KEY,data.OTHER]", `["d2VzdA==","bmV3"]`)

	rig.Must(t, rig.Want("the lazy policy has delivered", u.east.Has("ConfigMap", "shop/lazy"), false))
	u.hub.Patch("ConfigMap", "shop/lazy", `data: {key: edited}`)
	u.east.Await("ConfigMap", "shop/lazy", "data.key", "edited")

	u.awaitRest(t, u.dir)
	// A dependency's binding repeats the replicas of the workload that needs it.
	u.wantWritesOnly(t, "/deployments/web", "/secrets/web-key", "/configmaps/lazy", "/shop/resourcebindings")
}

func (u *upgrade) removalsFlow(t *testing.T) {
	t.Helper()
	u.hub.Delete("ConfigMap", "bulk/c0")
	u.east.AwaitGone("ConfigMap", "bulk/c0")

	// The release's marks say that these two copies must stay.
	const swellMarks = `[metadata.labels.swell\.io/hub,metadata.annotations.swell\.io/copy]`
	for _, name := range []string{"shop/preserved", "shop/adopted"} {
		u.hub.Delete("ConfigMap", name)
		u.hub.AwaitGone(rig.Bindings, name+"-configmap")
		u.east.Await("ConfigMap", name, "[data.key,"+swellMarks+"]", `["hub",[]]`)
	}
	u.awaitRest(t, u.dir)
	u.wantWritesOnly(t, "/c0", "/preserved", "/adopted")
}

// awaitBrake waits until the running engine holds the removals that the release held: those in bulk, and a Widget.
func (u *upgrade) awaitBrake(t *testing.T) {
	t.Helper()
	rig.Eventually(t, func() error {
		held := u.engine.Metric(`swell_courier_removals_held{cluster="west"`)
		return rig.Want("the removals held in west", held, heldRemovals+1)
	})
	u.hub.Await(rig.Clusters, "west", rig.Condition("RemovalsHeld", "status"), "True")
	u.awaitBulk(t, u.west, heldRemovals)
	rig.Must(t, rig.Want("west has the Widget", u.west.Has("Widget.example.com", "shop/banner"), true))
}

func (u *upgrade) brakeHolds(t *testing.T) {
	t.Helper()
	u.awaitBrake(t)
	swell(t, "approve", "west", "--kubeconfig", u.hub.Kubeconfig)
	u.awaitBulk(t, u.west, 0)
	u.west.AwaitGone("Widget.example.com", "shop/banner")
	u.hub.AwaitGone(rig.Bindings, "shop/banner-widget")
	u.hub.Await(rig.Clusters, "west", rig.Condition("RemovalsHeld", "status"), "False")
	u.awaitRest(t, u.dir)
	u.wantWritesOnly(t, "/namespaces/bulk/", "/banner", "/clusters/west")
}
