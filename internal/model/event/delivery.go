package event

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// Karmada's reasons for the Kubernetes Events of scheduling and delivery.
const (
	ReasonScheduleFailed = "ScheduleBindingFailed"
	ReasonOverrideFailed = "ApplyOverridePolicyFailed"
	ReasonSyncFailed     = "SyncFailed"
	ReasonStatusFailed   = "AggregateStatusFailed"

	ReasonScheduled   = "ScheduleBindingSucceed"
	ReasonOverridden  = "ApplyOverridePolicySucceed"
	ReasonSynced      = "SyncWorkSucceed"
	ReasonAggregated  = "AggregateStatusSucceed"
	ReasonEvicted     = "EvictWorkloadFromClusterSucceed"
	ReasonTainted     = "TaintClusterSucceed"
	ReasonTaintFailed = "TaintClusterFailed"
	// ReasonEvictionsHeldBack is Swell's own.
	ReasonEvictionsHeldBack = "EvictionsHeldBack"

	// These are about staged rollouts, which Karmada lacks.
	ReasonRolloutBegun     = "RolloutBegun"
	ReasonStageBegun       = "StageBegun"
	ReasonAwaitingApproval = "AwaitingApproval"
	ReasonRolloutComplete  = "RolloutComplete"
	ReasonRolloutHalted    = "RolloutHalted"
	ReasonRolledBack       = "RolledBack"
	ReasonRolloutBlocked   = "RolloutBlocked"
)

// Live reports whether the member has the copy. A nil ObservedCopy is none.
func (h *ObservedCopy) Live() bool { return h != nil && !h.GetGone() }

// SameState reports whether two observed copies differ at most in the copy's progress: its status, generation and
// replicas.
func (h *ObservedCopy) SameState(other *ObservedCopy) bool {
	return h.GetUid() == other.GetUid() && h.GetTemplateUid() == other.GetTemplateUid() &&
		h.GetDigest() == other.GetDigest() && h.GetPreserve() == other.GetPreserve() &&
		h.GetAdopted() == other.GetAdopted() && h.GetDrifted() == other.GetDrifted() &&
		h.GetDeleting() == other.GetDeleting() && h.GetGone() == other.GetGone() &&
		h.GetSource() == other.GetSource() && h.GetSuspended() == other.GetSuspended() &&
		h.GetIdentity() == other.GetIdentity() && h.GetTroubledPods() == other.GetTroubledPods() &&
		slices.EqualFunc(h.GetPodTroubles(), other.GetPodTroubles(), (*PodTrouble).Equal)
}

// Hash changes with any label or annotation. It is "" for a nil Identity.
func (i *Identity) Hash() string {
	if i == nil {
		return ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q", i.GetLabels(), i.GetAnnotations())) // Maps are printed in order.
	return hex.EncodeToString(sum[:6])
}

// EnvelopeRef refers to an Envelope or, without a namespace, to a ClusterEnvelope.
func EnvelopeRef(namespace, name string) *object.Ref {
	kind, resource := api.Envelope, "envelopes"
	if namespace == "" {
		kind, resource = api.ClusterEnvelope, "clusterenvelopes"
	}
	return &object.Ref{
		Group: kind.Group, Version: api.EnvelopeVersion, Kind: kind.Kind, Resource: resource,
		Namespace: namespace, Name: name,
	}
}

// ForBrake reports whether a work is for the courier alone, and leaves the member as it is.
func (w *Work) ForBrake() bool { return w.GetVerb().ForBrake() }

// ForBrake reports whether works with this verb are for the courier alone.
func (v Work_Verb) ForBrake() bool {
	return v == Work_VERB_REQUEST_REMOVAL || v == Work_VERB_WITHDRAW_REMOVAL || v == Work_VERB_SHOW_HELD
}

// StatusRules rises with each release that gives the same copies another status, so that a replay can tell.
const StatusRules = 2

// AboutStatus reports whether d writes the status of a template or its binding, or asks a webhook what that should be.
func (d *Decision) AboutStatus() bool {
	return d.GetStatusRules() != 0 || d.WritesStatus() && api.IsTemplate(d.Key().Kind)
}

// Writes reports whether a work changes the member.
func (w *Work) Writes() bool {
	return w.GetVerb() == Work_VERB_APPLY || w.GetVerb() == Work_VERB_REMOVE || w.GetVerb() == Work_VERB_RELEASE
}

// WritesStatus reports whether d is about status. Such a decision writes nothing else.
func (d *Decision) WritesStatus() bool {
	return len(d.GetWrites()) > 0 && d.GetWrites()[0].GetVerb() == Write_VERB_STATUS
}

// The operations of the answers that say that a status was written.
const (
	TemplateStatus = "TemplateStatus"
	BindingStatus  = "BindingStatus"
)

// Answer returns what an outcome says once a status is written.
func (w *Write) Answer() *Answer {
	sum := sha256.Sum256(slices.Concat([]byte(w.GetTarget().GetUid()), w.GetBody()))
	a := &Answer{Operation: TemplateStatus, Id: hex.EncodeToString(sum[:16])}
	if api.IsBinding(w.GetTarget().GetRef().GroupKind()) {
		a.Operation = BindingStatus
	}
	return a
}

// OfStatus reports whether a says that a status was written.
func (a *Answer) OfStatus() bool {
	return a.GetOperation() == TemplateStatus || a.GetOperation() == BindingStatus
}

// Routine reports whether o only says that a status was written, which is no part of an object's history.
func (o *Outcome) Routine() bool {
	return o.GetResult() == Outcome_RESULT_DONE && len(o.GetAnswers()) > 0 && o.GetAnswers()[0].OfStatus()
}
