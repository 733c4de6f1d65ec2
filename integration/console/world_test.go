package console

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/util/cert"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/query/httpapi"
	"github.com/swell-io/swell/internal/testing/testhub"
)

const (
	// foreign is the namespace that the tenants may not see. All that is in it has secret in its name or content,
	// but for the namesake of the tenants' Deployment web.
	foreign, secret = "payroll", "zebra"
	// hostile must stay text wherever it is shown.
	hostile = `<img src=x onerror=document.title='hacked'><script>document.title='hacked'</script>`
)

// A world is a hub with two members, and a Swell with a console.
type world struct {
	t          *testing.T
	hub        *rig.Hub
	east, west *rig.Member
	kubelet    *testhub.Kubelet
	engine     *rig.Process
	dir        string
	// url is the console's, and ca the file of its authority.
	url, ca string
	client  *http.Client
	// admin is a token with all rights. The tenants are tokens that may view the namespace shop.
	admin   string
	tenants []string
	// beforeRelease is a position at which web was healthy.
	beforeRelease string
}

func (w world) with(t *testing.T) *world {
	t.Helper()
	w.t, w.hub, w.east, w.west = t, w.hub.For(t), w.east.For(t), w.west.For(t)
	return &w
}

func TestConsole(t *testing.T) {
	w := newWorld(t)
	w.populate()
	// The tests of one group mostly wait, and so run at once.
	together := func(tests map[string]func(*world)) {
		var all sync.WaitGroup
		for name, test := range tests {
			all.Go(func() { t.Run(name, func(t *testing.T) { test(w.with(t)) }) })
		}
		all.Wait()
	}
	together(map[string]func(*world){
		"status, get and why name what is wrong":                  (*world).commandsShowHealth,
		"a tenant's answers do not change with another namespace": (*world).nothingIsCounted,
	})
	together(map[string]func(*world){
		"the hub authenticates each caller":                        (*world).callersAreAuthenticated,
		"a kubeconfig is enough for the commands":                  (*world).commandsUseTheKubeconfig,
		"a tenant finds nothing of another namespace on any route": (*world).nothingLeaks,
		"a stream ends with its caller's rights":                   (*world).streamEnds,
	})
	for _, one := range []map[string]func(*world){
		{"the commands say the same through the console": (*world).commandsAgree},
		{"the answers are as the OpenAPI description says": (*world).answersMatchTheDescription},
		{"queries past a limit are refused": (*world).limitsHold},
		{"a tenant browses one namespace": (*world).tenantBrowses},
		{"swell ui shows an export, or a user's own rights": (*world).exportIsBrowsed},
		{"an administrator gets from the fleet to the cause": (*world).administratorBrowses},
		{"a page says when Swell is gone, and the hub does not care": (*world).consoleGoesAway},
	} {
		together(one)
	}
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{t: t, hub: rig.StartHub(t), dir: t.TempDir()}
	w.east, w.west = rig.StartRealMember(t, "east", 1), rig.StartRealMember(t, "west", 1)
	var err error
	w.kubelet, err = w.east.StartKubelet()
	rig.Must(t, err)

	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	rig.Must(t, err)
	address, roots := rig.FreeAddress(t), x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	w.url, w.ca = "https://"+address, w.file("console.crt", string(certificate))
	w.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	rig.Swell(t, "install", "--kubeconfig", w.hub.Kubeconfig, "--console-url", w.url, "--console-ca", w.ca)
	_, err = w.hub.StartControllers() // One of them fills the role view.
	rig.Must(t, err)

	gateway := rig.NewGateway(t, w.hub)
	w.east.Join(w.hub)
	// With one shard, both namespaces are in one index.
	w.engine = rig.Start(t, "swell", append(gateway.Flags(), "up", "--deliver", "--kubeconfig", w.hub.Kubeconfig,
		"--data-dir", w.dir, "--shard-count=1", "--console-address", address, "--console-tls-cert", w.ca,
		"--console-tls-key", w.file("console.key", string(key)))...).AwaitReady()
	gateway.Join(w.west)
	for _, name := range []string{"east", "west"} {
		w.hub.Await(rig.Clusters, name, rig.Condition("Ready", "status"), "True")
	}
	return w
}

