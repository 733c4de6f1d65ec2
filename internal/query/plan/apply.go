package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// applyAll takes each manifest for the whole of what its author wrote, as the log lacks kubectl's
// record of the last apply. A manifest that only lacks what the hub may have defaulted is no edit.
func (h *Hub) applyAll(documents []document) error {
	type arrival struct {
		document
		turn int
	}
	var arrivals []arrival
	for _, d := range documents {
		edited, err := h.merge(&d)
		if err == nil {
			d.body, err = defaultCount(d.meta.Key().Kind, d.body)
		}
		if err != nil {
			return fmt.Errorf("%s: %s: %w", d.source, api.Title(d.meta.Key()), err)
		}
		// Unedited objects go first. With lazy activation the order matters, and they must look older than any policy.
		turn := 0
		if edited {
			turn = 2
		} else if api.IsPolicy(d.meta.Key().Kind) {
			turn = 1
		}
		arrivals = append(arrivals, arrival{d, turn})
	}
	slices.SortStableFunc(arrivals, func(a, b arrival) int { return cmp.Compare(a.turn, b.turn) })
	for _, a := range arrivals {
		p := h.touch(a.meta.Key())
		old := h.reader(a.meta.Key()).Index.Record(a.meta.Key()).GetMeta()
		p.named, p.defaulted = true, a.turn == 2 && !planned(old)
		if h.cores[0].Resource(a.meta.Key().Kind).Watched() {
			h.put(a.meta, a.body, false)
		}
	}
	return nil
}

// merge gives a document what the hub would keep of the object that it replaces, or would give a new one.
func (h *Hub) merge(d *document) (edited bool, err error) {
	key, meta := d.meta.Key(), d.meta
	c := h.reader(key)
	old, oldBody := c.Index.Record(key).GetMeta(), c.Index.Body(key)
	h.sim.Version++
	marks := api.MarksOf(meta).Clone()
	if key.Kind == api.Namespace {
		marks.Labels[corev1.LabelMetadataName] = key.Name
	}
	meta.Labels, meta.Marks, meta.ResourceVersion = marks.Labels, marks.Annotations, strconv.Itoa(h.sim.Version)
	lastSecretSpec := h.secretSpecs[key]
	h.secretSpecs[key] = d.secretSpec
	if old == nil {
		meta.Uid, meta.Created, meta.Deleting = plannedPrefix+meta.GetResourceVersion(), h.Now.Unix(), false
		return true, nil
	}

	meta.Uid, meta.Created = old.GetUid(), old.GetCreated()
	meta.Deleting, meta.Finalizers = old.GetDeleting(), old.GetFinalizers()
	meta.Fingerprint = old.GetFingerprint() + 2 // It stays odd, and so is never zero.
	for _, s := range api.Scopes {
		keep(marks.Labels, old.GetLabels(), s.PolicyIDLabel)
		keep(marks.Annotations, old.GetMarks(), s.NameAnnotation, s.NamespaceAnnotation, api.LazyAnnotation)
	}
	// A Cluster's status is its courier's to write.
	if status := gjson.GetBytes(oldBody, "status"); status.Exists() && !gjson.GetBytes(d.body, "status").Exists() {
		d.body, err = sjson.SetRawBytes(d.body, "status", []byte(status.Raw))
		if err != nil {
			return false, err
		}
	}
	edited = !within(gjson.ParseBytes(d.body), gjson.ParseBytes(oldBody)) ||
		api.IsOverride(key.Kind) && dropsAnnotation(d.body, oldBody)
	if !edited {
		if key.Kind == object.Secret && !planned(old) {
			h.warn("a Secret's content is not in the log, so the plan takes it for unchanged")
		}
		if d.secretSpec != "" && !planned(old) && h.delivers() {
			h.warn("the values of %s are not in the log, so the plan takes them for unchanged", api.Title(key))
		}
		// Two manifests can be compared exactly, by their digests.
		edited = planned(old) && (old.GetDigest() != meta.GetDigest() || lastSecretSpec != d.secretSpec)
		if !edited {
			// Keep the old body too. The manifest lacks the hub's defaults, which would look like a change.
			meta.Digest, d.body = old.GetDigest(), oldBody
		}
	}
	meta.Generation = old.GetGeneration()
	if edited {
		meta.Generation++
	}
	// A manifest without replicas leaves them to an autoscaler.
	replicas := gjson.GetBytes(oldBody, "spec.replicas")
	if replicas.Exists() && !planned(old) && !gjson.GetBytes(d.body, "spec.replicas").Exists() {
		d.body, err = sjson.SetRawBytes(d.body, "spec.replicas", []byte(replicas.Raw))
	}
	return edited, err
}

