package delivery

import (
	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var statefulSet = object.Kind{Group: "apps", Kind: "StatefulSet"}

// replaceIfNeeded follows apply. A copy belongs to a name, so a template that is made again takes it over in place.
// It is deleted first only if it is a Job, where a new UID is a new run, or if the member refuses the change.
func (p *planner) replaceIfNeeded(c *Copy) {
	if c.work.GetVerb() != event.Work_VERB_APPLY || !p.fromEarlierTemplate(c) {
		return
	}
	kind := p.kindOf(c.Observed)
	const why = "it was made from an earlier template of that name"
	switch refused := c.record.GetImmutable() == c.Digest; {
	case kind == api.Job && (refused || !bind.Inherited(p.Bindings.Current, p.Template.Meta)):
		p.remove(c, why, p.Template.Subject)
	case !refused:
		return
	case c.Member.GetBrake().Protects(kind) || hasContents(kind):
		c.irreplaceable = "it holds data"
		return
	case c.Observed.GetAdopted() || p.preserved(c.Observed):
		c.irreplaceable = "it was adopted or is to be preserved"
		return
	default:
		p.remove(c, why+", and an immutable field differs", p.Template.Subject)
	}
	c.replaced = true
	if c.work.GetVerb() == event.Work_VERB_REMOVE {
		c.work.Orphan = kind == statefulSet // Its successor adopts the pods.
	}
}

// fromEarlierTemplate reports whether the copy was made from a deleted template of the same name.
func (p *planner) fromEarlierTemplate(c *Copy) bool {
	return c.Observed.Live() && c.Observed.GetTemplateUid() != p.Template.Meta.GetUid()
}
