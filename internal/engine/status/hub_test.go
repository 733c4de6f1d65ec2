package status_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// A template is an object at a real API server, which checks each status that it is given.
type template struct {
	t          *testing.T
	hub        *rig.Hub
	kind       schema.GroupKind
	name, path string
	scaled     bool
}

func create(t *testing.T, hub *rig.Hub, apiVersion, kind, spec string) *template {
	t.Helper()
	name, namespace := strings.ToLower(t.Name()[strings.LastIndex(t.Name(), "/")+1:]), "default"
	if kind == "PersistentVolume" {
		namespace = ""
	}
	o := &template{t, hub.For(t), schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind(), name, namespace + "/" + name, false}
	o.hub.Create(fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s}, spec: {%s}}`, apiVersion, kind, namespace, name, spec))
	return o
}

// report writes the sum of these copies, and returns the status that the server then holds.
func (o *template) report(copies ...status.Copy) []byte {
	o.t.Helper()
	stored, err := o.hub.Field(o.kind.String(), o.path, "@this")
	must(o.t, err)
	judged, current := templateOf(o.t, []byte(stored)), []byte(gjson.Get(stored, "status").Raw)
	judged.Scaled = o.scaled
	sum, _ := summed(o.t, judged, copies...)
	sum, err = status.Stamp(current, status.Over(o.kind, current, sum), time.Now())
	must(o.t, err)
	doc, err := sjson.SetRawBytes([]byte(stored), "status", sum)
	must(o.t, err)
	var update unstructured.Unstructured
	must(o.t, update.UnmarshalJSON(doc))
	written, err := o.hub.Resource(o.kind.String(), update.GetNamespace()).UpdateStatus(o.t.Context(), &update, metav1.UpdateOptions{FieldValidation: "Strict"})
	must(o.t, err)
	doc, err = written.MarshalJSON()
	must(o.t, err)
	return []byte(gjson.GetBytes(doc, "status").Raw)
}

func (o *template) wantKubectl(want string, args ...string) {
	o.t.Helper()
	out, _ := o.hub.Kubectl(append(args, o.kind.String()+"/"+o.name)...) // Its words tell more than its exit status.
	if !strings.Contains(strings.Join(strings.Fields(out), " "), want) {
		o.t.Errorf("kubectl %v: got %q, want %q", args, out, want)
	}
}

func (o *template) wantRollout(want string, copies ...status.Copy) {
	o.t.Helper()
	o.report(copies...)
	o.wantKubectl(want, "rollout", "status", "--watch=false")
}

const (
	containers = `containers: [{name: a, image: a}]`
	podsSpec   = `selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {` + containers + `}}`
	jobSpec    = `template: {spec: {restartPolicy: Never, ` + containers + `}}`
	unobserved = "spec update to be observed"
)

// pods returns a workload's copy that should have some pods, and has some of them ready.
func pods(t *testing.T, want, ready int32, conditions ...string) status.Copy {
	t.Helper()
	return running(t, want, fmt.Sprintf(`{observedGeneration: 1, replicas: %[1]d, updatedReplicas: %[1]d, readyReplicas: %[1]d, availableReplicas: %[1]d, conditions: [%s]}`,
		ready, strings.Join(conditions, ", ")))
}

func TestSumsAtARealHub(t *testing.T) {
	hub := rig.Wrap(t, testhub.Start(t))
	for name, check := range map[string]func(*testing.T, *rig.Hub){
		"divided": checkDivided, "duplicated": checkDuplicated, "stateful": checkStatefulSet, "daemons": checkDaemonSet,
		"completing": checkCompletingJob, "failing": checkFailingJob, "pod": checkPod, "others": checkOthers,
		"scaled": checkScaled, "canary": checkScaledPartition, "counted": checkScaledJob, "lost": checkLostPod,
	} {
		t.Run(name, func(t *testing.T) { check(t, hub) })
	}
}

func checkDivided(t *testing.T, hub *rig.Hub) {
	t.Helper()
	const available = `{type: Available, status: "True"}`
	o := create(t, hub, "apps/v1", "Deployment", "replicas: 3, "+podsSpec)
	o.wantRollout("0 out of 3 new replicas")
	o.wantRollout("2 out of 3 new replicas", pods(t, 2, 2, available), pods(t, 1, 0))
	o.wantKubectl("divided 2/3 2 2", "get")
	wantField(t, o.report(pods(t, 2, 2, available), pods(t, 1, 0)), "conditions.0.message", "It is not available in west.")
	o.wantRollout("successfully rolled out", pods(t, 2, 2, available), pods(t, 1, 1, available))
	o.wantKubectl("condition met", "wait", "--for=condition=Available", "--timeout=0")

	// After an edit, the pods of the version before must not pass for a finished rollout.
	o.hub.Patch(o.kind.String(), o.path, `{spec: {minReadySeconds: 1}}`)
	unseen, refused := pods(t, 1, 1), pods(t, 1, 1)
	unseen.Generation, refused.Applied = 2, false
	for _, west := range []status.Copy{behind(pods(t, 1, 1)), unseen, refused, {}, silent} {
		o.wantRollout(unobserved, pods(t, 2, 2), west)
	}
	o.wantRollout("successfully rolled out", pods(t, 2, 2), pods(t, 1, 1))
}

func checkDuplicated(t *testing.T, hub *rig.Hub) {
	t.Helper()
	o := create(t, hub, "apps/v1", "Deployment", "replicas: 2, "+podsSpec)
	o.wantRollout(unobserved, pods(t, 2, 2), pods(t, 2, 0))
	o.wantRollout("exceeded its progress deadline", pods(t, 2, 2), pods(t, 2, 0, `{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}`))
	o.wantRollout("successfully rolled out", pods(t, 2, 2), pods(t, 2, 2))
	o.wantKubectl("duplicated 4/2 4 4", "get")
}

func checkScaled(t *testing.T, hub *rig.Hub) {
	t.Helper()
	o := create(t, hub, "apps/v1", "Deployment", "replicas: 3, "+podsSpec)
	o.scaled = true
	o.wantRollout("2 out of 3 new replicas", pods(t, 3, 3), pods(t, 3, 3), pods(t, 3, 2))
	o.wantRollout("successfully rolled out", pods(t, 3, 3), pods(t, 3, 3), pods(t, 3, 3))
	o.wantKubectl("scaled 3/3 3 3", "get")
	// An override or an autoscaler has given the members fewer replicas, or more.
	o.wantRollout("successfully rolled out", pods(t, 1, 1), pods(t, 0, 0))
	o.wantRollout("2 out of 3 new replicas", pods(t, 100, 100), pods(t, 1, 0))
	surging := running(t, 3, `{observedGeneration: 1, replicas: 4, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3}`)
	o.wantRollout("1 old replicas are pending termination", pods(t, 100, 100), surging)
	o.wantRollout(unobserved, pods(t, 3, 3), silent)
	o.wantKubectl("scaled 1/3 1 1", "get")
}

func checkScaledPartition(t *testing.T, hub *rig.Hub) {
	t.Helper()
	o := create(t, hub, "apps/v1", "StatefulSet", "replicas: 6, updateStrategy: {rollingUpdate: {partition: 2}}, "+podsSpec)
	o.scaled = true
	updated := func(n int) status.Copy {
		return running(t, 3, fmt.Sprintf(`{observedGeneration: 1, replicas: 3, readyReplicas: 3, availableReplicas: 3, updatedReplicas: %d}`, n))
	}
	o.wantRollout("Waiting for partitioned roll out", updated(1), updated(0))
	o.wantRollout("roll out complete", updated(1), updated(1))
}

func checkScaledJob(t *testing.T, hub *rig.Hub) {
	t.Helper()
	o := create(t, hub, "batch/v1", "Job", jobSpec)
	o.scaled = true
	o.report(jobCopy(t, 1, "succeeded: 1", "Complete"), jobCopy(t, 1, "active: 1", ""))
	o.wantKubectl("Running 0/1", "get")
	wantField(t, o.report(jobCopy(t, 1, "succeeded: 1", "Complete"), silent), "conditions.#.reason", "[MemberUnreachable]")
	o.report(jobCopy(t, 1, "succeeded: 1", "Complete"), jobCopy(t, 1, "succeeded: 1", "Complete"))
	o.wantKubectl("Complete 1/1", "get")
}

// The hub refuses to take a terminated container back to waiting.
func checkLostPod(t *testing.T, hub *rig.Hub) {
	t.Helper()
	o := create(t, hub, "v1", "Pod", "restartPolicy: Never, initContainers: [{name: i, image: i}], "+containers)
	up := running(t, 0, `{phase: Running, conditions: [{type: Ready, status: "True"}],
  initContainerStatuses: [{name: i, image: i, state: {terminated: {exitCode: 0}}}],
  containerStatuses: [{name: a, image: a, ready: true, state: {running: {}}}]}`)
	o.report(up, up)
	o.report(up, silent)
	o.wantKubectl("0/1 MemberUnreachable", "get")
	o.report(up, up)
	o.wantKubectl("1/1 Running", "get")
}

func checkStatefulSet(t *testing.T, hub *rig.Hub) {
	t.Helper()
	o := create(t, hub, "apps/v1", "StatefulSet", "replicas: 2, "+podsSpec)
	o.wantRollout("Waiting for 1 pods to be ready", pods(t, 1, 1), pods(t, 1, 0))
	o.wantRollout(unobserved, pods(t, 2, 2), running(t, 2, `{observedGeneration: 1, replicas: 2, readyReplicas: 2, updatedReplicas: 1}`))
	o.wantRollout("roll out complete", pods(t, 1, 1), pods(t, 1, 1))
}

func checkDaemonSet(t *testing.T, hub *rig.Hub) {
	t.Helper()
	nodes := func(available int) status.Copy {
		return running(t, 0, fmt.Sprintf(`{observedGeneration: 1, desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: %d}`, available))
	}
	o := create(t, hub, "apps/v1", "DaemonSet", podsSpec)
	o.wantRollout(unobserved)
	o.wantRollout("3 of 4 updated pods are available", nodes(2), nodes(1))
	o.wantRollout("successfully rolled out", nodes(2), nodes(2))
}

// jobCopy starts at a minute past midnight and, with a condition, has had that since a minute later.
func jobCopy(t *testing.T, minute int, counts, condition string) status.Copy {
	t.Helper()
	if condition != "" {
		counts += fmt.Sprintf(`, conditions: [{type: %s, status: "True", lastTransitionTime: "2026-01-01T00:0%d:00Z"}]`, condition, minute+1)
	}
	return running(t, 0, fmt.Sprintf(`{startTime: "2026-01-01T00:0%d:00Z", %s}`, minute, counts))
}

func checkCompletingJob(t *testing.T, hub *rig.Hub) {
	t.Helper()
	o := create(t, hub, "batch/v1", "Job", "completions: 3, parallelism: 3, completionMode: Indexed, "+jobSpec)
	wantField(t, o.report(jobCopy(t, 2, "active: 2", ""), status.Copy{}), "@this", `{active: 2}`)
	o.report(jobCopy(t, 2, "active: 0", "Suspended"), jobCopy(t, 3, "active: 0", "Suspended"))
	o.wantKubectl("Suspended 0/3", "get")
	wantField(t, o.report(jobCopy(t, 2, "succeeded: 2, failed: 1", "Complete"), jobCopy(t, 3, "active: 1", "")), "@this",
		`{active: 1, succeeded: 2, failed: 1, startTime: "2026-01-01T00:02:00Z"}`)
	// The server takes back neither a count nor the start, though a member leaves and another has an earlier clock.
	wantField(t, o.report(jobCopy(t, 1, "active: 1", "")), "@this", `{active: 1, succeeded: 2, failed: 1, startTime: "2026-01-01T00:02:00Z"}`)
	done := o.report(jobCopy(t, 2, "succeeded: 2", "Complete"), jobCopy(t, 3, "succeeded: 1", "Complete"))
	wantField(t, done, "completionTime", `"2026-01-01T00:04:00Z"`)
	o.wantKubectl("Complete 3/3 2m", "get")
	wantField(t, o.report(jobCopy(t, 5, "active: 1", "")), "@this", string(done))
}

func checkFailingJob(t *testing.T, hub *rig.Hub) {
	t.Helper()
	o := create(t, hub, "batch/v1", "Job", jobSpec)
	doc := o.report(jobCopy(t, 1, "active: 1", ""), jobCopy(t, 2, "failed: 6", "Failed"), status.Copy{})
	wantField(t, doc, `[failed,conditions.#(type=="Failed").message]`, `[6, It failed in west.]`)
	o.wantKubectl("Failed 0/1", "get")
}

