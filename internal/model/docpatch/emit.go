package docpatch

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// These write the nodes that have no text at their position: new values, and copies of what an alias stood for.
// A copy has no anchors.

// step is the indentation of a new block collection below its parent.
const step = 2

// emitValue writes what follows the colon or the dash of a block entry. The anchor and the comment may be empty.
func (p *printer) emitValue(n *node, indent int, inList bool, anchor, comment string) {
	n = p.current(n)
	if anchor != "" {
		p.write(" " + anchor)
	}
	switch {
	case len(n.entries) == 0:
		p.write(" ")
		p.emitInline(n, false)
		p.write(comment)
	case inList && !n.tagged && anchor == "" && comment == "":
		p.write(" ")
		p.emitBlock(n, indent+step)
	default:
		if n.tagged {
			p.write(" " + tagText(n.tag))
		}
		p.write(comment)
		p.newLine(indent + step)
		p.emitBlock(n, indent+step)
	}
}

// emitBlock writes a collection that has entries. The first one's indentation is written already.
func (p *printer) emitBlock(n *node, indent int) {
	for i := 0; i < len(n.entries) && !p.full(); i++ {
		if i > 0 {
			p.newLine(indent)
		}
		p.emitBlockEntry(n.entries[i], indent)
	}
}

func (p *printer) emitBlockEntry(e entry, indent int) {
	if e.key == nil {
		p.write("-")
	} else {
		p.emitInline(e.key.resolved(), false)
		p.write(":")
	}
	p.emitValue(e.value, indent, e.key == nil, "", "")
}

func (p *printer) emitFlowEntry(e entry) {
	if e.key != nil {
		p.emitInline(e.key.resolved(), true)
		p.write(":" + p.space)
	}
	p.emitInline(e.value, true)
}

// emitInline writes a node on one line. InFlow says that it is within brackets.
func (p *printer) emitInline(n *node, inFlow bool) {
	n = p.current(n)
	if n.tagged {
		p.write(tagText(n.tag) + " ")
	}
	switch {
	case n.kind == alias:
		p.write("*" + n.text)
	case n.kind == scalar && p.isJSON:
		p.write(jsonScalar(n))
	case n.kind == scalar:
		p.write(yamlScalar(n, inFlow))
	case n.folded:
		value := jsontext.Value(n.text)
		_ = value.Format(lenient...) // It was valid when it was parsed.
		p.write(string(value))
	case n.kind == mapping:
		p.emitBrackets("{", n, "}")
	default:
		p.emitBrackets("[", n, "]")
	}
}

func (p *printer) emitBrackets(opening string, n *node, closing string) {
	p.write(opening)
	for i := 0; i < len(n.entries) && !p.full(); i++ {
		if i > 0 {
			p.write("," + p.space)
		}
		p.emitFlowEntry(n.entries[i])
	}
	p.write(closing)
}

func tagText(tag string) string {
	if strings.HasPrefix(tag, "!") {
		return tag
	}
	return "!<" + tag + ">"
}

func jsonScalar(n *node) string {
	if n.tag != stringTag {
		return n.text
	}
	quoted, _ := jsontext.AppendQuote(nil, n.text) // It replaces invalid UTF-8, and reports that.
	return string(quoted)
}

var (
	// words matches strings that need no quotes in any version of YAML, unless they are keywords.
	words    = regexp.MustCompile(`^[A-Za-z/][-A-Za-z0-9_./@+=]*([ :][-A-Za-z0-9_./@+=]+)*$`)
	keywords = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

func yamlScalar(n *node, inFlow bool) string {
	switch text := n.text; {
	case n.isOmitted() && !n.tagged:
		return "null"
	case n.style == plain && text != "" && !strings.Contains(text, "\n") &&
		(!inFlow || !strings.ContainsAny(text, ",?[]{}") && !strings.HasPrefix(text, ":")):
		return text
	case n.style == undecided && words.MatchString(text) && !keywords.MatchString(text) &&
		(!inFlow || !strings.Contains(text, ":")):
		return text
	case n.style == singleQuoted && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	default:
		return strconv.Quote(text) // YAML has all of Go's escapes.
	}
}
