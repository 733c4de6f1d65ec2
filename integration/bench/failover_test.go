package bench

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

var moved = flag.Int("workloads", 5000, "the Deployments of BenchmarkFailover")

const (
	westThenEast = `{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: all}, spec: {
		resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], placement: {clusterAffinities: [
			{affinityName: first, clusterNames: [west]}, {affinityName: spare, clusterNames: [east]}]}}}`
	taintTheSilent = `{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterTaintPolicy, metadata: {name: lost}, spec: {
		addOnConditions: [{conditionType: Ready, operator: NotIn, statusValues: ["True"]}],
		taints: [{key: example.com/lost, effect: NoExecute}]}}`
)

// A failover moves Deployments from west to east.
type failover struct {
	*trial

	east *fleet
	// rolledOut counts the copies in east that have been given a healthy status.
	rolledOut atomic.Int64
}

// BenchmarkFailover times Swell from the moment at which it finds a member silent, until every workload is healthy in
// another, every eviction has ended and the hub says so. Then a bare client makes the same writes.
func BenchmarkFailover(b *testing.B) {
	hub := &fleet{b: b, Hub: rig.StartHub(b)}
	hub.bindings = watchBindings(b, hub.Config)
	f := &failover{trial: hub.swell(), east: &fleet{b: b, Hub: rig.Wrap(b, testhub.Start(b))}}
	west := rig.NewMember(b, "west", testhub.Start(b))
	west.Join(f.Hub)
	rig.Swell(b, "join", "east", "--kubeconfig", f.Kubeconfig, "--cluster-kubeconfig", f.east.Kubeconfig)
	f.command += " --deliver --cluster-api-qps=0"
	f.start()
	for _, name := range []string{"east", "west"} {
		f.Await(rig.Clusters, name, rig.Condition("Ready", "status"), "True")
	}
	for i := range namespaces {
		f.Create(rig.Namespace(namespace(i)))
	}
	f.Create(westThenEast, taintTheSilent)
	f.each(*moved, func(i int) error { return f.create(deployment(fmt.Sprint("app-", i), i/teamSize, "")) })
	f.bindings.await(func() bool { return f.bindings.count() == *moved })
	f.quiet()
	west.AwaitCount(rig.Deployments, "", *moved)
	go f.rollOut(b.Context())

	before := f.writesByResource()
	west.Front.Use(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	west.Front.Drop()
	f.Await(rig.Clusters, "west", rig.Condition("Ready", "status"), "False")
	began := time.Now()
	f.awaitRolledOut(*moved)
	f.report(time.Since(began).Seconds(), "healthy_s")
	took := f.quiet().Sub(began)
	f.engine.Stop()
	writes := f.writesByResource()
	for resource := range writes {
		writes[resource] -= before[resource]
	}

	bare := f.bare(writes)
	f.report(took.Seconds(), "swell_s")
	f.report(bare.Seconds(), "bare_s")
	f.report(bare.Seconds()/took.Seconds(), "rate_ratio")
	f.report(float64(*moved)/took.Seconds(), "workloads/s")
	for _, resource := range []string{"resourcebindings", "resourcebindings/status", "deployments/status"} {
		f.report(writes[resource]/float64(*moved), resource, "_writes")
	}
	b.ReportMetric(0, "ns/op")
}

// rollOut stands in for east's controllers, and makes each new Deployment healthy with one write.
func (f *failover) rollOut(ctx context.Context) {
	all := f.east.Resource(rig.Deployments, "")
	list, err := all.List(ctx, metav1.ListOptions{})
	if err != nil {
		f.b.Error(err)
		return
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(),
		&cache.ListWatch{WatchFuncWithContext: all.Watch})
	if err != nil {
		f.b.Error(err)
		return
	}
	var workers errgroup.Group
	workers.SetLimit(32)
	for e := range watcher.ResultChan() {
		if o, ok := e.Object.(*unstructured.Unstructured); ok && e.Type == "ADDED" {
			workers.Go(func() error {
				o.Object["status"] = map[string]any{
					"observedGeneration": o.GetGeneration(), "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2,
				}
				if _, err := f.east.Resource(rig.Deployments, o.GetNamespace()).UpdateStatus(ctx, o,
					metav1.UpdateOptions{}); err == nil {
					f.rolledOut.Add(1)
				}
				return nil
			})
		}
	}
}

func (f *failover) awaitRolledOut(want int) {
	f.b.Helper()
	for deadline := time.Now().Add(patience); f.rolledOut.Load() < int64(want); time.Sleep(20 * time.Millisecond) {
		rig.Must(f.b, rig.Want("the copies come in time", time.Now().Before(deadline), true))
	}
}

// bare checks what Swell has left. Then it times the creation of each copy, and as many writes to the hub as Swell
// made. Each changes one field of the object as Swell left it. It makes no dry run and reads nothing.
func (f *failover) bare(writes map[string]float64) time.Duration {
	ctx := f.b.Context()
	bindings, templates, copies := f.List(rig.Bindings, ""), f.List(rig.Deployments, ""), f.east.List(rig.Deployments, "")
	f.each(*moved, func(i int) error {
		clusters, _, _ := unstructured.NestedSlice(bindings[i].Object, "spec", "clusters")
		tasks, _, _ := unstructured.NestedSlice(bindings[i].Object, "spec", "gracefulEvictionTasks")
		ready, _, _ := unstructured.NestedInt64(templates[i].Object, "status", "readyReplicas")
		if got := fmt.Sprint(clusters, tasks, ready); got != "[map[name:east replicas:2]] [] 2" {
			return fmt.Errorf("%s has not moved: %s", templates[i].GetName(), got)
		}
		return f.east.Resource(rig.Deployments, copies[i].GetNamespace()).Delete(ctx, copies[i].GetName(),
			metav1.DeleteOptions{})
	})
	change := func(i int, kind string, o *unstructured.Unstructured, resource string, field []string,
		subresource ...string) error {
		each := writes[resource] / float64(*moved)
		for n := range int64(float64(i+1)*each) - int64(float64(i)*each) {
			if err := unstructured.SetNestedField(o.Object, 10+n, field...); err != nil {
				return err
			}
			written, err := f.Resource(kind, o.GetNamespace()).Update(ctx, o, metav1.UpdateOptions{}, subresource...)
			if err != nil {
				return err
			}
			*o = *written
		}
		return nil
	}
	began := time.Now()
	f.each(*moved, func(i int) error {
		copies[i].SetResourceVersion("")
		copies[i].SetManagedFields(nil)
		_, err := f.east.Resource(rig.Deployments, copies[i].GetNamespace()).Create(ctx, &copies[i], metav1.CreateOptions{})
		return errors.Join(err,
			change(i, rig.Bindings, &bindings[i], "resourcebindings", []string{"spec", "replicas"}),
			change(i, rig.Bindings, &bindings[i], "resourcebindings/status",
				[]string{"status", "schedulerObservedGeneration"}, "status"),
			change(i, rig.Deployments, &templates[i], "deployments/status", []string{"status", "replicas"}, "status"))
	})
	f.awaitRolledOut(2 * *moved)
	return time.Since(began)
}
