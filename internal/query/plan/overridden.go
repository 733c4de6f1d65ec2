package plan

import (
	"fmt"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/object"
)

// showOverridden says what the overrides make of a template, for a copy with variables whose changes show nothing:
// a new one, or one with a policy that may reach a Secret. It shows nothing of a Secret.
func (h *Hub) showOverridden(key object.Key, c *Copy, planned *delivery.Copy) (err error) {
	template := h.reader(key).Index.Body(key)
	if key.Kind == object.Secret || len(template) == 0 {
		return nil
	}
	var policies []*render.Policy
	for _, o := range planned.RenderSpec.GetOverrides() {
		p, err := h.wholeOverride(o.GetPolicy().GetRef().Key())
		if p == nil {
			return err
		}
		policies = append(policies, p)
	}
	with, renderErr := render.Object(template, planned.RenderSpec, policies)
	if renderErr != nil {
		c.Verb, c.Reason = Withhold, renderErr.Error() // The courier would fail in the same way.
	}
	spec := proto.CloneOf(planned.RenderSpec)
	spec.Overrides = nil
	without, _ := render.Object(template, spec, nil) // If this fails, so did the other.
	c.Overridden, err = compareBodies(without, with, false)
	return err
}

// wholeOverride returns a policy with its overriders; nil if neither the log nor a manifest has them.
func (h *Hub) wholeOverride(key object.Key) (*render.Policy, error) {
	c := h.reader(key)
	p, spec := c.Override(key), h.secretSpecs[key]
	if p == nil || !p.MayTargetSecret {
		return p, nil
	}
	if spec == "" {
		return nil, nil // Not knowing is no error.
	}
	body, err := sjson.SetRawBytes(c.Index.Body(key), "spec", []byte(spec))
	if err != nil {
		return nil, fmt.Errorf("%v: %w", p, err)
	}
	return render.ParsePolicy(p.Meta, body), nil
}

// dropsAnnotation reports whether a manifest lacks an annotation that changes what an override policy does.
// Unlike other fields that a manifest lacks, that cannot be one of the hub's defaults.
func dropsAnnotation(manifest, logged []byte) bool {
	for _, name := range []string{render.AllContainersAnnotation, render.VariablesAnnotation} {
		path := "metadata.annotations." + gjson.Escape(name)
		if gjson.GetBytes(logged, path).Exists() && !gjson.GetBytes(manifest, path).Exists() {
			return true
		}
	}
	return false
}
