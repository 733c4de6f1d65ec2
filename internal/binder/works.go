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

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/bind"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/object"
)

// Karmada renders a binding from its cache of templates, once for each change of the binding's spec. If that
// cache was behind, the Work stays stale. So the binder looks at the Work, and nudges the binding until it is not.
// The matcher spaces the looks. The binding counts the nudges, after the resourceVersion that it names.

var works = &object.Ref{Group: "work.karmada.io", Version: "v1alpha1", Kind: "Work", Resource: "works"}

const (
	// nudges is how often a binding is nudged for a difference that may have another cause, or before one is a failure.
	nudges, nudgesOverridden = 8, 5
	// worksPatience is how long after its binding's last write a Work may take to exist.
	worksPatience = 10 * time.Minute
)

// errWorkBehind is no fault, until it lasts.
var errWorkBehind = errors.New("its Work is behind")

// checkWorks returns nil if Karmada has rendered the template as it is.
func (a *attempt) checkWorks(ctx context.Context, q *event.Question, template []byte) error {
	binding, err := a.hub.Get(ctx, q.GetBinding())
	if err != nil {
		return err
	}
	if gjson.GetBytes(binding, "metadata.annotations."+gjson.Escape(api.DigestAnnotation)).Str != api.Versioned(q.GetId()) {
		return fmt.Errorf("%s has %w", api.Title(q.GetBinding().Key()), kube.ErrStale)
	}
	work, err := a.anyWork(ctx, binding)
	switch {
	case err != nil:
		return fmt.Errorf("reading its Work: %w", err)
	case work == nil && time.Since(lastWrite(binding)) < worksPatience:
		return fmt.Errorf("%w: Karmada has not made it yet", errWorkBehind)
	case work == nil:
		return nil
	}

	version, count, _ := strings.Cut(gjson.GetBytes(binding, "spec.resource.resourceVersion").Str, event.NudgeSeparator)
	nudged, _ := strconv.Atoi(count) // None is zero.
	state := compareWork(gjson.ParseBytes(template), gjson.ParseBytes(work))
	if state == workCurrent || state == workOverridden && nudged >= nudgesOverridden {
		return nil
	}
	if state == workDiffers && nudged >= nudges {
		slog.Warn("a Work still differs from its template, and is left so", "object", a.decision.Key())
		return nil
	}
	patch, err := sjson.SetBytes(nil, "spec.resource.resourceVersion", version+event.NudgeSeparator+strconv.Itoa(nudged+1))
	if err != nil {
		return err
	}
	nudge := &event.Write{Verb: event.Write_VERB_PATCH, Target: &event.Assumption{Ref: q.GetBinding()}}
	if _, err := a.send(ctx, nudge, gjson.GetBytes(binding, "metadata.resourceVersion").Str, patch); err != nil {
		return err
	}
	if nudgesTotal.WithLabelValues().Inc(); nudged >= nudges {
		a.outcome.Reason = event.ReasonWorkFailed
		return fmt.Errorf("its Work has an older template after %d nudges of its binding: check Karmada's controller manager", nudged)
	}
	return fmt.Errorf("%w, so its binding was nudged", errWorkBehind)
}

// anyWork returns a Work of one of the binding's first clusters, or nil. All are rendered from one read of the cache.
func (a *attempt) anyWork(ctx context.Context, binding []byte) ([]byte, error) {
	const enough = 3
	clusters := gjson.GetBytes(binding, "[spec.clusters.#.name,spec.requiredBy.#.clusters.#.name].@flatten:{\"deep\":true}").Array()
	for _, cluster := range clusters[:min(len(clusters), enough)] {
		if work, err := a.hub.Get(ctx, works.At("karmada-es-"+cluster.Str, bind.WorkName(a.decision.Key()))); !errors.Is(err, kube.ErrAbsent) {
			return work, err
		}
	}
	return nil, nil
}

func lastWrite(binding []byte) time.Time {
	return gjson.GetBytes(binding, `metadata.managedFields.#(manager=="swell").time`).Time()
}
