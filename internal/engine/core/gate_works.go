package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// Karmada's binding controller turns bindings into Works, and counts on two things that its own detector
// ensures: a binding is never newer than its cache of templates, and no two bindings lead to one Work name.

// karmadaDelivers reports whether the hub's Clusters are Karmada's. Their server may be away for a while.
func (c *Core) karmadaDelivers() bool {
	clusters := c.resources[api.Cluster]
	away := clusters == nil && slices.Contains(c.catalog.GetFailedGroups(), api.Cluster.Group)
	return !c.Delivers() && (clusters.Served() && !clusters.GetOwn() || away)
}

// stampOf names the content that a binding was made from; "" for one of Karmada's.
func stampOf(b *api.Binding) string {
	return b.Metadata.Annotations[api.DigestAnnotation] + b.Metadata.Annotations[api.MarksAnnotation]
}

// worksCheck asks whether Karmada has rendered a binding from the content that it was made from; nil if there is no
// need.
func (g *gate) worksCheck(b *api.Binding) *event.Question {
	c := g.core
	if b == nil || !c.karmadaDelivers() || c.supposed || c.catalog.GetTakeover().GetShadow() ||
		!c.Index.Record(b.Key()).GetUnchecked() {
		return nil
	}
	scheduled := len(b.Spec.Clusters) > len("[]") ||
		slices.ContainsFunc(b.Spec.RequiredBy, func(r api.Requirer) bool { return len(r.Clusters) > len("[]") })
	if !scheduled || !bind.Stamped(b, g.meta) {
		return nil
	}
	return &event.Question{Operation: event.CheckWorks, Id: g.meta.GetDigest(), Binding: b.Meta.GetRef()}
}

// worksChecked takes in that the Works of a template were found current.
func (a *applier) worksChecked(template object.Key, answer *event.Answer) {
	for _, b := range a.bindingsOf(template) {
		if b.Metadata.Annotations[api.DigestAnnotation] == api.Versioned(answer.GetId()) {
			record := a.Index.Record(b.Key())
			record.Unchecked = false
			a.Index.Touch(record)
		}
	}
}

// checkWorkName refuses a new binding whose Work would be another's.
// Works have one name exactly where Karmada's names for the bindings are one.
func (g *gate) checkWorkName(ref *object.Ref) error {
	plain := bind.PlainName(g.key)
	if ref.GetName() == plain || !g.core.karmadaDelivers() {
		return nil
	}
	other := g.core.sharedBinding(object.Key{Kind: ref.GroupKind(), Namespace: ref.GetNamespace(), Name: plain})
	if other == nil || other.Template() == g.key || bind.PlainName(other.Template()) != plain {
		return nil
	}
	g.blame(WorkName)
	return fmt.Errorf("its Work would overwrite that of %v, since Karmada's Work names "+
		"leave out the API group, ignore case and turn \":\" into \".\": rename one of the two", other.Template())
}

const rbacGroup = "rbac.authorization.k8s.io"

// workNameFreed marks the templates that could share a Work with one whose binding has gone.
func (a *applier) workNameFreed(template object.Key) {
	if !a.karmadaDelivers() {
		return
	}
	// Names with colons and capitals are RBAC's, and no index finds them.
	if template.Kind.Group == rbacGroup {
		a.sweep(index.Objects(template.Kind, template.Namespace))
	}
	for _, r := range a.catalog.GetResources() {
		other := object.Key{Kind: r.Kind(), Namespace: template.Namespace, Name: template.Name}
		if other.Kind.Kind == template.Kind.Kind && a.Index.Has(other) {
			a.dirty(other)
		}
	}
}

// carryOver passes on to an object's new record the evidence of earlier edits.
func carryOver(before, after *index.Record, listed bool) {
	if before.GetMeta().GetUid() != after.GetMeta().GetUid() {
		before = nil
	}
	after.Watched = !listed && (before.GetWatched() || before.GetMeta().GetDigest() != after.GetMeta().GetDigest())
	after.NeedsMoved, after.Unchecked = !listed && before.GetNeedsMoved(), before.GetUnchecked()
	after.Respecified = before.GetRespecified()
}

// noteEvidence notes on a binding's new record what has changed, for worksCheck and for the edits that explain changes.
func (a *applier) noteEvidence(record *index.Record, before, after *api.Binding) {
	watched := record.GetWatched() || record.GetTouched()
	if a.catalog.GetTakeover().Holds() && watched && !sameNeeds(before, after) {
		record.NeedsMoved = true
	}
	switch {
	case !a.karmadaDelivers() || stampOf(after) == "":
		record.Unchecked = false
	case before != nil:
		record.Unchecked = record.GetUnchecked() || stampOf(before) != stampOf(after)
	case watched:
		// A cache can only be behind a recent edit, so the first binding of what a list told of is spared.
		record.Unchecked = a.Index.Record(after.Template()).GetWatched()
	default:
		record.Unchecked = strings.Contains(after.Spec.Resource.ResourceVersion, event.NudgeSeparator)
	}
}
