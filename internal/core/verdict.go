package core

import (
	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/claim"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/object"
)

// A State is where an object stands once a verdict's writes are made.
type State string

// The states of a template. A policy is Active, Pending, Failing or Absent.
const (
	// Bound has a binding, through a policy or as a dependency.
	Bound State = "bound"
	// Waiting has no claim and no workload that needs it.
	Waiting State = "waiting"
	// Pending waits for something that is expected to come.
	Pending State = "pending"
	// Failing cannot be bound or refreshed until someone mends the cause.
	Failing State = "failing"
	// Skipped is never propagated.
	Skipped State = "skipped"
	// Absent does not exist.
	Absent State = "absent"
	// Active is a policy that may claim.
	Active State = "active"
)

// A Verdict says what should be of one key, and why.
type Verdict struct {
	Key      object.Key
	Position uint64
	State    State
	// Reason is a sentence for people. It may hold users' text.
	Reason string
	// WaitsFor names what has to come, where something has.
	WaitsFor string
	// Failure is Karmada's event reason, for a verdict that is Failing.
	Failure string
	// Policy holds the template, or will. It is zero if none does.
	Policy object.Key
	// Binding is the template's binding, present or to come. It is zero if there is none.
	Binding object.Key
	// RequiredBy names the bindings that need the template.
	RequiredBy []string
	// Rivals is filled by Explain only.
	Rivals []claim.Rival
	// Refresh says that the only write refreshes an unverified binding, for which nobody is waiting.
	Refresh bool
	// Delivery is nil unless Swell delivers, and the template has a binding or a copy or should have.
	Delivery *Delivery

	want
	restraint
}

// want is what Diff compares.
type want struct {
	subject   *event.Assumption
	follows   *event.Assumption // The policy.
	causes    []*event.Assumption
	vacancy   *event.Vacancy
	own       *edit // Of the subject's own metadata.
	bindings  []revision
	questions []*event.Question
	check     *event.Question // It is asked once there is nothing else to do.
}

type edit struct{ seen, want ownMetadata }

type ownMetadata struct {
	api.Marks
	Finalizers []string
}

// A revision takes a binding from seen to want. Either may be nil, for none.
type revision struct {
	ref        *object.Ref
	seen, want *api.Binding
	stamp      bool
}
