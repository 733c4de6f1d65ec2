package core

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/bind"
	"github.com/swell-io/swell/internal/depend"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/render"
)

// maxWorkBody is the most that a work carries. A courier renders a larger copy itself.
const maxWorkBody = 256 << 10

// A kitchen holds what all of a template's copies are made from.
type kitchen struct {
	*deliveryRules
	shares    map[string]*event.Recipe
	overrides []*render.Policy
	needs     func() []*event.Prerequisite
	// base covers the template, and renders has a function for each sum of ingredients.
	base    string
	renders map[string]func() ([]byte, error)
}

// A dish is what is remembered of a rendering, since a template is decided at each word from a member.
type dish struct {
	digest string
	err    error
}

func (d *deliverer) newKitchen() *kitchen {
	ref := d.template.GetRef()
	k := &kitchen{
		deliveryRules: d.rulebook().delivery(ref.GVK()), overrides: d.Overrides(d.template), needs: sync.OnceValue(d.prerequisites),
		base: fmt.Sprintf("%q%q%q%q", d.Key.Kind, ref.GetVersion(), d.template.GetDigest(), bind.OtherMarks(d.template)), renders: map[string]func() ([]byte, error){},
	}
	if d.draft != nil {
		workload := d.isWorkload() && d.draft.Spec.Components == nil
		k.shares = render.Recipes(d.draft, d.Key.Kind, d.Delivery.body, d.placement(d.draft), api.ParseTargets(d.draft.Spec.Clusters), workload)
	}
	return k
}

// cook gives a copy its recipe and digest. The digest is of the rendered object, so that an edit which
// changes nothing in a member writes nothing there. Where the log lacks an ingredient, it is of the
// ingredients' digests. Both are stored formats: a change to either would rewrite every copy.
func (d *deliverer) cook(c *Copy, m *api.Member) error {
	if d.kitchen == nil {
		d.kitchen = d.newKitchen()
	}
	k, body := d.kitchen, d.Delivery.body
	recipe := k.shares[m.Name]
	if recipe == nil {
		recipe = &event.Recipe{}
	}
	ingredients := []byte(k.base)
	if recipe.Replicas != nil {
		recipe.Revision = k.revision
		ingredients = fmt.Appendf(ingredients, "r%d%q", recipe.GetReplicas(), k.revision)
	}
	if recipe.Completions != nil {
		ingredients = fmt.Appendf(ingredients, "c%d", recipe.GetCompletions())
	}
	var policies []*render.Policy
	hidden := d.Key.Kind == object.Secret || len(body) == 0
	for _, p := range k.overrides {
		rules := p.Rules(m)
		if len(rules) == 0 {
			continue
		}
		policies, recipe.Overrides = append(policies, p), append(recipe.Overrides, &event.Override{Policy: event.Assume(p.Meta), Rules: rules})
		ingredients = fmt.Appendf(ingredients, "o%q%q%d%v", p.Meta.GetUid(), p.Meta.GetDigest(), p.Meta.GetGeneration(), rules)
		if c.Recipe, hidden = recipe, hidden || p.Sealed; p.Fault != nil {
			return fmt.Errorf("%v: %w", p, p.Fault)
		}
	}
	sum := WorkDigest(ingredients)
	if c.Recipe, c.Digest = recipe, sum; hidden {
		return nil
	}

	if k.renders[sum] == nil {
		k.renders[sum] = sync.OnceValues(func() ([]byte, error) { return render.Object(body, recipe, policies) })
	}
	c.render = k.renders[sum]
	made, ok := d.dishes.Get(sum)
	if !ok {
		rendered, err := c.render()
		made = dish{WorkDigest(rendered), err}
		d.dishes.Add(sum, made)
	}
	if c.Digest = made.digest; made.err != nil {
		c.Digest = ""
	}
	return made.err
}

// WorkDigest returns the digest of a rendered object.
func WorkDigest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// prerequisites returns the dependencies that the binding declares and Swell can deliver.
func (d *deliverer) prerequisites() (needs []*event.Prerequisite) {
	if !d.settings.GetPropagateDeps() {
		return nil
	}
	for _, term := range depend.Terms(d.standing) {
		r := d.Resource(term.Kind)
		if !r.Watched() || !r.GetNamespaced() {
			continue
		}
		need := &event.Prerequisite{Ref: r.GetRef().At(term.Namespace, term.Name)}
		if term.Labels != nil {
			need.Selector = term.Labels.String()
		}
		needs = append(needs, need)
	}
	return needs
}

// Work returns the decision that a member is owed; nil if there is none.
func Work(v *Verdict, c *Copy) *event.Decision {
	if c == nil || c.work == nil {
		return nil
	}
	work := proto.CloneOf(c.work)
	if work.GetVerb() == event.Work_VERB_APPLY {
		if body := c.Body(); len(body) <= maxWorkBody {
			work.Body = body
		}
	}
	return &event.Decision{
		Format: event.Format, Position: v.Position, Subject: v.subject, Reason: strings.ToValidUTF8(c.Reason, "?"), Causes: c.causes, Work: work,
	}
}

// Works returns all the decisions that members are owed, in order of cluster.
func Works(v *Verdict) (all []*event.Decision) {
	if v.Delivery != nil {
		for _, c := range v.Delivery.Copies {
			if d := Work(v, c); d != nil {
				all = append(all, d)
			}
		}
	}
	return all
}
