package interpret

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/api"
)

// canonical turns YAML into JSON with sorted keys.
func canonical(tb testing.TB, text string) []byte {
	tb.Helper()
	doc, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(text, "\t", " ")))
	if err != nil {
		tb.Fatal(err)
	}
	return doc
}

func wantResult(t *testing.T, got Result, err error, want string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	doc, err := json.Marshal(got)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := string(canonical(t, string(doc))), string(canonical(t, want)); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func builtinFor(op api.Operation, kind string) Func {
	apiVersion, kind, _ := strings.Cut(kind, " ")
	return Builtin(op, schema.FromAPIVersionAndKind(apiVersion, kind))
}

func withSpec(tb testing.TB, spec string) []byte {
	tb.Helper()
	return canonical(tb, "{metadata: {namespace: ns, name: web}, spec: "+spec+"}")
}

func TestBuiltinReplicas(t *testing.T) {
	const pod, needs = `template: {spec: {nodeSelector: {a: b}}}`, `replicaRequirements: {nodeClaim: {nodeSelector: {a: b}}}`
	for _, c := range []struct{ kind, spec, want string }{
		{"apps/v1 Deployment", `{replicas: 3, ` + pod + `}`, `{replicas: 3, ` + needs + `}`},
		{"apps/v1 Deployment", `{}`, `{}`},
		{"apps/v1 ReplicaSet", `{replicas: 2}`, `{replicas: 2}`},
		{"apps/v1 StatefulSet", `{replicas: 0, ` + pod + `}`, `{` + needs + `}`},
		{"batch/v1 Job", `{parallelism: 4, ` + pod + `}`, `{replicas: 4, ` + needs + `}`},
		{"batch/v1 Job", `{parallelism: 4, completions: 2}`, `{replicas: 2}`},
		{"batch/v1 Job", `{parallelism: 4, completions: 0}`, `{}`},
		{"batch/v1 Job", `{parallelism: 4, completions: 9}`, `{replicas: 4}`},
		{"v1 Pod", `{}`, `{replicas: 1}`},
	} {
		t.Run(c.kind, func(t *testing.T) {
			got, err := builtinFor(api.InterpretReplica, c.kind)(withSpec(t, c.spec))
			wantResult(t, got, err, c.want)
		})
	}
}

func TestBuiltinRequirements(t *testing.T) {
	for name, c := range map[string]struct{ pod, want string }{
		"containers add up": {
			`{containers: [{resources: {requests: {cpu: 500m, memory: 1Gi}}}, {resources: {requests: {cpu: 1.5, memory: 512Mi}}}]}`,
			`{resourceRequest: {cpu: "2", memory: 1536Mi}}`,
		},
		"a limit stands in for a missing request only": {
			`{containers: [{resources: {requests: {cpu: "0"}, limits: {cpu: "4", memory: 1G}}}]}`,
			`{resourceRequest: {memory: "1000000000"}}`,
		},
		"init containers and sidecars raise the floor, and overhead comes on top": {
			`{containers: [{resources: {requests: {cpu: "1", memory: 1Gi}}}], overhead: {cpu: 100m},
			  initContainers: [{resources: {limits: {cpu: "2"}}}, {restartPolicy: Always, resources: {requests: {memory: 1Mi}}}]}`,
			`{resourceRequest: {cpu: 2100m, memory: 1Gi}}`,
		},
		"other resources": {
			`{containers: [{resources: {limits: {nvidia.com/gpu: 2, hugepages-2Mi: 4Mi, ephemeral-storage: 1024, storage: 1Gi, requests.a.b/c: 1}}}]}`,
			`{resourceRequest: {nvidia.com/gpu: "2", hugepages-2Mi: 4Mi, ephemeral-storage: 1Ki}}`,
		},
		"node claim": {
			`{priorityClassName: high, tolerations: [{operator: Exists, tolerationSeconds: 0}],
			  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}}`,
			`{priorityClassName: high, nodeClaim: {tolerations: [{operator: Exists, tolerationSeconds: 0}],
			  hardNodeAffinity: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}`,
		},
		"preferences and a priority class alone are none": {
			`{priorityClassName: high, containers: [{resources: {}}], affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}}}`,
			``,
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := `{replicas: 1}`
			if c.want != "" {
				want = `{replicas: 1, replicaRequirements: ` + c.want + `}`
			}
			got, err := builtinFor(api.InterpretReplica, "v1 Pod")(withSpec(t, c.pod))
			wantResult(t, got, err, want)
		})
	}
}

