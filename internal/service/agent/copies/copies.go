// Package copies reads and writes Swell's marks on the objects in a member, and does no I/O.
//
// All that Swell knows of a copy is on the copy, so that losing its own state rewrites nothing.
// That goes for drift too (drift.go).
//
// A Draft takes a rendered object to what is sent: without the hub's defaults and allocations (defaults.go,
// service.go), and with what is the member's to decide (retain.go). Where an apply cannot write it, a Merge makes the
// whole object.
package copies

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var (
	labelPath = "metadata.labels." + gjson.Escape(api.HubLabel)
	markPath  = "metadata.annotations." + gjson.Escape(api.CopyAnnotation)
)

// An Object is one in a member, whoever made it. It is for one goroutine.
type Object struct {
	// Ref has the version in which it was read.
	Ref *object.Ref
	Raw []byte

	UID, ResourceVersion string
	Deleting             bool
	// Mark is nil unless it is this hub's copy.
	Mark *api.CopyMark
	// OtherHub is the ID on its mark, if it is another hub's copy. That hub may have created or adopted it.
	OtherHub     string
	otherCreated bool
	// Labelled says that lists and watches by Selector see it.
	Labelled bool
	// Fault says that a newer Swell has marked it, so that it must be left alone.
	Fault error

	// drift is nil until it has been worked out.
	drift *bool
}

// Selector returns the label selector for the copies of a hub, and of the former hubs that it has inherited from.
func Selector(hub string, former ...string) string {
	if len(former) == 0 {
		return api.HubLabel + "=" + hub
	}
	return api.HubLabel + " in (" + hub + "," + strings.Join(former, ",") + ")"
}

// Read takes an object's JSON, which may be its metadata alone. The former hubs' copies count as this hub's own.
func Read(collection *object.Ref, raw []byte, hub string, former ...string) *Object {
	own := func(id string) bool { return id == hub || slices.Contains(former, id) }
	text := func(path string) string { return gjson.GetBytes(raw, path).Str }
	o := &Object{
		Ref: collection.At(text("metadata.namespace"), text("metadata.name")), Raw: raw,
		UID: text("metadata.uid"), ResourceVersion: text("metadata.resourceVersion"),
		Deleting: text("metadata.deletionTimestamp") != "", Labelled: own(text(labelPath)),
	}
	switch mark, err := api.ParseCopyMark(text(markPath)); {
	case errors.Is(err, api.ErrNewerMark):
		o.Fault = err
	case err != nil || mark.Of != o.Ref.Key().String():
	case own(mark.Hub):
		if mark.TakenFrom != "" && own(mark.TakenFrom) {
			mark.Adopted, mark.TakenFrom = false, ""
		}
		o.Mark = &mark
	case api.CheckHubID(mark.Hub) == nil:
		o.OtherHub, o.otherCreated = mark.Hub, !mark.Adopted
	}
	return o
}

// Patched returns the object after a merge patch of its managedFields.
func (o *Object) Patched(patch []byte, resourceVersion string) (*Object, error) {
	const path = "metadata.managedFields"
	next := *o
	raw, err := sjson.SetRawBytes(o.Raw, path, []byte(gjson.GetBytes(patch, path).Raw))
	next.Raw, next.ResourceVersion, next.drift = raw, resourceVersion, nil
	return &next, err
}

// Listed reports whether o is a copy that a resync would find. A nil Object is none.
func (o *Object) Listed() bool { return o != nil && o.Mark != nil && o.Labelled }

// Creator returns the other hub that created the object; "" if none did.
func (o *Object) Creator() string {
	if o.otherCreated {
		return o.OtherHub
	}
	return ""
}

// Kept reports whether a copy is never to be deleted.
func (o *Object) Kept() bool { return o.Mark.Adopted || o.Mark.Preserve }

// Observe describes a copy. While an autoscaler acts on it, its number of replicas is no drift.
func (o *Object) Observe(scaling Autoscaling) *event.ObservedCopy {
	m, have := o.Mark, replicas(o.Raw)
	rescaled := m.Replicas != nil && !scaling.actsOn(o) && (have == nil || *have != *m.Replicas)
	return &event.ObservedCopy{
		Uid: o.UID, Generation: gjson.GetBytes(o.Raw, "metadata.generation").Int(),
		TemplateUid: m.Template, Digest: m.Digest, Preserve: m.Preserve, Adopted: m.Adopted,
		Drifted: !m.CreateOnly && (rescaled || o.drifted()), Deleting: o.Deleting,
		Source: m.Source, Overrides: m.Overrides, Envelope: m.Envelope, Identity: m.Identity,
		Autoscaled: scaling.actsOn(o),
		Status:     status(o.Raw), Replicas: have,
		Created:    gjson.GetBytes(o.Raw, "metadata.creationTimestamp").Time().Unix(),
		OwnsClaims: gjson.GetBytes(o.Raw, "spec.persistentVolumeClaimRetentionPolicy.whenDeleted").Str == "Delete",
		Hook:       isHook(o.Raw),
	}
}

func isHook(raw []byte) bool {
	annotations := gjson.GetBytes(raw, "metadata.annotations")
	return annotations.Get(`helm\.sh/hook`).Exists() || annotations.Get(`argocd\.argoproj\.io/hook`).Exists()
}

// AppliedVersion returns the API version in which Swell last wrote an object; "" if it did not.
func AppliedVersion(raw []byte) string {
	apiVersion := managersOf(raw).version()
	return apiVersion[strings.LastIndexByte(apiVersion, '/')+1:]
}

func replicas(raw []byte) *int32 {
	n := gjson.GetBytes(raw, "spec.replicas")
	if n.Type == gjson.Number && n.Num == math.Trunc(n.Num) && math.Abs(n.Num) <= math.MaxInt32 {
		return new(int32(n.Num))
	}
	return nil
}

// MaxStatus is the most that is reported of a status, in bytes.
const MaxStatus = 32 << 10

// status leaves out the largest fields of one that is too large, which mostly keeps its counts and conditions.
func status(raw []byte) []byte {
	var fields map[string]jsontext.Value
	whole := gjson.GetBytes(raw, "status").Raw
	if json.Unmarshal([]byte(whole), &fields) != nil {
		return nil
	}
	if size := len(whole); size > MaxStatus {
		for _, name := range slices.SortedFunc(maps.Keys(fields), func(a, b string) int {
			return cmp.Or(cmp.Compare(len(fields[b]), len(fields[a])), cmp.Compare(a, b))
		}) {
			if size > MaxStatus {
				size -= len(name) + len(fields[name]) + len(`"":,`)
				delete(fields, name)
			}
		}
	}
	if len(fields) == 0 {
		return nil
	}
	text, _ := object.Canonical(fields) // It has just been read from JSON.
	return text
}
