package core_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// TestScenarios runs the scripts in testdata/scripts. The comments in stage.run say what each command
// does. After most, Swell settles and the transcript shows its writes. Regenerate with -rewrite.
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		t.Helper()
		datadriven.RunTest(t, path, newStage().run)
	})
}

// TestScenariosInEveryScope runs each script in testdata/scoped three times, and wants one transcript.
// There Policy, Override, Template and Binding stand for a kind and a namespace, and KIND for a selector's.
func TestScenariosInEveryScope(t *testing.T) {
	cluster := []string{"Policy ", "ClusterPropagationPolicy ", "Override ", "ClusterOverridePolicy "}
	namespaced := []string{"Template ", "ConfigMap shop/", "Binding ", "ResourceBinding shop/", "-template", "-configmap"}
	for name, words := range map[string][]string{
		"namespaced policy": append([]string{
			"Policy ", "PropagationPolicy shop/", "Override ", "OverridePolicy shop/", "KIND", "apiVersion: v1, kind: ConfigMap",
		}, namespaced...),
		"cluster policy": slices.Concat(cluster, namespaced, []string{"KIND", "apiVersion: v1, kind: ConfigMap, namespace: shop"}),
		"cluster binding": slices.Concat(cluster, []string{
			"Template ", "ClusterRole ", "Binding ", "ClusterResourceBinding ", "-template", "-clusterrole",
			"KIND", "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole",
		}),
	} {
		expand := strings.NewReplacer(words...)
		back := slices.Clone(words)
		slices.Reverse(back)
		t.Run(name, func(t *testing.T) {
			datadriven.Walk(t, "testdata/scoped", func(t *testing.T, path string) {
				t.Helper()
				s := newStage()
				datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
					t.Helper()
					return strings.NewReplacer(back...).Replace(s.run(t, &datadriven.TestData{Cmd: d.Cmd, Input: expand.Replace(d.Input)}))
				})
			})
		})
	}
}

// A stage is a hub and an engine under a script.
type stage struct {
	*hub
	engine *engine
}

func newStage() *stage {
	s := &stage{hub: newHub(newCatalog(event.DefaultSettings()))}
	s.rebuild()
	return s
}

func (s *stage) rebuild() {
	s.engine, s.unseen = newEngine(2, nil, ""), nil
	s.engine.baseline(s.hub)
}

// key reads "Deployment shop/web". A kind may have its group.
func (s *stage) key(title string) object.Key {
	kind, path, _ := strings.Cut(title, " ")
	at := slices.IndexFunc(s.catalog.GetResources(), func(r *event.Resource) bool { return r.Kind().Kind == kind || r.Kind().String() == kind })
	key := object.Key{Kind: s.catalog.GetResources()[at].Kind(), Name: path}
	if namespace, name, ok := strings.Cut(path, "/"); ok {
		key.Namespace, key.Name = namespace, name
	}
	return key
}

