package core

import (
	"fmt"
	"time"

	"github.com/swell-io/swell/internal/engine/claim"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A Verdict says what should be of one key, and why.
type Verdict struct {
	Key      object.Key
	Position uint64
	Summary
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
	Delivery *delivery.Result
	Staging  Staging
	// NextLook is when the verdict will change without any news; zero for never. See Core.Remind.
	NextLook time.Time

	want
	hold takeoverHold
	// clusterWork is for the courier of the Cluster that the verdict is about.
	clusterWork *event.Work
	// needsRoom says that the verdict may change when a member has more room. See Core.Remind.
	needsRoom bool
	// notices are those that Core.Notices cannot derive from the rest.
	notices []Notice
}

// A Summary says where an object stands once a verdict's writes are made.
type Summary struct {
	State State
	// Reason is a sentence for people. It may hold users' text.
	Reason string
	// WaitsFor names what has to come, where something has.
	WaitsFor string
	// Failure is Karmada's event reason, for an object that is failing or that waits for room.
	Failure string
}

func (s *Summary) set(state State, format string, args ...any) {
	s.State, s.Reason = state, fmt.Sprintf(format, args...)
}

// Fail makes the object fail, with one of Karmada's event reasons.
func (s *Summary) Fail(reason string, err error) {
	*s = Summary{State: s.State.failed(), Reason: err.Error(), Failure: reason}
}

// await makes the object pending until something has come.
func (s *Summary) await(what, format string, args ...any) {
	s.set(s.State.awaiting(), format, args...)
	s.WaitsFor = what
}

// nextChange is what a lazy policy waits for.
const nextChange = "the template's next change"

func fromBridge(why string) string { return "the bridge: " + why }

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
	// reservation has to be granted before anything is written.
	reservation *event.Reservation
	// Once the claim and the bindings are as they should be, release is logged, and then writes are made to the subject.
	release *event.Reservation
	writes  []*event.Write
}

type edit struct{ seen, want ownMetadata }

func editMarks(seen, want api.Marks) *edit {
	return &edit{ownMetadata{Marks: seen}, ownMetadata{Marks: want}}
}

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
