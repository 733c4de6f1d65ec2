package docpatch

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const byteOrderMark = "\uFEFF"

// lenient takes whatever the hub stores.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// ParseJSON reads a map or a list. Only the collections on an operation's path are ever parsed into nodes.
func ParseJSON(text string) (*Document, error) {
	value := strings.TrimPrefix(text, byteOrderMark)
	root, err := parseJSON(value, len(text)-len(value), 0)
	if err != nil {
		return nil, err
	}
	if !root.isCollection() {
		return nil, ErrScalar
	}
	return &Document{text: text, isJSON: true, parsed: root, root: root}, nil
}

// parseJSON reads a value that is at an offset of the document. Collections below so many levels stay folded.
func parseJSON(text string, offset, levels int) (*node, error) {
	if !jsontext.Value(text).IsValid(lenient...) {
		return nil, ErrSyntax
	}
	r := jsonReader{jsontext.NewDecoder(strings.NewReader(text), lenient...), text, offset}
	return r.value(levels), nil
}

// unfold parses the entries of a collection, if that is still to do.
func (n *node) unfold() {
	if n.folded {
		r := jsonReader{jsontext.NewDecoder(strings.NewReader(n.text), lenient...), n.text, n.place.start}
		parsed := r.value(1)
		n.folded, n.text, n.entries, *n.place = false, "", parsed.entries, *parsed.place
	}
}

// A jsonReader reads valid JSON, so the decoder's errors need no handling.
type jsonReader struct {
	in     *jsontext.Decoder
	text   string
	offset int
}

// position returns the document's offset after the last token.
func (r *jsonReader) position() int { return r.offset + int(r.in.InputOffset()) }

// after returns the document's offset after the next colon or comma.
func (r *jsonReader) after(delimiter byte) int {
	return r.position() + strings.IndexByte(r.text[r.in.InputOffset():], delimiter) + 1
}

func (r *jsonReader) value(levels int) *node {
	n := &node{style: plain}
	first := r.in.PeekKind()
	switch first {
	case '{':
		n.kind, n.flow = mapping, true
	case '[':
		n.kind, n.flow = list, true
	}
	if n.isCollection() && levels > 0 {
		r.entries(n, levels)
		return n
	}
	raw, _ := r.in.ReadValue()
	n.place = &place{start: r.position() - len(raw), end: r.position()}
	n.text, n.folded = r.text[n.place.start-r.offset:n.place.end-r.offset], n.isCollection()
	switch first {
	case '"':
		unquoted, _ := jsontext.AppendUnquote(nil, raw) // It replaces invalid UTF-8, and reports that.
		n.style, n.tag, n.text = undecided, stringTag, string(unquoted)
	case 'n':
		n.tag = nullTag
	}
	return n
}

func (r *jsonReader) entries(n *node, levels int) {
	_, _ = r.in.ReadToken()
	p := &place{start: r.position() - 1, content: r.position()}
	for next := r.in.PeekKind(); next != '}' && next != ']'; next = r.in.PeekKind() {
		if len(p.slots) > 0 {
			p.slots[len(p.slots)-1].comma = r.after(',') - 1
		}
		var e entry
		s := slot{index: len(p.slots)}
		if n.kind == mapping {
			e.key = r.value(0)
			s.start, s.indicator = e.key.place.start, r.after(':')
		}
		e.value = r.value(levels - 1)
		if n.kind == list {
			s.start = e.value.place.start
		}
		s.end, s.value = r.position(), e.value
		n.entries, p.slots = append(n.entries, e), append(p.slots, s)
	}
	_, _ = r.in.ReadToken()
	p.end = r.position()
	n.settle(p)
}

// settle gives a parsed collection its place, and each entry its slot.
func (n *node) settle(p *place) {
	n.place = p
	for i := range p.slots {
		n.entries[i].slot = &p.slots[i]
	}
}
