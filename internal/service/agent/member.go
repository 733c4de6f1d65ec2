package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/wake"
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
	// autoscaling says what the member's autoscalers do to an object.
	autoscaling func(object.Key) copies.Autoscaling
	// suspect has the server pinged at once, and end ends the session.
	suspect wake.Signal
	end     context.CancelCauseFunc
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
	return o.Observe(m.autoscaling(o.Ref.Key()))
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
