package rig

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/swell-io/swell/internal/testing/testhub"
)

// A Member is a real API server that Swell delivers to. The test reaches it directly. Swell reaches it through
// the front, which speaks TLS and passes Swell's own token on for the server to check.
type Member struct {
	*Hub
	Name  string
	Front *Front
	// Token is the one in the front's kubeconfig.
	Token string
}

// StartRealMember runs a member with Kubernetes' controllers, its scheduler and so many nodes, until the test ends.
// Pods become ready there: see [testhub.WithNodes]. It has not joined a hub.
//
// It starts three more programs than a bare API server does. A test that needs no controller uses [NewMember].
func StartRealMember(tb testing.TB, name string, nodes int) *Member {
	tb.Helper()
	return NewMember(tb, name, testhub.Start(tb, testhub.WithNodes(nodes)))
}

// NewMember puts a front before a running server. The member has not joined a hub.
func NewMember(tb testing.TB, name string, server *testhub.Hub) *Member {
	tb.Helper()
	m := &Member{Hub: Wrap(tb, server), Name: name}
	m.Front = m.front(rest.AnonymousClientConfig(m.Config))
	m.Front.server.EnableHTTP2, m.Front.server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	m.Front.server.StartTLS()
	m.NewToken()
	return m
}

// NewToken makes another administrator in the member, and rewrites the front's kubeconfig for it.
func (m *Member) NewToken() {
	m.tb.Helper()
	account := "swell-" + strings.ToLower(rand.Text())
	m.Create(
		fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: kube-system, name: %s}}`, account),
		fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %s},
			roleRef: {kind: ClusterRole, name: cluster-admin},
			subjects: [{kind: ServiceAccount, namespace: kube-system, name: %[1]s}]}`, account))
	request := &unstructured.Unstructured{}
	Must(m.tb, request.UnmarshalJSON(fmt.Appendf(nil,
		`{"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "metadata": {"name": %q},
		"spec": {"expirationSeconds": 86400}}`, account)))
	accounts := m.Resource("ServiceAccount", "kube-system")
	reply, err := accounts.Create(m.tb.Context(), request, metav1.CreateOptions{}, "token")
	Must(m.tb, err)
	m.Token, _, err = unstructured.NestedString(reply.Object, "status", "token")
	Must(m.tb, err)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: m.Front.server.Certificate().Raw})
	cluster := &clientcmdapi.Cluster{Server: m.Front.server.URL, CertificateAuthorityData: authority}
	Must(m.tb, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{m.Name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{account: {Token: m.Token}},
		Contexts:       map[string]*clientcmdapi.Context{m.Name: {Cluster: m.Name, AuthInfo: account}},
		CurrentContext: m.Name,
	}, m.Front.Kubeconfig))
}

// Join runs `swell join` with these further flags, and returns what it printed.
func (m *Member) Join(hub *Hub, flags ...string) string {
	m.tb.Helper()
	join := []string{"join", m.Name, "--kubeconfig", hub.Kubeconfig, "--cluster-kubeconfig", m.Front.Kubeconfig}
	return Swell(m.tb, append(join, flags...)...)
}

// RollOut gives a Deployment the status of a finished rollout of its present spec, in a member without controllers.
func (m *Member) RollOut(path string) {
	m.tb.Helper()
	status, err := m.Field(Deployments, path, `{"observedGeneration":metadata.generation,"replicas":spec.replicas,`+
		`"updatedReplicas":spec.replicas,"readyReplicas":spec.replicas,"availableReplicas":spec.replicas}`)
	Must(m.tb, err)
	m.Patch(Deployments, path, `{"status": `+status+`}`, "status")
}

// For returns a view of the member whose methods fail the subtest tb, and not the test that started the member.
func (m *Member) For(tb testing.TB) *Member {
	tb.Helper()
	view := *m
	view.Hub = m.Hub.For(tb)
	return &view
}
