package engine

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// A gate holds the claims of one resource until it is opened, and counts how many it holds at once.
type gate struct {
	resource string
	open     chan struct{}

	mu         sync.Mutex
	held, most int
}

func (g *gate) pass(r *http.Request) {
	if r.Method != http.MethodPatch || path.Base(path.Dir(r.URL.Path)) != g.resource {
		return
	}
	g.add(+1)
	defer g.add(-1)
	select {
	case <-g.open:
	case <-r.Context().Done():
	}
}

func (g *gate) add(n int) (held, most int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held += n
	g.most = max(g.most, g.held)
	return g.held, g.most
}

func TestWorkers(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, testhub.AsHub("ValidatingAdmissionPolicy"))

	t.Run("N workers make N writes at once", func(t *testing.T) {
		const each = 12
		workers := map[string]int{"configmaps": 5, "deployments": 7, "clusterroles": 3}
		shop(t, hub, "wide")
		hub.Create(`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: roles}, spec: {resourceSelectors: [
			{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, labelSelector: {matchLabels: {wide: "yes"}}}]}}`)
		for _, name := range numbered("t", each) {
			hub.Create(rig.ConfigMap("wide", name), rig.Deployment("wide", name),
				fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s, labels: {wide: "yes"}}}`, name))
		}
		front, open := hub.Front(), make(chan struct{})
		var gates []*gate
		for resource := range workers {
			gates = append(gates, &gate{resource: resource, open: open})
		}
		front.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
			for _, g := range gates {
				g.pass(r)
			}
			hub.ServeHTTP(w, r)
		})
		e := up(t, front, "--concurrent-resourcebinding-syncs=5", "--concurrency=Deployment.apps=7", "--concurrent-clusterresourcebinding-syncs=3")
		for _, g := range gates {
			rig.Eventually(t, func() error {
				held, _ := g.add(0)
				return rig.Want("writes of "+g.resource+" at once", held, workers[g.resource])
			})
		}
		rig.Eventually(t, func() error {
			return rig.Want("every other decision waits", e.Metric("swell_binder_queue_depth") >= 3*each-(5+7+3), true)
		})
		close(open)
		hub.AwaitCount(rig.Bindings, "wide", 2*each)
		hub.AwaitCount(rig.ClusterBindings, "", each)
		for _, g := range gates {
			_, most := g.add(0)
			rig.Must(t, rig.Want("the most writes of "+g.resource+" at once", most, workers[g.resource]))
		}
	})

	t.Run("one key is never worked twice at once", func(t *testing.T) {
		shop(t, hub, "busy")
		hub.Create(rig.Deployment("busy", "hot"))
		var overlaps, writes atomic.Int32
		var key sync.RWMutex
		var paths sync.Map
		front := hub.Front()
		front.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
			if strings.Contains(r.URL.Path, "/busy/") && strings.HasPrefix(path.Base(r.URL.Path), "hot") {
				// One worker reads the template and its binding together. Anything else at once is a second worker.
				try, unlock := key.TryRLock, key.RUnlock
				if rig.IsWrite(r) {
					try, unlock = key.TryLock, key.Unlock
				}
				_, twice := paths.LoadOrStore(r.URL.Path, true)
				alone := try()
				if twice || !alone {
					overlaps.Add(1)
				}
				// One write outlasts the matcher's patience, so that a second decision comes while it is under way.
				if rig.IsWrite(r) && writes.Add(1) == 2 {
					time.Sleep(8 * time.Second)
				}
				time.Sleep(5 * time.Millisecond)
				if paths.Delete(r.URL.Path); alone {
					unlock()
				}
			}
			hub.ServeHTTP(w, r)
		})
		e := up(t, front)
		replicas := 2
		rig.Eventually(t, func() error {
			replicas++
			hub.Patch(rig.Deployments, "busy/hot", fmt.Sprintf(`spec: {replicas: %d}`, replicas))
			return rig.Want("enough writes", writes.Load() >= 6, true)
		})
		hub.Await(rig.Bindings, "busy/hot-deployment", "spec.replicas", fmt.Sprint(replicas))
		rig.Must(t, rig.Want("a decision was repeated", e.Metric(`swell_matcher_errors_total{step="overdue"}`) > 0, true))
		rig.Must(t, rig.Want("overlapping requests", overlaps.Load(), 0))
	})

	t.Run("a template that the hub keeps rejecting delays no other", func(t *testing.T) {
		shop(t, hub, "strict")
		hub.Create(rig.ConfigMap("strict", "a-rejected"), fmt.Sprintf(rejection, "strict"), fmt.Sprintf(rejectionBinding, "strict"))
		rig.Eventually(t, func() error { return rejected(t, hub) })
		for _, name := range numbered("good", 30) {
			hub.Create(rig.ConfigMap("strict", name))
		}
		var tries atomic.Int32
		front := hub.Front()
		front.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
			if rig.IsWrite(r) && path.Base(r.URL.Path) == "a-rejected" {
				tries.Add(1)
			}
			hub.ServeHTTP(w, r)
		})
		// With one worker and a window of one, a failure that held either would stop everything.
		e := up(t, front, "--concurrent-resourcebinding-syncs=1", "--decision-window=1")
		hub.AwaitCount(rig.Bindings, "strict", 30)

		hub.AwaitCount("Event", "strict", 1)
		event := hub.List("Event", "strict")[0].Object
		if event["type"] != "Warning" || event["reason"] != "ApplyPolicyFailed" || !strings.Contains(fmt.Sprint(event["message"]), "not this one") {
			t.Errorf("the Event is %v", event)
		}
		rig.Must(t, rig.Want("failing objects", e.Metric("swell_matcher_failing_objects"), 1))
		// Within the rig's patience, a back-off that doubles from 50 ms makes about a dozen.
		if n := tries.Load(); n < 2 || n > 15 {
			t.Errorf("it was tried %d times", n)
		}

		hub.Delete("ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io", "strict")
		hub.Await(rig.Bindings, "strict/a-rejected-configmap", rig.Holder, "all")
		e.settle(t, hub, "strict", "marker")
		rig.Must(t, rig.Want("failing objects", e.Metric("swell_matcher_failing_objects"), 0))
		rig.Must(t, rig.Want("Events", len(hub.List("Event", "strict")), 1))
	})

	t.Run("every worker waits after a 429", func(t *testing.T) {
		shop(t, hub, "slow")
		front := hub.Front()
		e := up(t, front, "--concurrent-resourcebinding-syncs=1")
		e.settle(t, hub, "slow", "marker")
		var refused atomic.Pointer[time.Time]
		var early atomic.Int32
		front.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
			if rig.IsWrite(r) && refused.CompareAndSwap(nil, new(time.Now())) {
				w.Header().Set("Retry-After", "2") // Priority and fairness answers so.
				http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
				return
			}
			if rig.IsWrite(r) && time.Since(*refused.Load()) < 2*time.Second {
				early.Add(1)
			}
			hub.ServeHTTP(w, r)
		})
		hub.Create(rig.ConfigMap("slow", "a"), rig.ConfigMap("slow", "b"), rig.Deployment("slow", "c"))
		hub.AwaitCount(rig.Bindings, "slow", 4)
		rig.Must(t, rig.Want("writes before Retry-After", early.Load(), 0))
		rig.Must(t, rig.Want("Events", len(hub.List("Event", "slow")), 0))
	})
}

const (
	rejection = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %s}, spec: {
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}]},
		validations: [{expression: "object.metadata.name != 'a-rejected'", message: not this one}]}}`
	rejectionBinding = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s},
		spec: {policyName: %[1]s, validationActions: [Deny]}}`
)

// rejected tells when the API server has begun to enforce the rejection.
func rejected(t *testing.T, hub *rig.Hub) error {
	t.Helper()
	_, err := hub.Resource("ConfigMap", "strict").Patch(t.Context(), "a-rejected", types.MergePatchType, []byte(`{"data":{"a":"b"}}`),
		metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
	return rig.Want("the hub rejects it", apierrors.IsInvalid(err), true)
}
