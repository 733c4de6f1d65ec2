// Package render makes a member's copy of a template: it prunes what belongs to the hub's own cluster,
// sets the member's share of the replicas, and applies override policies.
//
// The result depends on the arguments alone. No error quotes a value of a Secret or of an override
// policy, so all of them may be logged.
package render

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/object"
)

// A draft is a copy in the making.
type draft struct {
	kind object.Kind
	doc  []byte
	// pruned holds the pointers of the fields that were taken from the template.
	pruned []string
}

// Object returns the copy as canonical JSON. The template is a logged body or a whole object from the hub,
// and both give the same bytes unless it is a Secret. There is one policy for each of the recipe's overrides,
// and a sealed one must come from the hub.
func Object(template []byte, recipe *event.Recipe, policies []*Policy) ([]byte, error) {
	if len(policies) != len(recipe.GetOverrides()) {
		return nil, fmt.Errorf("the recipe has %d overrides, and %d policies came with it", len(recipe.GetOverrides()), len(policies))
	}
	d, err := prune(template)
	if err != nil {
		return nil, err
	}
	name := identify(d.doc)
	if err := d.revise(recipe); err != nil {
		return nil, err
	}
	if err := d.check(name); err != nil {
		return nil, fmt.Errorf("the ReviseReplica rule: %w", err)
	}
	for i, override := range recipe.GetOverrides() {
		p := policies[i]
		if err := p.usable(); err != nil {
			return nil, fmt.Errorf("%s: %w", p, err)
		}
		for _, n := range override.GetRules() {
			if int(n) >= len(p.rules) {
				return nil, fmt.Errorf("%s has no rule %d", p, n+1)
			}
			if err = d.override(&p.rules[n].Overriders); err == nil {
				err = d.check(name)
			}
			if err != nil {
				return nil, fmt.Errorf("%s, rule %d: %w", p, n+1, err)
			}
		}
	}
	for _, field := range []string{labelsField, annotationsField} {
		if len(d.get(field).Map()) == 0 {
			d.delete(field)
		}
	}
	return canonical(d.doc)
}

// An identity is what ties a copy to its template.
type identity struct{ apiVersion, kind, namespace, name string }

func identify(doc []byte) identity {
	fields := gjson.GetManyBytes(doc, "apiVersion", "kind", "metadata.namespace", "metadata.name")
	return identity{fields[0].Str, fields[1].Str, fields[2].Str, fields[3].Str}
}

// check refuses a change after which Swell could not tell whose copy this is.
func (d *draft) check(want identity) error {
	if identify(d.doc) != want {
		return errors.New("it changes the apiVersion, kind, namespace or name, which a copy shares with its template")
	}
	for _, field := range []string{labelsField, annotationsField} {
		marked := false
		d.get(field).ForEach(func(key, _ gjson.Result) bool {
			marked = strings.HasPrefix(key.Str, swellPrefix)
			return !marked
		})
		if marked {
			return fmt.Errorf("it sets a key under %s in %s, and those are Swell's own", swellPrefix, field)
		}
	}
	return nil
}
