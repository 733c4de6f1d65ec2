package install

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/deployments/crds"
)

// Pending returns the CRDs that [CRDs] would create or upgrade. It makes dry runs, which take the same rights.
func Pending(ctx context.Context, config *rest.Config) ([]Result, error) {
	wanted, err := read(crds.Files)
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.QPS = -1
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	hub := client.Resource(crdResource)
	var pending []Result
	for _, crd := range wanted {
		action := Skipped
		aggregated, err := servedByAggregatedAPI(ctx, config, hub, crd)
		if err == nil && !aggregated {
			action, err = put(ctx, hub, crd, metav1.DryRunAll)
		}
		if err != nil {
			return nil, fmt.Errorf("CRD %s: %w", crd.GetName(), err)
		}
		if action == Created || action == Upgraded {
			pending = append(pending, Result{crd.GetName(), action})
		}
	}
	return pending, nil
}
