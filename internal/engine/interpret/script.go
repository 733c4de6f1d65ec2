package interpret

import (
	"errors"
	"fmt"

	lua "github.com/yuin/gopher-lua"

	"github.com/swell-io/swell/internal/engine/interpret/sandbox"
	"github.com/swell-io/swell/internal/model/api"
)

// A Script is a rule that delivery runs: JSON in, JSON out. It is safe for concurrent use.
// Its errors may quote its arguments.
//
//	ReviseReplica    object, number       the object
//	Retain           desired, observed    the object
//	InterpretStatus  observed             a status
//	AggregateStatus  template, entries    the template with its status
//	InterpretHealth  observed             true or false
type Script func(args ...[]byte) ([]byte, error)

var scripts = map[api.Operation]struct {
	function string
	read     func(*lua.LState) ([]byte, error)
}{
	api.ReviseReplica:   {"ReviseReplica", readObject},
	api.Retain:          {"Retain", readObject},
	api.InterpretStatus: {"ReflectStatus", readObject},
	api.AggregateStatus: {"AggregateStatus", readObject},
	api.InterpretHealth: {"InterpretHealth", readBool},
}

// Compile returns nil for an empty source. If the source is faulty, every call of the Script says how.
func Compile(op api.Operation, source string) Script {
	if source == "" {
		return nil
	}
	program, err := sandbox.Compile(source, sandbox.Modules{"kube": kube{}.functions()})
	entry, known := scripts[op]
	if !known {
		err = fmt.Errorf("unknown operation %s", op)
	}
	if err != nil {
		return func(...[]byte) ([]byte, error) { return nil, err }
	}
	program = program.WithClock()
	return func(args ...[]byte) ([]byte, error) {
		var result []byte
		err := program.Call(entry.function, args, func(l *lua.LState) (err error) {
			result, err = entry.read(l)
			if err != nil {
				return fmt.Errorf("the result of %s: %w", entry.function, err)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		return result, nil
	}
}

func readObject(l *lua.LState) ([]byte, error) {
	t, ok := l.Get(1).(*lua.LTable)
	if !ok {
		return nil, fmt.Errorf("want a table, got %s", l.Get(1).Type())
	}
	doc, err := sandbox.ToObject(l, t)
	if err == nil && doc[0] != '{' {
		return nil, errors.New("want a table with named fields, got a list")
	}
	return doc, err
}

func readBool(l *lua.LState) ([]byte, error) {
	verdict, ok := l.Get(1).(lua.LBool)
	if !ok {
		return nil, fmt.Errorf("want true or false, got %s", l.Get(1).Type())
	}
	return []byte(verdict.String()), nil
}
