package delivery

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/swell-io/swell/integration/rig"
)

// BenchmarkMembersOwnClient measures how long a member takes to answer a client of its own, which edits a ConfigMap
// twenty times a second: while it is idle, and while Swell delivers 1,000 Deployments to it. They are bound beforehand,
// so that the hub has little to do meanwhile. Run it with -benchtime=1x.
func BenchmarkMembersOwnClient(b *testing.B) {
	const workloads = 1000
	for name, flags := range map[string][]string{
		"adaptive": nil, "uncapped": {"--cluster-api-qps=0"}, "40": {"--cluster-api-qps=40"},
	} {
		b.Run(name, func(b *testing.B) {
			f := emptyFleet(b, member(b, "east"), nil)
			namespace := "own-" + strconv.FormatInt(time.Now().UnixNano(), 36)
			f.east.Join(f.hub)
			f.east.Create(rig.Namespace(namespace+"-client"), rig.ConfigMap(namespace+"-client", "own"))
			f.hub.Create(rig.Namespace(namespace), policy(namespace, "p", "placement: {}", "apps/v1 Deployment"))
			for i := range workloads {
				f.hub.Create(rig.Deployment(namespace, fmt.Sprint("d", i)))
			}
			// The member's return is what begins the delivery.
			mend := f.east.Front.Hang()
			engine := rig.Start(b, "swell",
				append([]string{"up", "--deliver", "--kubeconfig", f.hub.Kubeconfig, "--data-dir", f.dir}, flags...)...)
			f.awaitReason("east", "ClusterNotReachable")
			f.hub.AwaitCount(rig.Bindings, namespace, workloads)
			rig.Eventually(b, func() error { return rig.Want("the backlog", engine.Metric("swell_matcher_backlog_keys"), 0) })

			measure := func(phase string, more func(edits int) bool) {
				var took []time.Duration
				for tick := time.Tick(50 * time.Millisecond); more(len(took)); <-tick {
					began := time.Now()
					f.east.Patch("ConfigMap", namespace+"-client/own", fmt.Sprintf(`data: {key: "%s%d"}`, phase, len(took)))
					took = append(took, time.Since(began))
				}
				slices.Sort(took)
				b.ReportMetric(took[len(took)/2].Seconds()*1000, phase+"-p50-ms")
				b.ReportMetric(took[len(took)*99/100].Seconds()*1000, phase+"-p99-ms")
			}
			measure("idle", func(edits int) bool { return edits < 100 })
			mend()
			f.east.Await("Namespace", namespace, "kind", "Namespace")
			began, written := time.Now(), f.east.Front.Writes()
			measure("busy", func(edits int) bool {
				return edits == 0 || f.east.Front.Writes()-written < workloads*9/10 && time.Since(began) < rig.Patience
			})
			b.ReportMetric(float64(f.east.Front.Writes()-written)/time.Since(began).Seconds(), "copies/s")
		})
	}
}
