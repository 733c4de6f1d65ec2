package copies

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// The hub fills in defaults before it records who wrote a field, so a default looks like the user's value.

// A fieldDefault is the value, as JSON, that a field gets if it is left out.
type fieldDefault struct {
	field pattern
	value string
}

var (
	cronJob = object.Kind{Group: "batch", Kind: "CronJob"}

	webhookSelectors = []fieldDefault{
		{pattern{"webhooks", "*", "namespaceSelector"}, "{}"}, {pattern{"webhooks", "*", "objectSelector"}, "{}"},
	}
)

// contestedDefaults are those that members' controllers are known to change: a queue suspends Jobs, and a managed
// control plane keeps webhooks off its own namespaces.
var contestedDefaults = map[object.Kind][]fieldDefault{
	api.Job: {{pattern{"spec", "suspend"}, "false"}},
	cronJob: {{pattern{"spec", "suspend"}, "false"}},
	{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"}:   webhookSelectors,
	{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}: webhookSelectors,
}

// newerDefaults are those of built-in kinds that an older member may not know.
var newerDefaults = map[object.Kind][]fieldDefault{
	api.Job: {
		{pattern{"spec", "podReplacementPolicy"}, `"TerminatingOrFailed"`},
		{pattern{"spec", "podReplacementPolicy"}, `"Failed"`},
	},
	object.Service: {{pattern{"spec", "internalTrafficPolicy"}, `"Cluster"`}},
	{Group: "apps", Kind: "StatefulSet"}: {
		{pattern{"spec", "persistentVolumeClaimRetentionPolicy"}, `{"whenDeleted":"Retain","whenScaled":"Retain"}`},
	},
	{Group: "storage.k8s.io", Kind: "CSIDriver"}: {{pattern{"spec", "seLinuxMount"}, "false"}},
}

// yieldDefaults leaves out the contested fields that have their default. The member then fills in the same value, and
// whoever changes it there is not undone.
func (d *Draft) yieldDefaults() {
	for _, contested := range contestedDefaults[d.kind] {
		d.deleteWhere(contested.is)
	}
}

func (f fieldDefault) is(at []step, v gjson.Result) bool {
	return len(at) == len(f.field) && f.field.covers(at) && sameJSON(v, gjson.Parse(f.value))
}

// DropDefaults leaves out those of some fields, which the member does not know, that have the hub's default or are
// empty. Their paths have no indexes: .spec.containers.resizePolicy. The schema is that of the hub's CRD, if there is
// one. It reports whether that changes the draft.
func (d *Draft) DropDefaults(unknown []string, schema []byte) bool {
	before := d.body
	d.deleteWhere(func(at []step, v gjson.Result) bool {
		path, field := "", gjson.ParseBytes(schema)
		for _, s := range at {
			if s.id != "" {
				field = field.Get("items")
			} else {
				path, field = path+"."+s.key, propertyOf(field, s.key)
			}
		}
		builtIn := slices.ContainsFunc(newerDefaults[d.kind], func(f fieldDefault) bool { return f.is(at, v) })
		return slices.Contains(unknown, path) && (builtIn || v.Raw == "{}" || isDefault(v, field.Get("default"), field))
	})
	return !bytes.Equal(d.body, before)
}

func propertyOf(schema gjson.Result, name string) gjson.Result {
	if property := schema.Get("properties." + gjson.Escape(name)); property.Exists() {
		return property
	}
	return schema.Get("additionalProperties")
}

// isDefault reports whether a value is what a default becomes once the defaults within it are filled in.
func isDefault(v, byDefault, schema gjson.Result) bool {
	if !v.IsObject() || !byDefault.IsObject() {
		return byDefault.Exists() && sameJSON(v, byDefault)
	}
	given := byDefault.Map()
	for name, value := range v.Map() {
		property := propertyOf(schema, name)
		expected, ok := given[name]
		if !ok {
			expected = property.Get("default")
		}
		if !isDefault(value, expected, property) {
			return false
		}
		delete(given, name)
	}
	return len(given) == 0
}

// deleteWhere deletes the fields that match. Here every item of a list has an ID.
func (d *Draft) deleteWhere(matches func(at []step, v gjson.Result) bool) {
	var visit func(at []step, v gjson.Result)
	visit = func(at []step, v gjson.Result) {
		switch {
		case len(at) > 0 && at[len(at)-1].id == "" && matches(at, v):
			d.delete(pathOf(at))
		case v.IsArray():
			for i, item := range v.Array() {
				visit(append(at, step{key: strconv.Itoa(i), id: "item"}), item)
			}
		case v.IsObject():
			for name, value := range v.Map() {
				visit(append(at, step{key: name}), value)
			}
		}
	}
	visit(nil, gjson.ParseBytes(d.body))
}

func sameJSON(a, b gjson.Result) bool { return reflect.DeepEqual(a.Value(), b.Value()) }
