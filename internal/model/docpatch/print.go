package docpatch

import (
	"slices"
	"strings"
)

// A printer goes through a tree and its text together. It copies the text, and skips what the tree no longer has.
type printer struct {
	*Document
	out []byte
	// copied is the offset up to which the text has been copied or skipped.
	copied int
	limit  int
	// lineBreak is the text's own. Space follows a new colon or comma, and is empty in JSON, where what a patch
	// writes is compact, as it is in Karmada.
	lineBreak, space string
	// anchors has the node that each name stands for at this point of the output.
	anchors map[string]*node
	// lastBlock is the last block scalar that was copied, and its header and its end are offsets in the output.
	lastBlock struct {
		*node
		header, end int
	}
}

func (d *Document) print(limit int) (string, error) {
	p := &printer{Document: d, limit: limit, lineBreak: "\n", space: " ", anchors: map[string]*node{}}
	if end := lineEnd(d.text, 0); strings.HasPrefix(d.text[end:], "\r\n") {
		p.lineBreak = "\r\n"
	} else if strings.HasPrefix(d.text[end:], "\r") {
		p.lineBreak = "\r"
	}
	if d.isJSON {
		p.space = ""
	}
	if p.stays(d.root, d.parsed) {
		p.inPlace(d.root)
	} else {
		p.replaceRoot()
	}
	p.copyTo(len(d.text))
	p.keepLastBlock()
	if p.full() {
		return "", ErrTooLarge
	}
	return string(p.out), nil
}

func (p *printer) full() bool { return len(p.out) > p.limit }

func (p *printer) write(text string) {
	if !p.full() {
		p.out = append(p.out, text...)
	}
}

func (p *printer) newLine(indent int) {
	if !p.full() {
		p.write(p.lineBreak + strings.Repeat(" ", indent))
	}
}

// skipTo returns the text up to an offset, and leaves it out of the output.
func (p *printer) skipTo(offset int) string {
	from := p.copied
	p.copied = max(from, offset)
	return p.text[from:p.copied]
}

func (p *printer) copyTo(offset int) { p.write(p.skipTo(offset)) }

// current returns an alias's value in its place, if its anchor has been changed or removed.
func (p *printer) current(n *node) *node {
	if n.kind == alias && p.anchors[n.text] != n.target {
		return n.target
	}
	return n
}

// stays reports whether a node can be printed from the text of the one that was parsed in its position.
func (p *printer) stays(n, parsed *node) bool {
	switch {
	case p.current(n).place != parsed.place:
		return false
	case n.isBlock():
		return len(n.entries) > 0
	}
	return n == parsed || !n.place.braceless
}

func (p *printer) inPlace(n *node) {
	if n.anchor != "" {
		p.anchors[n.anchor] = n
	}
	switch {
	case n.style == blockScalar:
		p.copyTo(n.place.content)
		header := len(p.out)
		p.copyTo(n.place.end)
		p.lastBlock.node, p.lastBlock.header, p.lastBlock.end = n, header, len(p.out)
	case n.isBlock():
		p.blockEntries(n)
	case n.isCollection() && !n.folded:
		p.flowEntries(n)
	}
	p.copyTo(n.place.end)
}

// keepLastBlock keeps the value of a block scalar that has begun or ceased to end a text without a final line break.
func (p *printer) keepLastBlock() {
	b := p.lastBlock
	if b.node == nil || b.text == "" || p.full() {
		return
	}
	header := blockHeader(p.text[b.place.content:])
	switch endsWithBreak, isLast := strings.HasSuffix(b.text, "\n"), b.end == len(p.out); {
	case strings.Contains(header, "-"):
	case endsWithBreak && isLast:
		p.write(p.lineBreak)
	case !endsWithBreak && !isLast:
		stripping := strings.ReplaceAll(header, "+", "") + "-"
		p.out = slices.Replace(p.out, b.header, b.header+len(header), []byte(stripping)...)
	}
}

func (p *printer) replaceRoot() {
	old := p.parsed
	p.copyTo(old.place.start)
	p.skipTo(old.place.end)
	if old.isOmitted() && p.text != "" && !isLineStart(p.text, len(p.text)) {
		p.newLine(0)
	}
	if old.flow || len(p.root.entries) == 0 || !old.isOmitted() && !isLineStart(p.text, old.place.start) {
		p.emitInline(p.root, true)
	} else {
		p.emitBlock(p.root, 0)
	}
	if old.isOmitted() {
		p.newLine(0)
	}
}

func isLineStart(text string, offset int) bool {
	return offset == 0 || text[offset-1] == '\n' || text[offset-1] == '\r'
}

// keptAnchor returns the anchor of a replaced node as its successor begins with it. The name then no longer stands
// for the value that its aliases have.
func (p *printer) keptAnchor(old *node) string {
	if old.anchor == "" {
		return ""
	}
	delete(p.anchors, old.anchor)
	return "&" + old.anchor
}

// inlineValue prints a node in the position of one that is written within a line, or in brackets.
func (p *printer) inlineValue(n, old *node, inFlow bool) {
	if p.stays(n, old) {
		p.inPlace(n)
		return
	}
	p.copyTo(old.place.start)
	p.skipTo(old.place.end)
	if anchor := p.keptAnchor(old); anchor != "" {
		p.write(anchor + " ")
	}
	if n.kind == scalar && n.style == undecided && (old.style == singleQuoted || old.style == doubleQuoted) {
		n = &node{text: n.text, tag: n.tag, style: old.style}
	}
	p.emitInline(n, inFlow)
}

// flowValue prints the value of an entry of a collection in brackets.
func (p *printer) flowValue(e entry) {
	old := e.slot.value
	if e.key != nil && old.isOmitted() && !p.stays(e.value, old) {
		if e.slot.indicator == 0 {
			p.write(":")
		}
		p.copyTo(old.place.start)
		p.write(" ")
	}
	if p.isJSON && e.key != nil && !p.stays(e.value, old) {
		p.copyTo(e.slot.indicator)
		p.skipTo(old.place.start)
	}
	p.inlineValue(e.value, old, true)
}

// blockValue prints the value of an entry of a block collection, whose entries have the given indentation.
func (p *printer) blockValue(e entry, indent int) {
	s, old, n := e.slot, e.slot.value, p.current(e.value)
	wasInline := !old.isBlock() && old.style != blockScalar && old.place.start < old.place.end
	if p.stays(e.value, old) || wasInline && (len(n.entries) == 0 || old.flow) {
		p.inlineValue(e.value, old, false)
		return
	}
	p.copyTo(s.indicator)
	if s.indicator == 0 {
		p.newLine(indent)
		p.write(":")
	}
	comment := p.commentOf(s)
	p.skipTo(s.end)
	p.emitValue(n, indent, e.key == nil, p.keptAnchor(old), comment)
}

// commentOf returns the comment beside an entry, with the space before it.
func (p *printer) commentOf(s *slot) string {
	old := s.value
	line := p.text[old.place.end:s.end]
	switch {
	case old.isBlock():
		line = p.text[s.indicator:min(lineEnd(p.text, s.indicator), old.place.content)]
	case old.style == blockScalar:
		line = p.text[old.place.content:lineEnd(p.text, old.place.content)]
	}
	before, _, found := strings.Cut(line, "#")
	if !found {
		return ""
	}
	return line[len(strings.TrimRight(before, whitespace)):]
}
