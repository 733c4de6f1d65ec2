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

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/object"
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
		// What is no edit goes first, as it must not count as newer than a lazy policy, or a policy as newer than it.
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
	h.version++
	marks := api.MarksOf(meta).Clone()
	if key.Kind == api.Namespace {
		marks.Labels[corev1.LabelMetadataName] = key.Name
	}
	meta.Labels, meta.Marks, meta.ResourceVersion = marks.Labels, marks.Annotations, strconv.Itoa(h.version)
	lastSealed := h.sealed[key]
	if h.sealed[key] = d.sealed; old == nil {
		meta.Uid, meta.Created, meta.Deleting = "planned-"+meta.GetResourceVersion(), h.Now.Unix(), false
		return true, nil
	}

	meta.Uid, meta.Created, meta.Deleting, meta.Finalizers = old.GetUid(), old.GetCreated(), old.GetDeleting(), old.GetFinalizers()
	meta.Fingerprint = old.GetFingerprint() + 2 // It stays odd, and so is never zero.
	for _, s := range api.Scopes {
		keep(marks.Labels, old.GetLabels(), s.PolicyIDLabel)
		keep(marks.Annotations, old.GetMarks(), s.NameAnnotation, s.NamespaceAnnotation, api.LazyAnnotation)
	}
	// A Cluster's status is its courier's to write.
	if status := gjson.GetBytes(oldBody, "status"); status.Exists() && !gjson.GetBytes(d.body, "status").Exists() {
		if d.body, err = sjson.SetRawBytes(d.body, "status", []byte(status.Raw)); err != nil {
			return false, err
		}
	}
	if edited = !within(gjson.ParseBytes(d.body), gjson.ParseBytes(oldBody)); !edited {
		if key.Kind == object.Secret && !planned(old) {
			h.warn("a Secret's content is not in the log, so the plan takes it for unchanged")
		}
		if d.sealed != "" && !planned(old) && h.delivers() {
			h.warn("the values of %s are not in the log, so the plan takes them for unchanged", api.Title(key))
		}
		// Between two manifests, digests tell exactly.
		if edited = planned(old) && (old.GetDigest() != meta.GetDigest() || lastSealed != d.sealed); !edited {
			// The body stays too: members would take the lack of the hub's defaults for a change.
			meta.Digest, d.body = old.GetDigest(), oldBody
		}
	}
	if meta.Generation = old.GetGeneration(); edited {
		meta.Generation++
	}
	// A manifest without replicas leaves them to an autoscaler.
	if replicas := gjson.GetBytes(oldBody, "spec.replicas"); replicas.Exists() && !planned(old) && !gjson.GetBytes(d.body, "spec.replicas").Exists() {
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

// planned reports whether an object came from a manifest, and not from a hub.
func planned(m *object.Meta) bool { return strings.HasPrefix(m.GetUid(), "planned-") }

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
		h.put(meta, nil, true)
	}
}
