package takeover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A Removal says what Uninstall did, or would do.
type Removal struct {
	// Cleaned counts, by kind, the objects that lost marks or finalizers.
	Cleaned map[object.Kind]int
	// Deleted are Swell's own objects.
	Deleted []object.Key
}

// workers is how many objects are cleaned at once.
const workers = 8

func secretAt(key object.Key) *object.Ref {
	return api.Secrets.At(key.Namespace, key.Name)
}

// Uninstall takes Swell's annotations and finalizers off every object, and deletes its own objects. Claims and
// bindings stay. It goes on past a kind that fails, and can be repeated. With dryRun it only counts.
func Uninstall(ctx context.Context, hub *kube.Client, dryRun bool) (Removal, error) {
	u := &uninstaller{hub: hub, dryRun: dryRun, Removal: Removal{Cleaned: map[object.Kind]int{}}}
	served, err := hub.Discover(ctx)
	if err != nil {
		return u.Removal, err
	}
	var failures []error
	for _, group := range served.FailedGroups {
		failures = append(failures, fmt.Errorf("the hub cannot say what kinds %s has", group))
	}
	digestsLeft := slices.Contains(served.FailedGroups, api.ResourceBinding.Group)
	for _, k := range served.Kinds {
		if kind := k.Collection.GroupKind(); kind.Kind == "Event" || kind == works {
			continue
		}
		if err := u.cleanKind(ctx, k.Collection); err != nil {
			failures = append(failures, fmt.Errorf("%v: %w", k.Collection.GroupKind(), err))
			digestsLeft = digestsLeft || api.IsBinding(k.Collection.GroupKind())
		}
	}
	if failures == nil {
		failures = append(failures, u.delete(ctx, secretAt(api.DigestKey)), u.delete(ctx, secretAt(api.GatewaySecret)))
	}
	// Keep the record while any binding has a digest, or the next start would think that Swell made the bindings.
	// Delete it once none has, or the next takeover would count as already accepted.
	if !digestsLeft {
		failures = append(failures, u.delete(ctx, record))
	}
	return u.Removal, errors.Join(failures...)
}

// Works are many and large, and Swell never writes one.
var works = object.Kind{Group: "work.karmada.io", Kind: "Work"}

type uninstaller struct {
	hub    *kube.Client
	dryRun bool

	mu sync.Mutex
	Removal
}

func (u *uninstaller) cleanKind(ctx context.Context, collection *object.Ref) error {
	orphaned, err := u.orphanedFinalizers(ctx, collection)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	_, err = u.hub.List(ctx, kube.Query{Collection: collection, MetadataOnly: true}, func(raw []byte) error {
		var o metav1.PartialObjectMetadata
		if err := json.Unmarshal(raw, &o); err != nil || cleanupPatch(&o, orphaned) == nil {
			return err
		}
		group.Go(func() error { return u.clean(ctx, collection.At(o.Namespace, o.Name), &o, orphaned) })
		return nil
	})
	if failure := group.Wait(); failure != nil {
		return failure
	}
	return err
}

// orphanedFinalizers returns Karmada's finalizers for a kind whose CRD is Swell's. No Karmada runs there, so nothing
// would remove them after Swell is gone.
func (u *uninstaller) orphanedFinalizers(ctx context.Context, collection *object.Ref) ([]string, error) {
	if kind := collection.GroupKind(); !api.IsBinding(kind) && !api.IsPolicy(kind) {
		return nil, nil
	}
	crd, err := u.get(ctx, (&event.Resource{Ref: collection}).CRD())
	if err != nil || !api.OwnsCRD(crd.Labels, crd.Annotations) {
		return nil, err
	}
	names := []string{api.DependenciesFinalizer}
	for _, scope := range api.Scopes {
		names = append(names, scope.BindingFinalizer, scope.PolicyFinalizer)
	}
	return names, nil
}

func (u *uninstaller) clean(
	ctx context.Context, ref *object.Ref, o *metav1.PartialObjectMetadata, orphaned []string,
) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		if o == nil {
			o, err = u.get(ctx, ref)
			if err != nil {
				return err
			}
		}
		if patch := cleanupPatch(o, orphaned); patch != nil && !u.dryRun {
			_, err = u.hub.Patch(ctx, ref, o.ResourceVersion, patch)
		}
		o = nil
		return err
	})
	if err != nil && !errors.Is(err, kube.ErrAbsent) {
		return fmt.Errorf("%s: %w", ref.Key().Path(), err)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.Cleaned[ref.GroupKind()]++
	return nil
}

// cleanupPatch returns the merge patch that takes Swell's marks off an object; nil if it has none.
// The marks on copies stay, in case the hub is also some hub's member.
func cleanupPatch(o *metav1.PartialObjectMetadata, orphaned []string) []byte {
	var patch struct {
		Metadata struct {
			Annotations map[string]*string `json:"annotations,omitempty"`
			Finalizers  *[]string          `json:"finalizers,omitempty"`
		} `json:"metadata"`
	}
	m := &patch.Metadata
	m.Annotations = map[string]*string{}
	for _, key := range []string{
		api.DigestAnnotation, api.MarksAnnotation, api.LazyAnnotation, api.ApproveAnnotation, api.PurgeAnnotation,
	} {
		if _, ok := o.Annotations[key]; ok {
			m.Annotations[key] = nil
		}
	}
	rest := slices.DeleteFunc(slices.Clone(o.Finalizers), func(f string) bool {
		return strings.HasPrefix(f, "swell.io/") || slices.Contains(orphaned, f)
	})
	if len(rest) < len(o.Finalizers) {
		m.Finalizers = &rest
	} else if len(m.Annotations) == 0 {
		return nil
	}
	text, _ := json.Marshal(patch) // Strings cannot fail.
	return text
}

func (u *uninstaller) delete(ctx context.Context, ref *object.Ref) error {
	o, err := u.get(ctx, ref)
	if err == nil && !u.dryRun {
		err = u.hub.Delete(ctx, ref, string(o.UID), o.ResourceVersion)
	}
	switch {
	case errors.Is(err, kube.ErrAbsent), apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return fmt.Errorf("%s: %w", api.Title(ref.Key()), err)
	}
	u.Deleted = append(u.Deleted, ref.Key())
	return nil
}

func (u *uninstaller) get(ctx context.Context, ref *object.Ref) (*metav1.PartialObjectMetadata, error) {
	o := &metav1.PartialObjectMetadata{}
	raw, err := u.hub.Get(ctx, ref)
	if err == nil {
		err = json.Unmarshal(raw, o)
	}
	return o, err
}
