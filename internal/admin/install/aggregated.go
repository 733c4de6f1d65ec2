package install

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/model/api"
)

// servedByAggregatedAPI reports whether crd is that of Clusters, and an aggregated API server already has their group,
// even one that is down. It asks discovery, which needs no permission.
func servedByAggregatedAPI(
	ctx context.Context, config *rest.Config, hub dynamic.ResourceInterface, crd *unstructured.Unstructured,
) (bool, error) {
	if crd.GetName() != "clusters."+api.Cluster.Group {
		return false, nil
	}
	if _, err := hub.Get(ctx, crd.GetName(), metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return false, err
	}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return false, err
	}
	request := client.RESTClient().Get().AbsPath("apis", api.Cluster.Group, "v1alpha1").MaxRetries(0)
	switch err := request.Do(ctx).Error(); {
	case apierrors.IsNotFound(err):
		return false, nil
	case err == nil || apierrors.IsServiceUnavailable(err):
		return true, nil
	default:
		return false, err
	}
}
