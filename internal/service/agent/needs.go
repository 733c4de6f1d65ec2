package agent

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/agent/copies"
)

// complete gets the object to apply, unless a dependency that the hub has is missing in the member.
func (t *task) complete(ctx context.Context) error {
	lacking, err := t.lackingNeeds(ctx)
	if err != nil {
		return err
	}
	if len(lacking) == 0 && len(t.work.GetBody()) > 0 {
		t.body = t.work.GetBody()
		return nil
	}
	completion, err := t.hub.Complete(ctx, t.decision, lacking)
	if err != nil {
		return err
	}
	for _, ref := range completion.Needs {
		if there, err := t.arrived(ctx, ref); err != nil {
			return err
		} else if !there {
			wait := waitingFor(api.Title(ref.Key()))
			wait.Obstacle = event.WorkResult_OBSTACLE_DEPENDENCY
			return wait
		}
	}
	t.body = completion.Body
	return nil
}

// lackingNeeds returns the named needs that the member does not have, and those that only the hub's side can name.
func (t *task) lackingNeeds(ctx context.Context) (lacking []*event.Prerequisite, err error) {
	if t.work.GetSeenDigest() == t.work.GetDigest() {
		return nil, nil // A repair needs nothing that the copy did not have before.
	}
	for _, need := range t.work.GetNeeds() {
		there := false
		if need.GetRef().GetName() != "" {
			there, err = t.arrived(ctx, need.GetRef())
		}
		if err != nil {
			return nil, err
		}
		if !there {
			lacking = append(lacking, need)
		}
	}
	return lacking, nil
}

// arrived reports whether the member has such an object, whoever made it. One that may not be read is not waited for.
func (t *task) arrived(ctx context.Context, ref *object.Ref) (bool, error) {
	if _, known := t.cache.lookUp(ref.Key()); known || ref.Key() == t.ref.Key() {
		return true, nil
	}
	kind, served := t.discovery.served().Find(ref.GroupKind())
	if !served {
		return false, nil
	}
	switch _, err := t.member.Get(ctx, kind.Collection.At(ref.GetNamespace(), ref.GetName())); {
	case err == nil, apierrors.IsForbidden(err):
		return true, nil
	case errors.Is(err, kube.ErrAbsent), apierrors.IsNotFound(err):
		return false, nil
	default:
		return false, err
	}
}

// awaitEdits returns an error if the work brings an edit of the template to have, which may be nil, while the member's
// copy of a dependency is behind the hub. The hub is asked, since the log may show the two edits in either order.
func (t *task) awaitEdits(ctx context.Context, have *copies.Object) error {
	options := t.work.GetOptions()
	if !have.Listed() || have.Mark.Digest == t.work.GetDigest() || have.Mark.Source == options.GetSource() ||
		options.GetOrdered() {
		return nil
	}
	// What is missing, or is not a copy that follows its template, has no edit to wait for.
	needs := slices.DeleteFunc(slices.Clone(t.work.GetNeeds()), func(need *event.Prerequisite) bool {
		copied, known := t.cache.lookUp(need.GetRef().Key())
		return need.GetRef().GetName() != "" && (!known || copied.source == "")
	})
	if len(needs) == 0 {
		return nil
	}
	sources, err := t.hub.Sources(ctx, t.decision, needs)
	if err != nil {
		return err
	}
	for _, source := range sources {
		if behind, err := t.isBehind(ctx, source); err != nil {
			return err
		} else if behind {
			wait := waitingFor("the last edit of " + api.Title(source.Key))
			// Only a wait that may be part of a cycle has to time out.
			if t.work.GetOptions().GetNeeded() {
				wait.Obstacle = event.WorkResult_OBSTACLE_DEPENDENCY
			}
			return wait
		}
	}
	return nil
}

// isBehind reports whether the copy of a dependency may lack an edit that was made before the subject's.
func (t *task) isBehind(ctx context.Context, source transport.Source) (bool, error) {
	copied, known := t.cache.lookUp(source.Key)
	ref := t.cache.refOf(source.Key)
	if !known || ref == nil || source.Key == t.ref.Key() || copied.source == "" || copied.source == source.Digest {
		return false, nil
	}
	// One that is edited without a pause never has the hub's last version.
	o, err := t.member.get(ctx, ref)
	if err != nil || !o.Listed() {
		return false, err
	}
	editedLater := kube.Older(t.decision.GetSubject().GetResourceVersion(), o.Mark.SourceVersion)
	return o.Mark.Source != source.Digest && !editedLater, nil
}
