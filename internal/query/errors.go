package query

import (
	"context"
	"errors"

	"github.com/swell-io/swell/internal/query/inspect"
)

// The classes of errors. One of no class is the request's own fault.
var (
	// ErrForbidden marks a refusal by the Authorizer. It says nothing of whether the object exists.
	ErrForbidden = errors.New("forbidden")
	// ErrTooCostly marks the refusal of a question that would pass a limit of a Budget.
	ErrTooCostly = errors.New("the query costs too much")
	// ErrUnavailable marks a question that may well be answered a little later.
	ErrUnavailable = errors.New("unavailable")
)

// An Error gives its cause a class, without a change to the message.
type Error struct{ Class, Cause error }

func (e *Error) Error() string { return e.Cause.Error() }

func (e *Error) Unwrap() []error { return []error{e.Class, e.Cause} }

// Classify returns an error's class; nil if it has none.
func Classify(err error) error {
	for _, class := range []error{ErrForbidden, ErrTooCostly, ErrUnavailable} {
		if errors.Is(err, class) {
			return class
		}
	}
	if _, gap := errors.AsType[inspect.GapError](err); gap || errors.Is(err, context.DeadlineExceeded) {
		return ErrUnavailable
	}
	return nil
}
