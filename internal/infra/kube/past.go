package kube

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrNoPast says that the server cannot show a collection as it was at a resourceVersion. Usually etcd has compacted
// that revision.
var ErrNoPast = errors.New("the server does not have that revision")

// ListAt is List for a small result, as it was at exactly one resourceVersion. An empty one stands for the newest.
func (c *Client) ListAt(ctx context.Context, q Query, version string, visit func(raw []byte) error) (string, error) {
	params := map[string]string{}
	if version != "" {
		params["resourceVersion"], params["resourceVersionMatch"] = version, string(metav1.ResourceVersionMatchExact)
	}
	meta, err := c.page(ctx, q, params, visit)
	switch {
	case Expired(err):
		return "", fmt.Errorf("%w: %w", ErrNoPast, err)
	case err == nil && version != "" && meta.ResourceVersion != version:
		return "", ErrNoPast // An aggregated API may ignore the parameters.
	}
	return meta.ResourceVersion, err
}
