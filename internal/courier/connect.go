package courier

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// The reasons of a Cluster's Ready condition. The first three are Karmada's.
const (
	reasonReady       = "ClusterReady"
	reasonNotReady    = "ClusterNotReady"
	reasonUnreachable = "ClusterNotReachable"
	reasonCredentials = "BadCredentials"
	reasonRefused     = "ClusterRefused"
)

// An absence is why a member can get no work.
type absence struct {
	reason string
	err    error
}

// ownPort differs with each attempt, and would have the Cluster's status written as often.
var ownPort = regexp.MustCompile(`\S+->`)

func (a *absence) Error() string { return brief(ownPort.ReplaceAllString(a.err.Error(), "")) }

// absent explains an error from the member.
func absent(err error) error {
	var answer apierrors.APIStatus
	switch {
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return &absence{reasonCredentials, fmt.Errorf("the member refuses the credentials: %w", err)}
	case errors.As(err, &answer):
		return &absence{reasonNotReady, fmt.Errorf("the member is not ready: it answers %d", answer.Status().Code)}
	}
	return &absence{reasonUnreachable, fmt.Errorf("the member does not answer: %w", err)}
}

// A route is all of a Cluster that a session rests on.
type route struct {
	id, endpoint, proxy string
	insecure            bool
	secret              api.SecretRef
	leaving, purge      bool
}

func routeTo(cluster *api.Member) route {
	spec := cluster.Spec
	r := route{id: spec.ID, endpoint: spec.APIEndpoint, proxy: spec.ProxyURL, insecure: spec.InsecureSkipTLSVerification}
	if spec.SecretRef != nil {
		r.secret = *spec.SecretRef
	}
	if r.leaving = cluster.DeletionTimestamp != nil; r.leaving {
		_, r.purge = cluster.Annotations[api.PurgeAnnotation]
	}
	return r
}

type credentials struct{ ca, token, cert, key string }

var (
	secrets    = &object.Ref{Version: "v1", Kind: "Secret", Resource: "secrets"}
	namespaces = &object.Ref{Version: "v1", Kind: "Namespace", Resource: "namespaces"}
)

func (m *member) credentials(ctx context.Context, from api.SecretRef) (credentials, error) {
	if from.Name == "" || from.Namespace == "" {
		return credentials{}, &absence{reasonCredentials, errors.New("the Cluster has no spec.secretRef")}
	}
	ref := secrets.At(from.Namespace, from.Name)
	raw, err := m.hub.Get(ctx, ref)
	if errors.Is(err, kube.ErrAbsent) || apierrors.IsForbidden(err) {
		return credentials{}, &absence{reasonCredentials, fmt.Errorf("cannot read %s at the hub: %w", api.Title(ref.Key()), err)}
	} else if err != nil {
		return credentials{}, fmt.Errorf("reading the credentials at the hub: %w", err)
	}
	var secret corev1.Secret
	_ = json.Unmarshal(raw, &secret) // What cannot be read is missing below.
	text := func(key string) string { return strings.TrimSpace(string(secret.Data[key])) }
	c := credentials{text("caBundle"), text("token"), text(corev1.TLSCertKey), text(corev1.TLSPrivateKeyKey)}
	if c.token == "" && (c.cert == "" || c.key == "") {
		return c, &absence{reasonCredentials, fmt.Errorf("%s has neither token nor tls.crt and tls.key", api.Title(ref.Key()))}
	}
	return c, nil
}

func (r route) config(c credentials) (*rest.Config, error) {
	if u, err := url.Parse(r.endpoint); err != nil || u.Host == "" {
		return nil, errors.New("spec.apiEndpoint is no URL")
	}
	config := &rest.Config{
		Host: r.endpoint, BearerToken: c.token,
		TLSClientConfig: rest.TLSClientConfig{Insecure: r.insecure, CertData: []byte(c.cert), KeyData: []byte(c.key)},
	}
	if !r.insecure {
		config.CAData = []byte(c.ca)
	}
	if r.proxy != "" {
		proxy, err := url.Parse(r.proxy)
		if err != nil || proxy.Host == "" {
			return nil, errors.New("spec.proxyURL is no URL")
		}
		config.Proxy = http.ProxyURL(proxy)
	}
	return config, nil
}

// A link is a way into a member that has been seen to work.
type link struct {
	route  route
	keys   credentials
	client *kube.Client
}

// pingTimeout is how long a member may take to say that it is there.
const pingTimeout = 5 * time.Second

func (l link) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	return l.client.Ping(ctx)
}

// connect returns a link that lasts as long as ctx.
func (m *member) connect(ctx context.Context, r route) (l link, err error) {
	if l.keys, err = m.credentials(ctx, r.secret); err != nil {
		return l, err
	}
	config, err := r.config(l.keys)
	if err != nil {
		return l, &absence{reasonRefused, err}
	}
	l.route = r
	if l.client, err = kube.NewMember(ctx, config, m.config.Limits); err != nil {
		// The words of a certificate's parser may quote it.
		return l, &absence{reasonCredentials, errors.New("the Secret's caBundle, tls.crt or tls.key is not valid PEM, or they do not belong together")}
	}
	if err := l.ping(ctx); err != nil {
		return l, absent(err)
	}
	id, err := l.client.ID(ctx)
	if err != nil {
		return l, absent(err)
	}
	if err := m.vet(id, r); err != nil {
		return l, &absence{reasonRefused, err}
	}
	return l, nil
}

// vet refuses a cluster in which work would do harm.
func (m *member) vet(id string, r route) error {
	switch {
	case id == "":
		return errors.New("its namespace kube-system cannot be read, so it cannot be told from the hub")
	case id == m.config.HubID:
		return errors.New("it is the hub itself, where a copy would be its own template")
	case r.id != "" && id != r.id:
		return fmt.Errorf("the cluster at %s has the ID %s, and is not the one that was joined: correct spec.apiEndpoint or spec.id", r.endpoint, id)
	}
	// Under two names, each would remove the other's copies. The one that has claimed the ID for longest stays.
	m.mu.Lock()
	defer m.mu.Unlock()
	own := m.cluster.Load()
	for name, other := range m.clusters {
		earlier := cmp.Or(other.CreationTimestamp.Compare(own.CreationTimestamp.Time), cmp.Compare(name, m.name)) < 0
		if name != m.name && other.Spec.ID == id && (earlier || r.id == "") {
			return fmt.Errorf("it is already joined as %s", name)
		}
	}
	return nil
}

// brief makes any text fit for a message or a condition.
func brief(text string) string {
	const longest = 2 << 10
	return strings.ToValidUTF8(text[:min(len(text), longest)], "?")
}
