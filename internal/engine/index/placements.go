package index

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// PlacedOn is the templates whose bindings name a cluster.
func PlacedOn(cluster string) Range { return Range(tablePlaced.path().add(cluster)) }

// SetPlaced records whether a binding names a cluster.
func (x *Index) SetPlaced(b *api.Binding, cluster string, placed bool) {
	x.toggle(tablePlaced.path().add(cluster).key(b.Template()).add(b.Metadata.Name), placed)
}

// Placed reports whether any binding of a template names a cluster.
func (x *Index) Placed(template object.Key, cluster string) bool {
	return x.count(tablePlaced.path().add(cluster).key(template), 1) > 0
}

// Leaving is the templates whose bindings say that they are leaving a cluster.
func Leaving(cluster string) Range { return Range(tableLeaving.path().add(cluster)) }

// SetLeaving files a binding, which may be nil, under each cluster that it is leaving, or takes it out.
func (x *Index) SetLeaving(b *api.Binding, filed bool) {
	for _, cluster := range b.Leaving() {
		x.toggle(tableLeaving.path().add(cluster).key(b.Template()).add(b.Metadata.Name), filed)
	}
}

// SetPlacement files a binding among those with the same placement, or takes it out.
func (x *Index) SetPlacement(b *api.Binding, filed bool) {
	if b.Spec.Placement != nil {
		sum := sha256.Sum256(b.Spec.Placement)
		x.toggle(tablePlacement.path().add(hex.EncodeToString(sum[:12])).key(b.Template()).add(b.Metadata.Name), filed)
	}
}

// A Placement is the templates whose bindings have one placement. A fleet has far fewer of those
// than of bindings, so a cluster's change is held against each.
type Placement struct {
	All Range
	// Sample is one of the bindings.
	Sample object.Key
}

// Of narrows the templates to a kind.
func (p Placement) Of(kind object.Kind) Range { return Range(path(p.All).add(kind.Group, kind.Kind)) }

// Placements returns every placement that a binding has.
func (x *Index) Placements() []Placement {
	var all []Placement
	for _, p := range x.firsts(tablePlacement) {
		all = append(all, Placement{
			All:    Range(tablePlacement.path().add(p[0])),
			Sample: object.Key{Kind: api.ScopeOf(p[3]).Binding, Namespace: p[3], Name: p[5]},
		})
	}
	return all
}

// firsts returns, for each value of a table's first part, the parts of the first entry with it.
func (x *Index) firsts(t table) (all [][8]string) {
	for from, more := t.path(), true; more; {
		more = false
		for entry := range x.kv.Scan(t.path(), from) {
			p := parts(entry[1:])
			all, from, more = append(all, p), append(t.path().add(p[0]), 0xff), true
			break
		}
	}
	return all
}

// Aim records whether an override policy has a term. A term without a kind selects every kind.
func (x *Index) Aim(policy object.Key, term selector.Term, aims bool) {
	if aims {
		x.file(tableOverride, term, policy, "", func(entry path) { x.kv.Set(entry, nil) })
	} else {
		x.unfile(tableOverride, term, policy, "")
	}
}

// Overrides returns, in order, every override policy that selects m, and may return a few that do not.
func (x *Index) Overrides(m *object.Meta) []object.Key {
	return slices.Concat(x.owners(tableOverride, &object.Meta{Ref: &object.Ref{Namespace: m.Key().Namespace}}),
		x.owners(tableOverride, m))
}
