package testhub

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const (
	// NodeCPUs is what pods can request of each node. A node also has room for 16 GiB and 110 pods.
	NodeCPUs = 4
	// CrashingImage is the image of a container that exits with status 1. Its pod goes into CrashLoopBackOff, or
	// fails if its restartPolicy is Never.
	CrashingImage = "crash"
	// MissingImage is one that cannot be pulled. Its pod stays Pending, in ImagePullBackOff.
	MissingImage = "missing"
)

//go:embed stages.yaml
var stages []byte

// WithNodes makes the server a whole cluster, as a member is: kube-controller-manager runs all its default
// controllers, kube-scheduler places pods on so many nodes, and KWOK stands in for their kubelets.
//
// No container runs. A pod becomes ready once it is scheduled, and then succeeds unless its restartPolicy is Always.
// See [CrashingImage] and [MissingImage] for those that fail, and [Hub.StartKubelet] for their logs.
// Do not combine this with [WithGC] or [Hub.StartControllers].
func WithNodes(count int) Option {
	return func(s *settings) {
		s.nodes = count
		s.flags["disable-admission-plugins"] = ""
	}
}

// startNodes returns once every node takes pods.
func (h *Hub) startNodes(count int) error {
	config := filepath.Join(h.dir, "stages.yaml")
	if err := os.WriteFile(config, stages, 0o600); err != nil {
		return err
	}
	nodes := make([]string, count)
	for i := range nodes {
		nodes[i] = fmt.Sprint("node-", i+1)
		if err := h.createNode(nodes[i]); err != nil {
			return err
		}
	}
	kwok, err := h.startClient("kwok",
		"--config="+config, "--manage-all-nodes", "--node-lease-duration-seconds=200", "--cidr=10.244.0.1/16")
	if err != nil {
		return err
	}
	scheduler, err := h.startClient("kube-scheduler", controllerFlags()...)
	if err != nil {
		return err
	}
	// With the default grace period, a busy machine would lose its nodes.
	manager, err := h.startClient("kube-controller-manager", controllerFlags(
		"--node-monitor-grace-period=1h", "--flex-volume-plugin-dir="+filepath.Join(h.dir, "volume-plugins"),
		"--service-account-private-key-file="+filepath.Join(h.dir, "sa-signer.key"))...)
	if err != nil {
		return err
	}

	for _, node := range nodes {
		if err := kwok.await("run "+node, h.hasPhase("nodes", "", node, "Running")); err != nil {
			return err
		}
		if err := manager.await("lift the taints of "+node, h.isUntainted(node)); err != nil {
			return err
		}
	}
	if err := h.awaitCollection(manager); err != nil {
		return err
	}
	return h.tryPod(manager, scheduler, kwok)
}

func (h *Hub) createNode(name string) error {
	return h.create(context.Background(), "nodes", fmt.Sprintf(`{apiVersion: v1, kind: Node,
		metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, kubernetes.io/os: linux}},
		status: {capacity: &room {cpu: "%d", memory: 16Gi, pods: "110"}, allocatable: *room}}`, name, NodeCPUs))
}

// tryPod runs one pod to its end, so that a program which does not work is named here and not by a test's timeout.
func (h *Hub) tryPod(manager, scheduler, kwok *client) error {
	const name, namespace = "trial", metav1.NamespaceSystem
	pod := fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: %s},
		spec: {restartPolicy: Never, containers: [{name: trial, image: trial}]}}`, name, namespace)
	pods := h.coreResource("pods").Namespace(namespace)
	admitted := func(ctx context.Context) bool { return h.create(ctx, "pods", pod) == nil }
	scheduled := func(ctx context.Context) bool {
		return h.field(ctx, "pods", namespace, name, "spec", "nodeName") != ""
	}
	if err := manager.await("create the service account that a pod needs", admitted); err != nil {
		return err
	}
	if err := scheduler.await("schedule a pod", scheduled); err != nil {
		return err
	}
	if err := kwok.await("run a pod", h.hasPhase("pods", namespace, name, "Succeeded")); err != nil {
		return err
	}
	return pods.Delete(context.Background(), name, metav1.DeleteOptions{})
}

func (h *Hub) create(ctx context.Context, resource, manifest string) error {
	var o unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(manifest), &o); err != nil {
		return err
	}
	_, err := h.coreResource(resource).Namespace(o.GetNamespace()).Create(ctx, &o, metav1.CreateOptions{})
	return err
}

// field returns a string field of an object, or "" if it cannot be read.
func (h *Hub) field(ctx context.Context, resource, namespace, name string, path ...string) string {
	o, err := h.coreResource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	value, _, _ := unstructured.NestedString(o.Object, path...)
	return value
}

func (h *Hub) hasPhase(resource, namespace, name, phase string) func(context.Context) bool {
	return func(ctx context.Context) bool {
		return h.field(ctx, resource, namespace, name, "status", "phase") == phase
	}
}

func (h *Hub) isUntainted(node string) func(context.Context) bool {
	return func(ctx context.Context) bool {
		o, err := h.coreResource("nodes").Get(ctx, node, metav1.GetOptions{})
		if err != nil {
			return false
		}
		taints, _, _ := unstructured.NestedSlice(o.Object, "spec", "taints")
		return len(taints) == 0
	}
}
