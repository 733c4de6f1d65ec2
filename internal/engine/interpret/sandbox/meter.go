package sandbox

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	lua "github.com/yuin/gopher-lua"
)

// The limits of one run. A change to them, or to a price, can change what a replay decides.
const (
	maxSteps  = 1_000_000
	maxMemory = 16 << 20
)

// Prices, roughly what gopher-lua spends.
const (
	bytesPerStep = 16
	slotsPerStep = 8
	errorSteps   = 200
	tableBytes   = 1024
	entryBytes   = 128
	slotBytes    = 16
)

var (
	errSteps  = fmt.Errorf("the script took more than %d steps", maxSteps)
	errMemory = fmt.Errorf("the script allocated more than %d MiB", maxMemory>>20)
)

// A meter counts what one run spends. It poses as the state's context because gopher-lua calls
// Done before each instruction, and offers no other hook.
type meter struct {
	context.Context
	stepCost      int
	steps, memory int
	// holes counts emptied and skipped slots in all tables. gopher-lua never reclaims them, and walks over them.
	holes int
	// err is never cleared, so that pcall cannot carry on past a limit.
	err  error
	done chan struct{}

	slotMeta *lua.LTable
	serials  map[lua.LValue]int
	// clock is nil for a program that has none.
	clock func() time.Time
	// blanks holds the tables that came from empty JSON values, with their closing brackets.
	blanks map[*lua.LTable]jsontext.Kind
}

func newMeter(stepCost int) *meter {
	return &meter{
		Context: context.Background(), stepCost: stepCost, done: make(chan struct{}),
		blanks: map[*lua.LTable]jsontext.Kind{},
	}
}

func meterOf(l *lua.LState) *meter {
	m, _ := l.Context().(*meter)
	return m
}

func (m *meter) Done() <-chan struct{} {
	m.add(m.stepCost, 0)
	return m.done
}

func (m *meter) Err() error { return m.err }

func (m *meter) add(steps, memory int) {
	if m.err != nil {
		return
	}
	m.steps, m.memory = m.steps+steps, m.memory+memory
	switch {
	case m.memory > maxMemory:
		m.err = errMemory
	case m.steps > maxSteps:
		m.err = errSteps
	default:
		return
	}
	close(m.done)
}

// spend charges for work in Go, and ends the run if that is more than it has left.
func spend(l *lua.LState, steps, memory int) {
	m := meterOf(l)
	m.add(steps, memory)
	if m.err != nil {
		l.RaiseError("%v", m.err)
	}
}

// chargeScan charges for an operation that may have to scan v.
func chargeScan(l *lua.LState, v lua.LValue) {
	switch v := v.(type) {
	case lua.LString:
		spend(l, len(v)/bytesPerStep, 0)
	case *lua.LTable:
		spend(l, meterOf(l).holes/slotsPerStep, 0)
	}
}

// metered charges a function for reading its arguments, and for the strings that it returns.
func metered(run lua.LGFunction) lua.LGFunction {
	return func(l *lua.LState) int {
		for i := 1; i <= l.GetTop(); i++ {
			chargeScan(l, l.Get(i))
		}
		n := counted(run)(l)
		for i := 1; i <= n; i++ {
			if s, ok := l.Get(-i).(lua.LString); ok {
				spend(l, 0, len(s))
			}
		}
		return n
	}
}

// counted charges a function that neither scans nor copies its values, by their number.
func counted(run lua.LGFunction) lua.LGFunction {
	return func(l *lua.LState) int {
		spend(l, 1+l.GetTop(), 0)
		n := run(l)
		spend(l, n, 0)
		return n
	}
}
