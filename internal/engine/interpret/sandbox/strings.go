package sandbox

import (
	"regexp"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func rep(l *lua.LState) int {
	s, n := l.CheckString(1), 0
	if count := l.CheckNumber(2); count > 0 {
		n = int(min(count, maxMemory+1))
	}
	spend(l, 0, int(min(int64(len(s))*int64(n), maxMemory+1)))
	return push(l, lua.LString(strings.Repeat(s, n)))
}

// layouts matches what Lua's format allows. Go's, which does the work, would also take huge widths and repeat
// arguments.
var layouts = regexp.MustCompile(`^(?:[^%]|%[-+ #0]*\d{0,2}(?:\.\d{0,2})?[a-zA-Z%])*%?$`)

func format(sprintf lua.LGFunction) lua.LGFunction {
	return func(l *lua.LState) int {
		layout := l.CheckString(1)
		spend(l, len(layout), 0)
		if !layouts.MatchString(layout) {
			l.ArgError(1, "invalid format")
		}
		for i := 2; i <= l.GetTop(); i++ {
			if v := l.Get(i); v.Type() != lua.LTNumber && v.Type() != lua.LTBool {
				l.Replace(i, lua.LString(describe(l, v)))
			}
		}
		return sprintf(l)
	}
}

// offset reads an optional position, counted from 1 or from the end, as an index into s.
func offset(l *lua.LState, n int, s string) int {
	i := l.OptInt(n, 1)
	if i < 0 {
		i += len(s) + 1
	}
	return min(max(i, 1)-1, len(s))
}

func find(l *lua.LState) int {
	m := newMatcher(l)
	m.plain = l.ToBool(4)
	start, end := m.search(offset(l, 3, m.subject))
	if start < 0 {
		return push(l, lua.LNil)
	}
	return push(l, lua.LNumber(start+1), lua.LNumber(end)) + push(l, m.captured()...)
}

func match(l *lua.LState) int {
	m := newMatcher(l)
	start, end := m.search(offset(l, 3, m.subject))
	if start < 0 {
		return push(l, lua.LNil)
	}
	return push(l, m.results(start, end)...)
}

func gmatch(l *lua.LState) int {
	m, from := newMatcher(l), 0
	spend(l, 0, tableBytes)
	return push(l, l.NewFunction(counted(func(l *lua.LState) int {
		start, end := m.search(from)
		if start < 0 {
			return 0
		}
		from = m.resume(start, end)
		return push(l, m.results(start, end)...)
	})))
}

func gsub(l *lua.LState) int {
	m := newMatcher(l)
	l.CheckTypes(3, lua.LTString, lua.LTNumber, lua.LTTable, lua.LTFunction)
	var parts []string
	copied, count := 0, 0
	for from, limit := 0, l.OptInt(4, len(m.subject)+1); count < limit; count++ {
		start, end := m.search(from)
		if start < 0 {
			break
		}
		parts = append(parts, m.subject[copied:start])
		parts = append(parts, replacement(l, m.subject[start:end], m.results(start, end))...)
		copied, from = end, m.resume(start, end)
	}
	return pushJoined(l, append(parts, m.subject[copied:]), "") + push(l, lua.LNumber(count))
}

// replacement returns, in pieces, what gsub's third argument makes of one match.
func replacement(l *lua.LState, whole string, captures []lua.LValue) []string {
	var value lua.LValue
	switch with := l.Get(3).(type) {
	case *lua.LTable:
		value = with.RawGet(captures[0])
	case *lua.LFunction:
		l.Push(with)
		l.Call(push(l, captures...), 1)
		value = l.Get(-1)
		l.Pop(1)
	default:
		return expand(l, lua.LVAsString(with), whole, captures)
	}
	if lua.LVIsFalse(value) {
		return []string{whole}
	}
	if !lua.LVCanConvToString(value) {
		l.RaiseError("invalid replacement value (a %s)", value.Type())
	}
	return []string{lua.LVAsString(value)}
}

func expand(l *lua.LState, text, whole string, captures []lua.LValue) (parts []string) {
	for {
		before, after, _ := strings.Cut(text, "%")
		spend(l, 1+len(before)/bytesPerStep, 2*slotBytes)
		if after == "" {
			return append(parts, text)
		}
		part := after[:1]
		switch n := int(after[0]) - '0'; {
		case n == 0:
			part = whole
		case n > 0 && n <= min(9, len(captures)):
			part = lua.LVAsString(captures[n-1])
		case n > 0 && n <= 9:
			l.RaiseError("invalid capture index")
		}
		parts, text = append(parts, before, part), after[1:]
	}
}
