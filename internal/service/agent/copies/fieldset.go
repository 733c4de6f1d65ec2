package copies

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A fieldSet is the fieldsV1 of an entry of managedFields. A key is "f:NAME" for a field, "k:KEYS" or "v:VALUE" for an
// item of a list, or "." for the parent itself. An empty set stands for a value that is owned as a whole.
type fieldSet map[string]fieldSet

const itself = "."

// fieldsAt returns the set of some fields, each given as a path with dots.
func fieldsAt(paths ...string) (s fieldSet) {
	for _, path := range paths {
		one := fieldSet{}
		for _, name := range slices.Backward(strings.Split(path, ".")) {
			one = fieldSet{"f:" + name: one}
		}
		s = s.union(one)
	}
	return s
}

// field returns nil if the set has nothing of that field.
func (s fieldSet) field(name string) fieldSet { return s["f:"+name] }

func isItem(key string) bool { return strings.HasPrefix(key, "k:") || strings.HasPrefix(key, "v:") }

// union and the two methods after it change neither set. Their result may share parts with them.
func (s fieldSet) union(other fieldSet) fieldSet {
	switch {
	case s == nil:
		return other
	case other == nil:
		return s
	}
	both := maps.Clone(s)
	for key, child := range other {
		both[key] = both[key].union(child)
	}
	if len(both) > 0 && (len(s) == 0 || len(other) == 0) {
		both[itself] = fieldSet{}
	}
	return both
}

// lostIn returns what s has and a later set lacks; nil if there is nothing.
func (s fieldSet) lostIn(later fieldSet) (lost fieldSet) {
	for key, child := range s {
		if later[key] != nil {
			child = child.lostIn(later[key])
		}
		if child != nil && key != itself {
			lost = lost.union(fieldSet{key: child})
		}
	}
	return lost
}

// without returns s less some fields; nil if nothing is left. What is named as a whole goes with all that is in it.
func (s fieldSet) without(fields fieldSet) fieldSet {
	left := fieldSet{}
	for key, child := range s {
		switch taken := fields[key]; {
		case taken == nil:
			left[key] = child
		case len(taken) > 0 && (!isItem(key) || taken[itself] == nil):
			if rest := child.without(taken); rest != nil {
				left[key] = rest
			}
		}
	}
	if len(left) == 0 || len(left) == 1 && left[itself] != nil {
		return nil
	}
	return left
}

// A listIndex tells the items of a list apart, as the API server does.
type listIndex struct {
	// names are the fields that identify an item; nil in a list of plain values.
	names []string
	// keys has the set's key for each item, by the item's ID. It is empty for a list that is owned as a whole.
	keys map[string]string
}

func (s fieldSet) index() listIndex {
	x := listIndex{keys: map[string]string{}}
	for key := range s {
		if strings.HasPrefix(key, "k:") {
			gjson.Parse(key[2:]).ForEach(func(name, _ gjson.Result) bool {
				if !slices.Contains(x.names, name.Str) {
					x.names = append(x.names, name.Str)
				}
				return true
			})
		}
	}
	for key := range s {
		if isItem(key) {
			x.keys[x.id(gjson.Parse(key[2:]))] = key
		}
	}
	return x
}

func (x listIndex) id(item gjson.Result) string {
	if x.names == nil {
		return item.String()
	}
	var id []byte
	for _, name := range x.names {
		value := item.Get(gjson.Escape(name)).String()
		if value == "" && name == "protocol" {
			value = "TCP" // The one key of a built-in kind that has a default.
		}
		id = strconv.AppendQuote(id, value)
	}
	return string(id)
}

// A step leads to a field, or to an item of a list.
type step struct {
	// key is the field's name or the item's index, and name the item's own name, if it has one.
	key, name string
	// id is set for an item. Unlike its index, it stays the same when other items come and go.
	id string
}

// walk visits, in the document's order, each value that the set owns as a whole. The path is reused.
func (s fieldSet) walk(v gjson.Result, at []step, visit func(at []step, v gjson.Result)) {
	switch {
	case s == nil:
	case len(s) == 0:
		visit(at, v)
	case v.IsArray():
		x := s.index()
		for i, item := range v.Array() {
			key := x.keys[x.id(item)]
			s[key].walk(item, append(at, step{strconv.Itoa(i), item.Get("name").Str, key}), visit)
		}
	default:
		v.ForEach(func(name, value gjson.Result) bool {
			s.field(name.Str).walk(value, append(at, step{key: name.Str}), visit)
			return true
		})
	}
}

// pathOf returns a path for gjson and sjson.
func pathOf(at []step) string {
	keys := make([]string, len(at))
	for i, s := range at {
		keys[i] = gjson.Escape(s.key)
	}
	return strings.Join(keys, ".")
}

// idOf is like pathOf, but names the items of lists by their keys.
func idOf(at []step) string {
	var id []byte
	for _, s := range at {
		id = strconv.AppendQuote(id, cmp.Or(s.id, s.key))
	}
	return string(id)
}
