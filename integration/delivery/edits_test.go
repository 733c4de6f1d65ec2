package delivery

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/integration/rig"
)

// TestOneObjectStopsNothing has objects that are too large to render, and objects that are edited without a pause.
func TestOneObjectStopsNothing(t *testing.T) {
	f := newFleet(t).up()
	testRenderingLimits(f)
	// Several edits fit into each request, so no read of an edited object is still true at the next write.
	f.front.Use(delayed(200 * time.Millisecond))
	f.east.Front.Use(delayed(50 * time.Millisecond))
	testRapidEdits(f)
	f.ask("replay", "--verify")
}

// delayed holds up the requests about the namespaces of testRapidEdits.
func delayed(delay time.Duration) rig.Filter {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Contains(r.URL.Path, "/namespaces/ed-") {
			time.Sleep(delay)
		}
		server.ServeHTTP(w, r)
	}
}

func testRapidEdits(f *fleet) {
	const (
		label   = "metadata.labels.edit"
		relabel = `{"metadata": {"labels": {"edit": "%d"}}}`
		secret  = `{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: s}, stringData: {edit: "0"}}`
	)

	f.run("a ConfigMap, whose binding stops saying that it is applied", "ed-map", func(f *fleet) {
		f.hub.Create(rig.ConfigMap("ed-map", "c"), policy("ed-map", "p", on("east"), configMaps))
		f.awaitApplied("ed-map/c-configmap")
		f.follow(f.east.Hub, "ConfigMap", "ed-map/c", "data.edit")
		f.follow(f.hub, rig.Bindings, "ed-map/c-configmap", "spec.resource.resourceVersion")
		e := f.keepEditing("ConfigMap", "ed-map/c", `{"data": {"edit": "%d"}}`)
		f.awaitRecent(e, "ConfigMap", "ed-map/c", "data.edit")
		f.hub.Await(rig.Bindings, "ed-map/c-configmap", rig.Condition("FullyApplied", "status"), "False")
		f.east.Await("ConfigMap", "ed-map/c", "data.edit", e.stop())
		f.awaitApplied("ed-map/c-configmap")
	})

	f.run("a Secret that is edited before it is claimed", "ed-secret", func(f *fleet) {
		f.hub.Create(fmt.Sprintf(secret, "ed-secret"))
		f.follow(f.east.Hub, "Secret", "ed-secret/s", label)
		e := f.keepEditing("Secret", "ed-secret/s",
			`{"metadata": {"labels": {"edit": "%d"}}, "stringData": {"edit": "%[1]d"}}`)
		f.hub.Create(policy("ed-secret", "p", on("east"), "v1 Secret"))
		f.awaitRecent(e, "Secret", "ed-secret/s", label)
		f.east.Await("Secret", "ed-secret/s", label, e.stop())
		f.east.Await("Secret", "ed-secret/s", "data.edit", f.field(f.hub, "Secret", "ed-secret/s", "data.edit"))
		f.awaitApplied("ed-secret/s-secret")
	})

	f.run("a copy that is too large for a work", "ed-large", func(f *fleet) {
		// An override makes it large, so that the edits cost the machine little.
		enlarge := `plaintext: [{path: /data/key, operator: replace, value: ` + strings.Repeat("x", 260<<10) + `}]`
		f.hub.Create(override("ed-large", "o", "apiVersion: v1, kind: ConfigMap", "east", enlarge),
			rig.ConfigMap("ed-large", "c"), policy("ed-large", "p", on("east"), configMaps))
		e := f.keepEditing("ConfigMap", "ed-large/c", relabel)
		f.awaitRecent(e, "ConfigMap", "ed-large/c", label)
		size := len(f.field(f.east.Hub, "ConfigMap", "ed-large/c", "data.key"))
		rig.Must(f.tb, rig.Want("the size of the value", size, 260<<10))
		f.east.Await("ConfigMap", "ed-large/c", label, e.stop())
	})

	f.run("an override policy that the courier reads at the hub", "ed-override", func(f *fleet) {
		f.hub.Create(fmt.Sprintf(secret, "ed-override"), policy("ed-override", "p", on("east"), "v1 Secret"),
			override("ed-override", "o", "apiVersion: v1, kind: Secret", "east", ""))
		f.follow(f.east.Hub, "Secret", "ed-override/s", label)
		e := f.keepEditing(overrides, "ed-override/o", `{"spec": {"overrideRules": [{"overriders": `+
			`{"labelsOverrider": [{"operator": "add", "value": {"edit": "%d"}}]}}]}}`)
		f.awaitRecent(e, "Secret", "ed-override/s", label)
		f.east.Await("Secret", "ed-override/s", label, e.stop())
	})

	f.run("replicas, of which a member gets only shares that the hub has stored", "ed-share", func(f *fleet) {
		const divided = `placement: {clusterAffinity: {clusterNames: [east, west]}, replicaScheduling: ` +
			`{replicaSchedulingType: Divided, replicaDivisionPreference: Weighted}}`
		stored := f.follow(f.hub, rig.Bindings, "ed-share/web-deployment", `spec.clusters.#(name=="east").replicas`)
		given := f.follow(f.east.Hub, rig.Deployments, "ed-share/web", "spec.replicas")
		f.hub.Create(rig.Deployment("ed-share", "web"))
		e := f.keepEditing(rig.Deployments, "ed-share/web", `{"spec": {"replicas": %d0}}`)
		f.hub.Create(policy("ed-share", "p", divided, deployments))
		f.awaitRecent(e, rig.Deployments, "ed-share/web", "spec.replicas")
		e.stop()
		f.east.Await(rig.Deployments, "ed-share/web", "spec.replicas", fmt.Sprint(5*e.made.Load()))
		given.Range(func(share, _ any) bool {
			rig.Eventually(f.tb, func() error {
				_, ok := stored.Load(share)
				return rig.Want(fmt.Sprint("the hub has stored the share ", share), ok, true)
			})
			return true
		})
	})

	f.run("a version waits for the dependency that it adds", "ed-needs", func(f *fleet) {
		f.hub.Create(rig.Deployment("ed-needs", "web"), rig.ConfigMap("ed-needs", "late"),
			policy("ed-needs", "p", "propagateDeps: true, "+on("east"), deployments))
		f.awaitApplied("ed-needs/web-deployment")
		var looks atomic.Int64
		var open atomic.Bool
		f.east.Front.Use(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/configmaps/late") && !open.Load() {
				if rig.IsWrite(r) {
					rig.Refuse(w, http.StatusTooManyRequests, "TooManyRequests", "later")
					return
				}
				looks.Add(1)
			}
			member.ServeHTTP(w, r)
		})
		e := f.keepEditing(rig.Deployments, "ed-needs/web", `{"metadata": {"labels": {"edit": "%d"}}, "spec": `+
			`{"template": {"spec": {"volumes": [{"name": "v", "configMap": {"name": "late"}}]}}}}`)
		rig.Eventually(f.tb, func() error { return rig.Want("works have looked for it", looks.Load() >= 3, true) })
		rig.Must(f.tb, rig.Want("the edit in east", f.field(f.east.Hub, rig.Deployments, "ed-needs/web", label), ""))
		open.Store(true)
		f.awaitRecent(e, rig.Deployments, "ed-needs/web", label)
	})

	f.run("a move to another member", "ed-move", func(f *fleet) {
		f.hub.Create(rig.ConfigMap("ed-move", "c"), policy("ed-move", "p", on("west"), configMaps))
		f.west.Await("ConfigMap", "ed-move/c", "data.key", "value")
		e := f.keepEditing("ConfigMap", "ed-move/c", relabel)
		f.hub.Patch(rig.Policies, "ed-move/p", "spec: {"+on("east")+"}")
		f.awaitRecent(e, "ConfigMap", "ed-move/c", label)
		f.west.AwaitGone("ConfigMap", "ed-move/c")
	})
}

