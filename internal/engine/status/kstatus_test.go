package status_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/swell-io/swell/internal/engine/status"
)

// verdict returns what kstatus says of an object with this status.
func verdict(t *testing.T, doc, reported []byte) kstatus.Status {
	t.Helper()
	reported, err := status.Stamp(nil, reported, time.Now())
	must(t, err)
	// The built-in types leave a zero out, and kstatus then does not compare generations.
	if gjson.GetBytes(reported, "observedGeneration").Raw == "0" && gjson.GetBytes(doc, "kind").Str != "Widget" {
		reported, err = sjson.DeleteBytes(reported, "observedGeneration")
		must(t, err)
	}
	doc, err = sjson.SetRawBytes(doc, "status", reported)
	must(t, err)
	var u unstructured.Unstructured
	must(t, u.UnmarshalJSON(doc))
	result, err := kstatus.Compute(&u)
	must(t, err)
	return result.Status
}

var strategies = []string{
	`{"type":"RollingUpdate","rollingUpdate":{"partition":0}}`, `{"type":"RollingUpdate","rollingUpdate":{"partition":2}}`,
	`{"type":"RollingUpdate"}`, `{"type":"OnDelete"}`,
}

func workload(kind string, generation, replicas int, strategy string) []byte {
	return fmt.Appendf(nil, `{"apiVersion":"apps/v1","kind":%q,"metadata":{"name":"a","generation":%d},
		"spec":{"replicas":%d,"progressDeadlineSeconds":600,"updateStrategy":%s}}`, kind, generation, replicas, strategy)
}

// anyRollout returns a status that a workload's controller could write. Most are of a finished rollout.
func anyRollout(r *rapid.T, kind string, want int) []byte {
	upTo := func(most int) int {
		if rapid.IntRange(0, 3).Draw(r, "lags") > 0 {
			return most
		}
		return rapid.IntRange(0, most).Draw(r, "count")
	}
	pods := want + rapid.SampledFrom([]int{0, 0, 0, 0, 1, -min(want, 1)}).Draw(r, "surge")
	updated, ready := upTo(pods), upTo(pods)
	counts := fmt.Sprintf(`"observedGeneration":%d,"replicas":%d,"updatedReplicas":%d,"readyReplicas":%d,"availableReplicas":%[4]d`,
		1+upTo(1), pods, updated, ready)
	switch kind {
	case "Deployment":
		reason := "NewReplicaSetAvailable"
		if pods != want || updated != want || ready != want {
			reason = rapid.SampledFrom([]string{"ReplicaSetUpdated", "ProgressDeadlineExceeded"}).Draw(r, "reason")
		}
		return fmt.Appendf(nil, `{%s,"conditions":[{"type":"Available","status":%q},{"type":"Progressing","status":"True","reason":%q}]}`,
			counts, map[bool]string{true: "True", false: "False"}[ready >= want], reason)
	case "StatefulSet":
		current, revision := pods, "new"
		if updated < pods {
			current, revision = pods-updated, "old"
		}
		return fmt.Appendf(nil, `{%s,"currentReplicas":%d,"currentRevision":%q,"updateRevision":"new"}`, counts, current, revision)
	case "DaemonSet":
		return fmt.Appendf(nil, `{"observedGeneration":%d,"desiredNumberScheduled":%d,"currentNumberScheduled":%[2]d,
			"updatedNumberScheduled":%d,"numberReady":%d,"numberAvailable":%[4]d}`, 1+upTo(1), want, upTo(want), upTo(want))
	}
	return fmt.Appendf(nil, `{%s,"fullyLabeledReplicas":%d}`, counts, pods)
}

// The members' replicas are unrelated to the template's, as they are with overrides and autoscalers.
func TestPropertyKstatusSaysAtTheHubWhatItSaysOfTheMembers(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"} {
		t.Run(kind, func(t *testing.T) {
			rapid.Check(t, func(r *rapid.T) {
				for range 10 {
					checkAgreement(t, r, kind)
				}
			})
		})
	}
}

