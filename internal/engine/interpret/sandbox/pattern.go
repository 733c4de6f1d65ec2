package sandbox

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const (
	maxCaptures     = 32
	maxPatternDepth = 200
	noMatch         = -1
)

// A matcher runs a Lua pattern and pays for each move. gopher-lua's own cannot be interrupted, and
// its backtracking can take years.
type matcher struct {
	l                *lua.LState
	subject, pattern string
	plain            bool
	captures         []capture
	depth            int
}

type capture struct {
	start, end       int
	closed, position bool
}

func newMatcher(l *lua.LState) *matcher {
	return &matcher{l: l, subject: l.CheckString(1), pattern: l.CheckString(2)}
}

// search returns the bounds of the first match at or after from, or noMatch.
func (m *matcher) search(from int) (start, end int) {
	if m.plain {
		spend(m.l, (len(m.subject)-from+len(m.pattern))/bytesPerStep, 0)
		if i := strings.Index(m.subject[from:], m.pattern); i >= 0 {
			return from + i, from + i + len(m.pattern)
		}
		return noMatch, noMatch
	}
	pattern, anchored := strings.CutPrefix(m.pattern, "^")
	for start = from; start <= len(m.subject) && (start == from || !anchored); start++ {
		m.captures, m.depth = m.captures[:0], 0
		end = m.match(start, pattern)
		if end != noMatch {
			return start, end
		}
	}
	return noMatch, noMatch
}

// resume returns where to search after a match.
func (m *matcher) resume(start, end int) int {
	if strings.HasPrefix(m.pattern, "^") {
		return len(m.subject) + 1
	}
	return max(end, start+1)
}

func (m *matcher) captured() []lua.LValue {
	values := make([]lua.LValue, len(m.captures))
	for i, c := range m.captures {
		switch {
		case c.position:
			values[i] = lua.LNumber(c.start + 1)
		case c.closed:
			values[i] = lua.LString(m.subject[c.start:c.end])
		default:
			m.l.RaiseError("malformed pattern (unfinished capture)")
		}
	}
	return values
}

// results returns the captures, or the whole match if the pattern has none.
func (m *matcher) results(start, end int) []lua.LValue {
	if len(m.captures) == 0 {
		return []lua.LValue{lua.LString(m.subject[start:end])}
	}
	return m.captured()
}

// match returns where a match of p that begins at index at ends, or noMatch.
func (m *matcher) match(at int, p string) int {
	m.depth++
	if m.depth > maxPatternDepth {
		m.l.RaiseError("the pattern is too complex")
	}
	defer func() { m.depth-- }()
	for at != noMatch && p != "" {
		spend(m.l, 1, 0)
		switch {
		case p[0] == '(':
			return m.open(at, p[1:])
		case p[0] == ')':
			return m.close(at, p[1:])
		case p == "$":
			if at < len(m.subject) {
				return noMatch
			}
			return at
		case strings.HasPrefix(p, "%b"):
			at = m.balanced(at, p[2:])
			p = p[4:]
		case strings.HasPrefix(p, "%f["):
			at, p = m.frontier(at, p[2:])
		case len(p) > 1 && p[0] == '%' && isDigit(p[1]):
			at, p = m.repeated(at, int(p[1])-'1'), p[2:]
		default:
			var item string
			item, p = m.cutItem(p)
			if p != "" && strings.IndexByte("?*+-", p[0]) >= 0 {
				return m.quantified(at, item, p[0], p[1:])
			}
			if !m.accepts(item, at) {
				return noMatch
			}
			at++
		}
	}
	return at
}