// An editor patches one object at the hub 20 times a second.
type editor struct {
	made atomic.Int64
	// stop ends the edits, and returns the number of the last.
	stop func() string
}

// keepEditing returns after the first edit. The patch is a format that takes the number of the edit.
func (f *fleet) keepEditing(kind, path, patch string) *editor {
	namespace, name, _ := strings.Cut(path, "/")
	client, e := f.hub.Resource(kind, namespace), &editor{}
	edit := func() {
		body := fmt.Appendf(nil, patch, e.made.Load()+1)
		_, err := client.Patch(context.Background(), name, types.MergePatchType, body, metav1.PatchOptions{})
		if err != nil {
			f.tb.Error(err)
		}
		e.made.Add(1)
	}
	edit()
	ctx, cancel := context.WithCancel(f.tb.Context())
	var editing sync.WaitGroup
	editing.Go(func() {
		for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
			edit()
		}
	})
	e.stop = func() string {
		cancel()
		editing.Wait()
		return fmt.Sprint(e.made.Load())
	}
	f.tb.Cleanup(editing.Wait)
	return e
}

// awaitRecent waits, twice over, until a number in east's copy shows an edit that is yet to be made.
func (f *fleet) awaitRecent(e *editor, kind, path, field string) {
	f.tb.Helper()
	var seen int64
	for range 2 {
		past := max(seen, e.made.Load())
		rig.Eventually(f.tb, func() error {
			text, _ := f.east.Field(kind, path, field) // There may be no copy yet.
			seen = gjson.Parse(text).Int()
			if seen <= past {
				return fmt.Errorf("east has %s %q after %d edits", field, text, e.made.Load())
			}
			return nil
		})
	}
}

// follow watches a number in an object, and fails the test if it ever falls. It returns the set of its values.
func (f *fleet) follow(server *rig.Hub, kind, path, field string) *sync.Map {
	namespace, name, _ := strings.Cut(path, "/")
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + name, ResourceVersion: "0"}
	watch, err := server.Resource(kind, namespace).Watch(f.tb.Context(), options)
	rig.Must(f.tb, err)
	var values sync.Map
	var watching sync.WaitGroup
	watching.Go(func() {
		var last int64
		for change := range watch.ResultChan() {
			raw, _ := json.Marshal(change.Object) // It was decoded from JSON.
			if value := gjson.GetBytes(raw, field); value.Exists() {
				if value.Int() < last {
					f.tb.Errorf("%s of %s went back from %d to %d", field, path, last, value.Int())
				}
				last = value.Int()
				values.Store(last, true)
			}
		}
	})
	f.tb.Cleanup(watching.Wait)
	return &values
}
