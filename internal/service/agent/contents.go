package agent

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/agent/copies"
)

// occupied says that deleting a Namespace or a CRD would delete what is not Swell's to delete. The core then
// releases it.
func occupied(why string) error {
	return &transport.DeclinedError{
		Result: event.WorkResult_RESULT_WAITING, Obstacle: event.WorkResult_OBSTACLE_OCCUPIED, Message: why,
	}
}

// checkEmpty returns an error if deleting a copy would delete other objects with it, as with a Namespace or a CRD.
// Swell's own copies in it have to go first, each for its own cause and through the brake.
func (w *worker) checkEmpty(ctx context.Context, o *copies.Object) error {
	var contains func(object.Key) bool
	switch kind := o.Ref.GroupKind(); {
	case o.Deleting:
		return nil
	case kind == api.Namespace:
		contains = func(key object.Key) bool { return key.Namespace == o.Ref.GetName() }
	case kind == event.CRDs.GroupKind():
		defined := definedBy(o)
		contains = func(key object.Key) bool { return key.Kind == defined }
	default:
		return nil
	}
	if inside, found := w.cache.firstRemovable(contains); found {
		return waitingFor("the removal of " + api.Title(inside))
	}
	err := w.discovery.refresh(ctx)
	if err == nil {
		err = w.searchContents(ctx, o)
	}
	if apierrors.IsForbidden(err) {
		return occupied("Swell may not list all that it contains")
	}
	return err
}

func definedBy(crd *copies.Object) object.Kind {
	spec := gjson.GetBytes(crd.Raw, "spec")
	return object.Kind{Group: spec.Get("group").Str, Kind: spec.Get("names.kind").Str}
}

// searchContents lists what a Namespace or a CRD contains. What cannot be listed counts as occupied.
func (w *worker) searchContents(ctx context.Context, o *copies.Object) error {
	served := w.discovery.served()
	var collections []*object.Ref
	if o.Ref.GroupKind() == api.Namespace {
		if len(served.FailedGroups) > 0 {
			return occupied("it may contain objects of the API group " + served.FailedGroups[0] + ", which does not answer")
		}
		for _, kind := range served.Kinds {
			if kind.Namespaced && !isEvent(kind.Collection.GroupKind()) {
				collections = append(collections, kind.Collection.At(o.Ref.GetName(), ""))
			}
		}
	} else if kind, found := served.Find(definedBy(o)); found {
		collections = append(collections, kind.Collection)
	} else if gjson.GetBytes(o.Raw, `status.conditions.#(type=="Established").status`).Str == "True" {
		return occupied("it may have objects, and its kind is not served")
	}

	var own atomic.Pointer[object.Ref]
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listers)
	for _, collection := range collections {
		group.Go(func() error {
			_, err := w.member.List(ctx, kube.Query{Collection: collection, MetadataOnly: true}, func(raw []byte) error {
				switch inside := w.member.read(collection, raw); {
				case inside.Deleting:
				case inside.Listed() && !inside.Kept():
					own.Store(inside.Ref)
				case inside.Mark != nil || collection.GetNamespace() == "" || !incidental(inside, served):
					return occupied("it contains " + api.Title(inside.Ref.Key()) + ", which Swell may not delete")
				}
				return nil
			})
			return err
		})
	}
	if err := group.Wait(); err != nil || own.Load() == nil {
		return err
	}
	return waitingFor("the removal of " + api.Title(own.Load().Key()))
}

// defaultObjects are what clusters put into every namespace, by kind.
var defaultObjects = map[string][]string{
	"ServiceAccount": {"default"},
	"ConfigMap":      {"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert"},
}

// incidental reports whether an object in a namespace was made by the cluster itself, or is owned by another there.
func incidental(o *copies.Object, served kube.Served) bool {
	meta := gjson.GetBytes(o.Raw, "metadata")
	switch kind := o.Ref.GroupKind().String(); {
	case slices.Contains(defaultObjects[kind], o.Ref.GetName()), kind == "Lease.coordination.k8s.io":
		return true
	case kind == "Endpoints":
		return o.Labelled || meta.Get(`labels.endpoints\.kubernetes\.io/managed-by`).Exists()
	case kind == "Secret" && meta.Get(`annotations.kubernetes\.io/service-account\.name`).Str == "default":
		return true
	}
	owners := meta.Get("ownerReferences").Array()
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner gjson.Result) bool {
		gvk := schema.FromAPIVersionAndKind(owner.Get("apiVersion").Str, owner.Get("kind").Str)
		kind, found := served.Find(gvk.GroupKind())
		return found && !kind.Namespaced
	})
}
