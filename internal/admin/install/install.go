// Package install puts Swell's CRDs on a hub, with its deletion protection, the roles for users, and the address of
// the console.
package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/deployments/crds"
	"github.com/swell-io/swell/internal/model/api"
)

// An Action is what was done about one object, in words that can follow its name.
type Action string

// The actions.
const (
	Created   Action = "created"
	Upgraded  Action = "upgraded"
	Unchanged Action = "unchanged"
	// Kept means that the hub's object is someone else's, such as Karmada's.
	Kept Action = "kept (not Swell's)"
	// Skipped means that the hub serves the API without a CRD, as Karmada's does Clusters.
	Skipped Action = "skipped (another server has this API)"
)

// A Result reports on one object.
type Result struct {
	Name   string
	Action Action
}

var crdResource = schema.GroupVersionResource{
	Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions",
}

// CRDs creates those of Swell's CRDs that the hub lacks, upgrades those that Swell installed, and
// waits until all are established. With an error, the results say what was done until then.
func CRDs(ctx context.Context, config *rest.Config) ([]Result, error) {
	return From(ctx, config, crds.Files)
}

// From is [CRDs] for the files *.yaml of a folder, each of which holds one CRD.
func From(ctx context.Context, config *rest.Config, folder fs.FS) ([]Result, error) {
	wanted, err := read(folder)
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.QPS = -1 // Requests go one at a time, so the default limit would only add pauses.
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	hub := client.Resource(crdResource)

	var results []Result
	for _, crd := range wanted {
		if aggregated, err := servedByAggregatedAPI(ctx, config, hub, crd); err != nil {
			return results, fmt.Errorf("installing CRD %s: %w", crd.GetName(), err)
		} else if aggregated {
			results = append(results, Result{crd.GetName(), Skipped})
			continue
		}
		var action Action
		raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
		err := retry.OnError(retry.DefaultRetry, raced, func() (err error) {
			action, err = put(ctx, hub, crd)
			return err
		})
		if err != nil {
			return results, fmt.Errorf("installing CRD %s: %w", crd.GetName(), err)
		}
		results = append(results, Result{crd.GetName(), action})
	}
	for _, result := range results {
		if result.Action == Skipped {
			continue
		}
		if err := awaitEstablished(ctx, hub, result.Name); err != nil {
			return results, fmt.Errorf("CRD %s is not established: %w", result.Name, err)
		}
	}
	return results, nil
}

func read(folder fs.FS) ([]*unstructured.Unstructured, error) {
	names, err := fs.Glob(folder, "*.yaml")
	if err != nil || len(names) == 0 {
		return nil, errors.Join(errors.New("the folder of CRDs holds no *.yaml file"), err)
	}
	all := make([]*unstructured.Unstructured, len(names))
	for i, name := range names {
		text, err := fs.ReadFile(folder, name)
		if err == nil {
			err = yaml.Unmarshal(text, &all[i])
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
	}
	return all, nil
}

func put(
	ctx context.Context, hub dynamic.ResourceInterface, want *unstructured.Unstructured, dryRun ...string,
) (Action, error) {
	existing, err := hub.Get(ctx, want.GetName(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		_, err = hub.Create(ctx, want, metav1.CreateOptions{DryRun: dryRun})
		return Created, err
	case err != nil:
		return "", err
	case existing.GetDeletionTimestamp() != nil:
		return "", errors.New("it is being deleted; try again once it is gone")
	case !api.OwnsCRD(existing.GetLabels(), existing.GetAnnotations()):
		return Kept, nil
	}
	// The update is conditional on the resourceVersion that was just read. If it changes nothing, the generation
	// stays.
	existing.Object["spec"] = want.Object["spec"]
	updated, err := hub.Update(ctx, existing, metav1.UpdateOptions{DryRun: dryRun})
	if err == nil && updated.GetGeneration() == existing.GetGeneration() {
		return Unchanged, nil
	}
	return Upgraded, err
}
