package render

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/yamlsize"
)

// overrideField patches the JSON or YAML document in a string. Parsers' errors are dropped: they quote it.
func (d *draft) overrideField(o api.FieldOverride) (err error) {
	text, err := d.text(o.FieldPath)
	if err != nil {
		return err
	}
	doc, patches, isYAML := []byte(text), o.JSON, len(o.YAML) > 0
	if isYAML {
		doc, err = d.fromYAML(o.FieldPath, doc)
		if err != nil {
			return err
		}
		patches = o.YAML
	} else if !jsontext.Value(doc).IsValid(lenient) {
		return fmt.Errorf("%q does not hold JSON", o.FieldPath)
	}
	if root := gjson.ParseBytes(doc); !root.IsObject() && !root.IsArray() {
		return fmt.Errorf("%q holds neither a map nor a list", o.FieldPath)
	}
	for _, p := range patches {
		doc, err = d.patched(doc, p.Operator, p.SubPath, p.Value.Raw)
		if err != nil {
			return fmt.Errorf("in %q: %w", o.FieldPath, err)
		}
	}
	if isYAML {
		doc, err = d.toYAML(o.FieldPath, doc)
		if err != nil {
			return err
		}
	}
	return set(d, o.FieldPath, string(doc))
}

// fromYAML converts a field's text to JSON, once it has measured what the aliases expand to.
func (d *draft) fromYAML(field string, text []byte) ([]byte, error) {
	size, err := yamlsize.Measure(text)
	// Only the first document is converted, so a fault after it does no harm.
	if errors.Is(err, yamlsize.ErrSyntax) {
		if size.Expanded == 0 {
			return nil, fmt.Errorf("%q does not hold YAML", field)
		}
		err = nil
	}
	if err == nil && size.Expanded > yamlsize.Limit {
		err = yamlsize.ErrTooLarge
	}
	if err == nil {
		err = d.spend(yamlWork * int64(len(text)+size.Expanded))
	}
	if err != nil {
		return nil, fmt.Errorf("in %q: %w", field, err)
	}
	if size.Documents > 1 {
		return nil, fmt.Errorf("%q holds several YAML documents, and all but the first would be lost", field)
	}
	doc, err := yaml.YAMLToJSON(text)
	if err != nil {
		return nil, fmt.Errorf("%q does not hold YAML", field)
	}
	return doc, nil
}

func (d *draft) toYAML(field string, doc []byte) ([]byte, error) {
	size, err := yamlsize.Written(doc)
	if err == nil {
		err = d.spend(yamlWork * int64(size))
	}
	if err != nil {
		return nil, fmt.Errorf("in %q: %w", field, err)
	}
	text, err := yaml.JSONToYAML(doc)
	if err != nil {
		return nil, fmt.Errorf("%q cannot be written as YAML", field)
	}
	return text, nil
}
