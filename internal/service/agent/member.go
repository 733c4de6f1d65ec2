package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/agent/copies"
)

// A member is the cluster's API server. It tells this hub's copies from other objects, and notices when the server
// is gone.
type member struct {
	*kube.Client
	hubID      string
	formerHubs []string
	namespaces []string
	originals  *Originals
	// autoscaling says what the member's autoscalers do to an object.
	autoscaling func(object.Key) copies.Autoscaling
	// suspect has the server pinged at once, and end ends the session.
	suspect wake.Signal
	end     context.CancelCauseFunc

	doubts doubts
}

func (m *member) read(collection *object.Ref, raw []byte) *copies.Object {
	return copies.Read(collection, raw, m.hubID, m.formerHubs...)
}

// get returns nil for an object that does not exist.
func (m *member) get(ctx context.Context, ref *object.Ref) (*copies.Object, error) {
	raw, err := m.Get(ctx, ref)
	if errors.Is(err, kube.ErrAbsent) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read it in the member: %w", err)
	}
	return m.read(ref, raw), nil
}

func (m *member) observe(o *copies.Object) *event.ObservedCopy {
	observed := o.Observe(m.autoscaling(o.Ref.Key()))
	m.originals.see(o, observed)
	return observed
}

// within returns the parts of a collection that the agent may read: the whole, or one for each of its namespaces.
func (m *member) within(collection *object.Ref, namespaced bool) (parts []*object.Ref) {
	if m.namespaces == nil {
		return []*object.Ref{collection}
	}
	for _, namespace := range m.namespaces {
		if namespaced {
			parts = append(parts, collection.At(namespace, ""))
		}
	}
	return parts
}

// checkReach returns an error for an object outside the agent's namespaces.
func (m *member) checkReach(key object.Key) error {
	if m.namespaces == nil || slices.Contains(m.namespaces, key.Namespace) {
		return nil
	}
	// Every member is sent every Namespace, and a conflict over one is no failure.
	result := event.WorkResult_RESULT_FAILED
	if key.Kind == api.Namespace {
		result = event.WorkResult_RESULT_CONFLICT
	}
	return &transport.DeclinedError{
		Result: result, Message: "the member's agent is limited to the namespaces " + strings.Join(m.namespaces, ", "),
	}
}

func (m *member) ping(ctx context.Context) error { return transport.Ping(ctx, m.Client) }

// probe returns when the member has missed two pings in a row.
func (m *member) probe(ctx context.Context) error {
	const interval, pause = 5 * time.Second, 500 * time.Millisecond
	for m.suspect.Await(ctx, interval) {
		if err := m.ping(ctx); err != nil {
			backoff.Sleep(ctx, pause)
			if err := m.ping(ctx); err != nil {
				return transport.Unavailable(err)
			}
		}
		backoff.Sleep(ctx, pause)
	}
	return context.Cause(ctx)
}

// noteError acts on what any request's error, which may be nil, says of the member as a whole.
func (m *member) noteError(err error) {
	if errors.Is(err, kube.ErrRewound) {
		m.end(err)
	} else if kube.Unreachable(err) || apierrors.IsUnauthorized(err) {
		m.suspect.Raise()
	}
}
