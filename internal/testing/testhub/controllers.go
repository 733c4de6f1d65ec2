package testhub

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/swell-io/swell/internal/admin/hubflags"
)

// controllerFlags suit kube-controller-manager and kube-scheduler: no port, no election, and a high request rate.
func controllerFlags(more ...string) []string {
	return append(more, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500")
}

// StartGC runs a hub's controllers, among them the garbage collector and that of namespaces, and
// returns once garbage is collected. Call it or StartControllers at most once.
func (h *Hub) StartGC() error {
	_, err := h.StartControllers()
	return err
}

// StartControllers is StartGC with more of kube-controller-manager's controllers, such as "deployment".
// They run until stop is called or the hub ends.
func (h *Hub) StartControllers(more ...string) (stop func(), err error) {
	manager, err := h.startClient("kube-controller-manager", controllerFlags(hubflags.Controllers(more...))...)
	if err != nil {
		return nil, err
	}
	if err := h.awaitCollection(manager); err != nil {
		return nil, err
	}
	return manager.stop, nil
}

// A client is a running program that talks to the API server, such as kube-scheduler.
type client struct {
	*program
	args, env []string
	// alive is done once the program has exited.
	alive context.Context
	kill  context.CancelFunc
}

// startClient runs a program with the administrator's kubeconfig, until it is stopped or the hub ends.
func (h *Hub) startClient(name string, args ...string) (*client, error) {
	p, err := h.program(name)
	if err != nil {
		return nil, err
	}
	c := &client{
		program: p,
		args:    append([]string{"--kubeconfig=" + h.Kubeconfig}, args...),
		env:     append(os.Environ(), "KWOK_WORKDIR="+h.dir), // Otherwise kwok reads the user's ~/.kwok.
	}
	if err := c.start(); err != nil {
		return nil, err
	}
	h.clients = append(h.clients, c)
	h.undo = append(h.undo, func() error { c.stop(); return nil })
	return c, nil
}

func (c *client) start() error {
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, c.path, c.args...)
	cmd.Stdout, cmd.Stderr, cmd.Env = c.log, c.log, c.env
	if err := cmd.Start(); err != nil {
		kill()
		return err
	}
	alive, exited := context.WithCancelCause(context.Background())
	go func() { exited(cmd.Wait()) }()
	c.alive, c.kill = alive, kill
	return nil
}

func (c *client) stop() {
	c.kill()
	<-c.alive.Done()
}

// await polls until the program has done a task, such as "collect garbage". It gives up if the program exits.
func (c *client) await(task string, done func(context.Context) bool) error {
	err := wait.PollUntilContextTimeout(c.alive, 100*time.Millisecond, startTimeout, true,
		func(ctx context.Context) (bool, error) { return done(ctx), nil })
	if err != nil {
		return fmt.Errorf("%s does not %s: %w%s", c.name, task, errors.Join(err, context.Cause(c.alive)), c.logTail())
	}
	return nil
}

// coreResource returns a client of a resource of the core group, such as "pods".
func (h *Hub) coreResource(resource string) dynamic.NamespaceableResourceInterface {
	return dynamic.NewForConfigOrDie(h.Config).Resource(schema.GroupVersionResource{Version: "v1", Resource: resource})
}

// awaitCollection makes an object whose owner does not exist, and waits until it is gone.
func (h *Hub) awaitCollection(manager *client) error {
	configMaps := h.coreResource("configmaps").Namespace(metav1.NamespaceSystem)
	orphan := &unstructured.Unstructured{}
	orphan.SetName("orphan")
	owner := metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: "none", UID: "none"}
	orphan.SetOwnerReferences([]metav1.OwnerReference{owner})
	if _, err := configMaps.Create(context.Background(), orphan, metav1.CreateOptions{}); err != nil {
		return err
	}
	return manager.await("collect garbage", func(ctx context.Context) bool {
		_, err := configMaps.Get(ctx, orphan.GetName(), metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}
