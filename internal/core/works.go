package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/bind"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/index"
	"github.com/swell-io/swell/internal/object"
)

// Karmada's binding controller turns bindings into Works, and counts on two things that its own detector
// sees to: a binding never outruns its cache of templates, and no two bindings come to one Work name.

// karmadaDelivers reports whether the hub's Clusters are Karmada's. Their server may be away for a while.
func (c *Core) karmadaDelivers() bool {
	clusters := c.resources[api.Cluster]
	return !c.catalog.GetSettings().GetDeliver() &&
		(clusters.Served() && !clusters.GetOwn() || clusters == nil && slices.Contains(c.catalog.GetFailedGroups(), api.Cluster.Group))
}

// seal names the content that a binding was made from; "" for one of Karmada's.
func seal(b *api.Binding) string {
	return b.Metadata.Annotations[api.DigestAnnotation] + b.Metadata.Annotations[api.MarksAnnotation]
}

// checkWorks asks whether Karmada has rendered a binding from the content that it was made from.
func (d *decider) checkWorks(b *api.Binding) {
	if b == nil || !d.karmadaDelivers() || d.supposed || d.catalog.GetTakeover().GetShadow() || !d.Index.Record(b.Key()).GetUnchecked() {
		return
	}
	scheduled := len(b.Spec.Clusters) > len("[]") || slices.ContainsFunc(b.Spec.RequiredBy, func(r api.Requirer) bool { return len(r.Clusters) > len("[]") })
	if scheduled && bind.Sealed(b, d.template) {
		d.check = &event.Question{Operation: event.CheckWorks, Id: d.template.GetDigest(), Binding: b.Meta.GetRef()}
	}
}

// worksChecked takes in that the Works of a template were found current.
func (a *applier) worksChecked(template object.Key, answer *event.Answer) {
	for _, b := range a.bindingsOf(template) {
		if record := a.Index.Record(b.Key()); b.Metadata.Annotations[api.DigestAnnotation] == api.Versioned(answer.GetId()) {
			record.Unchecked = false
			a.Index.Touch(record)
		}
	}
}

// sharesWork fails a template whose Work would be another's, and reports whether it did.
// Works have one name exactly where Karmada's names for the bindings are one.
func (d *decider) sharesWork(ref *object.Ref) bool {
	plain := bind.PlainName(d.Key)
	if ref.GetName() == plain || !d.karmadaDelivers() {
		return false
	}
	other := d.sharedBinding(object.Key{Kind: ref.GroupKind(), Namespace: ref.GetNamespace(), Name: plain})
	if other == nil || other.Template() == d.Key || bind.PlainName(other.Template()) != plain {
		return false
	}
	d.blame(WorkName)
	d.fail(event.ReasonApplyFailed, fmt.Errorf("its Work would overwrite that of %v, since Karmada's Work names "+
		"leave out the API group, ignore case and turn \":\" into \".\": rename one of the two", other.Template()))
	return true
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
		if other := (object.Key{Kind: r.Kind(), Namespace: template.Namespace, Name: template.Name}); other.Kind.Kind == template.Kind.Kind && a.Index.Has(other) {
			a.dirty(other)
		}
	}
}

// carryOver passes on to an object's new record what was witnessed of it.
func carryOver(before, after *index.Record, listed bool) {
	if before.GetMeta().GetUid() != after.GetMeta().GetUid() {
		before = nil
	}
	after.Watched = !listed && (before.GetWatched() || before.GetMeta().GetDigest() != after.GetMeta().GetDigest())
	after.NeedsMoved, after.Unchecked = !listed && before.GetNeedsMoved(), before.GetUnchecked()
	after.Respecified = before.GetRespecified()
}

// witness notes on a binding's new record what has changed, for checkWorks and for a takeover's excuses.
func (a *applier) witness(record *index.Record, before, after *api.Binding) {
	watched := record.GetWatched() || record.GetTouched()
	if a.catalog.GetTakeover().Holds() && watched && !sameNeeds(before, after) {
		record.NeedsMoved = true
	}
	switch {
	case !a.karmadaDelivers() || seal(after) == "":
		record.Unchecked = false
	case before != nil:
		record.Unchecked = record.GetUnchecked() || seal(before) != seal(after)
	case watched:
		// A cache can only be behind a recent edit, so the first binding of what a list told of is spared.
		record.Unchecked = a.Index.Record(after.Template()).GetWatched()
	default:
		record.Unchecked = strings.Contains(after.Spec.Resource.ResourceVersion, event.NudgeSeparator)
	}
}
