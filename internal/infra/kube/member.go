package kube

import (
	"context"
	"net"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

// NewMember returns a client for a member cluster. It shares no connection with other clients, and closes its own when
// ctx is done, so that a connection that hangs is not reused by the next client.
func NewMember(ctx context.Context, config *rest.Config, limits Limits) (*Client, error) {
	config = rest.CopyConfig(config)
	tcp := &net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}
	dialer := connrotation.NewDialer(tcp.DialContext)
	context.AfterFunc(ctx, dialer.CloseAll)
	config.Dial = dialer.DialContext
	if config.Proxy == nil {
		config.Proxy = http.ProxyFromEnvironment // Naming it keeps the transport out of client-go's cache.
	}
	c, err := newClient(config, limits)
	c.member = true
	return c, err
}

// Ping returns nil if the server is ready and takes the credentials. It does not queue behind other requests.
func (c *Client) Ping(ctx context.Context) error {
	err := c.discovery.RESTClient().Get().AbsPath("/readyz").Throttle(nil).MaxRetries(0).Do(ctx).Error()
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsTooManyRequests(err) {
		return nil // Readiness is unknown, but the server is reachable.
	}
	return err
}

// Version returns the server's version of Kubernetes.
func (c *Client) Version(ctx context.Context) (string, error) {
	info, err := c.discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return "", err
	}
	return info.GitVersion, nil
}