func (w *world) file(name, content string) string {
	w.t.Helper()
	path := filepath.Join(w.t.TempDir(), name)
	rig.Must(w.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (w *world) kubectl(args ...string) string {
	w.t.Helper()
	out, err := w.hub.Kubectl(args...)
	if err != nil {
		w.t.Fatalf("kubectl %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(out)
}

// swell asks the log itself.
func (w *world) swell(args ...string) string {
	w.t.Helper()
	return rig.Swell(w.t, append(args, "--data-dir", w.dir)...)
}

func (w *world) deploy(namespace, name, tier, image string, replicas int) {
	w.t.Helper()
	w.hub.Create(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: %s, name: %s, labels: {tier: %s}},
		spec: {replicas: %d, selector: {matchLabels: {app: %[2]s}},
		template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: app, image: %[5]q}]}}}}`,
		namespace, name, tier, replicas, image))
}

// account makes a service account in shop, and returns a token of it.
func (w *world) account(name string) string {
	w.t.Helper()
	w.hub.Create(`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: shop, name: ` + name + `}}`)
	return w.kubectl("create", "token", name, "-n", "shop")
}

func (w *world) populate() {
	w.t.Helper()
	w.kubectl("apply", "-f", "testdata/shop.yaml")
	w.deploy("shop", "checkout", "front", "checkout:7", 2)
	w.deploy("shop", "catalog", "front", "catalog:3", 3)
	w.deploy("shop", "search", "front", "search:9", 1)
	w.deploy("shop", "basket", "back", "valkey:8", 1)
	w.deploy("shop", "mailer", "back", testhub.CrashingImage, 1)
	w.deploy("shop", "recommender", "back", "recommender:2", 1)
	w.hub.Create(rig.Namespace(foreign), `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy,
		metadata: {namespace: payroll, name: zebra-policy}, spec: {resourceSelectors: [
			{apiVersion: apps/v1, kind: Deployment}, {apiVersion: v1, kind: ConfigMap, name: unclaimed}]}}`,
		`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: shared},
		spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {shared: "yes"}}}]}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: payroll, name: zebra-data, labels: {shared: "yes"}},
		data: {salary: zebra}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: banner, labels: {shared: "yes"}}, data: {text: plain}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: unclaimed}}`,
		`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: zebra-key}}`)
	w.deploy(foreign, "web", secret, "zebra:1", 1)
	w.deploy(foreign, "only-there", secret, "zebra:1", 1)
	w.deploy(foreign, "zebra-app", secret, testhub.MissingImage, 1)

	w.admin = w.account("admin")
	w.kubectl("create", "clusterrolebinding", "admin", "--clusterrole=cluster-admin", "--serviceaccount=shop:admin")
	// Each user has a rate limit, so several share the work. Every second one may see the cluster-scoped objects too.
	w.kubectl("create", "rolebinding", "tenants", "-n", "shop", "--clusterrole=view", "--group=system:serviceaccounts:shop",
		"--group=shop-team")
	w.kubectl("create", "clusterrole", "shared", "--verb=get,list,watch",
		"--resource=clusters.cluster.karmada.io,clusterpropagationpolicies.policy.karmada.io")
	for _, name := range []string{"alice", "bob", "carol", "dave"} {
		w.tenants = append(w.tenants, w.account(name))
	}
	w.kubectl("create", "clusterrolebinding", "shared", "--clusterrole=shared", "--serviceaccount=shop:bob",
		"--serviceaccount=shop:dave")

	for _, name := range []string{"web", "checkout"} {
		w.awaitHealth(name, "healthy")
	}
	w.kubectl("apply", "-f", "testdata/careful.yaml")
	for _, name := range []string{"web", "checkout"} {
		w.hub.Await("StagedRollout.swell.io", "shop/"+name+"-deployment", "status.phase", "Complete")
		w.awaitHealth(name, "healthy")
	}
	w.beforeRelease = w.json(w.admin, "about").Get("position").String()
	w.kubectl("set", "image", "-n", "shop", "deploy/web", "*="+testhub.MissingImage)
	w.kubectl("set", "image", "-n", "shop", "deploy/checkout", "*=checkout:8")
	w.hub.Patch("ConfigMap", "shop/banner", fmt.Sprintf(`{"data": {"text": %q}}`, hostile))
	for name, level := range map[string]string{
		"web": "unhealthy", "mailer": "unhealthy", "recommender": "stuck", "checkout": "held", "catalog": "healthy",
		"search": "healthy", "basket": "healthy",
	} {
		w.awaitHealth(name, level)
	}
	// KWOK raises no Event, so this stands in for the kubelet's.
	pod := w.json(w.admin, "why?kind=deploy&name=web&namespace=shop").Get("delivery.copies.0.member.podTroubles.0.pod").Str
	uid, err := w.east.Field("Pod", "shop/"+pod, "metadata.uid")
	rig.Must(w.t, err)
	w.east.Create(fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {namespace: shop, name: pull}, type: Warning,
		reason: Failed, message: 'Failed to pull image "missing": not found', count: 4, lastTimestamp: %q,
		involvedObject: {apiVersion: v1, kind: Pod, namespace: shop, name: %s, uid: %s}}`,
		time.Now().UTC().Format(time.RFC3339), pod, uid))
	pod = w.json(w.admin, "why?kind=deploy&name=mailer&namespace=shop").Get("delivery.copies.0.member.podTroubles.0.pod").Str
	w.kubelet.Write("shop/"+pod+"/app", "connecting to smtp:25", "panic: no such host "+hostile)
	rig.Eventually(w.t, func() error {
		return rig.Want("the counts", w.json(w.admin, "status").Get("health.counts.[unhealthy,stuck,held,progressing]").Raw, "[3,1,1]")
	})
}

