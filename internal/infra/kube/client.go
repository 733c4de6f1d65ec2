// Package kube is a JSON client for the hub and for members: discovery, lists and watches without a cache, and writes
// with preconditions. A request is never retried; that is left to the caller.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/model/object"
)

// LoadConfig finds the hub as kubectl does: in the given file, in $KUBECONFIG, in ~/.kube/config or,
// in a pod, by its service account.
func LoadConfig(kubeconfig, context string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no kubeconfig names a cluster: give --kubeconfig the hub's, with a current context")
	} else if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig (%w): check --kubeconfig and --context", err)
	}
	return config, nil
}

// Limits cap the rate of requests. Zero QPS is no cap.
type Limits struct {
	QPS   float32
	Burst int
	// Adaptive lets the rate follow the server's 429s and latency. Lists and watches do not count.
	Adaptive bool
}

// A Client is safe for concurrent use. After a 429 or a connection error, all of its requests pause.
type Client struct {
	host      string
	member    bool
	rest      *rest.RESTClient
	discovery *discovery.DiscoveryClient
	pacer     *pacer
	notBefore atomic.Pointer[time.Time]
	// failedAt is the time of the last connection error.
	failedAt atomic.Pointer[time.Time]
}

// timeout bounds every request but lists and watches. The API server's own limit is a minute.
const timeout = 40 * time.Second

// New returns a client with a rate limit of its own.
func New(config *rest.Config, limits Limits) (*Client, error) {
	c, err := newClient(config, limits)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig (%w): check --kubeconfig", err)
	}
	return c, nil
}

func newClient(config *rest.Config, limits Limits) (*Client, error) {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})

	config = rest.CopyConfig(config)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.QPS, config.Burst = cmp.Or(limits.QPS, -1), cmp.Or(limits.Burst, int(limits.QPS)+1)
	config.UserAgent, config.WarningHandler = "swell", rest.NoWarnings{}
	// Compressing costs the API server more than sending.
	config.DisableCompression = true

	c := &Client{host: config.Host}
	if limits.Adaptive {
		c.pacer = newPacer(config.Burst)
	}
	transport, err := rest.HTTPClientFor(config)
	if err == nil {
		c.rest, err = rest.UnversionedRESTClientForConfigAndClient(config, transport)
	}
	if err == nil {
		discoveryHTTP := &http.Client{Transport: transport.Transport, Timeout: 15 * time.Second}
		c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, discoveryHTTP)
	}
	return c, err
}

func (c *Client) role() string {
	if c.member {
		return "the member"
	}
	return "the hub"
}

// What a request accepts in reply.
const (
	acceptObject       = "application/json"
	acceptMetadata     = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// ErrAbsent says that the server serves the collection and holds no such object in it.
// A 404 for the collection itself is another error, since it does not mean that anything was deleted.
var ErrAbsent = errors.New("it does not exist")

// IsName reports whether text can stand in a URL as an object's name.
func IsName(text string) bool { return len(rest.IsValidPathSegmentName(text)) == 0 }

func (c *Client) request(
	ctx context.Context, verb string, ref *object.Ref, accept string, subresource ...string,
) (*rest.Request, error) {
	// A name can come from an annotation. If it is not a valid path segment, no object can have it.
	if !IsName(ref.GetNamespace()) || !IsName(ref.GetName()) {
		return nil, ErrAbsent
	}
	if until := c.notBefore.Load(); until != nil && time.Now().Before(*until) {
		if !backoff.Sleep(ctx, time.Until(*until)) {
			return nil, context.Cause(ctx)
		}
	}
	path := []string{"apis", ref.GetGroup(), ref.GetVersion()}
	if ref.GetGroup() == "" {
		path = []string{"api", ref.GetVersion()}
	}
	if ref.GetNamespace() != "" {
		path = append(path, "namespaces", ref.GetNamespace())
	}
	path = append(append(path, ref.GetResource(), ref.GetName()), subresource...)
	// Retrying is for the caller, who knows whether the request still stands.
	return c.rest.Verb(verb).AbsPath(path...).SetHeader("Accept", accept).MaxRetries(0), nil
}

func (c *Client) do(ctx context.Context, r *rest.Request, ref *object.Ref) ([]byte, error) {
	if err := c.pacer.wait(ctx); err != nil {
		return nil, err
	}
	sent := time.Now()
	result := r.Timeout(timeout).Do(ctx)
	err := result.Error()
	if _, answered := errors.AsType[*apierrors.StatusError](err); answered || err == nil {
		c.pacer.note(sent, time.Now(), isOverloaded(err))
	}
	if err != nil {
		return nil, c.failure(ref, err)
	}
	return result.Raw()
}

// isOverloaded leaves out the 429 of a kind whose watch cache cannot start, which is no reason for the others to wait.
func isOverloaded(err error) bool {
	return apierrors.IsTooManyRequests(err) && !strings.Contains(err.Error(), "storage is (re)initializing")
}

// failure pauses the client if err calls for that, and returns err in a form that is safe to log.
func (c *Client) failure(ref *object.Ref, err error) error {
	if Unreachable(err) {
		c.failedAt.Store(new(time.Now()))
		c.notBefore.Store(new(time.Now().Add(time.Second)))
	}
	var failed *apierrors.StatusError
	if !errors.As(err, &failed) {
		return err
	}
	status := failed.Status()
	aboutObject := ref.GetName() != "" && status.Details != nil && status.Details.Name == ref.GetName()
	switch {
	case isOverloaded(err):
		seconds, _ := apierrors.SuggestsClientDelay(err)
		c.notBefore.Store(new(time.Now().Add(time.Duration(min(max(seconds, 1), 60)) * time.Second)))
	case status.Code == http.StatusNotFound && aboutObject:
		return ErrAbsent
	case ref.GroupKind() == object.Secret && ref.GetName() != "":
		// Admission can quote the object.
		status.Message = fmt.Sprintf("%s answered %d %s (its words are left out, as they may quote the Secret)",
			c.role(), status.Code, status.Reason)
		return &apierrors.StatusError{ErrStatus: status}
	}
	return err
}

// Interrupted reports whether a connection has failed within the last minute. The server may then have been restored
// from a backup, and have given an object the same resourceVersion for other content.
func (c *Client) Interrupted() bool {
	at := c.failedAt.Load()
	return at != nil && time.Since(*at) < time.Minute
}

// Unreachable reports whether err is about the connection, and so says nothing of the request.
func Unreachable(err error) bool {
	var network *net.OpError
	return errors.As(err, &network) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
}

// Get returns an object's JSON, or ErrAbsent.
func (c *Client) Get(ctx context.Context, ref *object.Ref) ([]byte, error) {
	r, err := c.request(ctx, http.MethodGet, ref, acceptObject)
	if err != nil {
		return nil, err
	}
	return c.do(ctx, r, ref)
}
