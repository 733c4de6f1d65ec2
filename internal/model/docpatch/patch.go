package docpatch

import (
	"errors"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/swell-io/swell/internal/model/yamlsize"
)

// An Operator is one of those of JSON Patch (RFC 6902).
type Operator string

// The operators. Add also makes the maps and lists that are missing or null on its path.
const (
	Add     Operator = "add"
	Remove  Operator = "remove"
	Replace Operator = "replace"
)

// The errors of an operation.
var (
	ErrMissing  = errors.New("it does not exist")
	ErrIndex    = errors.New("the list has no such index")
	ErrMismatch = errors.New("the path does not fit the document")
	ErrOperator = errors.New("the operator is not add, remove or replace")
)

// Apply does one operation. The value is JSON, and an empty one is null. A negative index counts from a list's end.
// A key is matched as it is written, so /on and /80 find "on:" and "80:".
func (d *Document) Apply(operator Operator, pointer string, value []byte) error {
	if operator != Add && operator != Remove && operator != Replace {
		return ErrOperator
	}
	if pointer != "" && pointer[0] != '/' {
		return ErrMismatch
	}
	parsed, err := d.parseValue(value)
	if err != nil {
		return err
	}
	path, root := slices.Collect(jsontext.Pointer(pointer).Tokens()), parsed
	switch {
	case len(path) > 0:
		root, err = operation{operator, parsed}.within(d.root, path)
	case operator == Remove || !parsed.isCollection():
		err = ErrMismatch
	}
	if err == nil {
		d.root = root
	}
	return err
}

func (d *Document) parseValue(value []byte) (*node, error) {
	if len(value) == 0 {
		value = []byte("null")
	}
	if d.isJSON {
		return parseJSON(string(value), 0, 0)
	}
	if _, err := yamlsize.Written(value); err != nil {
		return nil, err
	}
	return parseJSON(string(value), 0, yamlsize.MaxDepth)
}

type operation struct {
	operator Operator
	value    *node
}

// within returns what a node becomes once the operation is done at a path below it. A nil node is a missing one.
func (o operation) within(n *node, path []string) (*node, error) {
	if n == nil || n.resolved().isNull() {
		if o.operator != Add {
			return nil, ErrMissing
		}
		if len(path) > yamlsize.MaxDepth {
			return nil, yamlsize.ErrTooDeep
		}
		n = &node{kind: mapping}
		if path[0] == "-" || path[0] == "0" {
			n.kind = list
		}
	}
	n.unfold()
	changed := *n.resolved()
	changed.entries = slices.Clone(changed.entries)
	switch changed.kind {
	case mapping:
		return &changed, o.inMap(&changed, path[0], path[1:])
	case list:
		return &changed, o.inList(&changed, path[0], path[1:])
	default:
		return nil, ErrMismatch
	}
}

// valueFor returns what becomes of an entry's value, nil if there is none yet, given the rest of the path.
func (o operation) valueFor(old *node, rest []string) (*node, error) {
	switch {
	case len(rest) > 0:
		return o.within(old, rest)
	case old == nil && o.operator != Add:
		return nil, ErrMissing
	}
	return o.value, nil
}

func (o operation) inMap(n *node, name string, rest []string) (err error) {
	named := func(e entry) bool { return !e.merges() && e.name() == name }
	if o.operator == Remove && len(rest) == 0 {
		return removeKey(n, named)
	}
	for i, e := range slices.Backward(n.entries) {
		if named(e) {
			n.entries[i].value, err = o.valueFor(e.value, rest)
			return err
		}
	}
	// An entry of the map's own beats one that it inherits.
	added := entry{key: &node{text: name, tag: stringTag}}
	inherited := n.inherited(nil, map[string]bool{})
	if i := slices.IndexFunc(inherited, named); i >= 0 {
		added = inherited[i]
	}
	added.value, err = o.valueFor(added.value, rest)
	n.entries = append(n.entries, added)
	return err
}

// removeKey also replaces the merge keys by their other entries, if they would bring the key back.
func removeKey(n *node, named func(entry) bool) error {
	count := len(n.entries)
	n.entries = slices.DeleteFunc(n.entries, named)
	own := map[string]bool{}
	for _, e := range n.entries {
		own[e.name()] = !e.merges()
	}
	inherited := n.inherited(nil, own)
	switch {
	case slices.ContainsFunc(inherited, named):
		at := slices.IndexFunc(n.entries, entry.merges)
		n.entries = slices.DeleteFunc(n.entries, entry.merges)
		n.entries = slices.Insert(n.entries, at, slices.DeleteFunc(inherited, named)...)
	case len(n.entries) == count:
		return ErrMissing
	}
	return nil
}

func (o operation) inList(n *node, step string, rest []string) error {
	count := len(n.entries)
	// On the way to its target, "add" makes an element only at "-", or as the first of a list.
	inserts := o.operator == Add && (len(rest) == 0 || step == "-" || count == 0)
	if inserts {
		count++
	}
	i, err := strconv.Atoi(step)
	switch {
	case step == "-" && inserts:
		i = count - 1
	case err != nil:
		return ErrMismatch
	case i < -count || i >= count:
		return ErrIndex
	case i < 0:
		i += count
	}
	if o.operator == Remove && len(rest) == 0 {
		n.entries = slices.Delete(n.entries, i, i+1)
		return nil
	}
	if inserts {
		n.entries = slices.Insert(n.entries, i, entry{})
	}
	n.entries[i].value, err = o.valueFor(n.entries[i].value, rest)
	return err
}
