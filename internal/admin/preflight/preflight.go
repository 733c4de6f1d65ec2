// Package preflight checks that Swell may deliver from a hub: Karmada does not deliver there, and no controller acts
// on its workloads. A garbage collector and a namespace controller may run.
package preflight

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// ErrRefused is wrapped by each error that a retry does not fix.
var ErrRefused = errors.New("refusing to deliver")

var (
	clusterCRD = event.CRDs.At("", "clusters."+api.Cluster.Group)
	clusterAPI = &object.Ref{
		Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService", Resource: "apiservices",
		Name: "v1alpha1." + api.Cluster.Group,
	}
	leases = &object.Ref{Group: "coordination.k8s.io", Version: "v1", Kind: "Lease", Resource: "leases"}
)

// CheckKarmada returns an error unless the hub's Clusters are Swell's own and Karmada is not running. It only reads.
func CheckKarmada(ctx context.Context, hub *kube.Client, served kube.Served) error {
	switch sign, err := findKarmada(ctx, hub); {
	case err != nil:
		return err
	case sign != "":
		return fmt.Errorf("%w: Karmada delivers from this hub (%s), and the two would fight over its members: "+
			"run Swell without --deliver there", ErrRefused, sign)
	}
	isServed := slices.Contains(served.FailedGroups, api.Cluster.Group) ||
		slices.ContainsFunc(served.Kinds, func(k kube.Kind) bool { return k.Collection.GroupKind() == api.Cluster })
	if !isServed {
		return errors.New("the hub has no CRD for Cluster, which delivery needs: run `swell install`")
	}
	var crd metav1.PartialObjectMetadata
	switch raw, err := hub.Get(ctx, clusterCRD); {
	case errors.Is(err, kube.ErrAbsent):
	case err != nil:
		return fmt.Errorf("cannot tell whose Clusters the hub serves: %w", err)
	case json.Unmarshal(raw, &crd) == nil && api.OwnsCRD(crd.Labels, crd.Annotations):
		return nil
	}
	return fmt.Errorf("%w: the hub's Clusters do not come from Swell's CRD, "+
		"so Karmada or another program delivers there: run Swell without --deliver", ErrRefused)
}

// findKarmada returns evidence that Karmada is running; "" if there is none that Swell may read.
func findKarmada(ctx context.Context, hub *kube.Client) (sign string, err error) {
	read := func(ref *object.Ref, path string) string {
		raw, failure := hub.Get(ctx, ref)
		if failure != nil && !errors.Is(failure, kube.ErrAbsent) && !apierrors.IsNotFound(failure) &&
			!apierrors.IsForbidden(failure) {
			err = failure
		}
		return gjson.GetBytes(raw, path).Str
	}
	if service := read(clusterAPI, "spec.service.name"); service != "" {
		return "the Service " + service + " serves its Clusters", nil
	}
	for _, program := range []string{"karmada-controller-manager", "karmada-scheduler"} {
		// A lease outlives its holder, so only a fresh one counts.
		renewed, _ := time.Parse(time.RFC3339, read(leases.At("karmada-system", program), "spec.renewTime"))
		if time.Since(renewed) < time.Minute {
			return program + " has renewed its lease within the last minute", nil
		}
	}
	return "", err
}
