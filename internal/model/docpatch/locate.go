package docpatch

import (
	"regexp"
	"strings"
)

const (
	lineBreaks = "\r\n"
	whitespace = " \t" + lineBreaks
)

// A locator finds the places of parsed YAML, since the parser does not say where a node ends. It follows the tree
// through the text, so it always knows what comes next and needs little of YAML's grammar.
type locator struct {
	text string
	// at is the offset after the last token.
	at int
	// lost is set once the text is not as the tree says.
	lost bool
}

// prelude matches a directive or a document marker.
var prelude = regexp.MustCompile(`^(%[^\r\n]*|(---|\.\.\.)(\s|$))`)

// locate gives each node its place, and reports whether it found them all.
func locate(text string, root *node) bool {
	l := &locator{text: text, at: len(text) - len(strings.TrimPrefix(text, byteOrderMark))}
	for {
		next := l.next()
		marker := prelude.FindString(text[next:])
		if marker == "" || l.column(next) > 0 {
			break
		}
		l.at = next + len(marker)
	}
	l.node(root)
	return !l.lost
}

// lineEnd returns the offset of the first line break from an offset on, or the text's end.
func lineEnd(text string, offset int) int {
	if n := strings.IndexAny(text[offset:], lineBreaks); n >= 0 {
		return offset + n
	}
	return len(text)
}

func (l *locator) column(offset int) int {
	line := l.text[strings.LastIndexAny(l.text[:offset], lineBreaks)+1 : offset]
	return len(strings.TrimPrefix(line, byteOrderMark))
}

// byteAt returns a line break beyond the text's end.
func (l *locator) byteAt(offset int) byte {
	if offset < len(l.text) {
		return l.text[offset]
	}
	return '\n'
}

func isSpace(b byte) bool { return b == ' ' || b == '\t' || b == '\r' || b == '\n' }

// next returns the offset of the next token, past whitespace and comments.
func (l *locator) next() int {
	i := l.at
	for i < len(l.text) && (isSpace(l.text[i]) || l.text[i] == '#') {
		if l.text[i] == '#' {
			i = lineEnd(l.text, i)
		} else {
			i++
		}
	}
	return i
}

// accept moves past the next token if it is the given one.
func (l *locator) accept(token string) bool {
	next := l.next()
	found := strings.HasPrefix(l.text[next:], token)
	if found {
		l.at = next + len(token)
	}
	return found
}

func (l *locator) expect(token string) {
	if !l.accept(token) {
		l.lost = true
	}
}

func (l *locator) node(n *node) {
	n.place = &place{start: l.next()}
	if l.lost {
		return
	}
	l.properties(n)
	switch {
	case n.isOmitted():
		n.place.start, n.place.content = min(n.place.start, l.at), l.at
	case n.kind == alias:
		l.expect("*" + n.text)
	case n.kind == scalar:
		l.scalar(n)
	case n.flow:
		l.flowCollection(n)
	default:
		l.blockCollection(n)
	}
	n.place.end = l.at
}

// properties moves past a node's anchor and tag, which come in either order.
func (l *locator) properties(n *node) {
	anchored := n.anchor != "" && l.accept("&"+n.anchor)
	// The parser does not report the tag "!", which only scalars are given in practice.
	mayBeTagged := n.tagged || n.kind == scalar && !n.isOmitted()
	if mayBeTagged && l.accept("!") {
		for !isSpace(l.byteAt(l.at)) {
			l.at++
		}
	}
	if n.anchor != "" && !anchored {
		l.expect("&" + n.anchor)
	}
}

func (l *locator) scalar(n *node) {
	l.at = l.next()
	n.place.content = l.at
	switch n.style {
	case singleQuoted, doubleQuoted:
		l.quoted()
	case blockScalar:
		l.blockScalar(n.text)
	default:
		l.words(n.text)
	}
}

func (l *locator) quoted() {
	quote := l.byteAt(l.at)
	for i := l.at + 1; i < len(l.text); i++ {
		switch b := l.text[i]; {
		case quote == '"' && b == '\\', quote == '\'' && b == quote && l.byteAt(i+1) == quote:
			i++
		case b == quote:
			l.at = i + 1
			return
		}
	}
	l.lost = true
}

// words moves past a value that has no escapes, and so differs from its text only in whitespace.
func (l *locator) words(value string) {
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(whitespace, r) }) {
		rest := strings.TrimLeft(l.text[l.at:], whitespace)
		if !strings.HasPrefix(rest, word) {
			l.lost = true
			return
		}
		l.at = len(l.text) - len(rest) + len(word)
	}
}

// blockHeader returns the indicators that a block scalar begins with, such as "|-".
func blockHeader(text string) string {
	return text[:len(text)-len(strings.TrimLeft(text, "|>+-123456789"))]
}

// blockScalar moves to the end of the last line that is part of the value, which may be a blank one.
func (l *locator) blockScalar(value string) {
	stripped := strings.Contains(blockHeader(l.text[l.at:]), "-")
	l.at = lineEnd(l.text, l.at)
	l.words(value)
	l.at = lineEnd(l.text, l.at)
	content := strings.TrimRight(value, whitespace)
	blankLines := strings.Count(value[len(content):], "\n")
	if content != "" && !stripped {
		blankLines--
	}
	for ; blankLines > 0 && l.at < len(l.text); blankLines-- {
		if strings.HasPrefix(l.text[l.at:], "\r\n") {
			l.at++
		}
		l.at = lineEnd(l.text, l.at+1)
	}
}

func (l *locator) blockCollection(n *node) {
	p := n.place
	p.content = l.next()
	p.indent, p.slots = l.column(p.content), make([]slot, len(n.entries))
	for i, e := range n.entries {
		p.slots[i] = l.entry(i, e, false)
		l.at = lineEnd(l.text, l.at)
		p.slots[i].end = l.at
	}
	n.settle(p)
}

func (l *locator) flowCollection(n *node) {
	p, closing := n.place, "]"
	if n.kind == list {
		l.expect("[")
	} else {
		closing, p.braceless = "}", !l.accept("{")
	}
	p.content, p.slots = l.at, make([]slot, len(n.entries))
	for i, e := range n.entries {
		p.slots[i] = l.entry(i, e, true)
		if !p.braceless && l.accept(",") {
			p.slots[i].comma = l.at - 1
		}
	}
	if p.braceless {
		p.content = p.slots[0].start
	} else {
		l.expect(closing)
	}
	n.settle(p)
}

func (l *locator) entry(index int, e entry, flow bool) slot {
	s := slot{index: index, start: l.next(), value: e.value}
	switch {
	case e.key != nil:
		if l.byteAt(s.start) == '?' && (flow || isSpace(l.byteAt(s.start+1))) {
			l.at = s.start + 1
		}
		l.node(e.key)
		if l.accept(":") {
			s.indicator = l.at
		}
	case !flow:
		l.expect("-")
		s.indicator = l.at
	}
	l.node(e.value)
	s.end = l.at
	return s
}
