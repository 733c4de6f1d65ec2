package bridge

import (
	"context"
	"fmt"
	"hash/maphash"
	"log/slog"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
)

// A detectorWatch looks, in one kind of binding, for writes by Karmada's detector or dependencies distributor. Swell
// replaces those two, and must not write while they do.
//
// Karmada's other controllers use the same field manager, and users edit the same fields. So a write counts only if it
// both changes one of detectorFields and renews that manager's entry in managedFields.
type detectorWatch struct {
	// since is the hub's resourceVersion when this bridge took the kind. Earlier writes are ignored.
	since string
	seen  map[uint64]bindingHashes // By the hash of the UID.
	seed  maphash.Seed
}

// bindingHashes is what is remembered of a binding.
type bindingHashes struct {
	fields  uint32 // Of its detectorFields.
	version uint32 // Of spec.resource.resourceVersion.
	written uint32 // Of the time in Karmada's managedFields entry.
}

func newDetectorWatch(since string) *detectorWatch {
	return &detectorWatch{since: since, seen: map[uint64]bindingHashes{}, seed: maphash.MakeSeed()}
}

// startDetectorWatch does nothing for other kinds than bindings, or in a shadow, where Karmada is meant to write.
func (f *kindWatcher) startDetectorWatch(ctx context.Context) error {
	if f.detector != nil || f.config.Shadow || !api.IsBinding(f.collection.GroupKind()) {
		return nil
	}
	since, err := f.hub.ResourceVersion(ctx, f.collection)
	if err == nil {
		f.detector = newDetectorWatch(since)
	}
	return err
}

// reset is called before a list, which does not say what was deleted.
func (l *detectorWatch) reset() {
	if l != nil {
		clear(l.seen)
	}
}

var detectorFields = map[string]bool{
	"resource": true, "replicas": true, "replicaRequirements": true, "components": true, "placement": true,
	"failover": true, "propagateDeps": true, "schedulerName": true, "conflictResolution": true,
	"preserveResourcesOnDeletion": true, "requiredBy": true, "schedulePriority": true,
	"workloadAffinityGroups": true, "suspension": true,
}

// isKarmada knows the manager by its name, which is that of the program.
func isKarmada(manager string) bool {
	return strings.Contains(manager, "controller-manager") && !strings.Contains(manager, "kube-controller-manager")
}

// observe records a binding, and reports whether the detector wrote it. For a listed binding, change is empty.
func (l *detectorWatch) observe(change watch.EventType, raw []byte) bool {
	if l == nil || change == watch.Bookmark {
		return false
	}
	metadata, spec := gjson.GetBytes(raw, "metadata"), gjson.GetBytes(raw, "spec")
	id := maphash.String(l.seed, metadata.Get("uid").Str)
	if change == watch.Deleted {
		delete(l.seen, id)
		return false
	}
	var entry gjson.Result
	metadata.Get("managedFields").ForEach(func(_, e gjson.Result) bool {
		if isKarmada(e.Get("manager").Str) && !e.Get("subresource").Exists() {
			entry = e
		}
		return true
	})
	version := spec.Get("resource.resourceVersion").Str
	before, known := l.seen[id]
	now := bindingHashes{version: l.hash(version), written: l.hash(entry.Get("time").Str)}
	spec.ForEach(func(name, value gjson.Result) bool {
		if name.Str == "suspension" {
			value = value.Get("{dispatching,dispatchingOnClusters}") // Others may set suspension.scheduling.
		}
		if detectorFields[name.Str] {
			now.fields += l.sum(l.hash(name.Str), value)
		}
		return true
	})
	l.seen[id] = now

	switch {
	case change == "" || !entry.Exists() || !detected(metadata, spec):
		return false
	case !l.recent(metadata.Get("resourceVersion").Str):
		return false
	case change == watch.Added:
		return true
	case known && before.written != now.written:
		return before.fields != now.fields
	}
	// There is no earlier time to compare after a resume, and managedFields' times are whole seconds. So fall back on
	// whether Karmada has recorded a recent resourceVersion of the template.
	return before.version != now.version && l.recent(version) &&
		entry.Get(`fieldsV1.f:spec.f:resource.f:resourceVersion`).Exists()
}

func (l *detectorWatch) hash(text string) uint32 { return uint32(maphash.String(l.seed, text)) }

// sum hashes a JSON value together with the hash of its path. It ignores empty values: Karmada's controllers write a
// binding back through Go types, which add and drop such fields.
func (l *detectorWatch) sum(place uint32, value gjson.Result) (sum uint32) {
	const prime = 16777619
	switch {
	case value.Type == gjson.JSON:
		value.ForEach(func(key, child gjson.Result) bool {
			sum += l.sum(place*prime+l.hash(key.String()), child)
			return true
		})
	case value.Type == gjson.True, value.Num != 0, value.Str != "":
		sum = uint32(maphash.Comparable(l.seed, [2]uint32{place, l.hash(value.String())}))
	}
	return sum
}

// detected reports whether a binding is of a policy or of a dependency, and not a MultiClusterService's.
func detected(metadata, spec gjson.Result) bool {
	label := func(name string) bool { return metadata.Get("labels." + gjson.Escape(name)).Exists() }
	return !label("multiclusterservice.karmada.io/permanent-id") &&
		(label(api.Scopes[0].PolicyIDLabel) || label(api.Scopes[1].PolicyIDLabel) || spec.Get("requiredBy").Exists())
}

func (l *detectorWatch) recent(version string) bool {
	order, err := resourceversion.CompareResourceVersion(version, l.since)
	return err == nil && order > 0
}

// pauseIfDetectorWrote pauses all writing to the hub if a change was made by Karmada's detector.
func (f *kindWatcher) pauseIfDetectorWrote(ctx context.Context, c kube.Change) {
	if !f.detector.observe(c.Type, c.Object) || f.log.Status().Rival != "" {
		return
	}
	metadata := gjson.GetBytes(c.Object, "metadata")
	binding := api.Title(f.collection.At(metadata.Get("namespace").Str, metadata.Get("name").Str).Key())
	reason := fmt.Sprint("Karmada's detector or dependencies distributor wrote ", binding)
	if err := f.log.PauseForRival(ctx, reason); err != nil {
		errorsTotal.WithLabelValues("append").Inc()
		slog.Error("Karmada's detector is still writing, and Swell could not pause: run `swell pause`",
			"binding", binding, "error", err)
		return
	}
	slog.Error("Karmada's detector is still writing, so Swell has stopped: silence it, and then run `swell resume`",
		"binding", binding)
}
