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

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/kube"
)

// A lookout watches one kind of binding for writes of Karmada's detector or dependencies distributor.
//
// Karmada's other controllers share their field manager, and users edit the same fields. So a write is
// theirs only if it both changes a field that they keep and renews that manager's entry in managedFields.
type lookout struct {
	// since is the hub's resourceVersion when this bridge took the kind. What came before is history.
	since string
	seen  map[uint64]sighting // By the hash of the UID.
	seed  maphash.Seed
}

// A sighting has hashes of the fields that the detector keeps, of the template's version among them, and of the time of Karmada's last write.
type sighting struct{ fields, version, written uint32 }

func newLookout(since string) *lookout {
	return &lookout{since: since, seen: map[uint64]sighting{}, seed: maphash.MakeSeed()}
}

// postLookout gives a follower of bindings its lookout. A shadow expects Karmada to write.
func (f *follower) postLookout(ctx context.Context) error {
	if f.lookout != nil || f.config.Shadow || !api.IsBinding(f.collection.GroupKind()) {
		return nil
	}
	since, err := f.hub.ResourceVersion(ctx, f.collection)
	if err == nil {
		f.lookout = newLookout(since)
	}
	return err
}

// forget comes before a list, which does not tell what was deleted.
func (l *lookout) forget() {
	if l != nil {
		clear(l.seen)
	}
}

var detectorFields = map[string]bool{
	"resource": true, "replicas": true, "replicaRequirements": true, "components": true, "placement": true, "failover": true,
	"propagateDeps": true, "schedulerName": true, "conflictResolution": true, "preserveResourcesOnDeletion": true, "requiredBy": true,
	"schedulePriority": true, "workloadAffinityGroups": true, "suspension": true,
}

// isKarmada knows the manager by its name, which is that of the program.
func isKarmada(manager string) bool {
	return strings.Contains(manager, "controller-manager") && !strings.Contains(manager, "kube-controller-manager")
}

// see takes in a binding's state, and reports whether the detector wrote it. A listed one has no type of change.
func (l *lookout) see(change watch.EventType, raw []byte) bool {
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
	now := sighting{version: l.hash(version), written: l.hash(entry.Get("time").Str)}
	spec.ForEach(func(name, value gjson.Result) bool {
		if name.Str == "suspension" {
			value = value.Get("{dispatching,dispatchingOnClusters}") // Its scheduling is for others to set.
		}
		if detectorFields[name.Str] {
			now.fields += l.sum(l.hash(name.Str), value)
		}
		return true
	})
	l.seen[id] = now

	switch {
	case change == "" || !entry.Exists() || !l.recent(metadata.Get("resourceVersion").Str) || !detected(metadata, spec):
		return false
	case change == watch.Added:
		return true
	case known && before.written != now.written:
		return before.fields != now.fields
	}
	// After a resume, or within the second of its last write, only a version of the template that is itself recent tells.
	return before.version != now.version && l.recent(version) && entry.Get(`fieldsV1.f:spec.f:resource.f:resourceVersion`).Exists()
}

func (l *lookout) hash(text string) uint32 { return uint32(maphash.String(l.seed, text)) }

// sum hashes a value at a place, and leaves out what is empty: each of Karmada's controllers writes a
// binding back through Go types, which add and drop such fields.
func (l *lookout) sum(place uint32, value gjson.Result) (sum uint32) {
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

func (l *lookout) recent(version string) bool {
	order, err := resourceversion.CompareResourceVersion(version, l.since)
	return err == nil && order > 0
}

// yield stops all writing if a change is the work of Karmada's detector.
func (f *follower) yield(ctx context.Context, c kube.Change) {
	if !f.lookout.see(c.Type, c.Object) || f.log.Status().Rival != "" {
		return
	}
	metadata := gjson.GetBytes(c.Object, "metadata")
	binding := api.Title(f.collection.At(metadata.Get("namespace").Str, metadata.Get("name").Str).Key())
	if err := f.log.Yield(ctx, fmt.Sprint("Karmada's detector or dependencies distributor wrote ", binding)); err != nil {
		errorsTotal.WithLabelValues("append").Inc()
		slog.Error("Karmada's detector is still writing, and Swell could not pause: run `swell pause`", "binding", binding, "error", err)
		return
	}
	slog.Error("Karmada's detector is still writing, so Swell has stopped: silence it, and then run `swell resume`", "binding", binding)
}
