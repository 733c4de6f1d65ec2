package courier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/copies"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// errOccupied says that deleting a Namespace or a CRD would take with it what is not Swell's to delete.
var errOccupied = errors.New("it holds what Swell may not delete")

// deletable reports whether a copy may be deleted, and not just released.
//
// A Namespace or a CRD takes its objects with it. So it waits until Swell's own have been removed,
// each for its own cause and through the brake, and it stays if it holds anyone else's.
func (s *session) deletable(ctx context.Context, o *copies.Object) (bool, error) {
	var holds func(object.Key) bool
	var err error
	switch kind := o.Ref.GroupKind(); {
	case o.Kept():
		return false, nil
	case o.Deleting:
		return true, nil
	case kind == api.Namespace:
		holds = func(key object.Key) bool { return key.Namespace == o.Ref.GetName() }
	case kind == event.CRDs.GroupKind():
		holds = func(key object.Key) bool { return key.Kind == definedBy(o) }
	default:
		return true, nil
	}
	if inside, found := s.ledger.firstRemovable(holds); found {
		return false, waitingFor("the removal of " + api.Title(inside))
	}
	if err = s.discover(ctx); err == nil {
		err = s.searchContents(ctx, o)
	}
	if errors.Is(err, errOccupied) || apierrors.IsForbidden(err) {
		slog.Info("a copy is left in its member", "cluster", s.name, "object", o.Ref.Key(), "reason", err)
		return false, nil
	}
	return err == nil, err
}

func definedBy(crd *copies.Object) object.Kind {
	return object.Kind{Group: gjson.GetBytes(crd.Raw, "spec.group").Str, Kind: gjson.GetBytes(crd.Raw, "spec.names.kind").Str}
}

// searchContents returns errOccupied also where it cannot tell.
func (s *session) searchContents(ctx context.Context, o *copies.Object) error {
	served := s.found.Load().served
	var collections []*object.Ref
	if o.Ref.GroupKind() == api.Namespace {
		if len(served.FailedGroups) > 0 {
			return fmt.Errorf("%w, for all that is known of %s", errOccupied, served.FailedGroups[0])
		}
		for _, kind := range served.Kinds {
			if kind.Namespaced && !isEvent(kind.Collection.GroupKind()) {
				collections = append(collections, kind.Collection.At(o.Ref.GetName(), ""))
			}
		}
	} else if kind, found := served.Find(definedBy(o)); found {
		collections = append(collections, kind.Collection)
	} else if gjson.GetBytes(o.Raw, `status.conditions.#(type=="Established").status`).Str == "True" {
		return fmt.Errorf("%w, for all that is known of a kind that is not served", errOccupied)
	}

	var own atomic.Pointer[object.Ref]
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listers)
	for _, collection := range collections {
		group.Go(func() error {
			_, err := s.client.List(ctx, kube.Query{Collection: collection, MetadataOnly: true}, func(raw []byte) error {
				switch inside := s.read(collection, raw); {
				case inside.Deleting:
				case inside.Listed() && !inside.Kept():
					own.Store(inside.Ref)
				case inside.Mark != nil || collection.GetNamespace() == "" || !incidental(inside, served):
					return fmt.Errorf("%w: %s", errOccupied, api.Title(inside.Ref.Key()))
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

// furniture is what clusters put into every namespace, by kind.
var furniture = map[string][]string{
	"ServiceAccount": {"default"},
	"ConfigMap":      {"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert"},
}

// incidental reports whether an object in a namespace was made by the cluster itself, or stands and falls with another there.
func incidental(o *copies.Object, served kube.Served) bool {
	meta := gjson.GetBytes(o.Raw, "metadata")
	switch kind := o.Ref.GroupKind().String(); {
	case slices.Contains(furniture[kind], o.Ref.GetName()), kind == "Lease.coordination.k8s.io":
		return true
	case kind == "Endpoints":
		return o.Labelled || meta.Get(`labels.endpoints\.kubernetes\.io/managed-by`).Exists()
	case kind == "Secret" && meta.Get(`annotations.kubernetes\.io/service-account\.name`).Str == "default":
		return true
	}
	owners := meta.Get("ownerReferences").Array()
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner gjson.Result) bool {
		kind, found := served.Find(schema.FromAPIVersionAndKind(owner.Get("apiVersion").Str, owner.Get("kind").Str).GroupKind())
		return found && !kind.Namespaced
	})
}
