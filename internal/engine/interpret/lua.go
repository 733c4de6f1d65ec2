package interpret

import (
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"

	"github.com/swell-io/swell/internal/engine/interpret/sandbox"
	"github.com/swell-io/swell/internal/model/api"
)

var entryPoints = map[api.Operation]struct {
	function string
	read     func(*lua.LState, *Result) error
}{
	api.InterpretReplica:    {"GetReplicas", readReplicas},
	api.InterpretComponent:  {"GetComponents", readComponents},
	api.InterpretDependency: {"GetDependencies", readDependencies},
}

// Lua compiles a rule. If the source is faulty, every call of the Func says how.
func Lua(op api.Operation, source string) Func { return compile(op, source, kube{}) }

// LuaWithPriorityClass is Lua for a hub that estimates quotas, where kube.accuratePodRequirements
// also gives the pod's priority class. That cannot be cleared afterwards, as a rule may set its own.
func LuaWithPriorityClass(op api.Operation, source string) Func {
	return compile(op, source, kube{priorityClass: true})
}

func compile(op api.Operation, source string, k kube) Func {
	program, err := sandbox.Compile(source, sandbox.Modules{"kube": k.functions()})
	entry, known := entryPoints[op]
	if !known {
		err = fmt.Errorf("unknown operation %s", op)
	}
	if err != nil {
		return func([]byte) (Result, error) { return Result{}, err }
	}
	return func(object []byte) (Result, error) {
		var result Result
		err := program.Call(entry.function, [][]byte{object}, func(l *lua.LState) (err error) {
			err = entry.read(l, &result)
			if err == nil {
				result, err = checked(result)
			}
			if err != nil {
				return fmt.Errorf("the result of %s: %w", entry.function, err)
			}
			return nil
		})
		if err != nil {
			return Result{}, err
		}
		return result, nil
	}
}

// readReplicas drops the count's fraction, as Karmada does.
func readReplicas(l *lua.LState, r *Result) error {
	count, ok := l.Get(1).(lua.LNumber)
	if !ok {
		return fmt.Errorf("want a number of replicas, got %s", l.Get(1).Type())
	}
	if math.IsNaN(float64(count)) || math.Abs(float64(count)) > math.MaxInt32 {
		return fmt.Errorf("the number of replicas is %g, which is out of range", float64(count))
	}
	r.Replicas = int32(count)
	if l.Get(2) == lua.LNil {
		return nil
	}
	r.Requirements = &api.ReplicaRequirements{}
	return readTable(l, 2, r.Requirements)
}

func readComponents(l *lua.LState, r *Result) error {
	if l.Get(1) == lua.LNil {
		return nil
	}
	return readTable(l, 1, &r.Components)
}

func readDependencies(l *lua.LState, r *Result) error { return readTable(l, 1, &r.Dependencies) }

func readTable[T any](l *lua.LState, n int, into *T) error {
	t, ok := l.Get(n).(*lua.LTable)
	if !ok {
		return fmt.Errorf("want a table, got %s", l.Get(n).Type())
	}
	doc, err := sandbox.ToJSON(l, t)
	if err != nil {
		return err
	}
	return decode(doc, into, lenient)
}
