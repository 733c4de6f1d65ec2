package copies

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/model/api"
)

// A Merge makes a whole object from a draft and the object in a member, for where a server-side apply cannot.
//
// The result has all of the draft, nothing that only an earlier draft had, and the member's additions: whatever its
// users, controllers and admission have set beside the draft's fields. Where the member finds the result invalid, the
// additions that are nearest to the fault give way.
type Merge struct {
	// additions are those in the last result, and dropped the IDs of those that have given way.
	additions []addition
	dropped   map[string]bool
	// drafted are all the draft's fields, if Claim has been called.
	drafted manager
}

// Claim makes Swell an owner of all the draft's fields, which the answer to a dry run of Probe shows. An update alone
// gets only those that it changes, so the others would stay in the member once the template has lost them.
func (m *Merge) Claim(answer []byte) {
	created := managersOf(answer)
	m.drafted = manager{
		Name: api.FieldManager, Operation: "Update", APIVersion: created.version(), FieldsType: "FieldsV1",
		Fields: created.swells(true).without(fieldsAt("metadata.generateName")),
	}
}

type addition struct {
	// id is its path in the member's object, and at its path in the result.
	id string
	at []string
}

// A part is one place in both objects, with what Swell and the other managers own there.
type part struct {
	wanted, live gjson.Result
	ours, theirs fieldSet
	addition
}

// Over returns the object that replaces have, given the draft's body with or without new marks.
func (m *Merge) Over(have *Object, d *Draft, body []byte) ([]byte, error) {
	m.additions = nil
	all, _ := d.gather(have)
	ours := all.swells(true)
	whole := m.merge(part{
		wanted: gjson.ParseBytes(body), live: gjson.ParseBytes(have.Raw), ours: ours, theirs: all.others(),
	})
	all, _ = append(all, m.drafted).gather(func(manager) fieldSet { return nil })
	return sjson.SetRawBytes([]byte(whole), "metadata.managedFields", all.encode())
}

// GiveWay drops the additions that are nearest to some invalid fields, written as the API server does:
// spec.ports[1].name. It reports false if there are none.
func (m *Merge) GiveWay(invalid []string) bool {
	if m.dropped == nil {
		m.dropped = map[string]bool{}
	}
	before := len(m.dropped)
	for _, field := range invalid {
		at := strings.FieldsFunc(field, func(r rune) bool { return strings.ContainsRune(".[]", r) })
		nearest := 1
		for _, a := range m.additions {
			nearest = max(nearest, sharedSteps(at, a.at))
		}
		for _, a := range m.additions {
			if sharedSteps(at, a.at) == nearest {
				m.dropped[a.id] = true
			}
		}
	}
	return len(m.dropped) > before
}

func sharedSteps(a, b []string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func (a addition) below(live, result string) addition {
	return addition{a.id + "/" + live, append(slices.Clone(a.at), result)}
}

// admit reports whether an addition stays. The object's metadata and status always do.
func (m *Merge) admit(a addition) bool {
	if m.dropped[a.id] {
		return false
	}
	if a.at[0] != "metadata" && a.at[0] != "status" {
		m.additions = append(m.additions, a)
	}
	return true
}

// merge returns JSON; "" if the draft has nothing there and no addition is left.
func (m *Merge) merge(p part) string {
	owned := p.ours.union(p.theirs)
	switch atomic := owned != nil && len(owned) == 0 && p.wanted.Raw != "{}"; {
	case atomic:
	case p.live.IsObject() && (p.wanted.IsObject() || !p.wanted.Exists()):
		return m.mergeObject(p)
	case p.live.IsArray() && owned != nil && (p.wanted.IsArray() || !p.wanted.Exists()):
		return m.mergeList(p, owned.index())
	}
	return p.wanted.Raw
}

func (m *Merge) mergeObject(p part) string {
	wanted, fields := p.wanted.Map(), map[string]string{}
	for name, value := range wanted {
		fields[name] = value.Raw
	}
	p.live.ForEach(func(key, live gjson.Result) bool {
		name, value := key.Str, ""
		field := part{wanted[name], live, p.ours.field(name), p.theirs.field(name), p.below(name, name)}
		switch {
		case field.wanted.Exists(), field.ours != nil && field.theirs.without(field.ours) != nil:
			value = m.merge(field)
		case field.ours == nil && m.admit(field.addition):
			value = live.Raw
		}
		if value != "" {
			fields[name] = value
		}
		return true
	})
	if len(fields) == 0 && !p.wanted.Exists() {
		return ""
	}
	return encodeObject(fields)
}

// mergeList keeps the draft's order, and each added item at its index. Items that share a key are not merged.
func (m *Merge) mergeList(p part, x listIndex) string {
	if len(x.keys) == 0 {
		return p.wanted.Raw
	}
	wanted, live := p.wanted.Array(), p.live.Array()
	ours, theirs := byID(wanted, x), byID(live, x)
	var items []string
	takeWanted := func(until int) {
		for ; len(wanted) > 0 && len(items) < until; wanted = wanted[1:] {
			id, value := x.id(wanted[0]), wanted[0].Raw
			if key := x.keys[id]; len(ours[id]) == 1 && len(theirs[id]) == 1 {
				at := p.below(id, strconv.Itoa(len(items)))
				value = m.merge(part{wanted[0], theirs[id][0], p.ours[key], p.theirs[key], at})
			}
			items = append(items, value)
		}
	}
	for i, item := range live {
		if id := x.id(item); ours[id] == nil && p.ours[x.keys[id]] == nil {
			takeWanted(i)
			if m.admit(p.below(id, strconv.Itoa(len(items)))) {
				items = append(items, item.Raw)
			}
		}
	}
	takeWanted(len(items) + len(wanted))
	if len(items) == 0 && !p.wanted.Exists() {
		return ""
	}
	return encodeList(items)
}

func byID(items []gjson.Result, x listIndex) map[string][]gjson.Result {
	all := map[string][]gjson.Result{}
	for _, item := range items {
		id := x.id(item)
		all[id] = append(all[id], item)
	}
	return all
}
