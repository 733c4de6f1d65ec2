package event

import "github.com/swell-io/swell/internal/model/object"

// Reason returns the name that a Cluster's status gives a hold.
func (h Hold) Reason() string { return holdTexts[h].reason }

// Meaning says in a clause why the removal waits.
func (h Hold) Meaning() string { return holdTexts[h].meaning }

var holdTexts = map[Hold]struct{ reason, meaning string }{
	Hold_HOLD_TOO_MANY:    {"TooManyRemovals", "too many removals at once"},
	Hold_HOLD_UNEXPLAINED: {"Unexplained", "the hub has no record of the cause, as after a restore or an earlier hold"},
	Hold_HOLD_PROTECTED:   {"ProtectedKind", "its kind holds data, and its own template was not what a user deleted"},
	Hold_HOLD_CRD_IN_USE:  {"CRDInUse", "a CRD was deleted that still had objects"},
}

// TookTemplate reports whether the request's Namespace or CRD was deleted, and so may have taken the template with it.
// The hub has it as now, which is nil for not at all.
func (r *RemovalRequest) TookTemplate(now *object.Meta) bool {
	madeAgain := r.GetTemplateCreated() != 0 && now.GetCreated() > r.GetTemplateCreated()
	return now == nil || now.GetDeleting() || madeAgain
}
