// Package testhub runs a real etcd and kube-apiserver on loopback, for tests and for the demo.
//
// The server can play a hub or a member. By default no controller runs, which is cheap and lets a test write every
// status itself. [WithNodes] makes it a whole cluster, in which pods become ready.
//
// The programs come from the folder that KUBEBUILDER_ASSETS names. Without them a test fails: it
// never skips. A new hub has no CRDs.
package testhub

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/swell-io/swell/internal/admin/hubflags"
)

// startTimeout allows for several hubs that start at once on a small machine.
const startTimeout = 3 * time.Minute

// A Hub is a running API server.
type Hub struct {
	// Config is an administrator's, with no limit on the rate of requests.
	Config *rest.Config
	// Kubeconfig is the path of a file that gives the same access.
	Kubeconfig string

	dir      string
	etcd     *envtest.Etcd
	server   *envtest.APIServer
	clients  []*client
	programs map[string]*program
	undo     []func() error // Stop calls these, last first.
	stop     sync.Once
	stopErr  error
}

type settings struct {
	collector bool
	nodes     int
	snapshot  *Snapshot
	flags     map[string]string
}

// An Option changes how a hub is started.
type Option func(*settings)

// WithGC also runs Kubernetes' garbage collector and namespace controller. They take up to 30
// seconds to notice a new CRD: where that matters, install it first and call [Hub.StartGC].
func WithGC() Option { return func(s *settings) { s.collector = true } }

// AsHub gives the API server the flags that the manual asks of a hub, but leaves on the admission plugins in keep.
// Without it the server admits objects as a member does.
func AsHub(keep ...string) Option {
	return func(s *settings) { maps.Copy(s.flags, hubflags.APIServer(keep...)) }
}

// WithFlag sets a flag of kube-apiserver. The name has no leading dashes.
func WithFlag(name, value string) Option { return func(s *settings) { s.flags[name] = value } }

// Start runs a hub until the test ends.
func Start(tb testing.TB, options ...Option) *Hub {
	tb.Helper()
	h, err := New(options...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := h.Stop(); err != nil {
			tb.Error(err)
		}
	})
	return h
}

// New runs a hub until [Hub.Stop] is called or this process ends.
func New(options ...Option) (*Hub, error) {
	s := settings{flags: map[string]string{
		// No controller runs that would create service accounts or remove the finalizers of volumes.
		"disable-admission-plugins": "ServiceAccount,StorageObjectInUseProtection",
		"service-cluster-ip-range":  "10.96.0.0/16",
		// A machine with no default route has no address to advertise.
		"advertise-address":        "127.0.0.1",
		"endpoint-reconciler-type": "none",
		// Otherwise an open watch delays Stop by a minute.
		"shutdown-send-retry-after": "true",
	}}
	for _, option := range options {
		option(&s)
	}
	dir, err := os.MkdirTemp("", "swell-hub-")
	if err != nil {
		return nil, err
	}
	h := &Hub{dir: dir, programs: map[string]*program{}, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	h.undo = append(h.undo, func() error { return os.RemoveAll(dir) })
	if err := h.start(s); err != nil {
		return nil, errors.Join(err, h.Stop())
	}
	return h, nil
}

// Stop ends the hub's processes and removes its files. Further calls do nothing.
func (h *Hub) Stop() error {
	h.stop.Do(func() {
		for _, undo := range slices.Backward(h.undo) {
			h.stopErr = errors.Join(h.stopErr, undo())
		}
	})
	return h.stopErr
}

// Restart stops the API server and starts it again, at the same address and on the same etcd.
func (h *Hub) Restart() error {
	if err := h.server.Stop(); err != nil {
		return err
	}
	if err := h.server.Start(); err != nil {
		return err
	}
	return h.awaitReady()
}

// start runs etcd, the API server, and then whatever else the settings ask for.
func (h *Hub) start(s settings) error {
	if err := h.startEtcd(); err != nil {
		return err
	}
	if s.snapshot != nil {
		if err := h.restore(context.Background(), s.snapshot); err != nil {
			return err
		}
	}
	if err := h.startServer(s.flags); err != nil {
		return err
	}
	switch {
	case s.nodes > 0:
		return h.startNodes(s.nodes)
	case s.collector:
		return h.StartGC()
	}
	return nil
}

func (h *Hub) startEtcd() error {
	p, err := h.program("etcd")
	if err != nil {
		return err
	}
	h.etcd = &envtest.Etcd{
		Path: p.path, Err: p.log, DataDir: filepath.Join(h.dir, "etcd-data"), StartTimeout: startTimeout,
	}
	h.etcd.Configure().Set("quota-backend-bytes", "8000000000") // A benchmark's fleet outgrows the default.
	if err := h.etcd.Start(); err != nil {
		return fmt.Errorf("etcd did not start: %w%s", err, p.logTail())
	}
	h.undo = append(h.undo, h.etcd.Stop)
	return nil
}

func (h *Hub) startServer(flags map[string]string) error {
	p, err := h.program("kube-apiserver")
	if err != nil {
		return err
	}
	h.server = &envtest.APIServer{
		Path: p.path, Err: p.log, CertDir: h.dir, EtcdURL: h.etcd.URL, StartTimeout: startTimeout,
		StopTimeout: 90 * time.Second, // It first lets requests end, which may take up to a minute.
	}
	for name, value := range flags {
		h.server.Configure().Set(name, value)
	}
	if err := h.server.Start(); err != nil {
		return fmt.Errorf("the API server did not start: %w%s", err, p.logTail())
	}
	h.undo = append(h.undo, h.server.Stop)

	user := envtest.User{Name: "admin", Groups: []string{"system:masters"}}
	admin, err := (&envtest.ControlPlane{APIServer: h.server}).AddUser(user, &rest.Config{QPS: -1})
	if err != nil {
		return fmt.Errorf("adding the hub's administrator: %w", err)
	}
	kubeconfig, err := admin.KubeConfig()
	if err != nil {
		return fmt.Errorf("making the hub's kubeconfig: %w", err)
	}
	h.Config = admin.Config()
	if err := os.WriteFile(h.Kubeconfig, kubeconfig, 0o600); err != nil {
		return err
	}
	return h.awaitReady()
}
