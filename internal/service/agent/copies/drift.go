package copies

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// The API server takes a field from its manager when someone else changes or removes it. So a copy has drifted if
// Swell's fields no longer hash as its mark says. The hash covers their values too, since an admission webhook can
// change a value, and anyone the order of a list, without taking a field.

// MetadataOnly reports whether a kind's metadata is all that a report needs. It is also all that should be watched of a
// Secret, whose mark must have no hash of its content.
func MetadataOnly(kind object.Kind) bool {
	return kind == object.Secret || kind == object.Kind{Kind: "ConfigMap"}
}

// drifted reports whether someone has changed one of Swell's fields, other than spec.replicas.
func (o *Object) drifted() bool {
	if o.drift == nil {
		o.drift = new(o.driftedUnder(managersOf(o.Raw)))
	}
	return *o.drift
}

func (o *Object) driftedUnder(managers managers) bool {
	switch m := o.Mark; {
	case o.overwrittenKeys(managers) != nil:
		return true
	case m.Values == "" || managers.version() != o.Ref.APIVersion():
		// In another API version the values have other places. A mark without Fields is then written again.
		return fieldsHash(o.Raw, managers.swells(m.Whole)) != m.Fields
	case strings.HasPrefix(m.Values, appliedPrefix):
		return extractedHash(o.Ref.GroupKind(), o.Raw, managers) != m.Values
	default:
		return valuesHash(o.Ref.GroupKind(), o.Raw, managers.swells(m.Whole), m.LeaveAlone) != m.Values
	}
}

// fieldsHash leaves out spec.replicas, whose owner may rightly change. It is a stored format.
func fieldsHash(raw []byte, fields fieldSet) string {
	if fields == nil {
		return "none"
	}
	fields = maps.Clone(fields)
	spec := maps.Clone(fields.field("spec"))
	if replicas(raw) != nil {
		delete(spec, "f:replicas")
	}
	// The server writes a set that has lost its last child in another way.
	delete(spec, itself)
	fields["f:spec"] = spec
	if len(spec) == 0 {
		delete(fields, "f:spec")
	}
	text, _ := object.Canonical(fields) // It has just been read from JSON.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// valuesHash leaves out spec.replicas too, and the fields that are left alone. It is a stored format.
func valuesHash(kind object.Kind, raw []byte, fields fieldSet, leaveAlone []string) string {
	skipped := append(parsePatterns(leaveAlone), pattern{"metadata", "annotations", api.CopyAnnotation})
	if replicas(raw) != nil {
		skipped = append(skipped, pattern{"spec", "replicas"})
	}
	h := sha256.New()
	hash := func(at []step, v gjson.Result) {
		if len(at) == 0 || slices.ContainsFunc(skipped, func(p pattern) bool { return p.covers(at) }) {
			return
		}
		fmt.Fprint(h, idOf(at))
		// Swell owns an empty object, such as `resources: {}`, and others may add to that.
		if !v.IsObject() || at[len(at)-1].id != "" {
			fmt.Fprintln(h, v.Raw)
		}
	}
	doc := gjson.ParseBytes(raw)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if name := key[min(len(key), len("f:")):]; name == "metadata" || !MetadataOnly(kind) {
			fields[key].walk(doc.Get(gjson.Escape(name)), []step{{key: name}}, hash)
		} else {
			fields[key].walkNames([]step{{key: name}}, hash)
		}
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}

// walkNames is walk for a part of the object that is not known, and that has no lists.
func (s fieldSet) walkNames(at []step, visit func(at []step, v gjson.Result)) {
	if len(s) == 0 {
		visit(at, gjson.Result{})
	}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if key != itself {
			s[key].walkNames(append(at, step{key: key[len("f:"):]}), visit)
		}
	}
}

// overwrittenKeys returns the keys of a Secret that are Swell's, and that another manager has applied as stringData;
// nil if there are none. The server copies those to data, and leaves their owner there as it is.
func (o *Object) overwrittenKeys(all managers) (keys fieldSet) {
	if o.Ref.GroupKind() != object.Secret {
		return nil
	}
	data, skipped := all.swells(o.Mark.Whole).field("data"), parsePatterns(o.Mark.LeaveAlone)
	all.others().field("stringData").walkNames([]step{{key: "data"}}, func(at []step, _ gjson.Result) {
		key := at[len(at)-1].key
		if data.field(key) != nil && !slices.ContainsFunc(skipped, func(p pattern) bool { return p.covers(at) }) {
			keys = keys.union(fieldSet{"f:stringData": {"f:" + key: {}}})
		}
	})
	return keys
}

// ForgetOverwrite is for a Secret that has just been repaired. It returns the merge patch that ends the record of the
// overwritten keys, so that the next such change shows again; nil if none is needed.
func (o *Object) ForgetOverwrite() []byte {
	all := managersOf(o.Raw)
	if rest, changed := all.takeFromOthers(o.overwrittenKeys(all)); changed {
		return rest.patch()
	}
	return nil
}
