package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/swell-io/swell/integration/rig"
)

// BenchmarkRealMembers delivers Deployments of two replicas to two members whose controllers start pods on KWOK's nodes.
// It measures Swell until the hub says that every replica is ready. Run it with -benchtime=1x.
func BenchmarkRealMembers(b *testing.B) {
	const replicas, podsPerNode = 2, 35
	for _, workloads := range []int{200, 800} {
		b.Run(fmt.Sprint(workloads), func(b *testing.B) {
			hub := &fleet{b: b, Hub: rig.StartHub(b)}
			hub.bindings = watchBindings(b, hub.Config)
			var members []*rig.Member
			for _, name := range []string{"east", "west"} {
				members = append(members, rig.StartRealMember(b, name, workloads*replicas/podsPerNode+1))
				members[len(members)-1].Join(hub.Hub)
			}
			for i := range namespaces {
				hub.Create(rig.Namespace(namespace(i)))
			}
			hub.each(workloads/teamSize, func(i int) error { return hub.create(policy("apps/v1", "Deployment", "team", i)) })
			hub.each(workloads, func(i int) error {
				name := fmt.Sprint("app-", i)
				return hub.create(strings.ReplaceAll(deployment(name, i/teamSize, ""), `"x"`, `"`+name+`"`))
			})

			t := hub.swell()
			t.command += " --deliver"
			t.start()
			for ready := 0; ready < workloads; time.Sleep(2 * time.Second) {
				rig.Must(b, rig.Want("the replicas are ready in time", time.Since(t.began) < patience, true))
				ready = 0
				for _, o := range hub.List(rig.Deployments, "") {
					if n, _, _ := unstructured.NestedInt64(o.Object, "status", "readyReplicas"); int(n) == replicas*len(members) {
						ready++
					}
				}
			}
			t.report(time.Since(t.began).Seconds(), "ready_s")
			t.account("all")
			copies := float64(len(members) * (workloads + namespaces))
			t.report(float64(members[0].Front.Writes()+members[1].Front.Writes())/copies, "member_writes/copy")
			b.ReportMetric(0, "ns/op")
		})
	}
}