func (w *world) awaitHealth(name, level string) {
	w.t.Helper()
	rig.Eventually(w.t, func() error {
		health := w.json(w.admin, "why?kind=deploy&namespace=shop&name="+name).Get("health")
		return rig.Want(name+"'s health "+health.Raw, health.Get("level").Str, level)
	})
}

// An answer is an HTTP response, read whole.
type answer struct {
	status int
	header http.Header
	body   string
}

// once sends one request. A stream is read until the context ends.
func (w *world) once(ctx context.Context, token, method, path, body string) answer {
	w.t.Helper()
	r, err := http.NewRequestWithContext(ctx, method, w.url+path, strings.NewReader(body))
	rig.Must(w.t, err)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	if path == "/plan" {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := w.client.Do(r)
	rig.Must(w.t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text)}
}

// send waits out the rate limit.
func (w *world) send(token, method, path, body string) (a answer) {
	w.t.Helper()
	rig.Eventually(w.t, func() error {
		a = w.once(w.t.Context(), token, method, path, body)
		return rig.Want("being refused for the rate", a.status == http.StatusTooManyRequests, false)
	})
	return a
}

func (w *world) json(token, route string) gjson.Result {
	w.t.Helper()
	a := w.send(token, http.MethodGet, httpapi.Prefix+route, "")
	if a.status != http.StatusOK {
		w.t.Fatalf("%s: status %d: %s", route, a.status, a.body)
	}
	return gjson.Parse(a.body)
}

func (w *world) wantText(text string, wanted ...string) {
	w.t.Helper()
	if err := contains(text, wanted...); err != nil {
		w.t.Error(err)
	}
}

// contains takes any run of blanks for one space.
func contains(text string, wanted ...string) error {
	for _, want := range wanted {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			return fmt.Errorf("%q is not in:\n%s", want, text)
		}
	}
	return nil
}
