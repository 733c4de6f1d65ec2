package rig

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/admin/install"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// A Hub is a real API server. Its methods name a kind as "Deployment.apps" and an object as "shop/web".
type Hub struct {
	*testhub.Hub
	tb      testing.TB
	dynamic *dynamic.DynamicClient
	mapper  meta.RESTMapper
}

// StartHub runs a hub with the manual's flags and Swell's CRDs.
func StartHub(tb testing.TB, options ...testhub.Option) *Hub {
	tb.Helper()
	h := Wrap(tb, testhub.Start(tb, append([]testhub.Option{testhub.AsHub()}, options...)...))
	_, err := install.CRDs(tb.Context(), h.Config)
	Must(tb, err)
	return h
}

// Wrap gives a running API server the methods of a Hub. It installs no CRDs.
func Wrap(tb testing.TB, hub *testhub.Hub) *Hub {
	tb.Helper()
	config := rest.CopyConfig(hub.Config)
	config.WarningHandler = rest.NoWarnings{}
	client, err := rest.HTTPClientFor(config)
	Must(tb, err)
	h := &Hub{Hub: hub, tb: tb}
	h.dynamic, err = dynamic.NewForConfigAndClient(config, client)
	Must(tb, err)
	h.mapper, err = apiutil.NewDynamicRESTMapper(config, client)
	Must(tb, err)
	return h
}

// Resource returns a client of a kind in a namespace, or in all if that is empty.
func (h *Hub) Resource(kind, namespace string) dynamic.ResourceInterface {
	h.tb.Helper()
	return h.resource(schema.ParseGroupKind(kind), namespace)
}

func (h *Hub) resource(kind schema.GroupKind, namespace string, version ...string) dynamic.ResourceInterface {
	h.tb.Helper()
	var mapping *meta.RESTMapping
	Eventually(h.tb, func() (err error) { // A kind is served shortly after its CRD is created.
		mapping, err = h.mapper.RESTMapping(kind, version...)
		return err
	})
	return h.dynamic.Resource(mapping.Resource).Namespace(namespace)
}

func (h *Hub) at(kind, path string) (dynamic.ResourceInterface, string) {
	h.tb.Helper()
	if namespace, name, ok := strings.Cut(path, "/"); ok {
		return h.Resource(kind, namespace), name
	}
	return h.Resource(kind, ""), path
}

// Create makes the object of each manifest.
func (h *Hub) Create(manifests ...string) {
	h.tb.Helper()
	for _, manifest := range manifests {
		var o unstructured.Unstructured
		Must(h.tb, yaml.Unmarshal([]byte(manifest), &o))
		client := h.resource(o.GroupVersionKind().GroupKind(), o.GetNamespace(), o.GroupVersionKind().Version)
		_, err := client.Create(h.tb.Context(), &o, metav1.CreateOptions{})
		Must(h.tb, err)
	}
}

// Patch applies a merge patch, which may be written as YAML.
func (h *Hub) Patch(kind, path, patch string, subresources ...string) {
	h.tb.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	Must(h.tb, err)
	client, name := h.at(kind, path)
	_, err = client.Patch(h.tb.Context(), name, types.MergePatchType, body, metav1.PatchOptions{}, subresources...)
	Must(h.tb, err)
}

// Delete asks for an object to be deleted.
func (h *Hub) Delete(kind, path string) {
	h.tb.Helper()
	client, name := h.at(kind, path)
	Must(h.tb, client.Delete(h.tb.Context(), name, metav1.DeleteOptions{}))
}

// Field returns the value at a gjson path of an object as text, or why the object cannot be had.
func (h *Hub) Field(kind, path, field string) (string, error) {
	h.tb.Helper()
	client, name := h.at(kind, path)
	o, err := client.Get(h.tb.Context(), name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	raw, err := json.Marshal(o)
	return gjson.GetBytes(raw, field).String(), err
}

// Await waits until an object has a value at a gjson path.
func (h *Hub) Await(kind, path, field, want string) {
	h.tb.Helper()
	Eventually(h.tb, func() error {
		got, err := h.Field(kind, path, field)
		if err != nil {
			return err
		}
		return Want(fmt.Sprint(kind, " ", path, " ", field), got, want)
	})
}

// AwaitGone waits until an object does not exist.
func (h *Hub) AwaitGone(kind, path string) {
	h.tb.Helper()
	Eventually(h.tb, func() error { return Want(fmt.Sprint(kind, " ", path, " exists"), h.Has(kind, path), false) })
}

// Has reports whether an object exists.
func (h *Hub) Has(kind, path string) bool {
	h.tb.Helper()
	_, err := h.Field(kind, path, "kind")
	if !apierrors.IsNotFound(err) {
		Must(h.tb, err)
	}
	return err == nil
}

// Kubectl runs the real kubectl as an administrator, and returns all that it printed.
func (h *Hub) Kubectl(args ...string) (string, error) {
	h.tb.Helper()
	kubectl, err := testhub.Binary("kubectl")
	Must(h.tb, err)
	cache := filepath.Join(filepath.Dir(h.Kubeconfig), "cache")
	args = append([]string{"--kubeconfig", h.Kubeconfig, "--cache-dir", cache}, args...)
	out, err := exec.CommandContext(h.tb.Context(), kubectl, args...).CombinedOutput()
	return string(out), err
}

// For returns a view of the hub whose methods fail the subtest tb, and not the test that started the hub.
func (h *Hub) For(tb testing.TB) *Hub {
	tb.Helper()
	view := *h
	view.tb = tb
	return &view
}

// List returns the objects of a kind in a namespace, or in all if that is empty.
func (h *Hub) List(kind, namespace string) []unstructured.Unstructured {
	h.tb.Helper()
	list, err := h.Resource(kind, namespace).List(h.tb.Context(), metav1.ListOptions{})
	Must(h.tb, err)
	return list.Items
}

// AwaitCount waits until a namespace holds that many objects of a kind.
func (h *Hub) AwaitCount(kind, namespace string, want int) {
	h.tb.Helper()
	Eventually(h.tb, func() error { return Want("the number of "+kind, len(h.List(kind, namespace)), want) })
}
