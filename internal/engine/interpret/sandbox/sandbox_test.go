package sandbox

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
)

const sample = `{"kind":"Widget","spec":{"b":2,"a":[1,null,"x"],"c":true,"d":null,"e":{},"f":1.5}}`

// eval runs body as a function of the sample, and returns its results joined by spaces.
func eval(body string) (text string, err error) {
	p, err := Compile("function F(o) "+body+"\nend", nil)
	if err != nil {
		return "", err
	}
	err = p.Call("F", [][]byte{[]byte(sample)}, func(l *lua.LState) error {
		text = stack(l)
		return nil
	})
	return text, err
}

func stack(l *lua.LState) string {
	values := make([]string, l.GetTop())
	for i := range values {
		values[i] = l.Get(i + 1).String()
	}
	return strings.Join(values, " ")
}

// Karmada runs plain gopher-lua, so neither the guards nor the replaced functions may change a meaning.
func TestAgreesWithPlainLua(t *testing.T) {
	for _, body := range []string{
		`return 1 .. "a" .. 2.5, ("a" .. "b") .. "c"`,
		`local function two() return "a", "b" end return "x" .. two(), #{two()}, #{two(), two()}, #{(two())}`,
		`local t, i = {}, 1 t[i], t[i + 1] = "a", "b" t[1], t[2] = t[2], t[1] return t[1], t[2]`,
		`local t = {x = {}} t.x.y, t.z = 1 return t.x.y, t.z`,
		`local t = {} t.a = nil or t.b or 3 t.c = t.a and t.a > 2 return t.a, t.c`,
		`local t = {[1] = "a", ["k"] = "b", [1 + 1] = "c", [5] = "d"} return t[1], t.k, t[2], t[5]`,
		`local function f(...) return select("#", ...), (...), ... end return f(1, nil, 3)`,
		`local function f(...) return arg.n, arg[2] end return f(4, 5)`,
		`local function f(...) local a, b = ... return ... .. b, #{...} end return f("p", "q")`,
		`local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end return fib(15)`,
		`local function down(n) if n == 0 then return "end" end return down(n - 1) end return down(5000)`,
		`local t = {n = 1} function t:add(n) self.n = self.n + n return self end return t:add(2):add("3").n`,
		`local n = 0 repeat local m = n + 1 n = m until m >= 3 while n < 6 do n = n + 1 end return -n, n % 4, n ^ 2, not n`,
		`local s = "" for i = 6, 1, -2 do s = s .. i end for i, v in ipairs({"a", "b"}) do s = s .. i .. v end return s`,
		`local s = "" for k, v in pairs({7, z = 1, a = 2}) do s = s .. k .. v end return s, next({})`,
		`local a, b = "a", "b" return a < b, a >= b, a == b, a ~= nil, #a`,
		`local t = {3, 1} table.insert(t, 2) table.insert(t, 1, 9) table.sort(t) return table.remove(t, 1), table.concat(t, "-"), unpack(t)`,
		`local t = {"a", "c", "b"} table.sort(t, function(x, y) return x > y end) return table.concat(t, "", 2, 3)`,
		`return pcall(function(a) return a, 2 end, 1)`,
		`return xpcall(function() error({code = 7}) end, function(e) return e.code end)`,
		`return xpcall(function() return 1, 2 end, print)`,
		`return string.format("%5.1f|%03d|%s|%q|%%|%s", 2.25, 7, "s", "q", true)`,
		`return ("Ab"):lower(), ("ab"):rep(3), ("ab"):rep(-1), ("hello"):sub(2, -2), tonumber("12"), math.ceil(7 / 2), math.huge`,
		`return string.find("a.b", ".", 1, true), string.find("key=val", "(%w+)=(%w+)")`,
		`return string.find("abcabc", "b", -3), string.find("abc", "^b")`,
		`return ("512Mi"):match("^(%d+%.?%d*)(%a*)$")`,
		`return ("  trim me "):match("^%s*(.-)%s*$"), ("f(a(b))c"):match("%b()"), ("abab"):match("(ab)%1"), ("xay"):match("()a()")`,
		`return ("a-z_9]"):match("[%a%-_]+"), ("abc123"):match("[^a-c]+"), ("a, B!"):match("%u%p"), ("zfF0g"):match("%x+"), ("ab c"):match("%S+")`,
		`local s = "" for k, v in ("a=1, b=2"):gmatch("(%w+)=(%w+)") do s = s .. v .. k end return s`,
		`local n = 0 for _ in ("abc"):gmatch("x*") do n = n + 1 end return n`,
		`return ("hello world"):gsub("(o)(.)", "%2%1%0%%")`,
		`return ("abc"):gsub("%w", {a = "1"}), ("abc"):gsub("%w", string.upper, 2)`,
		`return ("abc"):gsub("", "-")`,
	} {
		plain := lua.NewState()
		if err := plain.DoString(body); err != nil {
			t.Fatalf("%s: %v", body, err)
		}
		if got, err := eval(body); err != nil || got != stack(plain) {
			t.Errorf("%s\n got %q, %v\nwant %q", body, got, err, stack(plain))
		}
		plain.Close()
	}
}

