package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/go-json-experiment/json/jsontext"
	lua "github.com/yuin/gopher-lua"
)

const (
	maxJSONSize  = 1 << 20
	maxJSONDepth = 100
)

var errResultSize = fmt.Errorf("it is larger than %d MiB", maxJSONSize>>20)

// PushJSON gives a JSON document to the script as the one result of a module's function.
func PushJSON(l *lua.LState, doc []byte) int {
	value, size, err := fromJSON(l, doc)
	if err != nil {
		l.RaiseError("%v", err)
	}
	spend(l, len(doc)/bytesPerStep, size)
	return push(l, value)
}

// fromJSON keeps the document's order of keys, which is then the order of pairs.
func fromJSON(l *lua.LState, doc []byte) (_ lua.LValue, size int, _ error) {
	d := decoder{l: l, in: jsontext.NewDecoder(bytes.NewBuffer(doc), jsontext.AllowDuplicateNames(true))}
	value, err := d.value()
	if err != nil {
		return nil, 0, fmt.Errorf("cannot read the object: %w", err)
	}
	return value, len(doc) + d.size, nil
}

type decoder struct {
	l    *lua.LState
	in   *jsontext.Decoder
	size int
}

func (d *decoder) value() (lua.LValue, error) {
	token, err := d.in.ReadToken()
	if err != nil {
		return nil, err
	}
	d.size += entryBytes
	switch token.Kind() {
	case '"':
		return lua.LString(token.String()), nil
	case '0':
		n, err := token.Float()
		return lua.LNumber(n), err
	case 't', 'f':
		return lua.LBool(token.Bool()), nil
	case '{':
		return d.table(d.l.CreateTable(0, 1), '}')
	case '[':
		return d.table(d.l.CreateTable(1, 0), ']')
	}
	return lua.LNil, nil
}

func (d *decoder) table(t *lua.LTable, end jsontext.Kind) (lua.LValue, error) {
	d.size += tableBytes
	if d.in.PeekKind() == end {
		meterOf(d.l).blanks[t] = end
	}
	for d.in.PeekKind() != end {
		first, err := d.value()
		if err != nil {
			return nil, err
		}
		if end == ']' {
			t.Append(first)
			continue
		}
		second, err := d.value()
		if err != nil {
			return nil, err
		}
		t.RawSet(first, second)
	}
	_, err := d.in.ReadToken()
	return t, err
}

// ToJSON encodes a table, at the script's expense. Lua cannot tell an empty list from an empty map,
// so an empty table is left out of its parent, and is null at the top.
func ToJSON(l *lua.LState, t *lua.LTable) ([]byte, error) {
	e := encoder{l: l}
	if e.empty(t) {
		return []byte("null"), nil
	}
	err := e.table(t, 0)
	return e.out, err
}

// ToObject is ToJSON for a script that hands an object back. A table that was empty when the script
// got it keeps its place and its shape, since `emptyDir: {}` means something.
func ToObject(l *lua.LState, t *lua.LTable) ([]byte, error) {
	e := encoder{l: l, blanks: meterOf(l).blanks}
	err := e.table(t, 0)
	return e.out, err
}

type encoder struct {
	l      *lua.LState
	blanks map[*lua.LTable]jsontext.Kind
	out    []byte
}

func (e *encoder) empty(v lua.LValue) bool {
	t, ok := v.(*lua.LTable)
	if !ok || e.blanks[t] != 0 {
		return false
	}
	chargeScan(e.l, t)
	key, _ := t.Next(lua.LNil)
	return key == lua.LNil
}

func (e *encoder) value(v lua.LValue, depth int) error {
	switch v := v.(type) {
	case *lua.LTable:
		return e.table(v, depth+1)
	case lua.LString:
		chargeScan(e.l, v)
		if len(v) > maxJSONSize {
			return errResultSize
		}
		// Bytes that are not UTF-8 are replaced, which is all that the error would say.
		e.out, _ = jsontext.AppendQuote(e.out, string(v))
	case lua.LBool:
		e.out = append(e.out, v.String()...)
	case lua.LNumber:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return errors.New("it holds a number that is not finite")
		}
		e.out = append(e.out, jsontext.Float(float64(v)).String()...)
	default:
		return fmt.Errorf("it holds a %s", v.Type())
	}
	if len(e.out) > maxJSONSize {
		return errResultSize
	}
	return nil
}

func (e *encoder) table(t *lua.LTable, depth int) error {
	if depth > maxJSONDepth {
		return fmt.Errorf("it holds itself, or is nested more than %d levels deep", maxJSONDepth)
	}
	key, value := t.Next(lua.LNil)
	list, brackets := key.Type() == lua.LTNumber || key == lua.LNil && e.blanks[t] == ']', "{}"
	if list {
		brackets = "[]"
	}
	e.out = append(e.out, brackets[0])
	start := len(e.out)
	for i := 1; key != lua.LNil; key, value = t.Next(key) {
		spend(e.l, 4, 0)
		chargeScan(e.l, key)
		if list && key != lua.LNumber(i) || !list && key.Type() != lua.LTString {
			return errors.New("it holds a table that is neither a list without gaps nor a map with string keys")
		}
		i++
		if e.empty(value) {
			continue
		}
		if len(e.out) > start {
			e.out = append(e.out, ',')
		}
		if !list {
			if err := e.value(key, depth); err != nil {
				return err
			}
			e.out = append(e.out, ':')
		}
		if err := e.value(value, depth); err != nil {
			return err
		}
	}
	e.out = append(e.out, brackets[1])
	return nil
}
