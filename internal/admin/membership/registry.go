// Package membership joins clusters to a hub, unjoins them and approves their removals. It writes only
// to the hub, where couriers find what it wrote, so none need be running.
package membership

import (
	"context"
	"encoding/json"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"

	"github.com/swell-io/swell/internal/admin/preflight"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// Namespace holds the members' Secrets, each under its member's name. Nothing in it is ever propagated.
const Namespace = "karmada-cluster"

var (
	clusters = &object.Ref{
		Group: api.Cluster.Group, Version: "v1alpha1", Kind: api.Cluster.Kind, Resource: "clusters",
	}
	namespaces = &object.Ref{Version: "v1", Kind: "Namespace", Resource: "namespaces"}
)

// A Registry reads and writes the Cluster objects of a hub.
type Registry struct {
	hub *kube.Client
	// Served is what the hub served when the registry was opened.
	Served kube.Served
}

// Open refuses a hub whose Clusters are not Swell's.
func Open(ctx context.Context, hub *kube.Client) (*Registry, error) {
	served, err := hub.Discover(ctx)
	if err != nil {
		return nil, err
	}
	return &Registry{hub, served}, preflight.CheckKarmada(ctx, hub, served)
}

// List returns every member, by name.
func (r *Registry) List(ctx context.Context) (all []*api.Member, err error) {
	_, err = r.hub.List(ctx, kube.Query{Collection: clusters}, func(raw []byte) error {
		m, err := api.ParseMember(raw)
		all = append(all, m)
		return err
	})
	return all, err
}

// get returns nil for a name that is no member's.
func (r *Registry) get(ctx context.Context, name string) (*api.Member, error) {
	raw, err := r.hub.Get(ctx, clusters.At("", name))
	if errors.Is(err, kube.ErrAbsent) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return api.ParseMember(raw)
}

// A patch is a merge patch of a Cluster. A nil value removes its key.
type patch struct {
	Metadata struct {
		Annotations map[string]*string `json:"annotations,omitempty"`
		Finalizers  *[]string          `json:"finalizers,omitempty"`
	} `json:"metadata"`
}

func (r *Registry) patch(ctx context.Context, m *api.Member, p patch) (kube.Written, error) {
	body, err := json.Marshal(p)
	if err != nil {
		return kube.Written{}, err
	}
	return r.hub.Patch(ctx, clusters.At("", m.Name), m.ResourceVersion, body)
}

// retryOnRace repeats a read and its write while someone else, such as the courier, writes between them.
func retryOnRace(try func() error) error {
	delays := retry.DefaultRetry
	delays.Steps = 20
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(delays, raced, try)
}