func (m *matcher) quantified(at int, item string, quantifier byte, rest string) int {
	if quantifier == '-' {
		for ; ; at++ {
			if end := m.match(at, rest); end != noMatch || !m.accepts(item, at) {
				return end
			}
		}
	}
	least, n := 0, 0
	if quantifier == '+' {
		least = 1
	}
	for (quantifier != '?' || n == 0) && m.accepts(item, at+n) {
		spend(m.l, 1, 0)
		n++
	}
	for ; n >= least; n-- {
		if end := m.match(at+n, rest); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (m *matcher) open(at int, p string) int {
	if len(m.captures) == maxCaptures {
		m.l.RaiseError("malformed pattern (too many captures)")
	}
	p, position := strings.CutPrefix(p, ")")
	m.captures = append(m.captures, capture{start: at, end: at, closed: position, position: position})
	end := m.match(at, p)
	if end == noMatch {
		m.captures = m.captures[:len(m.captures)-1]
	}
	return end
}

func (m *matcher) close(at int, p string) int {
	for i, c := range slices.Backward(m.captures) {
		if !c.closed {
			m.captures[i].end, m.captures[i].closed = at, true
			end := m.match(at, p)
			m.captures[i].closed = end != noMatch
			return end
		}
	}
	m.l.RaiseError("malformed pattern (unmatched ')')")
	return noMatch
}

func (m *matcher) balanced(at int, pair string) int {
	if len(pair) < 2 {
		m.l.RaiseError("malformed pattern (%s needs two characters)", "%b")
	}
	if at == len(m.subject) || m.subject[at] != pair[0] {
		return noMatch
	}
	for i, open := at+1, 1; i < len(m.subject); i++ {
		spend(m.l, 1, 0)
		switch m.subject[i] {
		case pair[1]:
			open--
			if open == 0 {
				return i + 1
			}
		case pair[0]:
			open++
		}
	}
	return noMatch
}

func (m *matcher) frontier(at int, p string) (int, string) {
	set, rest := m.cutItem(p)
	var before, after byte
	if at > 0 {
		before = m.subject[at-1]
	}
	if at < len(m.subject) {
		after = m.subject[at]
	}
	if inSet(set, before) || !inSet(set, after) {
		return noMatch, rest
	}
	return at, rest
}

// repeated matches the text of an earlier capture.
func (m *matcher) repeated(at, index int) int {
	if index < 0 || index >= len(m.captures) || !m.captures[index].closed {
		m.l.RaiseError("malformed pattern (invalid capture index)")
	}
	text := m.subject[m.captures[index].start:m.captures[index].end]
	spend(m.l, len(text)/bytesPerStep, 0)
	if !strings.HasPrefix(m.subject[at:], text) {
		return noMatch
	}
	return at + len(text)
}

// cutItem splits off the part of p that matches one character.
func (m *matcher) cutItem(p string) (item, rest string) {
	switch p[0] {
	case '%':
		if len(p) == 1 {
			m.l.RaiseError("malformed pattern (ends with '%s')", "%")
		}
		return p[:2], p[2:]
	case '[':
		first := len(p) - len(strings.TrimPrefix(p[1:], "^"))
		for i := first; i < len(p); i++ {
			if p[i] == '%' {
				i++
			} else if p[i] == ']' && i > first {
				spend(m.l, i/bytesPerStep, 0)
				return p[:i+1], p[i+1:]
			}
		}
		m.l.RaiseError("malformed pattern (missing ']')")
	}
	return p[:1], p[1:]
}

func (m *matcher) accepts(item string, at int) bool {
	if at >= len(m.subject) {
		return false
	}
	c := m.subject[at]
	switch item[0] {
	case '.':
		return true
	case '%':
		return inClass(item[1], c)
	case '[':
		spend(m.l, len(item)/bytesPerStep, 0)
		return inSet(item, c)
	}
	return item[0] == c
}

func inSet(set string, c byte) bool {
	set, negated := strings.CutPrefix(set[1:len(set)-1], "^")
	for set != "" {
		var found bool
		switch {
		case set[0] == '%' && len(set) > 1:
			found, set = inClass(set[1], c), set[2:]
		case len(set) > 2 && set[1] == '-':
			found, set = set[0] <= c && c <= set[2], set[3:]
		default:
			found, set = set[0] == c, set[1:]
		}
		if found {
			return !negated
		}
	}
	return negated
}

// inClass knows ASCII only, as Lua does in the C locale. A capital letter names the complement.
func inClass(class, c byte) bool {
	const lowerBit = 'a' - 'A'
	letter := isLower(c | lowerBit)
	var in bool
	switch class | lowerBit {
	case 'a':
		in = letter
	case 'c':
		in = c < ' ' || c == 0x7f
	case 'd':
		in = isDigit(c)
	case 'l':
		in = isLower(c)
	case 'p':
		in = c > ' ' && c < 0x7f && !letter && !isDigit(c)
	case 's':
		in = c == ' ' || c >= '\t' && c <= '\r'
	case 'u':
		in = letter && !isLower(c)
	case 'w':
		in = letter || isDigit(c)
	case 'x':
		in = isDigit(c) || letter && c|lowerBit <= 'f'
	case 'z':
		in = c == 0
	default:
		return class == c
	}
	return in == isLower(class)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
func isLower(c byte) bool { return c >= 'a' && c <= 'z' }
