package core

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
)

// What a template may wait for that only a person can bring.
const (
	acceptance = "`swell accept`"
	takeover   = "a takeover"
)

// Health says how well the verdict's object is doing: the worst that is found about it and its copies.
// It gives no level for an object that Swell sends nowhere. Without delivery, no template is called healthy.
func (v *Verdict) Health() health.Finding {
	var ofCopies health.Finding
	if v.Delivery != nil {
		for _, c := range v.Delivery.Copies {
			ofCopies = health.Worst(ofCopies, v.Delivery.Assess(c))
		}
		ofCopies = health.Worst(ofCopies, v.Delivery.AssessUnjoined())
	}
	ofRollout := v.rolloutHealth()
	// Going back is the quickest way out of a bad release.
	if ofCopies.Level == health.Unhealthy && v.canAbort() {
		ofCopies.Remedy = health.AbortRollout
	}
	return health.Worst(ofRollout, ofCopies, v.ownHealth())
}

// ownHealth is what the verdict's state says.
func (v *Verdict) ownHealth() health.Finding {
	f := health.Finding{Level: health.Stuck, Reason: v.Reason, Remedy: health.EditObject}
	switch {
	case v.Key.Kind == api.Cluster:
		return health.Finding{}
	case v.Failure == event.ReasonScheduleFailed:
		f.Remedy = health.EditPolicy
	case v.State.Failing():
	case v.WaitsFor == acceptance:
		f.Level, f.Remedy = health.Held, health.AcceptChange
	case strings.Contains(v.WaitsFor, api.OverridePolicy.Kind+" "): // It is one that the policy depends on.
		f.Remedy = health.NoRemedy
	case v.State.Pending() && v.WaitsFor != nextChange && v.WaitsFor != takeover:
		f.Level, f.Remedy = health.Progressing, health.NoRemedy
	case v.State == PolicyActive, v.Delivery != nil && (v.State == Bound || v.State.Pending()):
		f.Level, f.Remedy = health.Healthy, health.NoRemedy
	default:
		return health.Finding{}
	}
	return f
}

// rolloutHealth says what keeps the template's own staged rollout from going on, if anything.
func (v *Verdict) rolloutHealth() health.Finding {
	remedies := map[string]health.Remedy{
		event.ReasonRolloutHalted: health.AbortRollout, event.ReasonRolledBack: health.EditObject,
		event.ReasonRolloutBlocked: health.ShowRollout,
	}
	if remedy, failed := remedies[v.Failure]; failed {
		return health.Finding{Level: health.Stuck, Reason: v.Reason, Remedy: remedy}
	}
	r := v.Staging.Own
	if r == nil || r.Status.Phase != api.Progressing || !v.State.Pending() {
		return health.Finding{}
	}
	f := health.Finding{Level: health.Held, Reason: "its rollout: " + r.Status.Message}
	awaitsApproval := func(s api.StageStatus) bool { return s.Phase == api.StageAwaitingApproval }
	switch {
	case r.Spec.Paused:
		f.Remedy = health.ResumeRollout
	case slices.ContainsFunc(r.Status.Stages, awaitsApproval):
		f.Remedy = health.PromoteRollout
	default:
		f.Level = health.Progressing
	}
	return f
}

func (v *Verdict) canAbort() bool {
	r := v.Staging.Own
	return r != nil && r.Status.Underway() && r.Status.Stable != 0
}

// RecordHealth notes a key's level in the index. Whoever acts on verdicts calls it for each.
func (c *Core) RecordHealth(key object.Key, level health.Level, now time.Time) {
	// A delivered template with a binding and no record counts as healthy, so only such a one needs a record of having
	// no level.
	if level == "" && (!c.Delivers() || len(c.Index.Bindings(key)) == 0) {
		level = health.Healthy
	}
	c.Index.SetHealth(key, level, now)
}

// RecordAllHealth does that for every object of a scratch index, on which nobody has acted.
func (c *Core) RecordAllHealth(ctx context.Context, levelOf func(*Verdict) health.Level) error {
	for _, r := range c.Index.Assessed() {
		for _, key := range slices.Compact(c.keysOf(r)) {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			if c.Partition.Owns(key) {
				c.RecordHealth(key, levelOf(c.Decide(key)), time.Time{})
			}
		}
	}
	return c.Index.Err()
}

// RunsPods reports whether a kind's objects are workloads: it has pods by nature, or a rule reads its replicas.
func (c *Core) RunsPods(kind object.Kind) bool {
	builtIn := kind.Group == "apps" && kind.Kind == "DaemonSet" || kind.Group == "batch"
	return builtIn || c.isWorkload(&object.Meta{Ref: c.Resource(kind).GetRef()})
}
