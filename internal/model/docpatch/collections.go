package docpatch

import "strings"

// These print the entries of a collection that is still in its place. The comments between entries always stay.

func (p *printer) blockEntries(n *node) {
	slots, indent := n.place.slots, n.place.indent
	p.copyTo(slots[0].start)
	// The first entry that is printed follows the indentation, or the "- ", that the first slot had.
	first, next := true, 0
	dropUntil := func(index int) {
		for ; next < index; next++ {
			gap := p.skipTo(slots[next].start)
			if first {
				p.write(strings.TrimLeft(gap, whitespace))
			} else {
				p.write(strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(gap, " \t"), "\n"), "\r"))
			}
			p.skipTo(slots[next].end)
		}
	}
	for _, e := range n.entries {
		var gap string
		if e.slot != nil {
			dropUntil(e.slot.index)
			gap, next = p.skipTo(e.slot.start), e.slot.index+1
		}
		switch {
		case first:
			p.write(strings.TrimLeft(gap, whitespace))
		case gap == "":
			p.newLine(indent)
		default:
			p.write(gap)
		}
		first = false
		if e.slot == nil {
			p.emitBlockEntry(e, indent)
			continue
		}
		if e.key != nil {
			p.inlineValue(e.key, e.key, false)
		}
		p.blockValue(e, indent)
		p.copyTo(e.slot.end)
	}
	dropUntil(len(slots))
}

// A gap is the text before an entry or a closing bracket, less its comma.
type gap struct {
	// If there are comments, the space after them has a line break.
	comments, space string
}

// gapBefore takes the number of slots for the closing bracket.
func (p *printer) gapBefore(at *place, index int) gap {
	from, to, comma := at.content, at.end-1, 0
	if index < len(at.slots) {
		to = at.slots[index].start
	}
	if index > 0 {
		from, comma = at.slots[index-1].end, at.slots[index-1].comma
	}
	text := p.text[from:to]
	if comma > 0 {
		text = p.text[from:comma] + p.text[comma+1:to]
	}
	comments := strings.TrimRight(text, whitespace)
	return gap{comments, text[len(comments):]}
}

// separator returns the space that a collection has after its commas.
func (p *printer) separator(at *place) string {
	if len(at.slots) > 0 {
		last := p.gapBefore(at, len(at.slots)-1).space
		if len(at.slots) > 1 || strings.ContainsAny(last, lineBreaks) {
			return last
		}
	}
	return p.space
}

func (p *printer) flowEntries(n *node) {
	at := n.place
	p.copyTo(at.content)
	// The gaps before nextGap have been printed. Follows is set while the last thing printed is what came before
	// the slot nextSlot in the text, so that the gap between them can be copied.
	nextSlot, nextGap, follows := 0, 0, true
	// join prints the comments of the gaps up to an index, and then the given space, unless they need a line break.
	join := func(index int, space string) {
		for ; nextGap <= index; nextGap++ {
			g := p.gapBefore(at, nextGap)
			p.write(g.comments)
			if g.comments != "" && !strings.ContainsAny(space, lineBreaks) {
				space = g.space
			}
		}
		p.write(space)
	}
	for i, e := range n.entries {
		if e.slot != nil {
			follows, nextSlot = follows && e.slot.index == nextSlot, e.slot.index
		}
		switch {
		case e.slot != nil && follows:
			p.copyTo(e.slot.start)
		case i == 0:
			join(nextSlot, p.gapBefore(at, 0).space)
		default:
			p.write(",")
			join(nextSlot, p.separator(at))
		}
		follows = e.slot != nil
		if e.slot == nil {
			p.emitFlowEntry(e)
			continue
		}
		p.skipTo(e.slot.start)
		if e.key != nil {
			p.inlineValue(e.key, e.key, true)
		}
		p.flowValue(e)
		nextSlot++
		nextGap = nextSlot
	}
	count := len(at.slots)
	if follows && nextSlot == count {
		return
	}
	if len(n.entries) > 0 && count > 0 && at.slots[count-1].comma > 0 {
		p.write(",")
	}
	join(count, p.gapBefore(at, count).space)
	p.skipTo(at.end - 1)
}
