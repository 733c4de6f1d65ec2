package delivery

import (
	"fmt"
	"math"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/swell-io/swell/integration/rig"
)

func testSlowness(f *fleet) {
	f.run("a member whose writes hang delays no other", "sl-writes", func(f *fleet) {
		// More than the matcher has outstanding for one member.
		const many = 80
		f.west.Await("Namespace", "sl-writes", "kind", "Namespace")
		writes := hold(f.west, rig.IsWrite)
		for i := range many {
			f.hub.Create(rig.ConfigMap("sl-writes", fmt.Sprint("c", i)))
		}
		f.hub.Create(policy("sl-writes", "p", onBoth, configMaps))
		f.east.AwaitCount("ConfigMap", "sl-writes", many)
		f.hub.Patch("ConfigMap", "sl-writes/c0", `data: {key: later}`)
		f.east.Await("ConfigMap", "sl-writes/c0", "data.key", "later")
		rig.Must(f.tb, rig.Want("the ConfigMaps in west", len(f.west.List("ConfigMap", "sl-writes")), 0))
		writes.open()
		f.west.AwaitCount("ConfigMap", "sl-writes", many)
		f.west.Await("ConfigMap", "sl-writes/c0", "data.key", "later")
	})

	f.run("a dead member holds up no deletion, and catches up with the latest state", "sl-dead", func(f *fleet) {
		f.hub.Create(policy("sl-dead", "both", onBoth, configMaps), rig.ConfigMap("sl-dead", "edited"), rig.ConfigMap("sl-dead", "same"),
			policy("sl-dead", "east", on("east"), "apps/v1 Deployment"), rig.Deployment("sl-dead", "early"), rig.Deployment("sl-dead", "late"))
		for _, binding := range []string{"edited-configmap", "same-configmap", "early-deployment", "late-deployment"} {
			f.awaitApplied("sl-dead/" + binding)
		}
		deleteFromEast := func(name string) {
			f.hub.Delete(rig.Deployments, "sl-dead/"+name)
			f.hub.AwaitGone(rig.Bindings, "sl-dead/"+name+"-deployment")
			f.expect(f.east, rig.Deployments, "sl-dead/"+name, false)
		}
		f.west.Front.Hang()
		deleteFromEast("early")
		f.hub.Create(rig.ConfigMap("sl-dead", "brief"))
		for i := range 5 {
			f.hub.Patch("ConfigMap", "sl-dead/edited", fmt.Sprintf(`data: {key: "%d"}`, i))
			f.east.Await("ConfigMap", "sl-dead/edited", "data.key", strconv.Itoa(i))
		}
		f.east.Await("ConfigMap", "sl-dead/brief", "data.key", "value")
		f.hub.Delete("ConfigMap", "sl-dead/brief")
		f.east.AwaitGone("ConfigMap", "sl-dead/brief")
		f.awaitReason("west", "ClusterNotReachable")
		deleteFromEast("late")

		var mu sync.Mutex
		var written []string
		f.west.Front.Use(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
			if rig.IsWrite(r) && !r.URL.Query().Has("dryRun") {
				mu.Lock()
				written = append(written, path.Base(r.URL.Path))
				mu.Unlock()
			}
			member.ServeHTTP(w, r)
		})
		f.west.Front.Drop()
		f.west.Await("ConfigMap", "sl-dead/edited", "data.key", "4")
		f.hub.AwaitGone(rig.Bindings, "sl-dead/brief-configmap")
		f.awaitQuiet()
		mu.Lock()
		defer mu.Unlock()
		rig.Must(f.tb, rig.Want("what was written to west", strings.Join(written, " "), "edited"))
	})
}

// BenchmarkHangingMember measures the time from an edit at the hub to its arrival in east. Each
// iteration has one round in which west is well, and one in which it hangs on every request from
// the first edit on. The promise is a p99-ratio of at most 1.2; -benchtime=5x gives 1,500 edits of each sort.
func BenchmarkHangingMember(b *testing.B) {
	const objects, edits, pace = 100, 300, 100 * time.Millisecond
	f, namespace := newFleet(b).up(), "hanging-"+strconv.FormatInt(time.Now().UnixNano(), 36)
	f.hub.Create(rig.Namespace(namespace), policy(namespace, "p", onBoth, configMaps))
	for i := range objects {
		f.hub.Create(rig.ConfigMap(namespace, fmt.Sprint("c", i)))
	}
	f.east.AwaitCount("ConfigMap", namespace, objects)
	f.west.AwaitCount("ConfigMap", namespace, objects)
	arrivals := watchArrivals(b, f.east, namespace)

	// An edit carries the time at which it was sent, and does not wait for the one before to arrive.
	round := func() (took []time.Duration) {
		began := time.Now()
		for i := range edits {
			time.Sleep(time.Until(began.Add(time.Duration(i) * pace)))
			f.hub.Patch("ConfigMap", fmt.Sprint(namespace, "/c", i%objects), fmt.Sprintf(`data: {sent: "%d"}`, time.Now().UnixNano()))
		}
		for len(took) < edits {
			select {
			case d := <-arrivals:
				took = append(took, d)
			case <-time.After(rig.Patience):
				b.Fatalf("only %d of %d edits arrived in east", len(took), edits)
			}
		}
		return took
	}
	var usual, hanging []time.Duration
	for b.Loop() {
		f.awaitQuiet()
		usual = append(usual, round()...)
		f.awaitQuiet()
		mend := f.west.Front.Hang()
		hanging = append(hanging, round()...)
		mend()
		last := fmt.Sprint(namespace, "/c", objects-1)
		f.west.Await("ConfigMap", last, "data.sent", f.field(f.hub, "ConfigMap", last, "data.sent"))
	}
	b.ReportMetric(0, "ns/op")
	for name, took := range map[string][]time.Duration{"usual": usual, "hanging": hanging} {
		b.ReportMetric(percentile(took, 50), name+"-p50-ms")
		b.ReportMetric(percentile(took, 99), name+"-p99-ms")
	}
	b.ReportMetric(percentile(hanging, 99)/percentile(usual, 99), "p99-ratio")
}

// watchArrivals sends, for each edit of a ConfigMap in the member, how long after its data.sent it came.
func watchArrivals(tb testing.TB, m *rig.Member, namespace string) <-chan time.Duration {
	tb.Helper()
	watch, err := m.Resource("ConfigMap", namespace).Watch(tb.Context(), metav1.ListOptions{})
	rig.Must(tb, err)
	arrivals := make(chan time.Duration, 1<<16)
	go func() {
		for change := range watch.ResultChan() {
			if o, ok := change.Object.(*unstructured.Unstructured); ok {
				text, _, _ := unstructured.NestedString(o.Object, "data", "sent")
				if sent, err := strconv.ParseInt(text, 10, 64); err == nil {
					arrivals <- time.Since(time.Unix(0, sent))
				}
			}
		}
	}()
	return arrivals
}

// percentile returns milliseconds.
func percentile(took []time.Duration, p float64) float64 {
	slices.Sort(took)
	return took[int(math.Ceil(p/100*float64(len(took))))-1].Seconds() * 1000
}
