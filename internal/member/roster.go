// Package member joins clusters to a hub, unjoins them and approves their removals. It writes only
// to the hub, where couriers find what it wrote, so none need be running.
package member

import (
	"context"
	"encoding/json"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/bare"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// Namespace holds the members' Secrets, each under its member's name. Nothing in it is ever propagated.
const Namespace = "karmada-cluster"

var (
	clusters   = &object.Ref{Group: api.Cluster.Group, Version: "v1alpha1", Kind: api.Cluster.Kind, Resource: "clusters"}
	secrets    = &object.Ref{Version: "v1", Kind: "Secret", Resource: "secrets"}
	namespaces = &object.Ref{Version: "v1", Kind: "Namespace", Resource: "namespaces"}
)

// A Roster is the Clusters of a hub.
type Roster struct{ hub *kube.Client }

// Open refuses a hub whose Clusters are not Swell's.
func Open(ctx context.Context, hub *kube.Client) (*Roster, error) {
	served, err := hub.Discover(ctx)
	if err != nil {
		return nil, err
	}
	return &Roster{hub}, bare.CheckKarmada(ctx, hub, served)
}

// List returns every member, by name.
func (r *Roster) List(ctx context.Context) (all []*api.Member, err error) {
	_, err = r.hub.List(ctx, kube.Query{Collection: clusters}, func(raw []byte) error {
		m, err := api.ParseMember(raw)
		all = append(all, m)
		return err
	})
	return all, err
}

// get returns nil for a name that is no member's.
func (r *Roster) get(ctx context.Context, name string) (*api.Member, error) {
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
		Labels      map[string]string  `json:"labels,omitempty"`
		Annotations map[string]*string `json:"annotations,omitempty"`
		Finalizers  *[]string          `json:"finalizers,omitempty"`
	} `json:"metadata"`
	Spec json.RawMessage `json:"spec,omitempty"`
}

func (r *Roster) patch(ctx context.Context, m *api.Member, p patch) (kube.Written, error) {
	body, err := json.Marshal(p)
	if err != nil {
		return kube.Written{}, err
	}
	return r.hub.Patch(ctx, clusters.At("", m.Name), m.ResourceVersion, body)
}

// persist repeats a read and its write while someone else, such as the courier, writes between them.
func persist(try func() error) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 20
	return retry.OnError(backoff, func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }, try)
}
