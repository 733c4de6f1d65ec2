package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/api"
)

// override applies one rule's overriders, in Karmada's order.
func (d *draft) override(o *api.Overriders) error {
	for _, step := range []func() error{
		each("imageOverrider", o.ImageOverrider, d.overrideImages),
		each("commandOverrider", o.CommandOverrider, func(w api.WordsOverride) error { return d.overrideWords("command", w) }),
		each("argsOverrider", o.ArgsOverrider, func(w api.WordsOverride) error { return d.overrideWords("args", w) }),
		each("labelsOverrider", o.LabelsOverrider, func(m api.MapOverride) error { return d.overrideMap(labelsField, m) }),
		each("annotationsOverrider", o.AnnotationsOverrider, func(m api.MapOverride) error { return d.overrideMap(annotationsField, m) }),
		each("fieldOverrider", o.FieldOverrider, d.overrideField),
		each("plaintext", o.Plaintext, func(p api.PatchOverride) error { return d.patch(p.Operator, p.Path, p.Value.Raw) }),
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// each returns the step that applies a list of overrides, and names the one that fails.
func each[T any](name string, overrides []T, apply func(T) error) func() error {
	return func() error {
		for i, o := range overrides {
			if err := apply(o); err != nil {
				return fmt.Errorf("%s[%d]: %w", name, i, err)
			}
		}
		return nil
	}
}

// containers returns the pointers of the containers that overriders find by themselves. As in Karmada, a kind's
// name counts and its group does not, and neither a CronJob's containers nor init containers are among them.
func (d *draft) containers() []string {
	var list string
	switch d.kind.Kind {
	case "Pod":
		list = "/spec/containers"
	case "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job":
		list = "/spec/template/spec/containers"
	default:
		return nil
	}
	var pointers []string
	for i := range d.get(list).Array() {
		pointers = append(pointers, fmt.Sprintf("%s/%d", list, i))
	}
	return pointers
}

func (d *draft) overrideWords(field string, o api.WordsOverride) error {
	for _, container := range d.containers() {
		if d.get(container+"/name").Str != o.ContainerName {
			continue
		}
		pointer := below(container, field)
		var words []string
		for _, word := range d.get(pointer).Array() {
			words = append(words, word.String())
		}
		switch o.Operator {
		case add:
			words = append(words, o.Value...)
		case remove:
			words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(o.Value, word) })
		default:
			return fmt.Errorf("the operator %q is not add or remove", o.Operator)
		}
		// The member stores no empty list, so to apply one would look like drift ever after.
		if len(words) == 0 {
			d.delete(pointer)
		} else if err := set(d, pointer, words); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) overrideMap(pointer string, o api.MapOverride) error {
	entries := map[string]string{}
	for key, value := range d.get(pointer).Map() {
		entries[key] = value.String()
	}
	switch o.Operator {
	case add:
		maps.Copy(entries, o.Value)
	case remove:
		for key := range o.Value {
			delete(entries, key)
		}
	case replace:
		for key, value := range o.Value {
			if _, present := entries[key]; present {
				entries[key] = value
			}
		}
	default:
		return fmt.Errorf("the operator %q is not add, remove or replace", o.Operator)
	}
	return set(d, pointer, entries)
}

// overrideField patches the JSON or YAML document in a string. It passes no parser's error on, as those quote the text.
func (d *draft) overrideField(o api.FieldOverride) (err error) {
	text, err := d.text(o.FieldPath)
	if err != nil {
		return err
	}
	doc, patches, isYAML := []byte(text), o.JSON, len(o.YAML) > 0
	if isYAML {
		if doc, err = yaml.YAMLToJSON(doc); err != nil {
			return fmt.Errorf("%q does not hold YAML", o.FieldPath)
		}
		if severalDocuments(text) {
			return fmt.Errorf("%q holds several YAML documents, and all but the first would be lost", o.FieldPath)
		}
		patches = o.YAML
	} else if !jsontext.Value(doc).IsValid(lenient) {
		return fmt.Errorf("%q does not hold JSON", o.FieldPath)
	}
	if root := gjson.ParseBytes(doc); !root.IsObject() && !root.IsArray() {
		return fmt.Errorf("%q holds neither a map nor a list", o.FieldPath)
	}
	for _, p := range patches {
		if doc, err = patched(doc, p.Operator, p.SubPath, p.Value.Raw); err != nil {
			return fmt.Errorf("in %q: %w", o.FieldPath, err)
		}
	}
	if isYAML {
		if doc, err = yaml.JSONToYAML(doc); err != nil {
			return fmt.Errorf("%q cannot be written as YAML", o.FieldPath)
		}
	}
	return set(d, o.FieldPath, string(doc))
}

func severalDocuments(text string) bool {
	in, filled := yamlv3.NewDecoder(strings.NewReader(text)), 0
	for {
		var doc any
		if in.Decode(&doc) != nil {
			return filled > 1
		}
		if doc != nil {
			filled++
		}
	}
}

// text returns the string at a pointer.
func (d *draft) text(pointer string) (string, error) {
	switch field := d.get(pointer); {
	case !field.Exists():
		return "", fmt.Errorf("%q does not exist", pointer)
	case field.Type != gjson.String:
		return "", fmt.Errorf("%q is not a string", pointer)
	default:
		return field.Str, nil
	}
}
