package sandbox

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// A guard meters an operation whose one instruction can cost any amount. Its name is no Lua
// identifier, so a script can neither shadow nor replace it.
const (
	concatGuard  = "(concat)"
	operandGuard = "(operand)"
	slotGuard    = "(slot)"
	keyGuard     = "(key)"
	tableGuard   = "(table)"
	varargGuard  = "(vararg)"
)

var guards = []Function{
	{concatGuard, guardConcat}, {operandGuard, guardOperand}, {slotGuard, guardSlot},
	{keyGuard, guardKey}, {tableGuard, guardTable}, {varargGuard, guardVararg},
}

func guardConcat(l *lua.LState) int {
	parts := make([]string, l.GetTop())
	for i := range parts {
		v := l.Get(i + 1)
		if !lua.LVCanConvToString(v) {
			l.RaiseError("attempt to concatenate a %s value", v.Type())
		}
		parts[i] = lua.LVAsString(v)
	}
	return pushJoined(l, parts, "")
}

// pushJoined pays for a string before it makes it.
func pushJoined(l *lua.LState, parts []string, separator string) int {
	for _, part := range parts {
		spend(l, 1, len(part)+len(separator))
	}
	l.Push(lua.LString(strings.Join(parts, separator)))
	return 1
}

func guardOperand(l *lua.LState) int {
	chargeScan(l, l.Get(1))
	return 1
}

func guardVararg(l *lua.LState) int {
	spend(l, l.GetTop(), 0)
	return l.GetTop()
}

// guardTable charges for a new table, whose size the source and the stack have bounded.
func guardTable(l *lua.LState) int {
	if t, ok := l.Get(1).(*lua.LTable); ok {
		entries := 0
		t.ForEach(func(_, _ lua.LValue) { entries++ })
		spend(l, entries, tableBytes+entries*entryBytes)
	}
	return 1
}

// guardKey charges for a computed key in a constructor.
func guardKey(l *lua.LState) int {
	chargeScan(l, l.Get(1))
	chargeGap(l, 0, l.Get(1))
	return 1
}

// chargeGap charges for the nils with which gopher-lua pads a list of this length up to key.
func chargeGap(l *lua.LState, length int, key lua.LValue) {
	if n, ok := key.(lua.LNumber); ok && n > lua.LNumber(length+1) && n < lua.LNumber(lua.MaxArrayIndex) &&
		n == lua.LNumber(int(n)) {
		gap := int(n) - length - 1
		spend(l, gap/slotsPerStep, gap*slotBytes)
		meterOf(l).holes += gap
	}
}

type slot struct{ table, key lua.LValue }

// guardSlot returns a stand-in for table[key] on the left of an assignment. The store happens when
// Lua assigns to the stand-in, which keeps the order of evaluation in `a[i], b[j] = x, y`.
func guardSlot(l *lua.LState) int {
	m := meterOf(l)
	if m.slotMeta == nil {
		m.slotMeta = l.CreateTable(0, 1)
		m.slotMeta.RawSetString("__newindex", l.NewFunction(store))
	}
	l.Push(&lua.LUserData{Value: slot{l.Get(1), l.Get(2)}, Metatable: m.slotMeta})
	return 1
}

func store(l *lua.LState) int {
	s, _ := l.CheckUserData(1).Value.(slot)
	value := l.Get(3)
	chargeScan(l, s.key)
	if t, ok := s.table.(*lua.LTable); ok {
		if t.RawGet(s.key) == lua.LNil {
			spend(l, 1, entryBytes)
			if s.key.Type() == lua.LTNumber {
				chargeScan(l, t)
				chargeGap(l, t.Len(), s.key)
			}
		}
		if value == lua.LNil {
			meterOf(l).holes++
		}
	}
	l.SetTable(s.table, s.key, value)
	return 0
}
