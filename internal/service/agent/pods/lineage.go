package pods

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/object"
)

// An identity names one object in the member. Another of the same name has another UID.
type identity struct {
	key object.Key
	uid string
}

// referenced reads an owner reference or an Event's involvedObject.
func referenced(reference gjson.Result, namespace string) identity {
	gvk := schema.FromAPIVersionAndKind(reference.Get("apiVersion").Str, reference.Get("kind").Str)
	kind := object.Kind{Group: strings.Clone(gvk.Group), Kind: strings.Clone(gvk.Kind)}
	key := object.Key{Kind: kind, Namespace: namespace, Name: strings.Clone(reference.Get("name").Str)}
	return identity{key, strings.Clone(reference.Get("uid").Str)}
}

// ownersOf returns the owners that an object in a namespace names.
func ownersOf(metadata gjson.Result, namespace string) (owners []identity) {
	for _, reference := range metadata.Get("ownerReferences").Array() {
		owners = append(owners, referenced(reference, namespace))
	}
	return owners
}

const (
	// mostAncestors ends a walk through owners that never ends.
	mostAncestors = 16
	// remembered is how many objects' owners are kept, and fresh for how long. An object can be orphaned or adopted.
	remembered, fresh = 8192, time.Minute
	// getsBeforeList is how many objects of one kind and namespace are read one by one, before all are listed.
	getsBeforeList = 4
)

// A lineage follows owner references, by reading the owners' metadata. It is for one goroutine.
type lineage struct {
	member Member
	// requests leaves most of the member's rate limit to delivery.
	requests *rate.Limiter

	// owners is by UID. It and gets are emptied once they are no longer fresh.
	owners  *simplelru.LRU[string, []identity]
	gets    map[object.Key]int
	emptied time.Time
}

func newRequestLimit() *rate.Limiter { return rate.NewLimiter(10, 40) }

func newLineage(member Member, requests *rate.Limiter) *lineage {
	owners, _ := simplelru.NewLRU[string, []identity](remembered, nil) // Only a size below one fails.
	return &lineage{member: member, requests: requests, owners: owners}
}

// walk returns an object, which has these owners, and its ancestors. It does not look beyond one for which stop is
// true. With an error, it returns those that it has found.
func (l *lineage) walk(
	ctx context.Context, from identity, owners []identity, stop func(identity) bool,
) ([]identity, error) {
	found, served := []identity{from}, l.member.Served()
	if stop(from) {
		return found, nil
	}
	var failure error
	for queue := slices.Clone(owners); len(queue) > 0 && len(found) <= mostAncestors; queue = queue[1:] {
		next := queue[0]
		kind, known := served.Find(next.key.Kind)
		if !kind.Namespaced {
			next.key.Namespace = ""
		}
		if !known || slices.Contains(found, next) {
			continue
		}
		found = append(found, next)
		if !stop(next) {
			above, err := l.lookUp(ctx, next)
			queue, failure = append(queue, above...), errors.Join(failure, err)
		}
	}
	return found, failure
}

// descends reports whether an object, which has these owners, is a copy or descends from it.
func (l *lineage) descends(ctx context.Context, o identity, owners []identity, from identity) (bool, error) {
	found, err := l.walk(ctx, o, owners, func(ancestor identity) bool { return ancestor == from })
	if slices.Contains(found, from) {
		return true, nil
	}
	return false, err
}

// lookUp returns an object's owners. One that is gone, or that the agent may not read, has none.
func (l *lineage) lookUp(ctx context.Context, o identity) ([]identity, error) {
	if time.Since(l.emptied) > fresh {
		l.owners.Purge()
		l.gets, l.emptied = map[object.Key]int{}, time.Now()
	}
	if owners, known := l.owners.Get(o.uid); known {
		return owners, nil
	}
	kind, served := l.member.Served().Find(o.key.Kind)
	if !served || o.key.Name == "" {
		return nil, nil
	}
	if err := l.requests.Wait(ctx); err != nil {
		return nil, err
	}
	namespace := o.key.Namespace
	if !kind.Namespaced {
		namespace = ""
	}
	err := l.read(ctx, kind.Collection.At(namespace, o.key.Name))
	if err != nil && !errors.Is(err, kube.ErrAbsent) && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return nil, err
	}
	owners, _ := l.owners.Get(o.uid)
	l.owners.Add(o.uid, owners)
	return owners, nil
}

// read notes the owners of an object and, if many like it are asked for, of all those.
func (l *lineage) read(ctx context.Context, ref *object.Ref) error {
	note := func(raw []byte) error {
		metadata := gjson.GetBytes(raw, "metadata")
		l.owners.Add(strings.Clone(metadata.Get("uid").Str), ownersOf(metadata, ref.GetNamespace()))
		return nil
	}
	collection := ref.At(ref.GetNamespace(), "")
	l.gets[collection.Key()]++
	if l.gets[collection.Key()] == getsBeforeList {
		// If this fails, the objects are still read one by one.
		_, _ = l.member.Client.List(ctx, kube.Query{Collection: collection, MetadataOnly: true}, note)
	}
	raw, err := l.member.Client.GetMetadata(ctx, ref)
	if err != nil {
		return err
	}
	return note(raw)
}
