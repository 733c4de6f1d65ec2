// Package engine tests `swell up` as a user meets it.
package engine

import (
	"fmt"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

// An engine is `swell up` behind a front of the hub.
type engine struct {
	*rig.Process
	*rig.Front
	dir string
}

func up(t *testing.T, front *rig.Front, args ...string) *engine {
	t.Helper()
	e := &engine{Front: front, dir: t.TempDir()}
	e.start(t, args...)
	return e
}

func (e *engine) start(t *testing.T, args ...string) {
	t.Helper()
	e.Process = rig.Start(t, "swell", append([]string{"up", "--kubeconfig", e.Kubeconfig, "--data-dir", e.dir}, args...)...).AwaitReady()
}

// settle waits until the engine has seen a marker through and has nothing else to do.
func (e *engine) settle(t *testing.T, hub *rig.Hub, namespace, marker string) {
	t.Helper()
	hub.Create(rig.ConfigMap(namespace, marker))
	hub.Await(rig.Bindings, namespace+"/"+marker+"-configmap", "spec.resource.name", marker)
	rig.Eventually(t, func() error {
		return rig.Want("work left", e.Metric("swell_matcher_backlog_keys")+e.Metric("swell_matcher_lag_events"), 0)
	})
}

// shop makes a namespace with a policy for its Deployments and ConfigMaps.
func shop(t *testing.T, hub *rig.Hub, name string) {
	t.Helper()
	hub.Create(rig.Namespace(name), rig.Policy(name, "all"))
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}
