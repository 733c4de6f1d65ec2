package courier

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
)

func badCredentials(err error) error {
	return &transport.UnavailableError{Reason: transport.ReasonCredentials, Err: err}
}

func refused(err error) error {
	return &transport.UnavailableError{Reason: transport.ReasonRefused, Err: err}
}

// A route is the part of a Cluster that a session depends on.
type route struct {
	id, endpoint, proxy string
	insecure            bool
	secret              api.SecretRef
	leaving, purge      bool
	formerHubs          string // The annotation's value.
	pulled              bool
	agentKey            string
}

func routeTo(cluster *api.Member) route {
	spec := cluster.Spec
	r := route{
		id: spec.ID, endpoint: spec.APIEndpoint, proxy: spec.ProxyURL, insecure: spec.InsecureSkipTLSVerification,
	}
	if spec.SecretRef != nil {
		r.secret = *spec.SecretRef
	}
	r.formerHubs = cluster.Annotations[api.FormerHubsAnnotation]
	r.pulled = cluster.Pulled()
	if r.pulled {
		keys, _ := cluster.AgentKeys() // An agent is told of the error.
		r.agentKey = keys.Key
	}
	r.leaving = cluster.DeletionTimestamp != nil
	if r.leaving {
		_, r.purge = cluster.Annotations[api.PurgeAnnotation]
	}
	return r
}

type credentials struct{ ca, token, cert, key string }

func readCredentials(ctx context.Context, hub *kube.Client, from api.SecretRef) (credentials, error) {
	if from.Name == "" || from.Namespace == "" {
		return credentials{}, badCredentials(errors.New("the Cluster has no spec.secretRef"))
	}
	ref := api.Secrets.At(from.Namespace, from.Name)
	raw, err := hub.Get(ctx, ref)
	if errors.Is(err, kube.ErrAbsent) || apierrors.IsForbidden(err) {
		return credentials{}, badCredentials(fmt.Errorf("cannot read %s at the hub: %w", api.Title(ref.Key()), err))
	} else if err != nil {
		return credentials{}, fmt.Errorf("reading the credentials at the hub: %w", err)
	}
	var secret corev1.Secret
	_ = json.Unmarshal(raw, &secret) // What cannot be read is missing below.
	text := func(key string) string { return strings.TrimSpace(string(secret.Data[key])) }
	c := credentials{text("caBundle"), text("token"), text(corev1.TLSCertKey), text(corev1.TLSPrivateKeyKey)}
	if c.token == "" && (c.cert == "" || c.key == "") {
		return c, badCredentials(fmt.Errorf("%s has neither token nor tls.crt and tls.key", api.Title(ref.Key())))
	}
	return c, nil
}

func (r route) config(c credentials) (*rest.Config, error) {
	if u, err := url.Parse(r.endpoint); err != nil || u.Host == "" {
		return nil, errors.New("spec.apiEndpoint is no URL")
	}
	config := &rest.Config{
		Host: r.endpoint, BearerToken: c.token,
		TLSClientConfig: rest.TLSClientConfig{
			Insecure: r.insecure, CertData: []byte(c.cert), KeyData: []byte(c.key),
		},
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
	route route
	keys  credentials
	// agent holds a session, and returns why that ended.
	agent func(context.Context, transport.Transport) error
}

// connect returns a link that lasts as long as ctx.
func (m *member) connect(ctx context.Context, r route) (link, error) {
	if r.pulled {
		return m.remote.connect(ctx, r)
	}
	m.remote.reports = nil
	formerHubs, err := api.ParseFormerHubs(r.formerHubs)
	if err != nil {
		return link{}, refused(err)
	}
	keys, err := readCredentials(ctx, m.hub, r.secret)
	if err != nil {
		return link{}, err
	}
	config, err := r.config(keys)
	if err != nil {
		return link{}, refused(err)
	}
	client, err := kube.NewMember(ctx, config, m.config.Limits)
	if err != nil {
		// The error of a certificate's parser may quote it.
		return link{}, badCredentials(errors.New(
			"the Secret's caBundle, tls.crt or tls.key is not valid PEM, or they do not belong together"))
	}
	if err := transport.Ping(ctx, client); err != nil {
		return link{}, transport.Unavailable(err)
	}
	id, err := client.ID(ctx)
	if err != nil {
		return link{}, transport.Unavailable(err)
	}
	if err := m.vet(id, m.cluster.Load()); err != nil {
		return link{}, refused(err)
	}
	agent := func(ctx context.Context, hub transport.Transport) error {
		return m.config.Agent(ctx, client, hub, formerHubs)
	}
	return link{r, keys, agent}, nil
}

// vet refuses a cluster in which work would do harm. Own is the Cluster through which it was reached.
func (c *Courier) vet(id string, own *api.Member) error {
	switch {
	case id == "":
		return errors.New("its namespace kube-system cannot be read, so it cannot be told from the hub")
	case id == c.config.HubID:
		return errors.New("it is the hub itself, where a copy would be its own template")
	case own.Spec.ID != "" && id != own.Spec.ID && own.Pulled():
		return fmt.Errorf("its cluster has the ID %s, and the one that joined has %s", id, own.Spec.ID)
	case own.Spec.ID != "" && id != own.Spec.ID:
		return fmt.Errorf("the cluster at %s has the ID %s, and is not the one that was joined: "+
			"correct spec.apiEndpoint or spec.id", own.Spec.APIEndpoint, id)
	}
	// Under two names, each would remove the other's copies. The one that has claimed the ID for longest stays.
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, other := range c.clusters {
		earlier := cmp.Or(other.CreationTimestamp.Compare(own.CreationTimestamp.Time), cmp.Compare(name, own.Name)) < 0
		if name != own.Name && other.Spec.ID == id && (earlier || own.Spec.ID == "") {
			return fmt.Errorf("it is already joined as %s", name)
		}
	}
	return nil
}
