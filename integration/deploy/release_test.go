package deploy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/swell-io/swell/integration/rig"
)

// A release is the chart in a namespace of its own. One API server both holds it and is its hub.
type release struct {
	t         *testing.T
	hub       *rig.Hub
	admin     *kubernetes.Clientset
	namespace string

	addresses map[string]string // On loopback, by a pod's DNS name and port.
	pods      []*pod
}

// newRelease makes a namespace that admits only pods of the restricted standard.
func newRelease(t *testing.T, hub *rig.Hub, namespace string) *release {
	t.Helper()
	admin, err := kubernetes.NewForConfig(hub.Config)
	rig.Must(t, err)
	r := &release{t: t, hub: rig.Wrap(t, hub.Hub), admin: admin, namespace: namespace, addresses: map[string]string{}}
	r.hub.Create(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}`, namespace))
	return r
}

// install installs or upgrades.
func (r *release) install(args ...string) {
	r.t.Helper()
	_, err := rig.Helm(r.t, slices.Concat([]string{"upgrade", "--install", "swell", chart, "--kubeconfig", r.hub.Kubeconfig, "--namespace", r.namespace}, args)...)
	rig.Must(r.t, err)
}

func (r *release) createSecret(name string, data map[string]string) {
	r.t.Helper()
	_, err := r.admin.CoreV1().Secrets(r.namespace).Create(r.t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: data}, metav1.CreateOptions{})
	rig.Must(r.t, err)
}

func (r *release) secret(name string) map[string]string {
	r.t.Helper()
	secret, err := r.admin.CoreV1().Secrets(r.namespace).Get(r.t.Context(), name, metav1.GetOptions{})
	rig.Must(r.t, err)
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data
}

// kubeconfig returns the text of one that holds a service account's token.
func (r *release) kubeconfig(account string) string {
	r.t.Helper()
	token, err := r.admin.CoreV1().ServiceAccounts(r.namespace).CreateToken(r.t.Context(), account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	rig.Must(r.t, err)
	text, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: "hub",
		Contexts:       map[string]*clientcmdapi.Context{"hub": {Cluster: "hub", AuthInfo: "account"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"hub": {Server: r.hub.Config.Host, CertificateAuthorityData: r.hub.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"account": {Token: token.Status.Token}},
	})
	rig.Must(r.t, err)
	return string(text)
}

// natsURL leads to the chart's NATS as one of its users.
func (r *release) natsURL(user string) string {
	r.t.Helper()
	return fmt.Sprintf("nats://%s:%s@%s", user, r.secret("swell-nats-passwords")[user], r.address("swell-nats-0.swell-nats", 4222))
}

// services returns the pods of Swell's own programs.
func (r *release) services() []*pod {
	return slices.DeleteFunc(slices.Clone(r.pods), func(p *pod) bool { return !slices.Contains(programs, p.container.Name) })
}

// checkQuiet fails if NATS or the hub refused a service anything, even what it could do without.
func (r *release) checkQuiet() {
	r.t.Helper()
	for _, p := range r.services() {
		for line := range strings.Lines(p.Output()[p.quietFrom:]) {
			if lower := strings.ToLower(line); strings.Contains(lower, "violation") || strings.Contains(lower, "forbidden") {
				r.t.Errorf("%s: %s", p.Name, line)
			}
		}
	}
}
