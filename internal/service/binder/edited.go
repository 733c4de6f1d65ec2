package binder

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// These steps carry out a decision that tolerates edits of its subject.

// readSubject returns the subject as it is now, unless the decision does not tolerate that.
func (a *attempt) readSubject(ctx context.Context) ([]byte, *object.Meta, error) {
	raw, meta, err := a.hub.GetEdited(ctx, a.decision.GetSubject())
	if err == nil && !a.decision.Tolerates(meta) {
		err = fmt.Errorf("the claim on %s has %w", api.Title(a.decision.Key()), kube.ErrStale)
	}
	return raw, meta, err
}

// checkSubject returns a resourceVersion at which the subject was as assumed, for the binding to name.
func (a *attempt) checkSubject(ctx context.Context) (version string, err error) {
	subject := a.decision.GetSubject()
	if !a.decision.ToleratesEdits() {
		return a.hub.Check(ctx, subject)
	}
	_, meta, err := a.readSubject(ctx)
	if subject.Holds(meta) {
		return meta.GetResourceVersion(), err
	}
	return subject.GetResourceVersion(), err
}

// claimEdited writes the claim on a subject whose resourceVersion has changed. It returns the same as checkSubject.
func (a *attempt) claimEdited(ctx context.Context, w *event.Write) (version string, err error) {
	subject := w.GetTarget()
	raw, meta, err := a.readSubject(ctx)
	if err != nil {
		return "", err
	}
	if subject.Holds(meta) {
		version, err = a.send(ctx, w, meta.GetResourceVersion(), w.GetBody())
		if !apierrors.IsConflict(err) {
			return version, err
		}
	}
	patch, err := claimPatch(raw, meta, w.GetBody())
	if err != nil {
		return "", err
	}
	if !a.log.Writable() {
		return "", errPaused
	}
	began := time.Now()
	err = a.hub.PatchTested(ctx, subject.GetRef(), patch)
	writeSeconds.WithLabelValues(w.GetVerb().Word()).Observe(time.Since(began).Seconds())
	if err != nil {
		return "", fmt.Errorf("cannot patch %s: %w", api.Title(meta.Key()), err)
	}
	return subject.GetResourceVersion(), nil
}

// claimPatch turns the merge patch of a claim into a JSON patch. In place of the resourceVersion, that tests what
// event.Ownership covers. A test for null passes where a field is absent.
func claimPatch(raw []byte, meta *object.Meta, merge []byte) ([]byte, error) {
	type operation struct {
		Op    string           `json:"op"`
		Path  jsontext.Pointer `json:"path"`
		Value jsontext.Value   `json:"value"`
	}
	var patch []operation
	add := func(op string, path jsontext.Pointer, value string) {
		patch = append(patch, operation{op, path, jsontext.Value(cmp.Or(value, "null"))})
	}
	metadata := gjson.GetBytes(raw, "metadata")
	add("test", "/metadata/uid", metadata.Get("uid").Raw)
	add("test", "/metadata/deletionTimestamp", "")

	labels, annotations := event.OwnershipKeys()
	for field, keys := range map[string][]string{"labels": labels, "annotations": annotations} {
		path, seen := jsontext.Pointer("/metadata/"+field), metadata.Get(field).Map()
		if !metadata.Get(field).Exists() {
			add("test", path, "")
			add("add", path, "{}")
		}
		for _, key := range keys {
			add("test", path.AppendToken(key), seen[key].Raw)
		}
		for key, value := range gjson.GetBytes(merge, "metadata."+field).Map() {
			switch {
			case value.Type == gjson.Null:
				add("remove", path.AppendToken(key), "")
			case key == api.LazyAnnotation:
				// An edit that the log has yet to show may be older than the lazy policy, and must not activate it.
				add("add", path.AppendToken(key), strconv.Quote(api.Versioned(meta.GetDigest())))
			default:
				add("add", path.AppendToken(key), value.Raw)
			}
		}
	}
	return json.Marshal(patch)
}
