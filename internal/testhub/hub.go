// Package testhub runs a real etcd and kube-apiserver on loopback, for tests and for the demo.
//
// The programs come from the folder that KUBEBUILDER_ASSETS names. Without them a test fails: it
// never skips. A new hub has no CRDs.
package testhub

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// startTimeout allows for several hubs that start at once on a small machine.
const startTimeout = 3 * time.Minute

// A Hub is a running API server.
type Hub struct {
	// Config is an administrator's, with no limit on the rate of requests.
	Config *rest.Config
	// Kubeconfig is the path of a file that gives the same access.
	Kubeconfig string

	dir   string
	plane *envtest.ControlPlane
	undo  []func() error
	stop  sync.Once
	fault error
}

type settings struct {
	collector bool
	flags     map[string]string
}

// An Option changes how a hub is started.
type Option func(*settings)

// WithGC also runs Kubernetes' garbage collector and namespace controller. They take up to 30
// seconds to notice a new CRD: where that matters, install it first and call [Hub.StartGC].
func WithGC() Option { return func(s *settings) { s.collector = true } }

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
		// No controller runs that would create service accounts or lift volumes' finalizers.
		"disable-admission-plugins": "ServiceAccount,StorageObjectInUseProtection",
		"service-cluster-ip-range":  "10.96.0.0/16",
		// A machine with no default route has no address to advertise.
		"advertise-address":        "127.0.0.1",
		"endpoint-reconciler-type": "none",
		// Otherwise an open watch holds a stop up for a minute.
		"shutdown-send-retry-after": "true",
	}}
	for _, option := range options {
		option(&s)
	}
	dir, err := os.MkdirTemp("", "swell-hub-")
	if err != nil {
		return nil, err
	}
	h := &Hub{dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig")}
	h.undo = append(h.undo, func() error { return os.RemoveAll(dir) })
	if err = h.serve(s.flags); err == nil && s.collector {
		err = h.StartGC()
	}
	if err != nil {
		return nil, errors.Join(err, h.Stop())
	}
	return h, nil
}

// Stop ends the hub's processes and removes its files. Further calls do nothing.
func (h *Hub) Stop() error {
	h.stop.Do(func() {
		for _, undo := range slices.Backward(h.undo) {
			h.fault = errors.Join(h.fault, undo())
		}
	})
	return h.fault
}

// Restart stops the API server and starts it again, at the same address and on the same etcd.
func (h *Hub) Restart() error {
	if err := h.plane.APIServer.Stop(); err != nil {
		return err
	}
	if err := h.plane.APIServer.Start(); err != nil {
		return err
	}
	return h.awaitReady()
}

func (h *Hub) serve(flags map[string]string) error {
	etcd, err := h.program("etcd")
	if err != nil {
		return err
	}
	server, err := h.program("kube-apiserver")
	if err != nil {
		return err
	}
	plane := &envtest.ControlPlane{
		Etcd: &envtest.Etcd{
			Path: etcd.path, Err: etcd.log, DataDir: filepath.Join(h.dir, "etcd-data"), StartTimeout: startTimeout,
		},
		APIServer: &envtest.APIServer{Path: server.path, Err: server.log, CertDir: h.dir, StartTimeout: startTimeout},
	}
	plane.Etcd.Configure().Set("quota-backend-bytes", "8000000000") // A benchmark's fleet outgrows the default.
	for name, value := range flags {
		plane.APIServer.Configure().Set(name, value)
	}
	if err := plane.Start(); err != nil {
		return fmt.Errorf("the hub did not start: %w%s%s", err, etcd.lastWords(), server.lastWords())
	}
	h.plane, h.undo = plane, append(h.undo, plane.Stop)

	admin, err := plane.AddUser(envtest.User{Name: "admin", Groups: []string{"system:masters"}}, &rest.Config{QPS: -1})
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