func TestResults(t *testing.T) {
	for body, want := range map[string]string{
		`local s = "" for k in pairs(o.spec) do s = s .. k end return s`:             "bacef",
		`return #o.spec.a, o.spec.a[2], o.spec.c, o.spec.d, o.spec.f`:                "2 x true nil 1.5",
		`return (next(string)), (next(math)), (next(_G))`:                            "byte abs assert",
		`return tostring(o), tostring(print), tostring(o), ("%s"):format({})`:        "table: 1 function: 2 table: 1 table: 3",
		`return pcall(function() local t return t[o] end)`:                           "false script:1: attempt to index a non-table object(nil) with key 'table'",
		`return io, debug, coroutine, package, os.getenv, os.clock, os.execute`:      "nil nil nil nil nil nil nil",
		`return os.time({year = 1970, month = 1, day = 2, hour = 0})`:                "86400",
		`return os.date("%Y-%m-%d %H", 86400), os.date("!*t", 86400).day`:            "1970-01-02 00 2",
		`return require("string") == string, ("THE (quick)"):match("%f[%l]%a+")`:     "true quick",
		`return ("a]"):match("[]]"), ("abc"):match("x"), ("abc"):find("", 10)`:       "] nil 4 3",
		`local t = {} for i = 1, 10000 do t[#t + 1] = i end return #table.concat(t)`: "38894",
	} {
		if got, err := eval(body); err != nil || got != want {
			t.Errorf("%s\n got %q, %v\nwant %q", body, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for body, want := range map[string]string{
		`return 1 +`:                            "syntax error",
		"\n\nerror('two\\nlines')":              "script:3: two lines",
		"\nreturn 'a' .. o.missing":             "script:2: attempt to concatenate a nil value",
		"\no.missing.x = 1":                     "script:2: attempt to index",
		`error({})`:                             "table: 1",
		`error(("x"):rep(9999))`:                "xxx...",
		`dofile("rule.lua")`:                    "dofile is not available to rules",
		`loadstring("return 1")`:                "loadstring is not available to rules",
		`setmetatable({}, {})`:                  "setmetatable is not available to rules",
		`math.random()`:                         "math.random is not available to rules",
		`os.time()`:                             "rules have no clock",
		`os.date("%c")`:                         "rules have no clock",
		`require("io")`:                         `there is no module "io"`,
		`("%999999d"):format(1)`:                "invalid format",
		`("%[1]s%[1]s"):format("a")`:            "invalid format",
		`("a"):match("[a")`:                     "missing ']'",
		`("a"):match("(a")`:                     "unfinished capture",
		`("a"):match("a)")`:                     "unmatched ')'",
		`("a"):match("%")`:                      "ends with '%'",
		`("a"):match("%b(")`:                    "needs two characters",
		`("a"):match("%1")`:                     "invalid capture index",
		`("a"):gsub("a", "%2")`:                 "invalid capture index",
		`("a"):match(("a?"):rep(300))`:          "too complex",
		`return 1 + F(o)`:                       "stack overflow",
		`("a"):rep(9000):byte(1, -1)`:           "overflow",
		strings.Repeat("o = 1 ", 50_000):        "longer than 256 KiB",
		"o=" + strings.Repeat("- ", 2000) + "1": "nested more than 1000 levels",
	} {
		if strings.HasPrefix(body, "(") {
			body = "return " + body
		}
		_, err := eval(body)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.50s\n got %v\nwant one line with %q", body, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	const big = `local s = ("1"):rep(1e6) local u = ("1"):rep(1e6) `
	for name, c := range map[string]struct {
		body string
		want error
	}{
		"loop":              {`while true do end`, errSteps},
		"tail calls":        {`return F(o)`, errSteps},
		"caught":            {`pcall(function() while true do end end) return 1`, errSteps},
		"handled":           {`return xpcall(function() while true do end end, function() while true do end end)`, errSteps},
		"errors":            {`while true do pcall(F, o) end`, errSteps},
		"backtracking":      {`return ("a"):rep(40):find(("a*"):rep(40) .. "b")`, errSteps},
		"search":            {big + `while true do s:find("2", 1, true) end`, errSteps},
		"comparison":        {big + `while s <= u do end`, errSteps},
		"long keys":         {big + `while not o[s] do end`, errSteps},
		"sort":              {big + `local t = {s, u, s, u} while true do table.sort(t) end`, errSteps},
		"length over holes": {`local t = {} t[5e5] = nil while #t == 0 do end`, errSteps},
		"next over holes":   {`local t = {} for i = 1, 2e4 do t[-i] = 1 t[-i] = nil end t.a = 1 while next(t) do end`, errSteps},
		"shifting":          {`local t = {} while true do table.insert(t, 1, 1) end`, errSteps},
		"varargs":           {`local function f(...) while true do local _ = select("#", ...) end end f(unpack({}, 1, 1000))`, errSteps},
		"closures":          {`local f while true do local g = f f = function() return g end end`, errSteps},
		"doubling":          {`local s = "x" while true do s = s .. s end`, errMemory},
		"rep":               {`return ("xx"):rep(1e300)`, errMemory},
		"gsub":              {big + `return ("x"):rep(1000):gsub(".", {x = s})`, errMemory},
		"table.concat":      {big + `local t = {} for i = 1, 1000 do t[i] = "" end return table.concat(t, s)`, errMemory},
		"tables":            {`local t while true do t = {t} end`, errMemory},
		"maps":              {`local t while true do local n = {} n.t = t t = n end`, errMemory},
		"arg tables":        {`local function f(...) return arg end local t = {} while true do t = f(t, 1, 2, 3) end`, errMemory},
		"far index":         {`local t = {} t[6e7] = 1`, errMemory},
		"far key":           {`return {[6e7] = 1}`, errMemory},
		"far insert":        {`table.insert({}, 6e7, 1)`, errMemory},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := eval(c.body)
			runtime.ReadMemStats(&after)
			if fmt.Sprint(err) != c.want.Error() {
				t.Errorf("got %v, want %v", err, c.want)
			}
			if spent := after.TotalAlloc - before.TotalAlloc; spent > 8*maxMemory {
				t.Errorf("the run allocated %d MiB", spent>>20)
			}
		})
	}
}

func TestRunsShareNothing(t *testing.T) {
	p, err := Compile(`
		local calls = 0
		function F()
			calls, total, string.mark = calls + 1, (total or 0) + 1, (string.mark or 0) + 1
			return calls, total, string.mark
		end`, nil)
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if err := p.Call("F", [][]byte{[]byte("{}")}, func(l *lua.LState) error {
			if got := stack(l); got != "1 1 1" {
				t.Errorf("got %s, want 1 1 1", got)
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPanicIsAnError(t *testing.T) {
	p, err := Compile(`function F() require("m").fail() end`, Modules{"m": {{"fail", func(*lua.LState) int { panic("out of\norder") }}}})
	if err != nil {
		t.Fatal(err)
	}
	if err := p.Call("F", [][]byte{[]byte("{}")}, nil); fmt.Sprint(err) != "out of order" {
		t.Errorf("got %v", err)
	}
}

func TestToJSON(t *testing.T) {
	for body, want := range map[string]string{
		`return {}`: `null`,
		`return {a = {}, b = {{}, 1e3, 0.5}, c = {d = {}}, e = "\"", f = false}`: `{"b":[1000,0.5],"c":{},"e":"\"","f":false}`,
		`local t = {1} return {t, t}`:                                            `[[1],[1]]`,
		`return {1, nil, 3}`:                                                     "neither a list without gaps",
		`return {1, a = 2}`:                                                      "neither a list without gaps",
		`return {print}`:                                                         "it holds a function",
		`return {0 / 0}`:                                                         "not finite",
		`local t = {} t.t = t return t`:                                          "it holds itself",
		`return {("x"):rep(2e6)}`:                                                "larger than 1 MiB",
		`local t = {1} for i = 1, 60 do t = {t, t} end return t`:                 errSteps.Error(),
	} {
		p, err := Compile("function F() "+body+" end", nil)
		if err != nil {
			t.Fatal(err)
		}
		var got []byte
		err = p.Call("F", [][]byte{[]byte("{}")}, func(l *lua.LState) (err error) {
			got, err = ToJSON(l, l.CheckTable(1))
			return err
		})
		if err == nil && string(got) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %.100s, %v\nwant %s", body, got, err, want)
		}
	}
}
