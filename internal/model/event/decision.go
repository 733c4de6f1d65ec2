package event

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// Karmada's reasons for the Kubernetes Events of its detector.
const (
	ReasonApplied            = "ApplyPolicySucceed"
	ReasonApplyFailed        = "ApplyPolicyFailed"
	ReasonReplicasFailed     = "GetReplicasFailed"
	ReasonComponentsFailed   = "GetComponentsFailed"
	ReasonDependenciesFailed = "GetDependenciesFailed"
	ReasonAttachFailed       = "SyncScheduleResultToDependenciesFailed"

	ReasonReplicas           = "GetReplicasSucceed"
	ReasonComponents         = "GetComponentsSucceed"
	ReasonDependencies       = "GetDependenciesSucceed"
	ReasonAttached           = "SyncScheduleResultToDependenciesSucceed"
	ReasonPreempted          = "PreemptPolicySucceed"
	ReasonDependencyConflict = "DependencyPolicyConflict"
)

// FailureReason returns the reason under which a failed interpretation is reported.
func FailureReason(op api.Operation) string {
	switch op {
	case api.InterpretComponent:
		return ReasonComponentsFailed
	case api.InterpretDependency:
		return ReasonDependenciesFailed
	case api.InterpretStatus, api.InterpretHealth, api.AggregateStatus:
		return ReasonStatusFailed
	default:
		return ReasonReplicasFailed
	}
}

// QuestionID changes with a template's digest and version, and with the webhook's configuration.
func QuestionID(digest, version string, webhook []byte) string {
	sum := sha256.Sum256(slices.Concat([]byte(digest+version), webhook))
	return hex.EncodeToString(sum[:16])
}

// CheckRebalancer is the operation of a question that the binder answers itself. The answer says, for each workload of
// the subject, whether it has a binding. It comes once every such binding has the rebalancer's trigger.
const CheckRebalancer = "CheckRebalancer"

// Op returns the question's operation, without the member that it may be about.
func (q *Question) Op() api.Operation {
	op, _, _ := strings.Cut(q.GetOperation(), "/")
	return api.Operation(op)
}

// At returns the write's body, with a time in place of api.Now if it is timed.
func (w *Write) At(now time.Time) []byte {
	if !w.GetTimed() {
		return w.GetBody()
	}
	return bytes.ReplaceAll(w.GetBody(), []byte(api.Now), []byte(now.UTC().Format(time.RFC3339)))
}

// Word gives "create", "patch", "delete" or "status".
func (v Write_Verb) Word() string { return strings.ToLower(strings.TrimPrefix(v.String(), "VERB_")) }

// Word gives "done", "stale" or "failed".
func (r Outcome_Result) Word() string {
	return strings.ToLower(strings.TrimPrefix(r.String(), "RESULT_"))
}

// Word gives "apply", "remove", "release", "request_removal", "withdraw_removal" or "show_held".
func (v Work_Verb) Word() string { return strings.ToLower(strings.TrimPrefix(v.String(), "VERB_")) }

// Word gives "done", "stale", "failed", "waiting", "held" or "conflict".
func (r WorkResult_Result) Word() string {
	return strings.ToLower(strings.TrimPrefix(r.String(), "RESULT_"))
}

// Key returns the key that d is about.
func (d *Decision) Key() object.Key { return d.GetSubject().GetRef().Key() }

// Assume returns the assumption that an object is still as m describes it.
func Assume(m *object.Meta) *Assumption {
	return &Assumption{
		Ref: m.GetRef(), Uid: m.GetUid(), ResourceVersion: m.GetResourceVersion(), Fingerprint: m.GetFingerprint(),
	}
}

// AssumeAbsent returns the assumption that there is no such object.
func AssumeAbsent(ref *object.Ref) *Assumption { return &Assumption{Ref: ref} }

// Holds reports whether an object, nil if absent, is as assumed. Its status may differ.
func (a *Assumption) Holds(m *object.Meta) bool {
	return a.GetUid() == m.GetUid() && a.GetFingerprint() == m.GetFingerprint()
}

// An Order is a decision at its place in the decisions stream.
type Order struct {
	*Decision
	Sequence uint64
	Time     time.Time
	// Bulk orders give way to those that a user is waiting for.
	Bulk bool
}