// counts are the fields that a hub sets to 1 and that a binding's replicas come from.
var counts = map[object.Kind]string{
	{Group: "apps", Kind: "Deployment"}: "spec.replicas", {Group: "apps", Kind: "ReplicaSet"}: "spec.replicas",
	{Group: "apps", Kind: "StatefulSet"}: "spec.replicas", api.Job: "spec.parallelism",
}

func defaultCount(kind object.Kind, body []byte) ([]byte, error) {
	if field, ok := counts[kind]; ok && gjson.GetBytes(body, field).Type == gjson.Null {
		return sjson.SetBytes(body, field, 1)
	}
	return body, nil
}

// plannedPrefix begins the UID of an object that only a plan has.
const plannedPrefix = "planned-"

// planned reports whether an object came from a manifest, and not from a hub.
func planned(m *object.Meta) bool { return strings.HasPrefix(m.GetUid(), plannedPrefix) }

func keep(into, from map[string]string, keys ...string) {
	for _, key := range keys {
		if value, ok := from[key]; ok && into[key] == "" {
			into[key] = value
		}
	}
}

// within reports whether a hub could have stored got when it was given want:
// it adds defaults, drops empty values and rewrites quantities.
func within(want, got gjson.Result) bool {
	switch {
	case want.IsObject():
		members := got.Map()
		for name, value := range want.Map() {
			if !within(value, members[name]) {
				return false
			}
		}
		return true
	case want.IsArray():
		return slices.EqualFunc(want.Array(), got.Array(), within)
	case want.Type == gjson.Null:
		return true
	case !got.Exists():
		return want.Type == gjson.False || want.Raw == `""` || want.Raw == "0"
	case want.Type == got.Type && want.String() == got.String():
		return true
	}
	// A rewritten quantity is text in its canonical form.
	q, err := resource.ParseQuantity(want.String())
	return err == nil && got.Type == gjson.String && q.String() == got.Str
}

// deleteAll removes the objects, and with a namespace or a CRD all that the hub would remove with it.
func (h *Hub) deleteAll(documents []document) error {
	for _, d := range documents {
		key := d.meta.Key()
		c := h.reader(key)
		if !c.Index.Has(key) && c.Resource(key.Kind).Watched() {
			h.warn("%s: %s does not exist", d.source, api.Title(key))
		}
	}
	for _, d := range documents {
		key := d.meta.Key()
		h.remove(key)
		switch key.Kind {
		case api.Namespace:
			for _, r := range h.cores[0].Catalog().GetResources() {
				if !api.IsBinding(r.Kind()) {
					h.removeAll(index.Objects(r.Kind(), key.Name))
				}
			}
		case event.CRDs.GroupKind():
			h.removeAll(index.Objects(definedBy(gjson.GetBytes(d.body, "spec")), ""))
		}
	}
	return nil
}

func (h *Hub) removeAll(r index.Range) {
	var keys []object.Key
	for _, c := range h.cores {
		for key := range c.Index.Walk(r, "") {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		h.remove(key)
	}
}

func (h *Hub) remove(key object.Key) {
	if meta := h.reader(key).Index.Record(key).GetMeta(); meta != nil {
		h.touch(key)
		if key.Kind == api.Cluster && slices.Contains(meta.GetFinalizers(), api.PurgeFinalizer) {
			meta.Deleting, meta.Fingerprint = true, meta.GetFingerprint()+2
			h.put(meta, h.reader(key).Index.Body(key), false)
			return
		}
		h.put(meta, nil, true)
	}
}
