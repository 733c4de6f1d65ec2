package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// A Kind is one that the server can list and watch.
type Kind struct {
	// Collection has the most preferred of the versions.
	Collection *object.Ref
	Versions   []string
	Namespaced bool
	ShortNames []string
	// HasStatus says that it has the status subresource.
	HasStatus bool
}

// Served is what discovery found.
type Served struct {
	Kinds []Kind
	// FailedGroups are the API groups whose discovery failed, in one version or in all.
	FailedGroups []string
}

// Discover asks the server for its kinds. Its error says what to do about it.
func (c *Client) Discover(ctx context.Context) (Served, error) {
	var served Served
	groups, lists, err := discovery.ServerGroupsAndResourcesWithContext(ctx, c.discovery)
	switch failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err); {
	case partial:
		for gv := range failed {
			served.FailedGroups = append(served.FailedGroups, gv.Group)
		}
		slices.Sort(served.FailedGroups)
		served.FailedGroups = slices.Compact(served.FailedGroups)
	case err != nil && c.member:
		return served, fmt.Errorf("asking for its kinds: %w", err)
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return served, fmt.Errorf(
			"the hub at %s refuses the credentials (%w): check the user in --kubeconfig", c.host, err)
	case err != nil:
		return served, fmt.Errorf(
			"cannot reach the hub at %s (%w): check that it runs, and --kubeconfig", c.host, err)
	}

	resources := map[string][]metav1.APIResource{}
	for _, list := range lists {
		resources[list.GroupVersion] = list.APIResources
	}
	for _, group := range groups {
		served.Kinds = append(served.Kinds, kindsOf(group, resources)...)
	}
	return served, nil
}

func kindsOf(group *metav1.APIGroup, resources map[string][]metav1.APIResource) []Kind {
	var kinds []Kind
	for _, version := range append([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions...) {
		for _, r := range resources[version.GroupVersion] {
			watchable := slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "watch")
			if strings.Contains(r.Name, "/") || !watchable {
				continue
			}
			i := slices.IndexFunc(kinds, func(k Kind) bool { return k.Collection.GetKind() == r.Kind })
			if i < 0 {
				i, kinds = len(kinds), append(kinds, Kind{
					Collection: &object.Ref{
						Group: group.Name, Version: version.Version, Kind: r.Kind, Resource: r.Name,
					},
					Namespaced: r.Namespaced, ShortNames: r.ShortNames,
					HasStatus: slices.ContainsFunc(resources[version.GroupVersion], func(sub metav1.APIResource) bool {
						return sub.Name == r.Name+"/status"
					}),
				})
			}
			if !slices.Contains(kinds[i].Versions, version.Version) {
				kinds[i].Versions = append(kinds[i].Versions, version.Version)
			}
		}
	}
	return kinds
}

// Find returns a kind, and whether it is served in any version.
func (s Served) Find(kind object.Kind) (Kind, bool) {
	if i := slices.IndexFunc(s.Kinds, func(k Kind) bool { return k.Collection.GroupKind() == kind }); i >= 0 {
		return s.Kinds[i], true
	}
	return Kind{}, false
}

// In returns the kind's collection in a version; nil if it is not served in that one.
func (k Kind) In(version string) *object.Ref {
	if !slices.Contains(k.Versions, version) {
		return nil
	}
	collection := k.Collection.At("", "")
	collection.Version = version
	return collection
}

// CheckCRDs says what to do if the hub lacks a kind that Swell cannot work without.
func (s Served) CheckCRDs() error {
	var missing []string
	for _, required := range api.Required {
		if _, found := s.Find(required); !found {
			missing = append(missing, required.Kind)
		}
	}
	if missing != nil {
		return fmt.Errorf("the hub has no CRD for %s: run `swell install`, or check that --kubeconfig names the hub",
			strings.Join(missing, ", "))
	}
	return nil
}

// ID tells one hub from another: it is the UID of kube-system, or "" where that may not be read.
func (c *Client) ID(ctx context.Context) (string, error) {
	ref := &object.Ref{Version: "v1", Kind: "Namespace", Resource: "namespaces", Name: metav1.NamespaceSystem}
	raw, err := c.Get(ctx, ref)
	if errors.Is(err, ErrAbsent) || apierrors.IsForbidden(err) {
		return "", nil
	}
	return gjson.GetBytes(raw, "metadata.uid").Str, err
}