func checkAgreement(t *testing.T, r *rapid.T, kind string) {
	t.Helper()
	anyCount, strategy := rapid.SampledFrom([]int{0, 1, 2, 3, 7, 100}), rapid.SampledFrom(strategies).Draw(r, "strategy")
	doc := workload(kind, rapid.IntRange(1, 2).Draw(r, "generation"), anyCount.Draw(r, "replicas"), strategy)
	var copies []status.Copy
	var verdicts []kstatus.Status
	for range rapid.IntRange(1, len(clusters)).Draw(r, "members") {
		want := anyCount.Draw(r, "its replicas")
		c := status.Copy{
			Applied: true, Generation: 2, Replicas: new(int32(want)), Status: anyRollout(r, kind, want),
			Object: workload(kind, 2, want, strategy),
		}
		own := verdict(t, c.Object, c.Status)
		switch rapid.IntRange(0, 15).Draw(r, "trouble") {
		case 13:
			c, own = behind(c), kstatus.InProgressStatus
		case 14:
			c, own = silent, kstatus.InProgressStatus
		case 15:
			c, own = status.Copy{Message: "refused"}, kstatus.InProgressStatus
		}
		copies, verdicts = append(copies, c), append(verdicts, own)
	}
	want := kstatus.CurrentStatus
	for _, worse := range []kstatus.Status{kstatus.InProgressStatus, kstatus.FailedStatus} {
		if slices.Contains(verdicts, worse) {
			want = worse
		}
	}
	for _, scaled := range []bool{true, false} {
		template := templateOf(t, doc)
		template.Scaled = scaled
		sum, _ := summed(t, template, copies...)
		// Sums may keep kstatus waiting, but must not end its wait early.
		if got := verdict(t, doc, sum); got != want && (scaled || want != kstatus.CurrentStatus) {
			r.Fatalf("scaled=%v: kstatus says %s of %s\nwith %s\nand %v of the members", scaled, got, doc, sum, verdicts)
		}
		// The API server refuses these.
		n := gjson.ParseBytes(sum)
		for _, name := range []string{"updatedReplicas", "readyReplicas", "currentReplicas", "fullyLabeledReplicas"} {
			if n.Get(name).Int() > n.Get("replicas").Int() || n.Get("availableReplicas").Int() > n.Get("readyReplicas").Int() {
				r.Fatalf("scaled=%v: %s is no valid status", scaled, sum)
			}
		}
	}
}

func TestKstatusAtTheHubForOtherKinds(t *testing.T) {
	const (
		current, waiting, failed = kstatus.CurrentStatus, kstatus.InProgressStatus, kstatus.FailedStatus

		job, pod, claim = `apiVersion: batch/v1, kind: Job`, `apiVersion: v1, kind: Pod`, `apiVersion: v1, kind: PersistentVolumeClaim`
		service         = `apiVersion: v1, kind: Service, spec: {type: LoadBalancer, clusterIP: 10.0.0.1}`
		budget          = `apiVersion: policy/v1, kind: PodDisruptionBudget`
		autoscaler      = `apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler`
		custom          = `apiVersion: example.com/v1, kind: Widget`

		started = `{startTime: "2026-01-01T00:00:00Z"}`
		podUp   = `{phase: Running, conditions: [{type: Ready, status: "True"}], containerStatuses: [{name: a, state: {running: {}}}]}`
		isReady = `{observedGeneration: 1, conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`
	)
	// In each case east is done, and so west decides.
	for _, c := range []struct {
		head, done, west string
		want             kstatus.Status
	}{
		{job, started, `null`, waiting},
		{job, started, `{conditions: [{type: Failed, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`, failed},
		{pod, podUp, `{phase: Pending}`, waiting},
		{pod, podUp, `{phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`, failed},
		{pod, podUp, `{phase: Running, containerStatuses: [{name: a, state: {waiting: {reason: CrashLoopBackOff}}}]}`, failed},
		{claim, `{phase: Bound}`, `{phase: Pending}`, waiting},
		{service, `{loadBalancer: {ingress: [{ip: 192.0.2.1}]}}`, `{loadBalancer: {}}`, current},
		{budget, `{observedGeneration: 1}`, `{observedGeneration: 0}`, waiting},
		{budget, `{observedGeneration: 1}`, `{observedGeneration: 1, desiredHealthy: 2}`, current},
		{autoscaler, `{currentReplicas: 1}`, `{currentReplicas: 2}`, current},
		{custom, isReady, `null`, waiting},
		{custom, isReady, `{conditions: [{type: Ready, status: "False"}]}`, waiting},
		{custom, isReady, `{observedGeneration: 0, conditions: [{type: Ready, status: "True"}]}`, waiting},
		{custom, isReady, `{conditions: [{type: Ready, status: "True", observedGeneration: 0}]}`, waiting},
		{custom, isReady, `{observedGeneration: 1, conditions: [{type: Stalled, status: "True"}]}`, failed},
		{custom, isReady, `{observedGeneration: 0, conditions: [{type: Stalled, status: "True"}]}`, waiting},
		{custom, `{conditions: [{type: Available, status: "True"}]}`, `{conditions: [{type: Available, status: "False"}]}`, waiting},
		{custom, `null`, `null`, current},
		{custom, `{phase: Up}`, `{phase: Up}`, current},
	} {
		for _, generation := range []int{1, 5} {
			doc := toJSON(t, fmt.Sprintf(`{%s, metadata: {name: a, generation: %d}}`, c.head, generation))
			template, done := templateOf(t, doc), running(t, 0, c.done)
			template.Scaled, template.CustomStatus = true, c.head == custom
			check := func(west status.Copy, want kstatus.Status) {
				if sum, _ := summed(t, template, done, west); verdict(t, doc, sum) != want {
					t.Errorf("{%s}, with %s in west: kstatus does not say %s of %s", c.head, west.Status, want, sum)
				}
			}
			check(done, current)
			check(running(t, 0, c.west), c.want)
			check(silent, waiting)
			check(status.Copy{Message: "refused"}, waiting)
			if c.head != job { // A Job that has started is Current.
				check(behind(done), waiting)
			}
		}
	}
}

