// Package sandbox runs Lua 5.1 that is not trusted. A run sees its arguments and nothing else, and
// is bounded by counting rather than by a clock, so that it ends the same way on every machine.
package sandbox

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

const (
	chunkName     = "script"
	maxSourceSize = 256 << 10
	maxCallDepth  = 200
	maxStackSlots = 5120
	maxErrorSize  = 500
)

// Function is a named Go function for scripts to call.
type Function struct {
	Name string
	Run  lua.LGFunction
}

// Modules holds what a script may require, by name.
type Modules map[string][]Function

// Program is a compiled script. It is safe for concurrent use, as its runs share nothing.
type Program struct {
	proto    *lua.FunctionProto
	stepCost int
	modules  Modules
	clocked  bool
}

// Compile prepares a script.
func Compile(source string, modules Modules) (_ *Program, err error) {
	defer toShortError(&err)
	if len(source) > maxSourceSize {
		return nil, fmt.Errorf("the script is longer than %d KiB", maxSourceSize>>10)
	}
	chunk, err := parse.Parse(strings.NewReader(source), chunkName)
	if err != nil {
		return nil, err
	}
	chunk, err = instrument(chunk)
	if err != nil {
		return nil, err
	}
	proto, err := lua.Compile(chunk, chunkName)
	if err != nil {
		return nil, err
	}
	// One instruction makes a closure, however many variables it captures.
	return &Program{proto: proto, stepCost: 1 + mostUpvalues(proto)/16, modules: modules}, nil
}

func mostUpvalues(proto *lua.FunctionProto) int {
	most := int(proto.NumUpvalues)
	for _, inner := range proto.FunctionPrototypes {
		most = max(most, mostUpvalues(inner))
	}
	return most
}

// Call runs the script in a new state, then calls one of its global functions with JSON documents.
// It hands the results to read, which may use ToJSON or ToObject and finds them at l.Get(1) and up.
func (p *Program) Call(function string, arguments [][]byte, read func(l *lua.LState) error) (err error) {
	defer toShortError(&err)
	l := lua.NewState(lua.Options{
		SkipOpenLibs: true, CallStackSize: maxCallDepth, MinimizeStackMemory: true,
		RegistrySize: 256, RegistryGrowStep: 1024, RegistryMaxSize: maxStackSlots,
	})
	defer l.Close()
	m := newMeter(p.stepCost)
	if p.clocked {
		m.clock = sync.OnceValue(func() time.Time { return latestIn(arguments) })
	}
	l.SetContext(m)
	openLibraries(l, p.modules)

	l.Push(l.NewFunction(func(l *lua.LState) int {
		l.Push(l.NewFunctionFromProto(p.proto))
		for _, guard := range guards {
			l.Push(l.NewFunction(guard.Run))
		}
		l.Call(len(guards), 0)
		fn, ok := l.GetGlobal(function).(*lua.LFunction)
		if !ok {
			err = fmt.Errorf("the script defines no function %s", function)
			return 0
		}
		l.Push(fn)
		// The script is not charged for its arguments.
		for _, argument := range arguments {
			var value lua.LValue
			value, _, err = fromJSON(l, argument)
			if err != nil {
				return 0
			}
			l.Push(value)
		}
		l.Call(len(arguments), lua.MultRet)
		err = read(l)
		return 0
	}))
	failure := l.PCall(0, 0, nil)
	switch {
	case m.err != nil:
		return m.err
	case failure != nil:
		return errors.New(describe(l, thrown(failure)))
	}
	return err
}

// thrown returns the value that a failed call raised, without a traceback.
func thrown(err error) lua.LValue {
	raised, ok := errors.AsType[*lua.ApiError](err)
	if !ok {
		return lua.LString(err.Error())
	}
	if text, ok := raised.Object.(lua.LString); ok {
		return lua.LString(address.ReplaceAllString(string(text), "$1"))
	}
	return raised.Object
}

// address matches how gopher-lua prints a reference in its own messages, which differs from run to run.
var address = regexp.MustCompile(`(table|function|userdata): 0x[0-9a-f]+`)

// toShortError turns a panic into an error, and any error into one short line.
func toShortError(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("the Lua interpreter failed: %v", r)
	}
	if *err == nil {
		return
	}
	text := (*err).Error()
	if len(text) > maxErrorSize {
		text = text[:maxErrorSize] + "..."
	}
	*err = errors.New(strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), " "))
}
