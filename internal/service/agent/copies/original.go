package copies

import (
	"fmt"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Original returns what was applied to make a copy that has not drifted: the fields that Swell owns, with their values.
func (o *Object) Original() ([]byte, error) {
	all := managersOf(o.Raw)
	if all.version() != o.Ref.APIVersion() {
		return nil, fmt.Errorf("it was written as %q", all.version())
	}
	body := []byte(all.swells(o.Mark.Whole).extract(gjson.ParseBytes(o.Raw), all.others()))
	var err error
	for path, value := range map[string]string{
		"apiVersion": o.Ref.APIVersion(), "kind": o.Ref.GetKind(),
		"metadata.name": o.Ref.GetName(), "metadata.namespace": o.Ref.GetNamespace(),
	} {
		if err == nil && value != "" {
			body, err = sjson.SetBytes(body, path, value)
		}
	}
	if err == nil && o.Mark.Replicas != nil {
		return sjson.SetBytes(body, "spec.replicas", *o.Mark.Replicas)
	}
	return body, err
}

// extract returns the JSON of what the set owns of a value. Theirs is what other managers own there.
func (s fieldSet) extract(v gjson.Result, theirs fieldSet) string {
	switch {
	case len(s) == 0 && len(theirs) > 0 && v.IsObject():
		return "{}" // Swell applied it empty, and others have added to it.
	case len(s) == 0:
		return v.Raw
	case v.IsArray():
		var items []string
		x := s.index()
		for _, item := range v.Array() {
			if key := x.keys[x.id(item)]; s[key] != nil {
				items = append(items, s[key].extract(item, theirs[key]))
			}
		}
		return encodeList(items)
	}
	fields := map[string]string{}
	for name, value := range v.ForEach {
		if own := s.field(name.Str); own != nil {
			fields[name.Str] = own.extract(value, theirs.field(name.Str))
		}
	}
	return encodeObject(fields)
}