func TestACustomKindShowsTheMemberThatHasComeLeastFar(t *testing.T) {
	template := templateOf(t, []byte(widget))
	up := running(t, 1, `{url: east, observedGeneration: "1", conditions: [{type: Available, status: "True", observedGeneration: 1}]}`)
	down := running(t, 1, `{url: west, conditions: [{type: Ready, status: "False", reason: Own}]}`)
	template.CustomStatus = true
	sum, _ := summed(t, template, up, down)
	wantField(t, sum, "@this", "null")

	template.Scaled = true
	sum, _ = summed(t, template, up)
	wantField(t, sum, "@this", `{url: east, observedGeneration: "5", conditions: [{type: Available, status: "True", observedGeneration: 5}]}`)
	sum, _ = summed(t, template, up, down)
	wantField(t, sum, "@this", `{url: west, observedGeneration: 5, conditions: [{type: Ready, status: "False", reason: Own}]}`)
	sum, _ = summed(t, template, up, silent)
	wantField(t, sum, "conditions.#.[type,status,reason]", `[[Ready, Unknown, MemberUnreachable], [Available, Unknown, MemberUnreachable]]`)
	if _, ok := status.Fallback(nil, sum); ok {
		t.Errorf("%s has a fallback, though it is a member's status", sum)
	}

	// With no member's status to show, the hub's own supplies the fields that the schema may require.
	sum, _ = summed(t, template, silent)
	fallback, _ := status.Fallback(up.Status, sum)
	wantField(t, fallback, "[url,conditions.#.status]", `[east, [Unknown]]`)
	if fallback, ok := status.Fallback(nil, sum); !ok || fallback != nil {
		t.Errorf("a hub without a status would get %s", fallback)
	}
}

func TestAnEnvelopeIsReadyOnceItsObjectIs(t *testing.T) {
	template := templateOf(t, []byte(`{"apiVersion":"apiregistration.k8s.io/v1","kind":"APIService","metadata":{"name":"a","generation":3}}`))
	template.Wrapped = true
	up := running(t, 0, `{conditions: [{type: Available, status: "True"}]}`)
	down := up
	down.Status = bytes.Replace(up.Status, []byte("True"), []byte("False"), 1)
	for want, west := range map[string]status.Copy{`"True"`: up, `"False"`: down, "Unknown": silent} {
		sum, _ := summed(t, template, up, west)
		wantField(t, sum, "[observedGeneration,conditions.#.[type,status]]", `[3, [[Ready, `+want+`]]]`)
	}
}
