package render

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/swell-io/swell/internal/model/api"
)

// The variables. A policy with VariablesAnnotation names one as ${cluster.name}.
const (
	nameVariable     = "cluster.name"
	providerVariable = "cluster.provider"
	regionVariable   = "cluster.region"
	zoneVariable     = "cluster.zone"
	zonesVariable    = "cluster.zones"
	labelVariables   = "cluster.labels."
)

// placeholder matches an escaped "${", a variable, or one that is never closed.
var placeholder = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)

// variableName matches what may be quoted in an error, since it is no part of a password that has "${" in it.
var variableName = regexp.MustCompile(`^cluster\.[-A-Za-z0-9_./]{1,330}$`)

// variablesOf returns all that a member has.
func variablesOf(m *api.Member) map[string]string {
	all := map[string]string{
		nameVariable: m.Name, providerVariable: m.Spec.Provider, regionVariable: m.Spec.Region,
		zonesVariable: strings.Join(m.Zones(), ","),
	}
	if len(m.Zones()) == 1 {
		all[zoneVariable] = m.Zones()[0]
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	for key, value := range m.Labels {
		all[labelVariables+key] = value
	}
	return all
}

// Variables returns those of a member's variables that some of the policy's rules name. If the log lacks the
// overriders, that is all of them. Uses is false if the rules give the same with and without VariablesAnnotation.
func (p *Policy) Variables(rules []uint32, m *api.Member) (values map[string]string, uses bool) {
	if !p.HasVariables {
		return nil, false
	}
	all := variablesOf(m)
	if p.redacted {
		return all, true
	}
	values = map[string]string{}
	for _, n := range rules {
		for name := range p.placeholders[n] {
			uses = true
			if value, ok := all[name]; ok {
				values[name] = value
			}
		}
	}
	return values, uses
}

// placeholdersOf returns the names between "${" and "}" in a rule's values. An escape has the empty name.
func placeholdersOf(o api.Overriders) map[string]bool {
	names := map[string]bool{}
	_, _ = mapValues(o, func(text string) (string, error) { // Only this function could fail it.
		for _, found := range placeholder.FindAllString(text, -1) {
			names[strings.Trim(found, "${}")] = true
		}
		return text, nil
	})
	return names
}

// substitute replaces the variables in one value. What it puts in is not searched again.
func (d *draft) substitute(text string) (string, error) {
	var err error
	size := len(text)
	text = placeholder.ReplaceAllStringFunc(text, func(found string) (value string) {
		if err == nil {
			value, err = d.variable(found)
		}
		size += len(value) - len(found)
		if err == nil && size > MaxSize {
			err = errTooLarge
		}
		return value
	})
	if err != nil {
		return "", err
	}
	return text, d.spend(int64(size))
}

func (d *draft) variable(found string) (string, error) {
	const known = "the variables are cluster.name, cluster.provider, cluster.region, cluster.zone, cluster.zones " +
		"and cluster.labels.KEY; write $${ for a literal ${"
	name, closed := strings.CutSuffix(found[len("${"):], "}")
	value, exists := d.variables[name]
	switch label, isLabel := strings.CutPrefix(name, labelVariables); {
	case found == "$${":
		return "${", nil
	case !closed:
		return "", errors.New("a value has ${ without }: write $${ for a literal ${")
	case exists:
		return value, nil
	case !variableName.MatchString(name):
		return "", errors.New("a value has an unknown variable: " + known)
	case isLabel:
		return "", fmt.Errorf("%s has no value: the Cluster has no label %q", found, label)
	case name == providerVariable, name == regionVariable, name == zonesVariable:
		return "", fmt.Errorf("%s has no value: the Cluster has no spec.%s", found, strings.TrimPrefix(name, "cluster."))
	case name == zoneVariable:
		return "", fmt.Errorf("%s has no value: the Cluster has no zone, or several (${cluster.zones} lists them)", found)
	}
	return "", fmt.Errorf("%s is unknown: %s", found, known)
}

// mapValues returns a copy of some overriders in which a function has changed each string of each value.
func mapValues(o api.Overriders, change func(string) (string, error)) (api.Overriders, error) {
	m := valueMapper{change: change}
	o.ImageOverrider = mapEach(&m, "imageOverrider", o.ImageOverrider, func(i *api.ImageOverride) { m.text(&i.Value) })
	o.CommandOverrider = mapEach(&m, "commandOverrider", o.CommandOverrider, m.words)
	o.ArgsOverrider = mapEach(&m, "argsOverrider", o.ArgsOverrider, m.words)
	o.LabelsOverrider = mapEach(&m, "labelsOverrider", o.LabelsOverrider, m.entries)
	o.AnnotationsOverrider = mapEach(&m, "annotationsOverrider", o.AnnotationsOverrider, m.entries)
	o.FieldOverrider = mapEach(&m, "fieldOverrider", o.FieldOverrider, m.field)
	o.Plaintext = mapEach(&m, "plaintext", o.Plaintext, func(p *api.PatchOverride) { m.json(&p.Value.Raw) })
	return o, m.err
}

// A valueMapper stops at its first error. It replaces slices and maps, since a policy's are shared.
type valueMapper struct {
	change func(string) (string, error)
	err    error
}

// mapEach names the overrider that fails.
func mapEach[T any](m *valueMapper, name string, overrides []T, change func(*T)) []T {
	overrides = slices.Clone(overrides)
	for i := 0; i < len(overrides) && m.err == nil; i++ {
		change(&overrides[i])
		if m.err != nil {
			m.err = fmt.Errorf("%s[%d]: %w", name, i, m.err)
		}
	}
	return overrides
}

func (m *valueMapper) text(text *string) {
	if m.err == nil {
		*text, m.err = m.change(*text)
	}
}

func (m *valueMapper) words(o *api.WordsOverride) {
	o.Value = slices.Clone(o.Value)
	for i := range o.Value {
		m.text(&o.Value[i])
	}
}

func (m *valueMapper) entries(o *api.MapOverride) {
	o.Value = maps.Clone(o.Value)
	for _, key := range slices.Sorted(maps.Keys(o.Value)) {
		value := o.Value[key]
		m.text(&value)
		o.Value[key] = value
	}
}

func (m *valueMapper) field(o *api.FieldOverride) {
	o.JSON, o.YAML = slices.Clone(o.JSON), slices.Clone(o.YAML)
	for _, patches := range [][]api.DocumentPatch{o.JSON, o.YAML} {
		for i := range patches {
			m.json(&patches[i].Value.Raw)
		}
	}
}

// json changes the strings and keys of a value. That is canonical, so no "${" in it is spelled with escapes.
func (m *valueMapper) json(raw *[]byte) {
	if !bytes.Contains(*raw, []byte("${")) {
		return
	}
	var changed bytes.Buffer
	in, out := jsontext.NewDecoder(bytes.NewReader(*raw), lenient), jsontext.NewEncoder(&changed, lenient)
	for token, err := in.ReadToken(); err == nil && m.err == nil; token, err = in.ReadToken() {
		if token.Kind() == '"' {
			text := token.String()
			m.text(&text)
			token = jsontext.String(text)
		}
		_ = out.WriteToken(token) // The tokens are those of a valid value.
	}
	*raw = bytes.TrimSpace(changed.Bytes())
}
