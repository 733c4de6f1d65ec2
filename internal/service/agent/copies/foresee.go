package copies

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// The hashes of drift.go depend on how the member splits an object into fields, so they take a dry run. An applied hash
// does not: it is that of the document which Swell applies. The same document can be extracted from the copy by its
// managedFields, unless the member has changed a value on the way in, or someone has since.

// appliedPrefix starts an applied hash in a mark's Values. Such a mark has no Fields.
const appliedPrefix = "applied-"

// Foresee completes the mark without a dry run, for an apply over have, which may be nil. It reports false in a case of
// doubt, and then leaves the mark as it is.
func (d *Draft) Foresee(have *Object) bool {
	if d.mark.Whole || d.mark.LeaveAlone != nil || d.unpredictable || have != nil && !have.isUndisturbed() {
		return false
	}
	d.mark.Fields, d.mark.Values = "", d.appliedHash()
	if !d.pinned && replicas(d.body) != nil {
		d.mark.Replicas = replicas(d.body)
	}
	return true
}

// isUndisturbed reports whether an object is a copy as Swell's apply left it, and no other manager has a share in its
// fields. Whichever of them the next apply leaves out then go, so nothing has to be taken over first.
func (o *Object) isUndisturbed() bool {
	if !o.Listed() || o.Mark.Values == "" || o.Mark.Whole {
		return false
	}
	all := managersOf(o.Raw)
	_, gathered := all.gather(func(manager) fieldSet { return nil })
	_, shared := all.takeFromOthers(all.swells(false))
	return !gathered && !shared && all.version() == o.Ref.APIVersion() && !o.driftedUnder(all)
}

// Unchanged reports whether the member's answer to a dry run has the draft's very values.
func (d *Draft) Unchanged(answer []byte) bool {
	return !d.rescaledIn(answer) && extractedHash(d.kind, answer, managersOf(answer)) == d.appliedHash()
}

// Arrived is Unchanged for the copy that a foreseen apply has left.
func (d *Draft) Arrived(o *Object) bool {
	return o.Listed() && o.Mark.Values == d.mark.Values && !d.rescaledIn(o.Raw) && !o.drifted()
}

func (d *Draft) rescaledIn(answer []byte) bool {
	wanted, got := replicas(d.body), replicas(answer)
	return !d.pinned && wanted != nil && (got == nil || *got != *wanted)
}

