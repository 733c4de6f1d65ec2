package copies

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A Draft is an object on its way into a member.
type Draft struct {
	kind object.Kind
	body []byte
	mark api.CopyMark
	// err is the first failure of an edit. Body returns it.
	err error
	// pinned says that mark.Replicas does not follow from what is applied.
	pinned bool
	// preferred are the paths of the values that the member may choose otherwise.
	preferred []string
	// unpredictable says that the member's admission gives other values in a write than in its dry run.
	unpredictable bool
}

// NewDraft starts from a rendered object. The mark's hashes and Replicas are filled in later.
func NewDraft(kind object.Kind, body []byte, mark api.CopyMark) *Draft {
	d := &Draft{kind: kind, body: body, mark: mark}
	replicasField := []step{{key: "spec"}, {key: "replicas"}}
	d.pinned = d.get("metadata.labels."+gjson.Escape(api.RetainReplicasLabel)).Str == "true" ||
		slices.ContainsFunc(parsePatterns(mark.LeaveAlone), func(p pattern) bool { return p.covers(replicasField) })
	d.yieldDefaults()
	return d
}

func (d *Draft) get(path string) gjson.Result { return gjson.GetBytes(d.body, path) }

func (d *Draft) set(path, value string) { d.edit(sjson.SetRawBytes(d.body, path, []byte(value))) }

func (d *Draft) delete(path string) { d.edit(sjson.DeleteBytes(d.body, path)) }

func (d *Draft) edit(body []byte, err error) {
	if d.err = cmp.Or(d.err, err); d.err == nil {
		d.body = body
	}
}

// Identify adds the labels and annotations that name the copy's policy, binding and template.
func (d *Draft) Identify(identity *event.Identity) {
	for field, entries := range []map[string]string{identity.GetLabels(), identity.GetAnnotations()} {
		prefix := [...]string{"metadata.labels.", "metadata.annotations."}[field]
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			d.edit(sjson.SetBytes(d.body, prefix+gjson.Escape(key), entries[key]))
		}
	}
}

// WriteWhole is for a draft that a server-side apply cannot express.
func (d *Draft) WriteWhole() { d.mark.Whole = true }

// Learn completes the mark from the member's answer to a dry run of Body.
func (d *Draft) Learn(answer []byte) {
	fields := managersOf(answer).swells(d.mark.Whole)
	d.mark.Fields, d.mark.Values = fieldsHash(answer, fields), ""
	if !d.unpredictable {
		d.mark.Values = valuesHash(d.kind, answer, fields, d.mark.LeaveAlone)
	}
	// The member's admission may have its own idea of the number, which is then no drift.
	if !d.pinned && replicas(d.body) != nil {
		d.mark.Replicas = replicas(answer)
	}
}

// Foresaw reports whether the member's answer to a write has the values of the dry run. If not, the copy would count as
// drifted for ever, so it has to be written again, and its mark then leaves the values out.
func (d *Draft) Foresaw(answer []byte) bool {
	values := valuesHash(d.kind, answer, managersOf(answer).swells(d.mark.Whole), d.mark.LeaveAlone)
	if d.unpredictable || d.mark.CreateOnly || values == d.mark.Values {
		return true
	}
	d.unpredictable = true
	return false
}

// Body returns the object to apply, with its marks.
func (d *Draft) Body() ([]byte, error) { return d.marked(d.mark.Hub, d.mark.String()) }

// BodyWithMarksOf returns the object with the marks, if any, that have has. So a write of it does not count as the
// draft's arrival.
func (d *Draft) BodyWithMarksOf(have *Object) ([]byte, error) {
	return d.marked(gjson.GetBytes(have.Raw, labelPath).Str, gjson.GetBytes(have.Raw, markPath).Str)
}

func (d *Draft) marked(hub, mark string) (body []byte, err error) {
	body, err = d.body, d.err
	if err == nil && hub != "" {
		body, err = sjson.SetBytes(body, labelPath, hub)
	}
	if err == nil && mark != "" {
		body, err = sjson.SetBytes(body, markPath, mark)
	}
	return body, err
}

// MarksPatch returns the merge patch that gives an object the draft's marks and nothing else.
func (d *Draft) MarksPatch() []byte {
	mark, _ := object.Canonical(d.mark.String()) // A string cannot fail.
	return fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q},"annotations":{%q:%s}}}`,
		api.HubLabel, d.mark.Hub, api.CopyAnnotation, mark)
}
