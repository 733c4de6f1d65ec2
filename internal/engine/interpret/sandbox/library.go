package sandbox

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	lua "github.com/yuin/gopher-lua"
)

type library struct {
	name      string
	functions []Function
}

// stock finds one of gopher-lua's own functions by its dotted name.
type stock func(name string) lua.LGFunction

// each wraps the stock functions of one library.
func (s stock) each(wrap func(lua.LGFunction) lua.LGFunction, lib, names string) (all []Function) {
	for name := range strings.FieldsSeq(names) {
		all = append(all, Function{name, wrap(s(lib + "." + name))})
	}
	return all
}

// libraries lists all that a script can call. gopher-lua's own openers are no use here: they add
// what they like, and in map order, which pairs would show.
var libraries = sync.OnceValue(func() []library {
	reference := lua.NewState()
	defer reference.Close()
	from := stock(func(name string) lua.LGFunction {
		lib, field, _ := strings.Cut(name, ".")
		fn, _ := reference.GetField(reference.GetGlobal(lib), field).(*lua.LFunction)
		return fn.GFunction
	})
	return []library{
		{"_G", slices.Concat(
			from.each(counted, "_G", "assert error select type"),
			from.each(metered, "_G", "tonumber"),
			[]Function{
				{"next", counted(next)}, {"pairs", iterate(next, lua.LNil)},
				{"ipairs", iterate(nextIndex, lua.LNumber(0))},
				{"unpack", counted(unpack)}, {"pcall", counted(pcall)}, {"xpcall", counted(xpcall)},
				{"tostring", counted(tostring)}, {"print", counted(func(*lua.LState) int { return 0 })},
			},
			unavailable("", "collectgarbage dofile getfenv getmetatable load loadfile loadstring module newproxy "+
				"rawequal rawget rawset setfenv setmetatable"),
		)},
		{"string", slices.Concat(
			from.each(counted, "string", "byte len sub"),
			from.each(metered, "string", "char lower reverse upper"),
			[]Function{
				{"find", counted(find)}, {"match", counted(match)}, {"gmatch", counted(gmatch)},
				{"gfind", counted(gmatch)},
				{"gsub", counted(gsub)}, {"rep", counted(rep)}, {"format", metered(format(from("string.format")))},
			},
			unavailable("string.", "dump"),
		)},
		{"table", append(from.each(metered, "table", "getn maxn"),
			Function{"concat", metered(tableConcat)}, Function{"insert", counted(tableInsert(from("table.insert")))},
			Function{"remove", counted(tableRemove(from("table.remove")))},
			Function{"sort", metered(tableSort(from("table.sort")))},
		)},
		{"math", slices.Concat(
			from.each(metered, "math", "abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp ldexp log "+
				"log10 max min mod modf pow rad sin sinh sqrt tan tanh"),
			unavailable("math.", "random randomseed"),
		)},
		{"os", []Function{{"time", metered(osTime)}, {"date", metered(osDate(from("os.date")))}}},
	}
})

func unavailable(prefix, names string) (all []Function) {
	for name := range strings.FieldsSeq(names) {
		all = append(all, Function{name, func(l *lua.LState) int {
			l.RaiseError("%s%s is not available to rules", prefix, name)
			return 0
		}})
	}
	return all
}

func openLibraries(l *lua.LState, modules Modules) {
	loaded := map[string]*lua.LTable{}
	for _, lib := range libraries() {
		t := l.G.Global
		if lib.name != "_G" {
			t = l.CreateTable(0, len(lib.functions))
		}
		for _, f := range lib.functions {
			t.RawSetString(f.Name, l.NewFunction(f.Run))
		}
		loaded[lib.name] = t
		l.SetGlobal(lib.name, t)
	}
	l.SetGlobal("_VERSION", lua.LString(lua.LuaVersion))
	loaded["math"].RawSetString("pi", lua.LNumber(math.Pi))
	loaded["math"].RawSetString("huge", lua.LNumber(math.MaxFloat64))
	methods := l.CreateTable(0, 1)
	methods.RawSetString("__index", loaded["string"])
	l.SetMetatable(lua.LString(""), methods)

	l.SetGlobal("require", l.NewFunction(metered(func(l *lua.LState) int {
		name := l.CheckString(1)
		if loaded[name] == nil {
			if modules[name] == nil {
				l.RaiseError("there is no module %q", name)
			}
			loaded[name] = l.CreateTable(0, len(modules[name]))
			for _, f := range modules[name] {
				loaded[name].RawSetString(f.Name, l.NewFunction(metered(f.Run)))
			}
		}
		return push(l, loaded[name])
	})))
}

func push(l *lua.LState, values ...lua.LValue) int {
	for _, v := range values {
		l.Push(v)
	}
	return len(values)
}

func pcall(l *lua.LState) int {
	l.CheckAny(1)
	if err := l.PCall(l.GetTop()-1, lua.MultRet, nil); err != nil {
		size := len(err.Error())
		spend(l, errorSteps+size, size)
		return push(l, lua.LFalse, thrown(err))
	}
	l.Insert(lua.LTrue, 1)
	return l.GetTop()
}

// xpcall runs its handler after the stack has unwound, which only the debug library could tell.
func xpcall(l *lua.LState) int {
	handler := l.CheckFunction(2)
	l.SetTop(1)
	n := pcall(l)
	if l.Get(-n) == lua.LTrue {
		return n
	}
	push(l, lua.LFalse, handler, l.Get(-1))
	l.Call(1, 1)
	return 2
}

func tostring(l *lua.LState) int { return push(l, lua.LString(describe(l, l.CheckAny(1)))) }

// describe is tostring, with references numbered in order of asking in place of their addresses.
func describe(l *lua.LState, v lua.LValue) string {
	switch v.(type) {
	case *lua.LNilType, lua.LBool, lua.LNumber, lua.LString:
		return v.String()
	}
	m := meterOf(l)
	if m.serials == nil {
		m.serials = map[lua.LValue]int{}
	}
	if m.serials[v] == 0 {
		m.serials[v] = len(m.serials) + 1
	}
	return fmt.Sprintf("%s: %d", v.Type(), m.serials[v])
}

// osTime converts a date, taken as UTC.
func osTime(l *lua.LState) int {
	if l.Get(1) == lua.LNil {
		return push(l, now(l, "os.time needs a date"))
	}
	date := l.CheckTable(1)
	field := func(name string, fallback int) int {
		v := date.RawGetString(name)
		chargeScan(l, v)
		if v == lua.LNil {
			return fallback
		}
		return int(lua.LVAsNumber(v))
	}
	t := time.Date(field("year", -1), time.Month(field("month", -1)), field("day", -1), field("hour", 12),
		field("min", 0), field("sec", 0), 0, time.UTC)
	return push(l, lua.LNumber(t.Unix()))
}

// osDate formats a given time, in UTC.
func osDate(date lua.LGFunction) lua.LGFunction {
	return func(l *lua.LState) int {
		if l.Get(2) == lua.LNil {
			layout := l.OptString(1, "%c")
			l.SetTop(0)
			l.Push(lua.LString(layout))
			l.Push(now(l, "os.date needs a time"))
		}
		layout := l.CheckString(1)
		spend(l, len(layout), tableBytes+10*entryBytes)
		l.Replace(1, lua.LString("!"+strings.TrimPrefix(layout, "!")))
		return date(l)
	}
}
