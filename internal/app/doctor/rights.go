package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// placedKinds has, for each kind that is placed on a member, the namespace of one such object.
type placedKinds map[object.Kind]string

func kindOf(o gjson.Result) object.Kind {
	return schema.FromAPIVersionAndKind(o.Get("apiVersion").Str, o.Get("kind").Str).GroupKind()
}

// placements returns the kinds that are placed on each member. An envelope counts as the object in it.
func (h *hub) placements(ctx context.Context) (map[string]placedKinds, error) {
	var failures []error
	wrapped := map[string]object.Kind{} // By the envelope's UID.
	for _, kind := range []object.Kind{api.Envelope, api.ClusterEnvelope} {
		failures = append(failures, h.each(ctx, kind, func(o gjson.Result) {
			wrapped[strings.Clone(o.Get("metadata.uid").Str)] = kindOf(o.Get("spec.object"))
		}))
	}
	placed := map[string]placedKinds{}
	for _, scope := range api.Scopes {
		failures = append(failures, h.each(ctx, scope.Binding, func(binding gjson.Result) {
			template := binding.Get("spec.resource")
			kind := cmp.Or(wrapped[template.Get("uid").Str], kindOf(template))
			names := binding.Get("[spec.clusters.#.name,spec.requiredBy.#.clusters.#.name]|@flatten:{\"deep\":true}")
			for _, name := range names.Array() {
				if placed[name.Str] == nil {
					placed[name.Str] = placedKinds{}
				}
				placed[name.Str][kind] = template.Get("namespace").Str
			}
		}))
	}
	return placed, errors.Join(failures...)
}

// A right is one verb on a resource, in a namespace or in all.
type right = authorizationv1.ResourceAttributes

// neededRights lists what delivery needs in the member. It leaves out the kinds that the member does not serve.
func (m *member) neededRights() []right {
	var rights []right
	need := func(resource schema.GroupResource, namespace string, verbs ...string) {
		for _, verb := range verbs {
			rights = append(rights, right{Verb: verb, Group: resource.Group, Resource: resource.Resource, Namespace: namespace})
		}
	}
	need(schema.GroupResource{Group: "autoscaling", Resource: "horizontalpodautoscalers"}, "", "list", "watch")
	placed := placedKinds{api.Namespace: ""}
	maps.Copy(placed, m.placed)
	for _, served := range m.cluster.Status.APIEnablements {
		for _, r := range served.Resources {
			kind := schema.FromAPIVersionAndKind(served.GroupVersion, r.Kind).GroupKind()
			if namespace, isPlaced := placed[kind]; isPlaced {
				delete(placed, kind) // Other versions have the same rights.
				resource := schema.GroupResource{Group: kind.Group, Resource: r.Name}
				need(resource, "", "list", "watch")
				need(resource, namespace, "get", "create", "update", "patch", "delete")
			}
		}
	}
	return rights
}

// checkRights asks the member what the credentials may do. Such a review is not stored.
func (m *member) checkRights(ctx context.Context, config *rest.Config) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	config.QPS = -1
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	may := func(r right) (bool, error) {
		body, err := json.Marshal(authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &r},
		})
		if err != nil {
			return false, err
		}
		answer, err := client.RESTClient().Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").
			SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Raw()
		return gjson.GetBytes(answer, "status.allowed").Bool(), err
	}
	if all, err := may(right{Verb: "*", Group: "*", Resource: "*"}); all || err != nil {
		return err
	}
	lacking := map[string][]string{}
	for _, r := range m.neededRights() {
		allowed, err := may(r)
		if err != nil {
			return err
		}
		resource := schema.GroupResource{Group: r.Group, Resource: r.Resource}.String()
		if !allowed && !slices.Contains(lacking[resource], r.Verb) {
			lacking[resource] = append(lacking[resource], r.Verb)
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(lacking)) {
		m.add(Error, "rights", fmt.Sprintf("its credentials may not %s %s", strings.Join(lacking[resource], ", "), resource),
			"grant that in the member, with a ClusterRole and a ClusterRoleBinding")
	}
	return nil
}
