package index

import (
	"iter"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// Record returns an object's entry, or nil.
func (x *Index) Record(key object.Key) *Record {
	if x.shelf != nil {
		return x.shelf.get(key).record
	}
	return get[Record](x, tableRecord.key(key))
}

// Has reports whether the object exists.
func (x *Index) Has(key object.Key) bool { return x.has(tableRecord.key(key)) }

// Body returns an object's JSON. It is empty if the object was too large to log.
func (x *Index) Body(key object.Key) []byte {
	if x.shelf != nil {
		return x.shelf.get(key).body
	}
	body, _ := x.kv.Get(tableBody.key(key))
	return body
}

// Records yields the entries of a kind in order.
func (x *Index) Records(kind object.Kind) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for entry, value := range x.kv.Scan(tableRecord.kind(kind), nil) {
			r := &Record{}
			if x.decode(value, r); x.shelf != nil {
				r = x.Record(subject(entry))
			}
			if !yield(r) {
				return
			}
		}
	}
}

// Touch saves the entry of an object that has not changed.
func (x *Index) Touch(r *Record) {
	if x.shelf != nil {
		x.shelve(r)
		return
	}
	x.save(tableRecord.key(r.GetMeta().Key()), r)
}

// Put stores an object in place of before, which is nil for a new one, and indexes its labels.
func (x *Index) Put(before *object.Meta, r *Record, body []byte) {
	if x.shelf != nil {
		x.shelve(r).body = body
	} else {
		x.Touch(r)
		x.kv.Set(tableBody.key(r.GetMeta().Key()), body)
	}
	x.relabel(r.GetMeta().Key(), before, r.GetMeta())
}

// Remove deletes an object, its labels and what was noted about it. Its history stays.
func (x *Index) Remove(before *object.Meta) {
	key := before.Key()
	delete(x.shelf, key)
	x.kv.Delete(tableRecord.key(key))
	x.kv.Delete(tableBody.key(key))
	x.relabel(key, before, nil)
	x.SetFailure(key, nil)
	x.DropAnswers(key)
}

// A template's label entries say whether it is waiting, which saves a look-up for each.
// An entry without a standing says nothing.
const (
	standingWaiting = "w"
	standingClaimed = "c"
)

func standingOf(m *object.Meta) string {
	switch {
	case m == nil || !api.IsTemplate(m.Key().Kind):
		return ""
	case api.MarksOf(m).Claim().Exists():
		return standingClaimed
	}
	return standingWaiting
}

// relabel writes only the entries that differ.
func (x *Index) relabel(key object.Key, before, after *object.Meta) {
	if x.shelf != nil && api.IsBinding(key.Kind) {
		return
	}
	entry := func(label, value string) path {
		return tableLabel.kind(key.Kind).add(label, value, key.Namespace, key.Name)
	}
	for label, value := range before.GetLabels() {
		if now, ok := after.GetLabels()[label]; !ok || now != value {
			x.kv.Delete(entry(label, value))
		}
	}
	standing := standingOf(after)
	moved := standing != standingOf(before)
	for label, value := range after.GetLabels() {
		if was, ok := before.GetLabels()[label]; !ok || was != value || moved {
			x.kv.Set(entry(label, value), []byte(standing))
		}
	}
	// A cluster policy may name a template without its namespace.
	if key.Namespace != "" && api.IsTemplate(key.Kind) && (before == nil) != (after == nil) {
		x.toggle(entry(selector.NameKey, key.Name), after != nil)
	}
}

// Reclaim moves a template between the waiting index and its policy's claims. Nil stands for absent.
func (x *Index) Reclaim(key object.Key, before, after *object.Meta) {
	if before != nil && after != nil && api.MarksOf(before).Claim().Policy == api.MarksOf(after).Claim().Policy {
		return
	}
	file := func(m *object.Meta, change int64) {
		if m == nil {
			return
		}
		if claim := api.MarksOf(m).Claim(); claim.Exists() {
			x.toggle(tableClaim.key(claim.Policy).key(key), change > 0)
			return
		}
		x.toggle(tableWaiting.key(key), change > 0)
		x.EditProgress(key.Kind).Waiting += change
	}
	file(before, -1)
	file(after, +1)
}

// Waiting reports whether key is a template without a claim.
func (x *Index) Waiting(key object.Key) bool { return x.has(tableWaiting.key(key)) }

func (x *Index) toggle(key path, present bool) {
	if present {
		x.kv.Set(key, nil)
	} else {
		x.kv.Delete(key)
	}
}

// Link records whether a template has a binding of this name.
func (x *Index) Link(template object.Key, binding string, linked bool) {
	x.toggle(tableBinding.key(template).add(binding), linked)
}

// Bindings returns the keys of a template's bindings, in order. There is seldom more than one.
func (x *Index) Bindings(template object.Key) []object.Key {
	var keys []object.Key
	prefix := tableBinding.key(template)
	for entry := range x.kv.Scan(prefix, nil) {
		name := parts(entry[len(prefix):])[0]
		keys = append(keys, object.Key{
			Kind: api.ScopeOf(template.Namespace).Binding, Namespace: template.Namespace, Name: name,
		})
	}
	return keys
}

// Refer records whether a policy names target, an override policy or a priority class.
func (x *Index) Refer(policy, target object.Key, refers bool) {
	x.toggle(tableReference.key(target).key(policy), refers)
}

// Referrers returns the policies that name target or, if it has no name, any object of its kind.
func (x *Index) Referrers(target object.Key) []object.Key {
	prefix := tableReference.kind(target.Kind)
	if target.Name != "" {
		prefix = tableReference.key(target)
	}
	var policies []object.Key
	for entry := range x.kv.Scan(prefix, nil) {
		policies = append(policies, secondKey(entry))
	}
	return policies
}
