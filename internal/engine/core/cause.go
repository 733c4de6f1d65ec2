package core

// A Cause says why Swell would have a claim or a binding otherwise than the hub does.
type Cause string

// The causes. Users type them, and the hub stores those that were accepted.
const (
	StaleClaim      Cause = "stale-claim"
	Preemption      Cause = "preemption"
	OtherVersion    Cause = "api-version"
	Unclaimed       Cause = "unclaimed"
	MissingBinding  Cause = "missing-binding"
	HashedName      Cause = "hashed-name"
	LeftoverBinding Cause = "leftover-binding"
	BindingFields   Cause = "binding-fields"
	Replicas        Cause = "replicas"
	Dependencies    Cause = "dependencies"

	// These are failures, with no change to accept.
	MissingRule  Cause = "missing-rule"
	WorkName     Cause = "work-name"
	OtherFailure Cause = "failing"
)

// Acceptable lists the causes of changes, and Causes all. Those that move workloads come first.
var (
	Acceptable = []Cause{StaleClaim, Preemption, OtherVersion, Unclaimed, MissingBinding, HashedName,
		LeftoverBinding, BindingFields, Replicas, Dependencies}
	Causes = append(Acceptable[:len(Acceptable):len(Acceptable)], MissingRule, WorkName, OtherFailure)
)

// Meaning says in a line what a cause stands for.
func (c Cause) Meaning() string { return meanings[c] }

var meanings = map[Cause]string{
	StaleClaim:      "the policy that holds it is gone or no longer selects it",
	Preemption:      "a stronger policy asks to preempt its holder",
	OtherVersion:    "a selector matches it through an API version that Karmada passes over",
	Unclaimed:       "a policy selects it, and it has no claim",
	MissingBinding:  "it has a claim and no binding",
	HashedName:      "Karmada's name for its binding is taken or not valid, so Swell's ends in a hash",
	LeftoverBinding: "the template of its binding is gone",
	BindingFields:   "its binding differs from its policy",
	Replicas:        "its binding has other replicas or requirements than Swell reads from it",
	Dependencies:    "its binding needs, or is needed by, others than Swell finds",
	MissingRule:     "Karmada has a built-in interpreter rule for its kind, and Swell has none",
	WorkName:        "Karmada would give its Work the name of another's",
	OtherFailure:    "Swell cannot bind it",
}

// A Difference is how one template stands between the hub as it is and as Swell would have it.
type Difference struct {
	// Verdict is what Swell would decide if nothing were held back.
	*Verdict
	// Cause is empty where the two agree, or differ only by edits that are on their way.
	Cause Cause
	// Held says that a change is held back.
	Held bool
}
