package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/agent/copies"
)

// An envelope's copy is the object in it. Within the agent that copy goes by its own name, and its mark names the
// envelope. Work and reports go by the envelope's.

// envelope returns the subject's name if it is an envelope; "" if not.
func (t *task) envelope() string {
	if key := t.decision.Key(); api.IsEnvelope(key.Kind) {
		return key.Name
	}
	return ""
}

// reportOf returns the report of a copy, which names its template.
func reportOf(ref *object.Ref, observed *event.ObservedCopy) *event.Report {
	if observed.GetEnvelope() != "" {
		observed = proto.CloneOf(observed)
		observed.Wrapped, ref = ref, event.EnvelopeRef(ref.GetNamespace(), observed.GetEnvelope())
	}
	return &event.Report{Ref: ref, Observed: observed}
}

// unwrap makes the object in the envelope the task's body, and returns a reference to it that lacks the resource.
func (t *task) unwrap(ctx context.Context) (*object.Ref, error) {
	if err := t.complete(ctx); err != nil {
		return nil, err
	}
	wrapped, namespace := gjson.GetBytes(t.body, "spec.object"), t.decision.Key().Namespace
	gvk := schema.FromAPIVersionAndKind(wrapped.Get("apiVersion").Str, wrapped.Get("kind").Str)
	ref := &object.Ref{
		Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind,
		Namespace: namespace, Name: wrapped.Get("metadata.name").Str,
	}
	switch own, seen := wrapped.Get("metadata.namespace").Str, t.work.GetSeenWrapped(); {
	case ref.GroupKind() == object.Secret || api.IsEnvelope(ref.GroupKind()):
		return nil, errors.New("an envelope cannot hold a Secret or another envelope")
	case own != "" && namespace != "" && own != namespace:
		return nil, fmt.Errorf("its object is in the namespace %q, and an Envelope reaches only its own", own)
	case seen != nil && seen.Key() != ref.Key():
		return nil, &transport.DeclinedError{
			Result: event.WorkResult_RESULT_FAILED, Obstacle: event.WorkResult_OBSTACLE_IMMUTABLE,
			Message: "it holds " + api.Title(ref.Key()) + ", and its copy is " + api.Title(seen.Key()),
		}
	}
	body, err := sjson.SetBytes([]byte(wrapped.Raw), "metadata.namespace", namespace)
	if err == nil {
		t.body, err = render.Object(body, nil, nil)
	}
	return ref, err
}

// awaitEnvelope keeps two templates from taking one object from each other. An envelope's copy, where have is one,
// stays that envelope's until it has gone from the hub. Any other copy is taken over in place.
func (t *task) awaitEnvelope(ctx context.Context, have *copies.Object) error {
	if have == nil || have.Mark == nil || have.Mark.Envelope == "" || have.Mark.Envelope == t.envelope() {
		return nil
	}
	rival := event.EnvelopeRef(have.Ref.GetNamespace(), have.Mark.Envelope)
	atHub, err := t.hub.Sources(ctx, t.decision, []*event.Prerequisite{{Ref: rival}})
	if err == nil && len(atHub) > 0 {
		return waitingFor("the deletion of " + api.Title(rival.Key()) + ", which delivers the same object")
	}
	return err
}
