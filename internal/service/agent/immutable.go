package agent

import (
	"context"
	"fmt"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/service/agent/copies"
)

// immutableField matches the ways in which Kubernetes refuses a change of a field. They share no code or cause.
var immutableField = regexp.MustCompile(
	`(?i)immutable|(can ?not|may not|must not) (be )?(change|update|modif)|updates? to .* forbidden`)

// explainRefusal tells the core when a copy of an earlier template, which may be nil, could only be replaced: the
// member refuses to change an immutable field, and would accept the new object.
func (t *task) explainRefusal(ctx context.Context, have *copies.Object, refusal error) error {
	earlier := have.Listed() && have.Mark.Template != t.decision.GetSubject().GetUid()
	if !earlier || !apierrors.IsInvalid(refusal) || !immutableField.MatchString(refusal.Error()) {
		return refusal
	}
	if err := t.member.Validate(ctx, t.ref, t.body); err != nil {
		return fmt.Errorf("an immutable field differs, and the member would not create it anew either: %w", err)
	}
	return &transport.DeclinedError{
		Result: event.WorkResult_RESULT_FAILED, Obstacle: event.WorkResult_OBSTACLE_IMMUTABLE, Message: refusal.Error(),
	}
}
