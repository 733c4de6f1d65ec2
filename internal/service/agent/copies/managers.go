package copies

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// A manager is an entry of managedFields.
type manager struct {
	Name        string   `json:"manager"`
	Operation   string   `json:"operation"`
	APIVersion  string   `json:"apiVersion"`
	Time        string   `json:"time,omitempty"`
	Subresource string   `json:"subresource,omitempty"`
	FieldsType  string   `json:"fieldsType"`
	Fields      fieldSet `json:"fieldsV1"`
}

func (m manager) isSwell() bool { return m.Name == api.FieldManager && m.Subresource == "" }

func (m manager) isSwellsApply() bool { return m.isSwell() && m.Operation == "Apply" }

// managers are all of an object's. No method changes them.
type managers []manager

func managersOf(raw []byte) (all managers) {
	if json.Unmarshal([]byte(gjson.GetBytes(raw, "metadata.managedFields").Raw), &all) != nil {
		return nil
	}
	return all
}

// swells returns the fields that Swell has applied and, with updates, those that it has written otherwise.
func (all managers) swells(updates bool) (fields fieldSet) {
	for _, m := range all {
		if m.isSwellsApply() || updates && m.isSwell() {
			fields = fields.union(m.Fields)
		}
	}
	return fields
}

func (all managers) others() (fields fieldSet) {
	for _, m := range all {
		if !m.isSwell() {
			fields = fields.union(m.Fields)
		}
	}
	return fields
}

// version returns the apiVersion in which Swell last wrote the object; "" if it did not.
func (all managers) version() string {
	i := slices.IndexFunc(all, manager.isSwellsApply)
	if i < 0 {
		i = slices.IndexFunc(all, manager.isSwell)
	}
	if i < 0 {
		return ""
	}
	return all[i].APIVersion
}

// takeFromOthers ends every other manager's share in some fields.
func (all managers) takeFromOthers(fields fieldSet) (rest managers, changed bool) {
	for _, m := range all {
		if !m.isSwell() && m.Subresource == "" && len(m.Fields) > 0 {
			left := m.Fields.without(fields)
			changed = changed || !reflect.DeepEqual(left, m.Fields)
			m.Fields = left
		}
		if m.Fields != nil {
			rest = append(rest, m)
		}
	}
	return rest, changed
}

// gather makes Swell's apply the owner of all that Swell has written otherwise or has released, and of the fields that
// taken returns for any other manager. The next apply then removes those that it does not set.
func (all managers) gather(taken func(manager) fieldSet) (rest managers, changed bool) {
	swell := manager{Name: api.FieldManager, Operation: "Apply", FieldsType: "FieldsV1"}
	if i := slices.IndexFunc(all, manager.isSwellsApply); i >= 0 {
		swell = all[i]
	}
	for _, m := range all {
		fields := m.Fields
		if !m.isSwell() && m.Name != api.ReleasedManager {
			fields = taken(m)
		}
		// The same set means other fields in another version.
		if !m.isSwellsApply() && fields != nil && (swell.APIVersion == "" || swell.APIVersion == m.APIVersion) {
			swell.APIVersion, swell.Fields, changed = m.APIVersion, swell.Fields.union(fields), true
			m.Fields = m.Fields.lostIn(fields)
		}
		if !m.isSwellsApply() && m.Fields != nil {
			rest = append(rest, m)
		}
	}
	if swell.Fields != nil {
		rest = append(rest, swell)
	}
	return rest, changed
}

func (all managers) encode() []byte {
	if len(all) == 0 {
		return []byte("[{}]") // An empty list would mean no change.
	}
	text, _ := object.Canonical(all) // They have been read from JSON.
	return text
}

// patch returns the merge patch that gives an object these managers.
func (all managers) patch() []byte {
	return fmt.Appendf(nil, `{"metadata":{"managedFields":%s}}`, all.encode())
}

// Release returns the merge patch that takes off a copy the marks that Swell gave it, and passes its fields to
// api.ReleasedManager.
func (o *Object) Release() []byte {
	all, _ := managersOf(o.Raw).gather(func(manager) fieldSet { return nil })
	for i, m := range all {
		if m.isSwell() {
			all[i].Name, all[i].Operation = api.ReleasedManager, "Update"
		}
	}
	labels, annotations := []string{api.HubLabel}, []string{api.CopyAnnotation}
	if o.Mark != nil && o.Mark.Identity != "" {
		for _, s := range api.Scopes {
			labels = append(labels, s.PolicyIDLabel, s.BindingIDLabel)
			annotations = append(annotations, s.NameAnnotation, s.NamespaceAnnotation, s.BindingNameAnnotation)
		}
		annotations = append(annotations, api.TemplateUIDAnnotation, api.BindingNamespaceAnnotation)
	}
	return fmt.Appendf(nil, `{"metadata":{"labels":%s,"annotations":%s,"managedFields":%s}}`,
		removing(labels), removing(annotations), all.encode())
}

// removing returns the merge patch that takes some keys out of a map.
func removing(keys []string) string {
	var entries []string
	for _, key := range keys {
		if key != "" {
			entries = append(entries, fmt.Sprintf("%q:null", key))
		}
	}
	return "{" + strings.Join(entries, ",") + "}"
}
