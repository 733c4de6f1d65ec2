package takeover

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/admin/install"
	"github.com/swell-io/swell/internal/testing/testhub"
)

var (
	programs = flag.String("karmada", "", "absolute path of a folder with Karmada's controller-manager, webhook, scheduler and aggregated-apiserver")
	crds     = flag.String("crds", "", "absolute path of a folder with Karmada's CRDs")
	renew    = flag.Bool("renew", false, "with -karmada, write the recordings in testdata anew")
)

// A karmada is Karmada's own programs on a hub. Its members are Cluster objects that nothing connects to.
type karmada struct {
	t       *testing.T
	hub     *rig.Hub
	dir     string
	cert    []byte
	front   *rig.Front
	manager *rig.Process
	delay   sync.RWMutex // It is locked while the watches of templates are delayed.
}

// newKarmada starts a hub with Karmada's CRDs and its webhook.
func newKarmada(t *testing.T) *karmada {
	t.Helper()
	if *programs == "" {
		t.Skip("it needs Karmada's programs: see scripts/takeover-test")
	}
	k := &karmada{t: t, dir: t.TempDir()}
	var key []byte
	var err error
	k.cert, key, err = cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(k.path("tls.crt"), k.cert, 0o600))
	rig.Must(t, os.WriteFile(k.path("tls.key"), key, 0o600))

	k.hub = rig.Wrap(t, testhub.Start(t, k.frontProxy()...))
	_, err = install.From(t.Context(), k.hub.Config, os.DirFS(*crds))
	rig.Must(t, err)
	k.startWebhook()
	return k
}

// frontProxy returns the flags with which the hub vouches for users before the aggregated API server.
func (k *karmada) frontProxy() []testhub.Option {
	k.t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rig.Must(k.t, err)
	signed, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "front-proxy"}, key)
	rig.Must(k.t, err)
	public, err := cert.EncodeCertificates(signed)
	rig.Must(k.t, err)
	private, err := keyutil.MarshalPrivateKeyToPEM(key)
	rig.Must(k.t, err)
	file := k.path("proxy.pem")
	rig.Must(k.t, os.WriteFile(file, append(public, private...), 0o600))
	return []testhub.Option{
		testhub.WithFlag("proxy-client-cert-file", file), testhub.WithFlag("proxy-client-key-file", file), testhub.WithFlag("requestheader-client-ca-file", file),
		testhub.WithFlag("requestheader-username-headers", "X-Remote-User"), testhub.WithFlag("requestheader-group-headers", "X-Remote-Group"),
	}
}

func (k *karmada) path(name string) string { return filepath.Join(k.dir, name) }

// program finds one under either of its usual names.
func (k *karmada) program(name string) string {
	k.t.Helper()
	for _, file := range []string{"karmada-" + name, name} {
		if _, err := os.Stat(filepath.Join(*programs, file)); err == nil {
			return filepath.Join(*programs, file)
		}
	}
	k.t.Fatalf("%s holds neither karmada-%s nor %[2]s", *programs, name)
	return ""
}

func (k *karmada) run(command ...string) *rig.Process {
	k.t.Helper()
	return rig.Shell(k.t, filepath.Base(command[0]), "'"+strings.Join(command, "' '")+"'")
}

