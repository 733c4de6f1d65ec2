package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/integration/rig"
)

const (
	configMaps   = "ConfigMap"
	clusterRoles = "ClusterRole.rbac.authorization.k8s.io"
)

// namespaces fall into different shards.
var namespaces = []string{"shop-0", "shop-1", "shop-2", "shop-3"}

// A workload plays users and a scheduler on a few names, so that their edits collide.
//
// Each edit carries a number that only rises: a Deployment's as its replicas, and a policy's in its schedulerName
// or its placement.
type workload struct {
	*rand.Rand
	hub      *rig.Hub
	members  []*rig.Member // With these Swell is the scheduler.
	revision int
	// done counts the requests that the hub accepted.
	done int
}

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

// during makes edits while do runs.
func (w *workload) during(ctx context.Context, do func()) {
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			// A request may fail: its object may be missing or on its way out, or the hub may be down.
			if w.step(ctx) == nil {
				w.done++
			}
			select {
			case <-stop:
				return
			case <-time.After(40 * time.Millisecond):
			}
		}
	}()
	defer func() { close(stop); <-stopped }()
	do()
}

func (w *workload) step(ctx context.Context) error {
	w.revision++
	namespace, name, tier := pick(w.Rand, namespaces...), pick(w.Rand, "a", "b", "c"), pick(w.Rand, "gold", "tin")
	in := func(kind string) dynamic.ResourceInterface { return w.hub.Resource(kind, namespace) }
	metadata := fmt.Sprintf(`metadata: {name: %s, labels: {tier: %s, app: %[1]s}}`, name, tier)
	switch n := w.IntN(100); {
	case n < 30:
		return w.put(ctx, in(rig.Deployments), fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, %s, spec: {replicas: %d, selector: {matchLabels: {app: x}},
			template: {metadata: {labels: {app: x}}, spec: {containers: [{name: app, image: app, envFrom: [{configMapRef: {name: %s}}]}]}}}}`,
			metadata, w.revision, pick(w.Rand, "a", "b")))
	case n < 45:
		return w.put(ctx, in(configMaps), fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, %s, data: {revision: "%d"}}`, metadata, w.revision))
	case n < 50:
		return w.put(ctx, w.hub.Resource(clusterRoles, ""), fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, %s}`, metadata))
	case n < 65:
		return w.put(ctx, in(rig.Policies), w.policy("PropagationPolicy", name, "apps/v1 Deployment", "v1 ConfigMap"))
	case n < 70:
		return w.put(ctx, w.hub.Resource(rig.ClusterPolicies, ""),
			w.policy("ClusterPropagationPolicy", name, "apps/v1 Deployment", "v1 ConfigMap", "rbac.authorization.k8s.io/v1 ClusterRole"))
	case n < 85 && w.members != nil:
		return w.meddle(ctx, namespace, name)
	case n < 85:
		return patch(ctx, in(rig.Bindings), name+"-deployment", fmt.Sprintf(`spec: {clusters: [{name: %s, replicas: 1}]}`, pick(w.Rand, "east", "west")))
	case n < 92:
		return patch(ctx, in(rig.Deployments), name, fmt.Sprintf(`status: {replicas: %d}`, w.revision), "status")
	default:
		return pick(w.Rand, in(rig.Deployments), in(configMaps), in(rig.Policies), w.hub.Resource(rig.ClusterPolicies, "")).Delete(ctx, name, metav1.DeleteOptions{})
	}
}

func (w *workload) policy(kind, name string, targets ...string) string {
	var selectors []string
	for range 1 + w.IntN(2) {
		apiVersion, target, _ := strings.Cut(pick(w.Rand, targets...), " ")
		selectors = append(selectors, fmt.Sprintf(`{apiVersion: %s, kind: %s, %s}`, apiVersion, target, pick(w.Rand,
			`labelSelector: {matchLabels: {tier: gold}}`, `labelSelector: {matchExpressions: [{key: tier, operator: Exists}]}`, `name: a`)))
	}
	return fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: %s, metadata: {name: %s, finalizers: [%s]},
		spec: {%s, priority: %d, propagateDeps: %t, resourceSelectors: [%s]}}`,
		kind, name, map[bool]string{true: "karmada.io/propagation-policy-controller"}[name == "a" && kind == "PropagationPolicy"],
		w.placement(), w.IntN(3), w.IntN(3) > 0, strings.Join(selectors, ", "))
}

// put creates an object, or merges the manifest into the one that exists.
func (w *workload) put(ctx context.Context, client dynamic.ResourceInterface, manifest string) error {
	var o unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(manifest), &o); err != nil {
		panic(err)
	}
	if patch(ctx, client, o.GetName(), manifest) == nil {
		return nil
	}
	_, err := client.Create(ctx, &o, metav1.CreateOptions{})
	return err
}

func patch(ctx context.Context, client dynamic.ResourceInterface, name, text string, subresources ...string) error {
	body, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	_, err = client.Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{}, subresources...)
	return err
}
