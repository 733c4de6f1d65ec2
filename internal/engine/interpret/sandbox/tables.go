package sandbox

import lua "github.com/yuin/gopher-lua"

// next walks the list part, then the other keys in the order in which they were first set.
func next(l *lua.LState) int {
	t := l.CheckTable(1)
	chargeScan(l, t)
	chargeScan(l, l.Get(2))
	key, value := t.Next(l.Get(2))
	if key == lua.LNil {
		return push(l, lua.LNil)
	}
	return push(l, key, value)
}

func nextIndex(l *lua.LState) int {
	i := l.CheckInt(2) + 1
	if value := l.CheckTable(1).RawGetInt(i); value != lua.LNil {
		return push(l, lua.LNumber(i), value)
	}
	return 0
}

func iterate(step lua.LGFunction, first lua.LValue) lua.LGFunction {
	step = counted(step)
	return counted(func(l *lua.LState) int { return push(l, l.NewFunction(step), l.CheckTable(1), first) })
}

func unpack(l *lua.LState) int {
	t := l.CheckTable(1)
	chargeScan(l, t)
	top := l.GetTop()
	for i, last := l.OptInt(2, 1), l.OptInt(3, t.Len()); i <= last; i++ {
		spend(l, 1, slotBytes)
		l.Push(t.RawGetInt(i))
	}
	return l.GetTop() - top
}

func tableConcat(l *lua.LState) int {
	t := l.CheckTable(1)
	var parts []string
	for i, last := max(l.OptInt(3, 1), 1), min(l.OptInt(4, t.Len()), t.Len()); i <= last; i++ {
		v := t.RawGetInt(i)
		if !lua.LVCanConvToString(v) {
			l.RaiseError("invalid value (%s) at index %d in table for concat", v.Type(), i)
		}
		spend(l, 1, 0)
		parts = append(parts, lua.LVAsString(v))
	}
	return pushJoined(l, parts, l.OptString(2, ""))
}

func tableInsert(insert lua.LGFunction) lua.LGFunction {
	return func(l *lua.LState) int {
		t := l.CheckTable(1)
		chargeScan(l, t)
		spend(l, 0, entryBytes)
		if l.GetTop() > 2 {
			chargeGap(l, t.Len(), lua.LNumber(l.CheckInt(2)))
			spend(l, t.Len()/slotsPerStep, 0)
			if l.Get(3) == lua.LNil {
				meterOf(l).holes++
			}
		}
		return insert(l)
	}
}

func tableRemove(remove lua.LGFunction) lua.LGFunction {
	return func(l *lua.LState) int {
		if t := l.CheckTable(1); l.GetTop() > 1 {
			chargeScan(l, t)
			spend(l, t.Len()/slotsPerStep, 0)
		}
		return remove(l)
	}
}

// tableSort always sorts through a function, so that each comparison is paid for.
func tableSort(sort lua.LGFunction) lua.LGFunction {
	less := metered(func(l *lua.LState) int { return push(l, lua.LBool(l.LessThan(l.Get(1), l.Get(2)))) })
	return func(l *lua.LState) int {
		if l.Get(2) == lua.LNil {
			l.SetTop(1)
			l.Push(l.NewFunction(less))
		}
		return sort(l)
	}
}