func (k *karmada) freePort() string {
	k.t.Helper()
	listener, err := new(net.ListenConfig).Listen(k.t.Context(), "tcp", "127.0.0.1:0")
	rig.Must(k.t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

var noProbes = []string{"--metrics-bind-address=127.0.0.1:0", "--health-probe-bind-address=127.0.0.1:0"}

func (k *karmada) startWebhook() {
	k.t.Helper()
	port := k.freePort()
	k.run(append([]string{k.program("webhook"), "--kubeconfig=" + k.hub.Kubeconfig, "--bind-address=127.0.0.1", "--secure-port=" + port, "--cert-dir=" + k.dir}, noProbes...)...)
	hooks := func(verb, group, operations string, kinds ...string) (all string) {
		for _, kind := range kinds {
			all += fmt.Sprintf(`{name: %s.karmada.io, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:%s/%s-%[1]s", caBundle: %[4]s},
				rules: [{operations: [%s], apiGroups: [%s.karmada.io], apiVersions: ["*"], resources: [%ss]}]},`,
				kind, port, verb, base64.StdEncoding.EncodeToString(k.cert), operations, group, strings.Replace(kind, "policy", "policie", 1))
		}
		return all
	}
	const both, configuration = "CREATE, UPDATE", `{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: karmada}, webhooks: [%s]}`
	policies := []string{"propagationpolicy", "clusterpropagationpolicy", "overridepolicy"}
	k.hub.Create(
		fmt.Sprintf(configuration, "Mutating", hooks("mutate", "policy", both, policies...)+
			hooks("mutate", "work", "CREATE", "resourcebinding", "clusterresourcebinding")+hooks("mutate", "work", both, "work")),
		fmt.Sprintf(configuration, "Validating", hooks("validate", "policy", both, policies...)+hooks("validate", "work", both, "resourcebinding")))

	probe := k.path("probe.yaml")
	rig.Must(k.t, os.WriteFile(probe, []byte("---\n"+rig.Policy("default", "probe")), 0o600))
	rig.Eventually(k.t, func() error {
		out, _ := k.hub.Kubectl("create", "--dry-run=server", "-o=yaml", "-f", probe) // It fails until the webhook listens.
		return rig.Want("admission gives a policy its ID: "+out, strings.Contains(out, "permanent-id"), true)
	})
}

// serveClusters starts the aggregated API server and the scheduler, and adds two members that are ready.
func (k *karmada) serveClusters() {
	k.t.Helper()
	etcd, err := testhub.Binary("etcd")
	rig.Must(k.t, err)
	store, port := "http://127.0.0.1:"+k.freePort(), k.freePort()
	k.run(etcd, "--data-dir="+k.path("etcd"), "--listen-client-urls="+store, "--advertise-client-urls="+store, "--listen-peer-urls=http://127.0.0.1:"+k.freePort(), "--unsafe-no-fsync", "--log-level=error")
	server := k.run(k.program("aggregated-apiserver"), "--kubeconfig="+k.hub.Kubeconfig, "--authentication-kubeconfig="+k.hub.Kubeconfig, "--authorization-kubeconfig="+k.hub.Kubeconfig,
		"--etcd-servers="+store,
		"--bind-address=127.0.0.1", "--secure-port="+port, "--tls-cert-file="+k.path("tls.crt"), "--tls-private-key-file="+k.path("tls.key"))
	server.AwaitOutput("Serving securely")
	k.hub.Create(rig.Namespace("karmada-system"),
		`{apiVersion: v1, kind: Service, metadata: {namespace: karmada-system, name: clusters}, spec: {type: ExternalName, externalName: 127.0.0.1}}`,
		`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1alpha1.cluster.karmada.io}, spec: {group: cluster.karmada.io, version: v1alpha1,
			groupPriorityMinimum: 2000, versionPriority: 10, insecureSkipTLSVerify: true, service: {namespace: karmada-system, name: clusters, port: `+port+`}}}`)
	rig.Eventually(k.t, func() error {
		out, err := k.hub.Kubectl("get", "clusters")
		return rig.Want("Clusters are served: "+out, err == nil, true)
	})

	for _, name := range members {
		k.hub.Create(`{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: ` + name + `}, spec: {syncMode: Pull}}`)
		k.hub.Patch(rig.Clusters, name, `status: {
			conditions: [{type: Ready, status: "True", reason: ClusterReady, message: ready, lastTransitionTime: "2026-01-01T00:00:00Z"}],
			resourceSummary: {allocatable: {cpu: "100", memory: 100Gi, pods: "1000"}},
			apiEnablements: [
				{groupVersion: v1, resources: [{name: configmaps, kind: ConfigMap}, {name: secrets, kind: Secret}, {name: serviceaccounts, kind: ServiceAccount}, {name: services, kind: Service}]},
				{groupVersion: apps/v1, resources: [{name: deployments, kind: Deployment}]},
				{groupVersion: autoscaling/v2, resources: [{name: horizontalpodautoscalers, kind: HorizontalPodAutoscaler}]},
				{groupVersion: apps.kruise.io/v1alpha1, resources: [{name: clonesets, kind: CloneSet}]},
				{groupVersion: rbac.authorization.k8s.io/v1, resources: [{name: clusterroles, kind: ClusterRole}]}]}`, "status")
	}
	k.run(append([]string{k.program("scheduler"), "--kubeconfig=" + k.hub.Kubeconfig, "--leader-elect=false"}, noProbes...)...)
}

func (k *karmada) managerCommand(kubeconfig string, flags ...string) []string {
	k.t.Helper()
	return slices.Concat([]string{k.program("controller-manager"), "--kubeconfig=" + kubeconfig, "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000"}, noProbes, flags)
}

// startManager replaces the controller manager, and waits until it watches the templates.
func (k *karmada) startManager(flags ...string) {
	k.t.Helper()
	if k.front == nil {
		k.front = k.hub.Front()
		k.front.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
			if r.URL.Query().Has("watch") && (strings.HasSuffix(r.URL.Path, "/configmaps") || strings.HasSuffix(r.URL.Path, "/deployments")) {
				w = delayed{w, &k.delay}
			}
			hub.ServeHTTP(w, r)
		})
	} else {
		k.manager.Kill()
	}
	k.manager = k.run(k.managerCommand(k.front.Kubeconfig, append(flags, "--controllers=binding,bindingStatus")...)...)
	k.manager.AwaitOutput("Setup informer for apps/v1, Resource=deployments")
}

// silence uses the flags that docs/takeover.md gives.
func (k *karmada) silence() {
	k.startManager("--concurrent-resource-template-syncs=0", "--concurrent-propagation-policy-syncs=0",
		"--concurrent-cluster-propagation-policy-syncs=0", "--feature-gates=PropagateDeps=false")
}

func (k *karmada) restore() { k.startManager() }

func (k *karmada) delayTemplates() (catchUp func()) {
	k.delay.Lock()
	catchUp = sync.OnceFunc(k.delay.Unlock)
	k.t.Cleanup(catchUp)
	return catchUp
}

// A delayed response waits while its lock is held.
type delayed struct {
	http.ResponseWriter
	lock *sync.RWMutex
}

func (d delayed) Write(data []byte) (int, error) {
	d.lock.RLock()
	defer d.lock.RUnlock()
	return d.ResponseWriter.Write(data)
}

func (d delayed) Unwrap() http.ResponseWriter { return d.ResponseWriter }
