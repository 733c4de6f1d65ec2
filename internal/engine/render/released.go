package render

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/docpatch"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/yamlsize"
)

// The first release's fieldOverrider wrote the whole document anew: it compacted JSON, and sorted YAML, dropped its
// comments and respelled values such as 1.10. Members still have such copies, and an upgrade must neither rewrite one
// that is right nor restart a pod. This file repeats that rendering, so that such a copy is known by its digest.

// reformatting is what such a rendering has done.
type reformatting struct {
	// alteredValues is set if a document's other values have changed, and not only its layout.
	alteredValues bool
	// mayRunPods is set if a document's text has changed in a field that pods may be made from.
	mayRunPods bool
	// comparison pays for patching the documents in place too, so that this cannot fail what once succeeded.
	comparison draft
}

// Reformatted is Object as the first release did it. It returns nil if a member should not keep such a copy: if
// its values are wrong and can be corrected without restarting a pod, or if there can be no such copy.
func Reformatted(template []byte, spec *event.RenderSpec, policies []*Policy) []byte {
	if !patchesFields(spec, policies) {
		return nil
	}
	r := &reformatting{}
	body, err := renderObject(template, spec, policies, r)
	if err != nil || r.alteredValues && !r.mayRunPods {
		return nil
	}
	return body
}

func patchesFields(spec *event.RenderSpec, policies []*Policy) bool {
	for i, override := range spec.GetOverrides() {
		patches := func(n uint32) bool { return len(policies[i].rules[n].Overriders.FieldOverrider) > 0 }
		if slices.ContainsFunc(override.GetRules(), patches) {
			return true
		}
	}
	return false
}

var configMap = object.Kind{Kind: "ConfigMap"}

func (d *draft) reformatField(o api.FieldOverride, text string) (string, error) {
	reformatted, err := d.reformat(o, []byte(text))
	if err != nil {
		return "", err
	}
	exact, err := d.reformatting.comparison.patchField(o, text)
	differs := err != nil || exact != string(reformatted)
	// An operator may make pods from any field of a custom kind.
	if differs && d.kind != configMap && !strings.HasPrefix(o.FieldPath, "/metadata/") {
		d.reformatting.mayRunPods = true
	}
	if differs && err == nil && len(o.YAML) > 0 && !docpatch.SameYAML(exact, string(reformatted)) {
		d.reformatting.alteredValues = true
	}
	return string(reformatted), nil
}

func (d *draft) reformat(o api.FieldOverride, doc []byte) (_ []byte, err error) {
	patches, isYAML := o.JSON, len(o.YAML) > 0
	if isYAML {
		patches = o.YAML
		doc, err = d.fromYAML(doc)
	}
	for i := 0; i < len(patches) && err == nil; i++ {
		doc, err = d.patched(doc, patches[i].Operator, patches[i].SubPath, patches[i].Value.Raw)
	}
	if err != nil || !isYAML {
		return doc, err
	}
	size, err := yamlsize.Written(doc)
	if err == nil {
		err = d.spend(yamlWork * int64(size))
	}
	if err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(doc)
}

// fromYAML converts the first document to JSON, once it has measured what the aliases expand to.
func (d *draft) fromYAML(text []byte) ([]byte, error) {
	size, err := yamlsize.Measure(text)
	// A fault after the first document does no harm.
	if err != nil && !errors.Is(err, yamlsize.ErrSyntax) {
		return nil, err
	}
	if size.Documents != 1 || size.Expanded > yamlsize.Limit {
		return nil, fmt.Errorf("it has %d documents, of the size %d", size.Documents, size.Expanded)
	}
	if err := d.spend(yamlWork * int64(len(text)+size.Expanded)); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(text)
}
