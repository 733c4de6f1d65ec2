// Package docpatch applies JSON Patch operations to a YAML or JSON text, and leaves the rest of the text as it was
// written: other values, comments, order, quoting, indentation, line ends and further documents.
//
// YAML libraries cannot do that, since they print a whole document anew. So a library parses the text into a tree
// (yaml.go, json.go), and each node is given its place in the text (locate.go). Operations make a new tree that shares
// the nodes which they do not touch (patch.go). That tree is printed by copying the text of every node that is still
// in its place (print.go, collections.go), and writing only the others (emit.go).
//
// An operation changes one value. Where an alias or a merge key would carry the change to other values, it is
// replaced by what it stood for. Printed YAML is parsed again, and refused unless it has exactly the new tree's values.
//
// No error quotes the text or a value. A Document is not safe for concurrent use.
package docpatch

import (
	"errors"
	"slices"
)

// The errors of parsing and printing. YAML can also fail with those of package yamlsize.
var (
	ErrSyntax   = errors.New("it cannot be parsed")
	ErrScalar   = errors.New("it is neither a map nor a list")
	ErrTooLarge = errors.New("the result is too large")
	ErrLayout   = errors.New("its YAML is laid out so that the change would alter other values: " +
		"simplify the lines around the target, or replace the whole field")
)

// A Document is a text with the operations applied to it so far.
type Document struct {
	text   string
	isJSON bool
	// parsed is the root as it is in the text, and root what the operations have made of it.
	parsed, root *node
	size         int
}

// Size returns the size of the YAML that was last parsed or printed, as package yamlsize counts it.
func (d *Document) Size() int { return d.size }

// Text returns the patched text, or ErrTooLarge if that is longer than limit.
func (d *Document) Text(limit int) (string, error) {
	text, err := d.print(limit)
	if err != nil || d.isJSON {
		return text, err
	}
	printed, size, err := parseYAML(text)
	switch {
	case errors.Is(err, ErrSyntax), err == nil && !equal(printed, d.root):
		return "", ErrLayout
	case err != nil:
		return "", err
	}
	d.size = size
	return text, nil
}

// SameYAML reports whether the first documents of two texts have the same values. Numbers and booleans are the same
// only if they are spelled alike, since programs differ in how they read 1.10, 0440 or NO.
func SameYAML(a, b string) bool {
	x, _, errX := parseYAML(a)
	y, _, errY := parseYAML(b)
	return errX == nil && errY == nil && equal(x, y)
}

type kind uint8

const (
	scalar kind = iota
	mapping
	list
	alias
)

// A style is how a scalar is written.
type style uint8

const (
	// undecided is for a new string, which is quoted only if it needs to be.
	undecided style = iota
	plain
	singleQuoted
	doubleQuoted
	// blockScalar begins with | or >.
	blockScalar
)

const (
	stringTag = "!!str"
	nullTag   = "!!null"
	mergeTag  = "!!merge"
)

// A node is a value. Operations copy it rather than change it, so an alias keeps the value that it was parsed with.
type node struct {
	kind  kind
	style style
	// flow is set for a collection in brackets, and tagged if the tag is written out.
	flow, tagged bool
	// folded is set for a JSON collection whose entries have not been parsed yet. Its text is then the JSON.
	folded bool
	// text is a scalar's value or an alias's name. The tag is empty for a number or a boolean from JSON.
	text, tag, anchor string
	target            *node
	entries           []entry
	// place is shared by a parsed node and its changed copies.
	place *place
}

// An entry belongs to a map or, without a key, to a list. A new one has no slot.
type entry struct {
	key, value *node
	slot       *slot
}

// A place is where a node is in the text, in bytes.
type place struct {
	// The start includes an anchor and a tag. The content follows those and an opening bracket.
	start, content, end int
	// indent is the column of a block collection's entries.
	indent int
	slots  []slot
	// braceless is set for the map in [key: value].
	braceless bool
}

// A slot is where an entry is in the text.
type slot struct {
	index int
	// In a block collection, an entry ends with its last line, and so includes a comment there.
	start, end int
	// indicator is the offset after its colon or dash, and comma that of the comma which follows it. Zero is for none.
	indicator, comma int
	// value is the one that was parsed.
	value *node
}

func (n *node) resolved() *node {
	if n.kind == alias {
		return n.target
	}
	return n
}

func (n *node) isNull() bool       { return n.kind == scalar && n.tag == nullTag }
func (n *node) isCollection() bool { return n.kind == mapping || n.kind == list }
func (n *node) isBlock() bool      { return n.isCollection() && !n.flow }

// isOmitted reports whether a parsed scalar has no text of its own, as the value in "key:".
func (n *node) isOmitted() bool { return n.kind == scalar && n.style == plain && n.text == "" }

func (e entry) merges() bool { return e.key.tag == mergeTag }

// name returns the key as a path spells it.
func (e entry) name() string { return e.key.resolved().text }

// merged returns the maps that a merge key names, the strongest first.
func (e entry) merged() (maps []*node) {
	if value := e.value.resolved(); value.kind != list {
		return []*node{value}
	}
	for _, item := range e.value.resolved().entries {
		maps = append(maps, item.value.resolved())
	}
	return maps
}

// inherited appends the entries that a map gets from its merge keys, except those whose names are taken.
func (n *node) inherited(entries []entry, taken map[string]bool) []entry {
	for _, e := range n.entries {
		if !e.merges() {
			continue
		}
		for _, source := range e.merged() {
			if source.kind == mapping {
				entries = source.effective(entries, taken)
			}
		}
	}
	return entries
}

// effective appends a map's own entries and those that it inherits. Of a repeated key, the last counts.
func (n *node) effective(entries []entry, taken map[string]bool) []entry {
	first := len(entries)
	for _, e := range slices.Backward(n.entries) {
		if !e.merges() && !taken[e.name()] {
			taken[e.name()] = true
			entries = append(entries, entry{key: e.key, value: e.value})
		}
	}
	slices.Reverse(entries[first:])
	return n.inherited(entries, taken)
}

// equal compares values with their aliases and merge keys expanded, and ignores the order of keys.
func equal(a, b *node) bool {
	a, b = a.resolved(), b.resolved()
	switch {
	case a.kind != b.kind, a.tag != b.tag && a.tag != "" && b.tag != "":
		return false
	case a.kind == scalar:
		return a.text == b.text || a.isNull() && b.isNull()
	case a.kind == list:
		return slices.EqualFunc(a.entries, b.entries, func(x, y entry) bool { return equal(x.value, y.value) })
	}
	values := map[string]*node{}
	for _, e := range a.effective(nil, map[string]bool{}) {
		values[e.name()] = e.value
	}
	others := b.effective(nil, map[string]bool{})
	return len(others) == len(values) && !slices.ContainsFunc(others, func(e entry) bool {
		return values[e.name()] == nil || !equal(values[e.name()], e.value)
	})
}