// Amend is for an apply that was foreseen wrongly. It returns the JSON patch that makes the copy's mark true of the
// member's answer. A second apply would do that too, but would undo what the member's admission does only at creation.
func (d *Draft) Amend(answer []byte) []byte {
	d.mark.Values = extractedHash(d.kind, answer, managersOf(answer))
	if !d.pinned && replicas(d.body) != nil {
		d.mark.Replicas = replicas(answer)
	}
	mark, _ := object.Canonical(d.mark.String()) // A string cannot fail.
	// It names no resourceVersion, since the copy's controller is likely to write first. Any change by someone else shows
	// as drift from the amended mark.
	return fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%s},`+
		`{"op":"test","path":%[2]q,"value":%[3]s},{"op":"replace","path":%[2]q,"value":%[4]s}]`,
		gjson.GetBytes(answer, "metadata.uid").Raw,
		"/metadata/annotations/"+strings.ReplaceAll(api.CopyAnnotation, "/", "~1"),
		gjson.GetBytes(answer, markPath).Raw, mark)
}

func (d *Draft) appliedHash() string {
	body, _ := d.marked(d.mark.Hub, "") // Body returns that error.
	return hashDocument(d.kind, body, fieldSet{}, nil)
}

func extractedHash(kind object.Kind, raw []byte, all managers) string {
	if all.swells(false) == nil {
		return appliedPrefix + "none"
	}
	return hashDocument(kind, raw, all.swells(false), all.others())
}

// What an applied hash leaves out: the fields that no manager owns, the mark, and a number of replicas.
var (
	unhashed = fieldsAt("apiVersion", "kind", "metadata.name", "metadata.namespace").
			union(fieldSet{"f:metadata": {"f:annotations": {"f:" + api.CopyAnnotation: {}}}})
	unhashedWithReplicas = unhashed.union(fieldsAt("spec.replicas"))
)

// hashDocument hashes the part of an object that a set owns, which is all of it if the set is empty. Theirs is what
// other managers own. It is a stored format.
func hashDocument(kind object.Kind, raw []byte, owned, theirs fieldSet) string {
	doc, skipped := gjson.ParseBytes(raw), unhashed
	if replicas(raw) != nil {
		skipped = unhashedWithReplicas
	}
	text := make([]byte, 0, len(raw))
	if MetadataOnly(kind) {
		text = appendNames(text, doc, owned)
		if len(owned) > 0 {
			owned = fieldSet{"f:metadata": owned.field("metadata")}
		}
		doc = gjson.Parse(`{"metadata":` + doc.Get("metadata").Raw + "}")
	}
	sum := sha256.Sum256(appendOwned(text, doc, owned, theirs, skipped))
	return appliedPrefix + hex.EncodeToString(sum[:8])
}

// appendNames appends the names of the fields beside metadata, and of their keys. A watch of metadata shows them only
// in managedFields, so they are taken from the set unless that is empty.
func appendNames(text []byte, doc gjson.Result, owned fieldSet) []byte {
	var names []string
	add := func(field, key string) {
		if key != itself && field != "metadata" && unhashed.field(field) == nil {
			names = append(names, field+"/"+key)
		}
	}
	for field, keys := range owned {
		add(strings.TrimPrefix(field, "f:"), "")
		for key := range keys {
			add(strings.TrimPrefix(field, "f:"), key)
		}
	}
	if len(owned) == 0 {
		for field, value := range doc.ForEach {
			add(field.Str, "")
			for key := range value.Map() {
				add(field.Str, "f:"+key)
			}
		}
	}
	slices.Sort(names)
	return fmt.Appendf(text, "%q", names)
}

// appendOwned appends what a set owns of a value, in a form that does not depend on the order of keys or on escapes.
func appendOwned(text []byte, v gjson.Result, owned, theirs, skipped fieldSet) []byte {
	switch {
	case v.IsObject() && len(owned) == 0 && len(theirs) > 0:
		return append(text, "{}"...) // Swell applied it empty, and others have added to it.
	case v.IsObject():
		return append(appendFields(append(text, '{'), v, owned, theirs, skipped), '}')
	case v.IsArray():
		text = append(text, '[')
		var x listIndex
		if len(owned) > 0 {
			x = owned.index()
		}
		for _, item := range v.ForEach {
			if len(owned) == 0 {
				text = append(appendOwned(text, item, nil, nil, nil), ',')
			} else if key := x.keys[x.id(item)]; owned[key] != nil {
				text = append(appendOwned(text, item, owned[key], theirs[key], nil), ',')
			}
		}
		return append(text, ']')
	case v.Type == gjson.String:
		return appendText(text, v.Str)
	}
	return append(text, v.Raw...)
}

func appendFields(text []byte, v gjson.Result, owned, theirs, skipped fieldSet) []byte {
	type field struct {
		key   string
		value gjson.Result
	}
	fields := make([]field, 0, 8)
	for name, value := range v.ForEach {
		// Servers up to 1.33 write a null there, and later ones nothing.
		unset := value.Type == gjson.Null && name.Str == "creationTimestamp"
		key := "f:" + name.Str
		if skip := skipped[key]; !unset && (len(owned) == 0 || owned[key] != nil) && (skip == nil || len(skip) > 0) {
			fields = append(fields, field{key, value})
		}
	}
	slices.SortFunc(fields, func(a, b field) int { return cmp.Compare(a.key, b.key) })
	for _, f := range fields {
		named := appendText(text, f.key)
		whole := appendOwned(named, f.value, owned[f.key], theirs[f.key], skipped[f.key])
		// An object that has only skipped fields counts as absent.
		if skipped[f.key] == nil || string(whole[len(named):]) != "{}" {
			text = whole
			text = append(text, ',')
		}
	}
	return text
}

func appendText(text []byte, s string) []byte {
	return append(append(strconv.AppendInt(append(text, '"'), int64(len(s)), 10), ':'), s...)
}
