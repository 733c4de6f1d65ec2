package engine

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/integration/rig"
)

func TestUp(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t)

	t.Run("on Swell's own CRDs a deleted template's binding really goes", func(t *testing.T) {
		shop(t, hub, "gone")
		hub.Create(rig.Deployment("gone", "web"), `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "gone:role"}}`,
			`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: gone, finalizers: [karmada.io/cluster-propagation-policy-controller]},
			spec: {resourceSelectors: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: "gone:role"}]}}`)
		up(t, hub.Front())
		hub.Await(rig.Bindings, "gone/web-deployment", "metadata.finalizers.0", "karmada.io/binding-controller")
		hub.Await(rig.ClusterBindings, "gone.role-clusterrole", "metadata.finalizers.0", "karmada.io/cluster-resource-binding-controller")
		hub.Delete(rig.Deployments, "gone/web")
		hub.Delete(rig.ClusterPolicies, "gone")
		hub.AwaitCount(rig.ClusterPolicies, "", 0)
		hub.Delete("ClusterRole.rbac.authorization.k8s.io", "gone:role")
		hub.AwaitCount(rig.Bindings, "gone", 0)
		hub.AwaitCount(rig.ClusterBindings, "", 0)
	})

	t.Run("where Karmada's CRD was applied over Swell's, the finalizer is Karmada's to remove", func(t *testing.T) {
		const crds, crd = "CustomResourceDefinition.apiextensions.k8s.io", "resourcebindings.work.karmada.io"
		hub.Patch(crds, crd, `metadata: {annotations: {controller-gen.kubebuilder.io/version: v0.19.0}}`)
		shop(t, hub, "theirs")
		hub.Create(rig.Deployment("theirs", "web"))
		e := up(t, hub.Front())
		hub.AwaitCount(rig.Bindings, "theirs", 1)
		hub.Delete(rig.Deployments, "theirs/web")
		hub.Await(rig.Bindings, "theirs/web-deployment", "metadata.deletionGracePeriodSeconds", "0")
		e.settle(t, hub, "theirs", "marker")
		hub.Await(rig.Bindings, "theirs/web-deployment", "metadata.finalizers.0", "karmada.io/binding-controller")
		hub.Patch(crds, crd, `metadata: {annotations: null}`)
		hub.AwaitCount(rig.Bindings, "theirs", 1)
	})

	t.Run("the largest objects are bound like any other", func(t *testing.T) {
		shop(t, hub, "large")
		noise := make([]byte, 1<<20-len("key"))
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		hub.Create(fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "large", "name": "noise"}, "binaryData": {"key": %q}}`,
			base64.StdEncoding.EncodeToString(noise)))
		// Each of these takes six bytes in the hub's JSON, and more than max_payload together.
		hub.Create(rig.Deployment("large", "escaped"))
		patch := fmt.Sprintf(`{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "app", "args": [%q]}]}}}}`, strings.Repeat("<", 1450<<10))
		_, err := hub.Resource(rig.Deployments, "large").Patch(t.Context(), "escaped", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		rig.Must(t, err)
		up(t, hub.Front())
		hub.Await(rig.Bindings, "large/noise-configmap", rig.Holder, "all")
		hub.Await(rig.Bindings, "large/escaped-deployment", "spec.replicas", "2")
		hub.Delete(rig.Deployments, "large/escaped")
		hub.Delete("ConfigMap", "large/noise")
		hub.AwaitCount(rig.Bindings, "large", 0)
	})

	t.Run("status is not logged, and a restart lists no template and writes nothing", func(t *testing.T) {
		shop(t, hub, "calm")
		hub.Create(rig.Deployment("calm", "web"))
		e := up(t, hub.Front())
		e.settle(t, hub, "calm", "first")
		const deployments = `{kind="Deployment.apps"}`
		logged, writes := e.Metric("swell_bridge_events_total"+deployments), e.Writes()
		hub.Patch(rig.Deployments, "calm/web", `status: {replicas: 2}`, "status")
		hub.Patch(rig.Deployments, "calm/web", `spec: {replicas: 3}`)
		hub.Await(rig.Bindings, "calm/web-deployment", "spec.replicas", "3")
		rig.Must(t, rig.Want("logged changes", e.Metric("swell_bridge_events_total"+deployments)-logged, 1))
		rig.Must(t, rig.Want("writes for a refresh", e.Writes()-writes, 1))

		for _, stop := range []func(){func() { e.Stop() }, func() { e.Kill() }} {
			stop()
			writes = e.Writes()
			e.start(t)
			e.settle(t, hub, "calm", fmt.Sprint("marker-", writes))
			rig.Must(t, rig.Want("writes, with the marker's two", e.Writes()-writes, 2))
			rig.Must(t, rig.Want("lists of templates", e.Metric("swell_bridge_lists_total"+deployments), 0))
			rig.Must(t, rig.Want("lists of policies", e.Metric(`swell_bridge_lists_total{kind="PropagationPolicy.`), 1))
		}
	})

	t.Run("it is not ready until it has caught up, and says so", func(t *testing.T) {
		front, open := hub.Front(), make(chan struct{})
		front.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/statefulsets") {
				select {
				case <-open:
				case <-r.Context().Done():
				}
			}
			hub.ServeHTTP(w, r)
		})
		p := rig.Start(t, "swell", "up", "--kubeconfig", front.Kubeconfig, "--data-dir", t.TempDir(), "--enable-pprof")
		p.AwaitOutput(`msg=syncing state="kinds left to list: 1, among them StatefulSet.apps/v1"`)
		for path, want := range map[string]int{"/readyz": http.StatusServiceUnavailable, "/healthz": http.StatusOK, "/debug/pprof/heap": http.StatusOK} {
			status, _ := p.Get(path)
			rig.Must(t, rig.Want(path, status, want))
		}
		// One kind that hangs holds up no other.
		hub.Create(rig.ConfigMap("calm", "meanwhile"))
		hub.Await(rig.Bindings, "calm/meanwhile-configmap", rig.Holder, "all")
		close(open)
		p.AwaitReady().AwaitOutput(`msg="caught up"`)
	})

	t.Run("several run on one machine, each with a private NATS", func(t *testing.T) {
		first, second := up(t, hub.Front()), up(t, hub.Front())
		read := func(e *engine, name string) string {
			info, err := os.Stat(filepath.Join(e.dir, name))
			rig.Must(t, err)
			rig.Must(t, rig.Want(name+"'s mode", info.Mode().Perm(), 0o600))
			text, err := os.ReadFile(filepath.Join(e.dir, name))
			rig.Must(t, err)
			return strings.TrimSpace(string(text))
		}
		url := read(first, "nats.url")
		rig.Must(t, rig.Want("it listens on loopback", strings.HasPrefix(url, "nats://127.0.0.1:"), true))
		for token, admitted := range map[string]bool{"": false, read(second, "nats.token"): false, read(first, "nats.token"): true} {
			conn, err := nats.Connect(url, nats.Token(token))
			rig.Must(t, rig.Want("admitted", err == nil, admitted))
			conn.Close()
		}
		status, _ := first.Get("/debug/pprof/heap")
		rig.Must(t, rig.Want("pprof unasked", status, http.StatusNotFound))
	})

	t.Run("what is skipped is left alone", func(t *testing.T) {
		shop(t, hub, "private-1")
		shop(t, hub, "public")
		hub.Create(rig.ConfigMap("private-1", "a"), rig.Deployment("public", "b"))
		e := up(t, hub.Front(), "--skipped-propagating-namespaces=kube-.*,private-.*", "--skipped-propagating-apis=batch;apps/v1/Deployment,DaemonSet", "--normal-events")
		e.settle(t, hub, "public", "marker")
		rig.Must(t, rig.Want("bindings", len(hub.List(rig.Bindings, "private-1"))+len(hub.List(rig.Bindings, "public")), 1))
		hub.Await(rig.Bindings, "calm/web-deployment", "metadata.deletionTimestamp", "")
		hub.AwaitCount("Event", "public", 1)
		rig.Must(t, rig.Want("the Event", fmt.Sprint(hub.List("Event", "public")[0].Object["reason"]), "ApplyPolicySucceed"))

		e.Stop()
		e.start(t)
		hub.Await(rig.Bindings, "private-1/a-configmap", rig.Holder, "all")
		hub.Await(rig.Bindings, "public/b-deployment", rig.Holder, "all")
	})
}
