// Package render makes a member's copy of a template: it prunes what belongs to the hub's own cluster,
// sets the member's share of the replicas, and applies override policies.
//
// The result depends on the arguments alone. No error quotes a value of a Secret or of an override
// policy, so all of them may be logged. limits.go bounds what one rendering may produce and spend.
package render

import (
	"errors"
	"fmt"
	"strings"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A draft is a copy that is being rendered.
type draft struct {
	kind     object.Kind
	identity identity
	doc      []byte
	// pruned holds the pointers of the fields that were taken from the template.
	pruned []string
	// work is what the overrides have spent of maxWork.
	work int64
	// variables are the member's, by name.
	variables map[string]string
	// reachesAll is set while a policy with AllContainersAnnotation is applied.
	reachesAll bool
	// reformatting is nil unless this repeats the first release's rendering.
	reformatting *reformatting
}

// Object returns the copy as canonical JSON. The template is a logged body or a whole object from the hub, and both
// give the same bytes unless it is a Secret. There is one policy for each of the spec's overrides. One with
// MayTargetSecret must come from the hub, since the log lacks its overriders.
func Object(template []byte, spec *event.RenderSpec, policies []*Policy) ([]byte, error) {
	return renderObject(template, spec, policies, nil)
}

func renderObject(template []byte, spec *event.RenderSpec, policies []*Policy, r *reformatting) ([]byte, error) {
	if len(policies) != len(spec.GetOverrides()) {
		return nil, fmt.Errorf("the render spec has %d overrides, and %d policies came with it",
			len(spec.GetOverrides()), len(policies))
	}
	d, err := prune(template)
	if err != nil {
		return nil, err
	}
	d.variables, d.reformatting = spec.GetVariables(), r
	if err := d.revise(spec); err != nil {
		return nil, err
	}
	for i, override := range spec.GetOverrides() {
		p := policies[i]
		if err := p.usable(); err != nil {
			return nil, fmt.Errorf("%s: %w", p, err)
		}
		for _, n := range override.GetRules() {
			if int(n) >= len(p.rules) {
				return nil, fmt.Errorf("%s has no rule %d", p, n+1)
			}
			if err := d.applyRule(p, n); err != nil {
				return nil, fmt.Errorf("%s, rule %d: %w", p, n+1, err)
			}
		}
	}
	for _, field := range []string{labelsField, annotationsField} {
		if len(d.get(field).Map()) == 0 {
			d.delete(field)
		}
	}
	if err := checkSize(d.doc); err != nil {
		return nil, err
	}
	return canonical(d.doc)
}

// An identity is what ties a copy to its template.
type identity struct{ apiVersion, kind, namespace, name string }

func (p *portable) identity() identity {
	return identity{p.APIVersion, p.Kind, p.Metadata.Namespace, p.Metadata.Name}
}

// checkAndPrune runs after each override rule or Lua rule. It refuses a change to the copy's identity or to Swell's
// marks, and drops any status or server-owned metadata that the rule has added.
func (d *draft) checkAndPrune() (err error) {
	if err := d.spendOn(d.doc, 2); err != nil {
		return err
	}
	p, ok := readPortable(d.doc)
	switch {
	case !ok:
		return errors.New("it leaves no Kubernetes object with a name, and with strings as labels and annotations")
	case p.identity() != d.identity:
		return errors.New("it changes the apiVersion, kind, namespace or name, which a copy shares with its template")
	}
	for _, marks := range []map[string]string{p.Metadata.Labels, p.Metadata.Annotations} {
		for key := range marks {
			if strings.HasPrefix(key, swellPrefix) {
				return fmt.Errorf("it sets a label or an annotation under %s, and those are Swell's own", swellPrefix)
			}
		}
	}
	d.doc, err = p.encode()
	return err
}
