package scale

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A workload is the four objects that the log shows of a first bind.
type workload struct{ policy, template, claimed, binding *event.Change }

const (
	templateJSON = `{"metadata":{"name":"web-%d","namespace":"team-%d","uid":"0b1f6c52-7a41-4c0e-9d53-%012[1]d","resourceVersion":"1","generation":1,
	"labels":{"app":"web-%[1]d","tier":"web"}},"spec":{"replicas":2,"progressDeadlineSeconds":600,"revisionHistoryLimit":10,
	"selector":{"matchLabels":{"app":"web-%[1]d"}},"strategy":{"type":"RollingUpdate","rollingUpdate":{"maxSurge":"25%%","maxUnavailable":"25%%"}},
	"template":{"metadata":{"labels":{"app":"web-%[1]d"}},"spec":{"dnsPolicy":"ClusterFirst","restartPolicy":"Always","schedulerName":"default-scheduler",
	"containers":[{"name":"web","image":"registry.example.com/web:1.4","imagePullPolicy":"IfNotPresent","terminationMessagePath":"/dev/termination-log",
	"resources":{"requests":{"cpu":"100m","memory":"64Mi"}}}]}}}}`
	policyJSON = `{"metadata":{"name":"web-%d","namespace":"team-%d","uid":"77c0e3aa-1d09-4b7e-8f26-%012[1]d","resourceVersion":"1","generation":1},
	"spec":{"conflictResolution":"Abort","preemption":"Never","priority":0,"schedulerName":"default-scheduler",
	"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment","name":"web-%[1]d"}],"placement":{"clusterAffinity":{"clusterNames":["m1","m2"]}}}}`
)

// rehearse binds n workloads, each by a policy of its own, and returns what the log would show.
func rehearse(b *testing.B, n int) []workload {
	b.Helper()
	p := open(b, b.TempDir())
	read := func(of *object.Ref, raw []byte, err error) *event.Change {
		check(b, err)
		meta, body, err := object.Read(of, raw, nil)
		check(b, err)
		return &event.Change{Meta: meta, Body: body}
	}
	all := make([]workload, n)
	for i := range all {
		w, template := &all[i], fmt.Appendf(nil, templateJSON, i, i%2)
		w.policy, w.template = read(policies, fmt.Appendf(nil, policyJSON, i, i%2), nil), read(deployments, template, nil)
		p.put(w.policy.GetMeta(), w.policy.GetBody())
		p.put(w.template.GetMeta(), w.template.GetBody())
		d, err := core.Diff(p.Decide(w.template.GetMeta().Key()))
		if err != nil || len(d.GetWrites()) != 2 {
			b.Fatalf("want a claim and a binding, got %v, %v", d, err)
		}
		claimed, err := jsonpatch.MergePatch(template, d.GetWrites()[0].GetBody())
		w.claimed = read(deployments, claimed, err)
		binding, err := sjson.SetBytes(d.GetWrites()[1].GetBody(), "spec.resource.resourceVersion", "1")
		w.binding = read(bindings, binding, err)
	}
	check(b, p.close())
	return all
}

// BenchmarkFirstBind is all that the core and the index do for a workload in a cold start:
// four changes, an outcome, and the decisions before and after.
func BenchmarkFirstBind(b *testing.B) {
	const n, window = 16000, 100
	all := rehearse(b, n)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for b.Loop() {
		p := open(b, b.TempDir())
		put := func(c *event.Change) {
			p.put(c.GetMeta(), c.GetBody())
			p.Index.SetDirty(c.GetMeta().Key(), true)
		}
		decide := func(c *event.Change, writes int) {
			d, err := core.Diff(p.Decide(c.GetMeta().Key()))
			if err != nil || len(d.GetWrites()) != writes {
				b.Fatalf("want %d writes, got %v, %v", writes, d, err)
			}
			if d == nil {
				p.Index.SetTrouble(c.GetMeta().Key(), nil)
				p.Index.SetDirty(c.GetMeta().Key(), false)
			}
		}
		for _, w := range all {
			put(w.policy)
		}
		for _, w := range all {
			put(w.template)
		}
		for batch := range slices.Chunk(all, window) {
			for _, w := range batch {
				decide(w.policy, 0)
				decide(w.template, 2)
			}
			for _, w := range batch {
				put(w.claimed)
				p.put(w.binding.GetMeta(), w.binding.GetBody())
				p.log((&event.Outcome{Ref: w.template.GetMeta().GetRef(), Result: event.Outcome_RESULT_DONE, Written: 2}).Event())
				decide(w.template, 0)
			}
			check(b, p.commit())
		}
		check(b, p.close())
	}
	runtime.ReadMemStats(&after)
	done := float64(b.N * n)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.Elapsed().Microseconds())/done, "µs/workload")
	b.ReportMetric(float64(after.Mallocs-before.Mallocs)/done, "allocs/workload")
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/done, "B/workload")
}