func (s *stage) run(t *testing.T, d *datadriven.TestData) string {
	t.Helper()
	lines := strings.Split(d.Input, "\n")
	switch d.Cmd {
	case "apply": // Merges "TITLE: YAML" into each object. Indented lines go on from the last.
		s.apply(d.Input)
	case "delete":
		for _, title := range lines {
			s.delete(s.key(title))
		}
	case "apply-unsettled": // Swell logs the changes and does not get to act.
		s.apply(d.Input)
		s.watch()
		return ""
	case "delete-unseen": // The watch misses it.
		s.delete(s.key(d.Input))
		s.unseen = nil
	case "schedule": // Gives each binding the first cluster that its placement names.
		s.schedule()
	case "settings": // Turns settings on.
		on := &event.Settings{}
		must(on, protojson.Unmarshal(must(yaml.YAMLToJSON([]byte(d.Input))), on))
		proto.Merge(s.catalog.GetSettings(), on)
		s.engine.log(s.catalog.Event())
	case "deliver": // Turns delivery on or off.
		if !s.engine.parts[0].Resource(api.Cluster).Served() {
			s.serve(api.Cluster, false)
		}
		s.catalog.Settings.Deliver = d.Input == "on"
		s.engine.log(s.catalog.Event())
	case "serve": // The hub begins to serve namespaced kinds, each written as KIND.GROUP.
		for _, kind := range lines {
			s.serve(schema.ParseGroupKind(kind), true)
		}
	case "refuse": // The hub will not list a kind.
		s.engine.mark(s.resource(s.key(d.Input).Kind), &event.Marker{Type: event.Marker_TYPE_UNKNOWN, Error: "forbidden"})
	case "remove-crd":
		s.resource(s.key(d.Input).Kind).Removed = true
		s.engine.log(s.catalog.Event())
	case "baseline":
		s.engine.baseline(s.hub)
	case "rebuild": // Loses the log and the indexes.
		s.rebuild()
	case "answer": // Logs a webhook's result for the first question about a template.
		_, asked := s.engine.decide(s.key(lines[0]))
		q := asked.GetQuestions()[0]
		answer := &event.Answer{Operation: q.GetOperation(), Id: q.GetId(), Result: []byte(lines[1])}
		s.engine.log((&event.Outcome{Ref: asked.GetSubject().GetRef(), Answers: []*event.Answer{answer}}).Event())
	case "why":
		return s.why(lines)
	case "show": // Prints fields of an object.
		return s.show(s.key(lines[0]), lines[1:])
	default:
		t.Fatalf("unknown command %s", d.Cmd)
	}
	return s.settle()
}

func (s *stage) apply(input string) {
	for entry := range strings.SplitSeq(strings.ReplaceAll(input, "\n  ", "\r"), "\n") {
		title, patch, _ := strings.Cut(entry, ": ")
		s.patch(s.key(title), must(yaml.YAMLToJSON([]byte(strings.ReplaceAll(patch, "\r", " ")))))
	}
}

func (s *stage) watch() {
	for _, change := range s.unseen {
		s.engine.log(s.engine.number(change).Event())
	}
	s.unseen = nil
}

func (s *stage) settle() string {
	var out strings.Builder
	for range 10 {
		s.watch()
		due := slices.DeleteFunc(s.engine.due(), func(d *event.Decision) bool { return len(d.GetWrites()) == 0 })
		if len(due) == 0 {
			return cmp.Or(out.String(), "no writes")
		}
		for _, d := range due {
			written, err := s.carryOut(d, math.MaxInt)
			if err != nil && d.GetVacancy() != nil {
				continue // Whether a policy has to wait depends on which partition holds its claims.
			}
			fmt.Fprintf(&out, "%s: %s\n", api.Title(d.Key()), d.GetReason())
			for _, w := range d.GetWrites()[:written] {
				fmt.Fprintf(&out, "  %s\n", describe(w))
			}
			if err != nil {
				fmt.Fprintf(&out, "  %v\n", err)
			}
		}
	}
	return out.String() + "it does not settle"
}

// describe gives a write's verb and target, and the fields of a patch.
func describe(w *event.Write) string {
	text := w.GetVerb().Word() + " " + api.Title(w.GetTarget().GetRef().Key())
	if w.GetVerb() != event.Write_VERB_PATCH {
		return text
	}
	var patch struct{ Metadata, Spec map[string]json.RawMessage }
	must(patch, json.Unmarshal(w.GetBody(), &patch))
	return text + ": " + strings.Join(append(slices.Sorted(maps.Keys(patch.Metadata)), slices.Sorted(maps.Keys(patch.Spec))...), ", ")
}

func (s *stage) why(titles []string) string {
	var out strings.Builder
	for _, title := range titles {
		v := s.engine.owner(s.key(title)).Explain(s.key(title))
		fmt.Fprintf(&out, "%s: %s\n", strings.TrimSpace(v.State.String()+" "+v.Failure), v.Reason)
		for _, r := range v.Rivals {
			fmt.Fprintf(&out, "  not %s: %s\n", api.Title(r.Policy), r.Lost)
		}
	}
	return out.String()
}

func (s *stage) show(key object.Key, paths []string) string {
	if s.Get(key) == nil {
		return "absent"
	}
	var out strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&out, "%s: %s\n", path, cmp.Or(gjson.GetBytes(s.Get(key).Body, path).String(), "none"))
	}
	return out.String()
}
