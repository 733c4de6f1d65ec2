package testhub

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
)

// StartGC runs Kubernetes' garbage collector and namespace controller, as a Karmada hub does, and
// returns once garbage is collected. Call it or StartControllers at most once.
func (h *Hub) StartGC() error {
	_, err := h.StartControllers()
	return err
}

// StartControllers is StartGC with more of kube-controller-manager's controllers, such as "deployment".
// They run until stop is called or the hub ends.
func (h *Hub) StartControllers(more ...string) (stop func(), err error) {
	p, err := h.program("kube-controller-manager")
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, p.path, "--kubeconfig="+h.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--controllers="+strings.Join(append(more, "namespace", "garbagecollector"), ","), "--kube-api-qps=500", "--kube-api-burst=500")
	cmd.Stderr = p.log
	if err := cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	alive, exited := context.WithCancelCause(context.Background())
	go func() { exited(cmd.Wait()) }()
	stop = func() {
		kill()
		<-alive.Done()
	}
	h.undo = append(h.undo, func() error { stop(); return nil })
	if err := h.awaitCollection(alive); err != nil {
		return nil, fmt.Errorf("the garbage collector does not work: %w%s", errors.Join(err, context.Cause(alive)), p.lastWords())
	}
	return stop, nil
}

// awaitCollection makes an object whose owner does not exist, and waits until it is gone.
func (h *Hub) awaitCollection(ctx context.Context) error {
	client, err := dynamic.NewForConfig(h.Config)
	if err != nil {
		return err
	}
	configMaps := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace("kube-system")
	litter := &unstructured.Unstructured{}
	litter.SetName("litter")
	litter.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "nobody", UID: "nobody"}})
	if _, err := configMaps.Create(ctx, litter, metav1.CreateOptions{}); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		_, err := configMaps.Get(ctx, litter.GetName(), metav1.GetOptions{})
		return apierrors.IsNotFound(err), nil
	})
}