func checkPod(t *testing.T, hub *rig.Hub) {
	t.Helper()
	in := func(phase, state string, ready bool) status.Copy {
		return running(t, 0, fmt.Sprintf(`{phase: %s, conditions: [{type: Ready, status: %q}], containerStatuses: [{name: a, image: a, ready: %v, restartCount: 1, state: {%s}}]}`,
			phase, map[bool]string{true: "True", false: "False"}[ready], ready, state))
	}
	up, ended := in("Running", "running: {}", true), in("Succeeded", "terminated: {exitCode: 0, reason: Completed}", false)
	o := create(t, hub, "v1", "Pod", "restartPolicy: Never, "+containers)
	for _, step := range []struct {
		want   string
		copies []status.Copy
	}{
		{"0/1 Pending 1", []status.Copy{up, {}}},
		{"0/1 ErrImagePull 2", []status.Copy{up, in("Pending", "waiting: {reason: ErrImagePull}", false)}},
		{"1/1 Running 2", []status.Copy{up, up}},
		{"0/1 Completed 2", []status.Copy{ended, ended}},
		{"0/1 Completed 2", []status.Copy{ended, ended, up}},
	} {
		o.report(step.copies...)
		o.wantKubectl(step.want, "get")
	}
}

func checkOthers(t *testing.T, hub *rig.Hub) {
	t.Helper()
	const (
		one, two = `{loadBalancer: {ingress: [{ip: 192.0.2.2}, {hostname: a.example.com}]}}`, `{loadBalancer: {ingress: [{ip: 192.0.2.1}, {hostname: a.example.com}]}}`
		listed   = `loadBalancer.ingress.#.[ip,hostname]|@flatten`
		storage  = `accessModes: [ReadWriteOnce], `
	)
	for _, c := range [][7]string{
		{"apps/v1", "ReplicaSet", podsSpec, `{observedGeneration: 1, replicas: 2, readyReplicas: 1}`, `{observedGeneration: 1, replicas: 1}`, "[observedGeneration,replicas,readyReplicas]", `[1, 3, 1]`},
		{"v1", "Service", `type: LoadBalancer, ports: [{port: 80}]`, one, two, listed, `[192.0.2.1, 192.0.2.2, a.example.com]`},
		{"networking.k8s.io/v1", "Ingress", `rules: [{host: a.example.com}]`, one, `null`, listed, `[192.0.2.2, a.example.com]`},
		{"v1", "PersistentVolumeClaim", storage + `resources: {requests: {storage: 1Gi}}`, `{phase: Bound}`, `{phase: Lost}`, "phase", `Lost`},
		{"v1", "PersistentVolume", storage + `capacity: {storage: 1Gi}, hostPath: {path: /a}`, `{phase: Bound}`, `{phase: Available}`, "phase", `Available`},
		{
			"batch/v1", "CronJob", `schedule: "@daily", jobTemplate: {spec: {` + jobSpec + `}}`,
			`{active: [{name: a}], lastScheduleTime: "2026-01-02T00:00:00Z"}`, `{active: [{name: b}], lastScheduleTime: "2026-01-01T00:00:00Z"}`,
			"@this", `{active: [{name: a}, {name: b}], lastScheduleTime: "2026-01-02T00:00:00Z"}`,
		},
		{
			"policy/v1", "PodDisruptionBudget", `minAvailable: 1`, `{currentHealthy: 2, desiredHealthy: 1, disruptedPods: {a: "2026-01-01T00:00:00Z"}}`, `{currentHealthy: 1, desiredHealthy: 1}`,
			"[currentHealthy,desiredHealthy,disruptedPods.@keys]", `[3, 2, [east/a]]`,
		},
		{
			"autoscaling/v2", "HorizontalPodAutoscaler", `maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}`,
			`{currentReplicas: 1, desiredReplicas: 2}`, `{currentReplicas: 3, desiredReplicas: 3}`, "[currentReplicas,desiredReplicas]", `[4, 5]`,
		},
	} {
		t.Run(c[1], func(t *testing.T) {
			o := create(t, hub, c[0], c[1], c[2])
			o.report()
			o.report(running(t, 0, c[3]), silent)
			wantField(t, o.report(running(t, 0, c[3]), running(t, 0, c[4])), c[5], c[6])
		})
	}
}