func TestBuiltinDependencies(t *testing.T) {
	const template = `template: {spec: {volumes: [{persistentVolumeClaim: {claimName: data}}, {configMap: {name: data}}]}}`
	const both = "ConfigMap/data PersistentVolumeClaim/data"
	for _, c := range []struct{ kind, spec, want string }{
		{"apps/v1 Deployment", `{` + template + `}`, both},
		{"apps/v1 ReplicaSet", `{` + template + `}`, both},
		{"apps/v1 DaemonSet", `{` + template + `}`, both},
		{"batch/v1 Job", `{` + template + `}`, both},
		{"batch/v1 CronJob", `{jobTemplate: {spec: {` + template + `}}}`, both},
		{"apps/v1 StatefulSet", `{` + template + `}`, both},
		{"apps/v1 StatefulSet", `{volumeClaimTemplates: [{metadata: {name: data}}], ` + template + `}`, "ConfigMap/data"},
		{"networking.k8s.io/v1 Ingress", `{tls: [{secretName: b}, {hosts: [x]}, {secretName: a}, {secretName: b}]}`, "Secret/a Secret/b"},
		{"v1 Pod", `{serviceAccountName: default}`, ""},
		{"v1 Pod", `{serviceAccountName: robot, imagePullSecrets: [{name: pull}, {}]}`, "Secret/pull ServiceAccount/robot"},
		{
			"v1 Pod", `{containers: [{env: [{value: x}, {valueFrom: {configMapKeyRef: {name: a}}}, {valueFrom: {secretKeyRef: {name: a}}}]}],
			  initContainers: [{envFrom: [{configMapRef: {name: b}}, {secretRef: {name: a}}]}], ephemeralContainers: [{envFrom: [{secretRef: {name: c}}]}]}`,
			"ConfigMap/a ConfigMap/b Secret/a Secret/c",
		},
		{
			"v1 Pod", `{volumes: [{projected: {sources: [{configMap: {name: a}}, {secret: {name: a}}]}}, {secret: {secretName: b}},
			  {azureFile: {secretName: c}}, {csi: {nodePublishSecretRef: {name: d}}}, {cephfs: {secretRef: {name: e}}},
			  {cinder: {secretRef: {name: f}}}, {flexVolume: {secretRef: {name: g}}}, {iscsi: {secretRef: {name: h}}},
			  {rbd: {secretRef: {name: i}}}, {scaleIO: {secretRef: {name: j}}}, {storageos: {secretRef: {name: k}}}, {emptyDir: {}}]}`,
			"ConfigMap/a Secret/a Secret/b Secret/c Secret/d Secret/e Secret/f Secret/g Secret/h Secret/i Secret/j Secret/k",
		},
	} {
		t.Run(c.kind, func(t *testing.T) {
			var want []string
			for title := range strings.FieldsSeq(c.want) {
				kind, name, _ := strings.Cut(title, "/")
				want = append(want, fmt.Sprintf("{apiVersion: v1, kind: %s, namespace: ns, name: %s}", kind, name))
			}
			got, err := builtinFor(api.InterpretDependency, c.kind)(withSpec(t, c.spec))
			wantResult(t, got, err, strings.Replace("{dependencies: ["+strings.Join(want, ",")+"]}", "dependencies: []", "", 1))
		})
	}
}

func TestServiceImport(t *testing.T) {
	got, err := builtinFor(api.InterpretDependency, "multicluster.x-k8s.io/v1alpha1 ServiceImport")(withSpec(t, `{type: ClusterSetIP}`))
	wantResult(t, got, err, `{dependencies: [{apiVersion: v1, kind: Service, namespace: ns, name: derived-web},
	  {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, namespace: ns, labelSelector: {matchLabels: {kubernetes.io/service-name: derived-web}}}]}`)
}

func TestBuiltinNamesTheFaultyField(t *testing.T) {
	_, err := builtinFor(api.InterpretReplica, "apps/v1 Deployment")(withSpec(t, `{replicas: many}`))
	if want := "cannot read the object: /spec/replicas must be a whole number in range"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestWhoInterprets(t *testing.T) {
	for _, c := range []struct {
		op                 api.Operation
		apiVersion, kind   string
		builtin, needsRule bool
	}{
		{api.InterpretReplica, "apps/v1", "StatefulSet", true, false},
		{api.InterpretComponent, "apps/v1", "Deployment", false, false},
		{api.InterpretReplica, "apps/v1", "DaemonSet", false, false},
		{api.InterpretReplica, "apps.kruise.io/v1beta1", "StatefulSet", false, true},
		{api.InterpretReplica, "apps.kruise.io/v1alpha1", "DaemonSet", false, false},
		{api.InterpretDependency, "apps.kruise.io/v1alpha1", "DaemonSet", false, true},
		{api.InterpretComponent, "batch.volcano.sh/v1alpha1", "Job", false, true},
		{api.InterpretReplica, "example.com/v1", "Workflow", false, false},
	} {
		gvk := schema.FromAPIVersionAndKind(c.apiVersion, c.kind)
		if builtin, needs := Builtin(c.op, gvk) != nil, NeedsRule(c.op, gvk.GroupKind()); builtin != c.builtin || needs != c.needsRule {
			t.Errorf("%s for %v: built in %t, needs a rule %t", c.op, gvk, builtin, needs)
		}
	}
}

const benchmarkSpec = `{replicas: 3, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {
  containers: [{name: web, image: nginx, envFrom: [{configMapRef: {name: web}}], resources: {requests: {cpu: 100m, memory: 64Mi}}}]}}}`

func BenchmarkReplicas(b *testing.B) {
	object := withSpec(b, benchmarkSpec)
	for name, run := range map[string]Func{
		"builtin": builtinFor(api.InterpretReplica, "apps/v1 Deployment"),
		"lua":     Lua(api.InterpretReplica, `function GetReplicas(o) return o.spec.replicas, require("kube").accuratePodRequirements(o.spec.template) end`),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if r, err := run(object); err != nil || r.Replicas != 3 {
					b.Fatal(r, err)
				}
			}
		})
	}
}
