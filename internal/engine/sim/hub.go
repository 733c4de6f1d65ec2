// Package sim carries out decisions in memory. Its Hub stands in for an API server and a binder, and its Member for
// a cluster, its agent and its courier. `swell plan` and the tests of the core and the matcher all use it.
//
// It does no I/O and reads no clock, so the same steps give the same events. It has no garbage collector, no
// admission and no defaults. Nothing in it is safe for concurrent use.
package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/model/object"
)

// An Object is one version of an object at the hub. It is never changed.
type Object struct {
	Meta *object.Meta
	// JSON is the whole object, and Body what the log has of it.
	JSON, Body []byte
	// Deleted is set on an object's last version.
	Deleted bool
}

// A Store keeps a Hub's objects.
type Store interface {
	// Get returns nil for an object that does not exist.
	Get(object.Key) *Object
	// Put stores an object's next version, or removes one that is Deleted.
	Put(*Object)
	// Keys returns those of some kinds, or given none of all, in order.
	Keys(kinds ...object.Kind) []object.Key
}

// Memory is a Store. Its zero value is empty.
type Memory struct {
	// Watch, if set, is told of each new version. Logged says whether a bridge would log it.
	Watch   func(o *Object, logged bool)
	objects map[object.Key]*Object
}

// Get implements Store.
func (m *Memory) Get(key object.Key) *Object { return m.objects[key] }

// Put implements Store.
func (m *Memory) Put(o *Object) {
	key := o.Meta.Key()
	old := m.objects[key]
	if m.objects == nil {
		m.objects = map[object.Key]*Object{}
	}
	m.objects[key] = o
	if o.Deleted {
		delete(m.objects, key)
	}
	if m.Watch != nil {
		m.Watch(o, o.Deleted || old == nil || old.Meta.GetFingerprint() != o.Meta.GetFingerprint())
	}
}

// Keys implements Store.
func (m *Memory) Keys(kinds ...object.Kind) []object.Key {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(m.objects), object.Key.Compare), func(key object.Key) bool {
		return kinds != nil && !slices.Contains(kinds, key.Kind)
	})
}

// Lose removes an object without telling Watch, as if Swell were down.
func (m *Memory) Lose(key object.Key) { delete(m.objects, key) }

// A Hub does what Swell relies on an API server for: UIDs, resourceVersions, generations and finalizers.
type Hub struct {
	Store
	// Now gives the time of creations and deletions.
	Now func() time.Time
	// Version is the last resourceVersion. A new object's UID is UIDPrefix and its first one.
	Version   int
	UIDPrefix string
}

// Meta returns nil for an object that does not exist.
func (h *Hub) Meta(key object.Key) *object.Meta {
	if o := h.Get(key); o != nil {
		return o.Meta
	}
	return nil
}

// Replace creates an object, or replaces all of it but what the API server sets.
func (h *Hub) Replace(ref *object.Ref, raw []byte) error {
	uid, created, generation := fmt.Sprint(h.UIDPrefix, h.Version+1), h.Now(), int64(1)
	if old := h.Get(ref.Key()); old != nil {
		uid, created, generation = old.Meta.GetUid(), time.Unix(old.Meta.GetCreated(), 0), old.Meta.GetGeneration()
		if !jsonpatch.Equal(spec(old.JSON), spec(raw)) {
			generation++
		}
	}
	doc := document{json: raw}
	doc.setText("metadata.uid", uid)
	doc.setText("metadata.creationTimestamp", created.UTC().Format(time.RFC3339))
	doc.set("metadata.generation", strconv.FormatInt(generation, 10))
	return h.store(ref, doc, false)
}

func spec(raw []byte) []byte { return []byte(gjson.GetBytes(raw, "{spec}").Raw) }

// Patch makes a JSON merge patch, and creates the object if need be.
func (h *Hub) Patch(ref *object.Ref, patch []byte) error {
	doc := document{json: []byte("{}")}
	if old := h.Get(ref.Key()); old != nil {
		doc.json = old.JSON
	} else {
		doc.setText("apiVersion", ref.APIVersion())
		doc.setText("kind", ref.GetKind())
		doc.setText("metadata.name", ref.GetName())
		if ref.GetNamespace() != "" {
			doc.setText("metadata.namespace", ref.GetNamespace())
		}
	}
	raw, err := jsonpatch.MergePatch(doc.json, patch)
	if err := cmp.Or(doc.err, err); err != nil {
		return err
	}
	return h.Replace(ref, raw)
}

// Delete removes an object, if there is one, as soon as it has no finalizers.
func (h *Hub) Delete(key object.Key) error {
	old := h.Get(key)
	if old == nil || old.Meta.GetDeleting() {
		return nil
	}
	doc := document{json: old.JSON}
	doc.setText("metadata.deletionTimestamp", h.Now().UTC().Format(time.RFC3339))
	return h.store(old.Meta.GetRef(), doc, false)
}

// Erase removes an object at once, whatever its finalizers.
func (h *Hub) Erase(key object.Key) error {
	old := h.Get(key)
	if old == nil {
		return nil
	}
	return h.store(old.Meta.GetRef(), document{json: old.JSON}, true)
}

func (h *Hub) store(ref *object.Ref, doc document, erased bool) error {
	h.Version++
	doc.setText("metadata.resourceVersion", strconv.Itoa(h.Version))
	meta, body, err := object.Read(ref, doc.json, []byte("digest key"))
	if err := cmp.Or(doc.err, err); err != nil {
		return err
	}
	finalized := meta.GetDeleting() && len(meta.GetFinalizers()) == 0
	h.Put(&Object{Meta: meta, JSON: doc.json, Body: body, Deleted: erased || finalized})
	return nil
}

// A document is JSON that is being edited. It keeps the first error.
type document struct {
	json []byte
	err  error
}

func (d *document) set(path, raw string) {
	if d.err == nil {
		d.json, d.err = sjson.SetRawBytes(d.json, path, []byte(raw))
	}
}

func (d *document) setText(path, text string) {
	if d.err == nil {
		d.json, d.err = sjson.SetBytes(d.json, path, text)
	}
}
