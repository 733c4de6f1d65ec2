package engine

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

func TestSharedDependencyIsNotRewrittenForEachWorkload(t *testing.T) {
	t.Parallel()
	const workloads = 300
	hub := rig.StartHub(t)
	hub.Create(rig.ConfigMap("default", "shared"), `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: default, name: deps},
		spec: {propagateDeps: true, resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}}`)
	for _, name := range numbered("app", workloads) {
		hub.Create(strings.Replace(rig.Deployment("default", name), "image: app", "image: app, envFrom: [{configMapRef: {name: shared}}]", 1))
	}
	var rewrites atomic.Int32
	front := hub.Front()
	front.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
		if rig.IsWrite(r) && path.Base(r.URL.Path) == "shared-configmap" {
			rewrites.Add(1)
		}
		hub.ServeHTTP(w, r)
	})
	e := up(t, front)
	hub.AwaitCount(rig.Bindings, "default", workloads)

	// The scheduler's burst is released at once, so that its length does not depend on this machine's speed.
	rig.Swell(t, "pause", "--data-dir", e.dir)
	for _, name := range numbered("app", workloads) {
		hub.Patch(rig.Bindings, "default/"+name+"-deployment", `spec: {clusters: [{name: east, replicas: 2}]}`)
	}
	rig.Swell(t, "resume", "--data-dir", e.dir)
	hub.Await(rig.Bindings, "default/shared-configmap", "spec.requiredBy.#", fmt.Sprint(workloads))
	if n := rewrites.Load(); n > workloads/4 {
		t.Errorf("its binding was rewritten %d times for %d workloads", n, workloads)
	}
}
