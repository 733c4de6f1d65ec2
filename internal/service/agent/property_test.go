package agent

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// A shape is a kind with its random contents.
type shape struct {
	collection *object.Ref
	// fields draws the YAML of a template, and edits are JSON patches that change or remove what a template has.
	fields func(*rapid.T) string
	edits  []string
	// content is the gjson path of what is compared.
	content string
}

func oneOf(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

// someOf draws some of the items in any order.
func someOf(t *rapid.T, items ...string) string {
	return strings.Join(rapid.Permutation(items).Draw(t, "order")[:rapid.IntRange(0, len(items)).Draw(t, "count")], ", ")
}

const inPod = "/spec/template/spec/"

var shapes = []shape{
	{
		collection: deployments, content: "spec",
		fields: func(t *rapid.T) string {
			return fmt.Sprintf(`spec: {replicas: %s, strategy: {%s}, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}, annotations: {%s}},
				spec: {volumes: [%s], tolerations: [%s], containers: [{name: web, image: %s, env: [%s], ports: [%s], %s}, %s]}}}`,
				oneOf(t, "1", "3"), oneOf(t, "", "type: Recreate"), someOf(t, "a: a", "b: b"),
				oneOf(t, "", "{name: v, emptyDir: {}}", "{name: v, configMap: {name: c}}"),
				someOf(t, "{key: a, operator: Exists}", "{key: b, operator: Exists}"), oneOf(t, "one", "two"),
				someOf(t, "{name: A, value: a}", "{name: A, value: again}", "{name: B, value: b}", "{name: C, valueFrom: {fieldRef: {fieldPath: metadata.name}}}"),
				someOf(t, "{name: http, containerPort: 80}", "{name: metrics, containerPort: 80}", "{name: admin, containerPort: 90}"),
				oneOf(t, "", "readinessProbe: {tcpSocket: {port: 80}}", "readinessProbe: {httpGet: {port: 80}}"),
				oneOf(t, "", "{name: sidecar, image: proxy, args: [a]}"))
		},
		edits: []string{
			`{op: replace, path: /spec/replicas, value: 9}`,
			`{op: replace, path: /spec/strategy, value: {type: Recreate}}`,
			`{op: replace, path: /spec/strategy, value: {type: RollingUpdate}}`,
			`{op: replace, path: ` + inPod + `containers/0/image, value: theirs}`,
			`{op: remove, path: ` + inPod + `containers/1}`,
			`{op: remove, path: ` + inPod + `containers/0/env/0}`,
			`{op: replace, path: ` + inPod + `containers/0/env/0/value, value: theirs}`,
			`{op: remove, path: ` + inPod + `containers/0/env/0/valueFrom}, {op: add, path: ` + inPod + `containers/0/env/0/value, value: theirs}`,
			`{op: move, from: ` + inPod + `containers/0/env/1, path: ` + inPod + `containers/0/env/0}`,
			`{op: replace, path: ` + inPod + `containers/0/ports/0/containerPort, value: 81}`,
			`{op: replace, path: ` + inPod + `containers/0/readinessProbe, value: {exec: {command: [theirs]}}}`,
			`{op: replace, path: ` + inPod + `volumes/0, value: {name: v, secret: {secretName: theirs}}}`,
			`{op: replace, path: ` + inPod + `tolerations/0/key, value: theirs}`,
			`{op: remove, path: /spec/template/metadata/annotations}`,
			`{op: replace, path: /metadata/managedFields, value: [{}]}`,
		},
	},
	{
		collection: services, content: "spec.[type,selector,sessionAffinity,sessionAffinityConfig,ports.#.[name,port,protocol,targetPort]]",
		fields: func(t *rapid.T) string {
			return fmt.Sprintf(`spec: {selector: {app: web, %s}, sessionAffinity: %s, ports: [%s, %s]}`,
				someOf(t, "tier: front"), oneOf(t, "None", "ClientIP"), oneOf(t, "{name: http, port: 80}", "{name: http, port: 8080}", "{name: web, port: 80}"),
				someOf(t, "{name: dns, port: 53}", "{name: dns-udp, port: 53, protocol: UDP}"))
		},
		edits: []string{
			`{op: replace, path: /spec/ports/0/port, value: 81}`,
			`{op: replace, path: /spec/ports/0/name, value: theirs}`,
			`{op: remove, path: /spec/ports/1}`,
			`{op: replace, path: /spec/selector, value: {app: web, theirs: too}}`,
			`{op: replace, path: /spec/type, value: NodePort}`,
			`{op: replace, path: /spec/sessionAffinity, value: ClientIP}`,
		},
	},
	{
		collection: secrets, content: "data",
		fields: func(t *rapid.T) string { return "data: {" + someOf(t, "a: YQ==", "b: "+oneOf(t, "Yg==", "Yw==")) + "}" },
		edits:  []string{`{op: replace, path: /data/a, value: eA==}`, `{op: remove, path: /data/b}`, `{op: remove, path: /data}`},
	},
}

// A trial follows one object through edits at the hub and in the member.
type trial struct {
	*harness
	shape
	ref      *object.Ref
	template string
}

// created returns what `kubectl create` makes of the template. That is also what a hub would store.
func (r *trial) created() []byte {
	other := r.ref.At(r.namespace, "created")
	o, err := r.resource(other).Create(r.t.Context(), r.parse(r.manifest(other, r.template)), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	r.must(err)
	raw, err := json.Marshal(o)
	r.must(err)
	raw, err = sjson.SetBytes(raw, "metadata.name", r.ref.GetName())
	r.must(err)
	return raw
}

func (r *trial) rendered() []byte {
	body, err := render.Object(r.created(), nil, nil)
	r.must(err)
	return body
}

func (r *trial) deliver() {
	work := r.order(apply, r.ref, r.template)
	work.Work.Body, work.Work.Overwrite = r.rendered(), true
	r.do(work, "done")
}

var firstPath = regexp.MustCompile(`path: /([^,}]*)`)

// drift makes an edit if the copy has its field. Otherwise it would be an addition, which is meant to stay.
func (r *trial) drift(edit string) {
	if r.field(r.ref, strings.ReplaceAll(firstPath.FindStringSubmatch(edit)[1], "/", ".")) != "" {
		_ = r.edit(r.ref, types.JSONPatchType, []byte("["+edit+"]")) // The member may find it invalid.
	}
}

// check repairs the copy only if it counts as drifted, so drift that is not seen fails too.
func (r *trial) check(t *rapid.T) {
	if r.drifted(r.ref) {
		r.deliver()
	}
	live, err := r.resource(r.ref).Get(r.t.Context(), r.ref.GetName(), metav1.GetOptions{})
	r.must(err)
	raw, err := json.Marshal(live)
	r.must(err)
	if got, want := gjson.GetBytes(raw, r.content).Raw, gjson.GetBytes(r.created(), r.content).Raw; got != want {
		t.Fatalf("the member has\n%s\nand kubectl create makes\n%s\nThe managers: %s", got, want, r.field(r.ref, "metadata.managedFields"))
	}
	if r.drifted(r.ref) {
		t.Fatalf("it still counts as drifted: %s", raw)
	}
}

func TestPropertyACopyIsWhatKubectlCreateMakes(t *testing.T) {
	h, trials := newHarness(t, testhub.Start(t), "property"), 0
	rapid.Check(t, func(t *rapid.T) {
		trials++
		r := &trial{harness: h, shape: shapes[rapid.SampledFrom([]int{0, 0, 0, 1, 2}).Draw(t, "shape")]}
		r.ref, r.template = r.collection.At(h.namespace, fmt.Sprint("trial-", trials)), r.fields(t)
		if rapid.Bool().Draw(t, "adopted") {
			r.create(r.ref, r.fields(t))
		}
		r.deliver()
		r.check(t)
		for range 6 {
			switch oneOf(t, "edit the template", "edit the copy", "edit the copy", "share its fields", "release and edit") {
			case "release and edit":
				r.do(r.order(release, r.ref, ""), "done")
				fallthrough
			case "edit the template":
				r.template = r.fields(t)
				r.deliver()
			case "edit the copy":
				r.drift(oneOf(t, r.edits...))
			case "share its fields":
				_ = r.edit(r.ref, types.ApplyPatchType, r.rendered()) // Refused where a key is repeated.
			}
			r.check(t)
		}
	})
}
