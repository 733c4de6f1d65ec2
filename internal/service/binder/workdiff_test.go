package binder

import (
	"os"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/model/object"
)

// recordedWorks returns, by the template's kind and name, each Work that Karmada rendered in the takeover's
// recording, after its template.
func recordedWorks(t *testing.T) map[string][2]gjson.Result {
	t.Helper()
	text, err := os.ReadFile("../../../integration/takeover/testdata/shop.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	objects, pairs := map[string]gjson.Result{}, map[string][2]gjson.Result{}
	gjson.ForEachLine(string(text), func(o gjson.Result) bool {
		objects[o.Get("metadata.uid").Str] = o
		if uid := o.Get(`spec.workload.manifests.0.metadata.annotations.resourcetemplate\.karmada\.io/uid`); uid.Exists() {
			template := objects[uid.Str]
			pairs[template.Get("kind").Str+" "+template.Get("metadata.name").Str] = [2]gjson.Result{template, o}
		}
		return true
	})
	if len(pairs) < 10 {
		t.Fatalf("the recording has %d Works", len(pairs))
	}
	return pairs
}

func TestKarmadasWorksAreFoundAndCurrent(t *testing.T) {
	for title, pair := range recordedWorks(t) {
		template, work := pair[0], pair[1]
		key := object.Key{
			Kind:      schema.FromAPIVersionAndKind(template.Get("apiVersion").Str, template.Get("kind").Str).GroupKind(),
			Namespace: template.Get("metadata.namespace").Str, Name: template.Get("metadata.name").Str,
		}
		if got, want := bind.WorkName(key), work.Get("metadata.name").Str; got != want {
			t.Errorf("%s: its Work's name is %s, want %s", title, got, want)
		}
		want := workCurrent
		if key.Name == "drifter" {
			want = workOlder // It was edited under a stale claim.
		}
		if got := compareWork(template, work); got != want {
			t.Errorf("%s: its Work is in state %d, want %d", title, got, want)
		}
	}
}

func TestAnEditShowsAgainstAnOldWork(t *testing.T) {
	pairs := recordedWorks(t)
	for _, c := range []struct {
		template, path, value string
		want                  workState
	}{
		{"Deployment web", "metadata.generation", `99`, workOlder},
		{"Deployment web", "metadata.labels.new", `"label"`, workDiffers},
		{"Deployment web", `metadata.labels.resourcetemplate\.karmada\.io/retain-replicas`, `"true"`, workDiffers},
		{"Deployment web", `metadata.annotations.swell\.io/lazy`, `"1:0"`, workCurrent},
		{"Deployment web", "status.replicas", `7`, workCurrent},
		{"ConfigMap steady", "metadata.uid", `"namesake"`, workOlder},
		{"ConfigMap steady", "data.key", `"new"`, workDiffers},
		{"ConfigMap steady", "data", `{}`, workDiffers},
		{"ConfigMap settings", "data.key", `"new"`, workOverridden},
		{"ConfigMap settings", "data.region", `"overridden"`, workCurrent},
		{"Secret token", "data.key", `"bmV3"`, workDiffers},
		{"Service door", "spec.ports.0.port", `81`, workDiffers},
		{"ClusterRole shop:reader", "rules", `[{"verbs": ["get"]}]`, workDiffers},
	} {
		edited, err := sjson.SetRaw(pairs[c.template][0].Raw, c.path, c.value)
		if err != nil {
			t.Fatal(err)
		}
		if got := compareWork(gjson.Parse(edited), pairs[c.template][1]); got != c.want {
			t.Errorf("%s with %s = %s: got state %d, want %d", c.template, c.path, c.value, got, c.want)
		}
	}
}
