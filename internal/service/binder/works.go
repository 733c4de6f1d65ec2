package binder

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// This file is for hubs where Karmada delivers. Karmada renders a Work from its cache of templates, once for each
// change of the binding's spec. If that cache was behind, the Work stays out of date. So the binder compares the Work
// with the template and, if they differ, nudges the binding: it makes a harmless change to the spec, so that Karmada
// renders again. The change is a counter appended to spec.resource.resourceVersion. The matcher decides when to check.

var works = &object.Ref{Group: "work.karmada.io", Version: "v1alpha1", Kind: "Work", Resource: "works"}

const (
	// maxNudges limits the nudges for a Work that differs. After it, an older Work is reported as a failure.
	maxNudges = 8
	// maxNudgesOverridden is the limit where overrides may explain the difference.
	maxNudgesOverridden = 5
	// workCreationTimeout is how long after its binding's last write a Work may take to exist.
	workCreationTimeout = 10 * time.Minute
)

// errWorkBehind is transient: the matcher has the Work checked again.
var errWorkBehind = errors.New("its Work is behind")

// checkWorks returns nil if Karmada has rendered the template as it is.
func (a *attempt) checkWorks(ctx context.Context, q *event.Question, template []byte) error {
	binding, err := a.hub.Get(ctx, q.GetBinding())
	if err != nil {
		return err
	}
	digest := gjson.GetBytes(binding, "metadata.annotations."+gjson.Escape(api.DigestAnnotation)).Str
	if digest != api.Versioned(q.GetId()) {
		return fmt.Errorf("%s has %w", api.Title(q.GetBinding().Key()), kube.ErrStale)
	}
	work, err := a.anyWork(ctx, binding)
	switch {
	case err != nil:
		return fmt.Errorf("reading its Work: %w", err)
	case work == nil && time.Since(lastWrite(binding)) < workCreationTimeout:
		return fmt.Errorf("%w: Karmada has not made it yet", errWorkBehind)
	case work == nil:
		return nil
	}

	const versionPath = "spec.resource.resourceVersion"
	version, count, _ := strings.Cut(gjson.GetBytes(binding, versionPath).Str, event.NudgeSeparator)
	nudged, _ := strconv.Atoi(count) // None is zero.
	state := compareWork(gjson.ParseBytes(template), gjson.ParseBytes(work))
	if state == workCurrent || state == workOverridden && nudged >= maxNudgesOverridden {
		return nil
	}
	if state == workDiffers && nudged >= maxNudges {
		slog.Warn("a Work still differs from its template, and is left so", "object", a.decision.Key())
		return nil
	}
	patch, err := sjson.SetBytes(nil, versionPath, version+event.NudgeSeparator+strconv.Itoa(nudged+1))
	if err != nil {
		return err
	}
	nudge := &event.Write{Verb: event.Write_VERB_PATCH, Target: &event.Assumption{Ref: q.GetBinding()}}
	if _, err := a.send(ctx, nudge, gjson.GetBytes(binding, "metadata.resourceVersion").Str, patch); err != nil {
		return err
	}
	nudgesTotal.WithLabelValues().Inc()
	if nudged >= maxNudges {
		a.outcome.Reason = event.ReasonWorkFailed
		return fmt.Errorf("its Work has an older template after %d nudges of its binding: "+
			"check Karmada's controller manager", nudged)
	}
	return fmt.Errorf("%w, so its binding was nudged", errWorkBehind)
}

// anyWork returns the Work for one of the binding's first clusters, or nil. One is enough, since Karmada renders them
// all from one read of its cache.
func (a *attempt) anyWork(ctx context.Context, binding []byte) ([]byte, error) {
	const enough = 3
	const clusterNames = `[spec.clusters.#.name,spec.requiredBy.#.clusters.#.name].@flatten:{"deep":true}`
	clusters := gjson.GetBytes(binding, clusterNames).Array()
	for _, cluster := range clusters[:min(len(clusters), enough)] {
		work, err := a.hub.Get(ctx, works.At("karmada-es-"+cluster.Str, bind.WorkName(a.decision.Key())))
		if !errors.Is(err, kube.ErrAbsent) {
			return work, err
		}
	}
	return nil, nil
}

func lastWrite(binding []byte) time.Time {
	return gjson.GetBytes(binding, `metadata.managedFields.#(manager=="swell").time`).Time()
}
