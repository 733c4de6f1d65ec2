package transport

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
)

// The reasons of a Cluster's Ready condition. The first three are Karmada's.
const (
	ReasonReady       = "ClusterReady"
	ReasonNotReady    = "ClusterNotReady"
	ReasonUnreachable = "ClusterNotReachable"
	ReasonCredentials = "BadCredentials"
	ReasonRefused     = "ClusterRefused"
)

// An UnavailableError says why a member can get no work.
type UnavailableError struct {
	Reason string
	Err    error
}

var ownPort = regexp.MustCompile(`\S+->`)

// WithoutOwnPort takes the caller's address out of a network error. It differs with each attempt, and would have the
// same error written as often.
func WithoutOwnPort(text string) string { return ownPort.ReplaceAllString(text, "") }

func (u *UnavailableError) Error() string { return Brief(WithoutOwnPort(u.Err.Error())) }

// Unavailable explains an error from a member's API server.
func Unavailable(err error) error {
	var answer apierrors.APIStatus
	switch {
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return &UnavailableError{ReasonCredentials, fmt.Errorf("the member refuses the credentials: %w", err)}
	case errors.As(err, &answer):
		why := fmt.Errorf("the member is not ready: it answers %d", answer.Status().Code)
		return &UnavailableError{ReasonNotReady, why}
	}
	return &UnavailableError{ReasonUnreachable, fmt.Errorf("the member does not answer: %w", err)}
}

// A DeclinedError ends a work that has not failed, with a result of its own.
type DeclinedError struct {
	Result   event.WorkResult_Result
	Obstacle event.WorkResult_Obstacle
	Message  string
}

func (d *DeclinedError) Error() string { return d.Message }

// ErrPaused is Confirm's answer while nothing may be written.
var ErrPaused error = &DeclinedError{
	Result: event.WorkResult_RESULT_STALE, Message: "writing is paused, or NATS is away",
}

// IsTransient reports whether err is a race, an outage or a request to slow down, so that a later try may succeed.
func IsTransient(err error) bool {
	return errors.Is(err, kube.ErrStale) || errors.Is(err, kube.ErrAbsent) || errors.Is(err, ErrPaused) ||
		errors.Is(err, context.DeadlineExceeded) || kube.Unreachable(err) || apierrors.IsNotFound(err) ||
		apierrors.IsConflict(err) || apierrors.IsTooManyRequests(err) || apierrors.IsUnauthorized(err)
}

// ResultOf returns the report of a work that ended with err, which may be nil.
func ResultOf(order event.Order, err error) *event.Report {
	r := &event.WorkResult{Position: order.GetPosition(), Decision: order.Sequence, Digest: order.GetWork().GetDigest()}
	switch declined, ok := errors.AsType[*DeclinedError](err); {
	case err == nil:
		r.Result = event.WorkResult_RESULT_DONE
	case ok:
		r.Result, r.Obstacle = declined.Result, declined.Obstacle
	case IsTransient(err):
		r.Result, r.Obstacle = event.WorkResult_RESULT_STALE, event.WorkResult_OBSTACLE_TRANSIENT
	default:
		r.Result = event.WorkResult_RESULT_FAILED
	}
	if err != nil {
		r.Message = Brief(err.Error())
	}
	return &event.Report{Ref: order.GetSubject().GetRef(), WorkResult: r}
}

// ErrorOf undoes ResultOf. A result that no agent gives counts as a failure.
func ErrorOf(r *event.WorkResult) error {
	switch r.GetResult() {
	case event.WorkResult_RESULT_DONE:
		return nil
	case event.WorkResult_RESULT_STALE, event.WorkResult_RESULT_WAITING, event.WorkResult_RESULT_CONFLICT:
		return &DeclinedError{r.GetResult(), r.GetObstacle(), r.GetMessage()}
	default:
		return &DeclinedError{event.WorkResult_RESULT_FAILED, r.GetObstacle(), r.GetMessage()}
	}
}

// Brief makes any text fit for a message or a condition.
func Brief(text string) string {
	const longest = 2 << 10
	return strings.ToValidUTF8(text[:min(len(text), longest)], "?")
}

// DescribeUnread says what Status.Unread means; "" if it is empty.
func DescribeUnread(unread []string) string {
	if len(unread) == 0 {
		return ""
	}
	return Brief(fmt.Sprintf("copies are not known of the kinds that cannot be listed (%d): %s",
		len(unread), strings.Join(unread, ", ")))
}

// Ping returns an error unless a member says within five seconds that it is ready.
func Ping(ctx context.Context, member *kube.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return member.Ping(ctx)
}
