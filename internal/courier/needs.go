package courier

import (
	"context"
	"errors"
	"log/slog"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// longestWait ends the wait of objects that need each other, or something that will never be sent.
const longestWait = 5 * time.Minute

// waits knows since when each object has waited for its prerequisites.
type waits struct {
	since *lru.Cache[object.Key, wait]
	limit time.Duration
}

type wait struct {
	template string
	began    time.Time
}

func newWaits() *waits {
	since, _ := lru.New[object.Key, wait](1 << 17) // Only a size below one fails.
	return &waits{since: since, limit: longestWait}
}

// over begins a wait unless there is one, and reports whether it has lasted long enough.
func (w *waits) over(key object.Key, template string) bool {
	current, ok := w.since.Get(key)
	if !ok || current.template != template {
		current = wait{template, time.Now()}
		w.since.Add(key, current)
	}
	return time.Since(current.began) >= w.limit
}

func (w *waits) end(key object.Key) { w.since.Remove(key) }

// awaitNeeds names the first prerequisite that the hub has and the member lacks.
func (t *task) awaitNeeds(ctx context.Context) error {
	for _, need := range t.work.GetNeeds() {
		missing, err := t.missing(ctx, need)
		switch {
		case err != nil && !apierrors.IsForbidden(err):
			return err
		case missing == nil:
		case t.waits.over(t.ref.Key(), t.decision.GetSubject().GetUid()):
			slog.Debug("a prerequisite is no longer waited for", "cluster", t.name, "object", t.ref.Key(), "prerequisite", missing.Key())
			return nil
		default:
			return waitingFor(api.Title(missing.Key()))
		}
	}
	return nil
}

func (t *task) missing(ctx context.Context, need *event.Prerequisite) (*object.Ref, error) {
	ref := need.GetRef()
	if ref.GetResource() == "" {
		return nil, nil // The hub does not serve the kind.
	}
	if ref.GetName() != "" {
		if there, err := t.arrived(ctx, ref); there || err != nil {
			return nil, err
		}
		if _, err := t.hub.Get(ctx, ref); err != nil {
			return nil, unlessNotFound(err)
		}
		return ref, nil
	}
	var selected []object.Key
	_, err := t.hub.List(ctx, kube.Query{Collection: ref, Labels: need.GetSelector(), MetadataOnly: true}, func(raw []byte) error {
		selected = append(selected, kube.KeyOf(ref, raw))
		return nil
	})
	for _, key := range selected {
		one := ref.At(key.Namespace, key.Name)
		if there, err := t.arrived(ctx, one); err != nil {
			return nil, err
		} else if !there {
			return one, nil
		}
	}
	return nil, unlessNotFound(err)
}

// arrived reports whether the member has such an object, whoever made it.
func (t *task) arrived(ctx context.Context, ref *object.Ref) (bool, error) {
	if _, known := t.ledger.lookUp(ref.Key()); known || ref.Key() == t.ref.Key() {
		return true, nil
	}
	kind, served := t.found.Load().served.Find(ref.GroupKind())
	if !served {
		return false, nil
	}
	_, err := t.client.Get(ctx, kind.Collection.At(ref.GetNamespace(), ref.GetName()))
	return err == nil, unlessNotFound(err)
}

func unlessNotFound(err error) error {
	if errors.Is(err, kube.ErrAbsent) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
