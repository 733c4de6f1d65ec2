package render

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/swell-io/swell/internal/model/api"
)

func (d *draft) applyRule(p *Policy, n uint32) (err error) {
	overriders := p.rules[n].Overriders
	if p.HasVariables {
		overriders, err = mapValues(overriders, d.substitute)
		if err != nil {
			return err
		}
	}
	d.reachesAll = p.AllContainers
	if err := d.override(&overriders); err != nil {
		return err
	}
	return d.checkAndPrune()
}

// override applies one rule's overriders, in Karmada's order.
func (d *draft) override(o *api.Overriders) error {
	for _, step := range []func() error{
		each(d, "imageOverrider", o.ImageOverrider, d.overrideImages),
		each(d, "commandOverrider", o.CommandOverrider, func(w api.WordsOverride) error {
			return d.overrideWords("command", w)
		}),
		each(d, "argsOverrider", o.ArgsOverrider, func(w api.WordsOverride) error {
			return d.overrideWords("args", w)
		}),
		each(d, "labelsOverrider", o.LabelsOverrider, func(m api.MapOverride) error {
			return d.overrideMap(labelsField, m)
		}),
		each(d, "annotationsOverrider", o.AnnotationsOverrider, func(m api.MapOverride) error {
			return d.overrideMap(annotationsField, m)
		}),
		each(d, "fieldOverrider", o.FieldOverrider, d.overrideField),
		each(d, "plaintext", o.Plaintext, func(p api.PatchOverride) error {
			return d.patch(p.Operator, p.Path, p.Value.Raw)
		}),
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// each returns the step that applies a list of overrides, and names the one that fails.
func each[T any](d *draft, name string, overrides []T, apply func(T) error) func() error {
	return func() error {
		for i, o := range overrides {
			err := d.spendOn(d.doc, 1)
			if err == nil {
				err = apply(o)
			}
			if err != nil {
				return fmt.Errorf("%s[%d]: %w", name, i, err)
			}
		}
		return nil
	}
}

func (d *draft) overrideWords(field string, o api.WordsOverride) error {
	given := sets.New(o.Value...)
	for _, c := range d.containers() {
		if c.name != o.ContainerName {
			continue
		}
		if err := d.spendOn(d.doc, 1); err != nil {
			return err
		}
		pointer := below(c.pointer, field)
		var words []string
		for _, word := range d.get(pointer).Array() {
			words = append(words, word.String())
		}
		switch o.Operator {
		case add:
			words = append(words, o.Value...)
		case remove:
			words = slices.DeleteFunc(words, given.Has)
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
