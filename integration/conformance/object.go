package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// An object is decoded JSON. Cases name any kind, and the comparison must see every field, so the
// runner shares no type with the engine.
type object = map[string]any

// at follows a path of keys. It is nil where the path ends early.
func at(v any, path ...string) any {
	for _, key := range path {
		m, _ := v.(object)
		v = m[key]
	}
	return v
}

func text(v any, path ...string) string  { s, _ := at(v, path...).(string); return s }
func child(v any, path ...string) object { m, _ := at(v, path...).(object); return m }
func items(v any, path ...string) []any  { l, _ := at(v, path...).([]any); return l }

func title(o object) string { return text(o, "kind") + "/" + text(o, "metadata", "name") }

// merged is base with over laid on top. Maps merge, and everything else is replaced.
func merged(base, over object) object {
	out := object{}
	maps.Copy(out, base)
	for key, value := range over {
		if m, ok := value.(object); ok {
			value = merged(child(base, key), m)
		}
		out[key] = value
	}
	return out
}

func encode(decoded any) []byte {
	out, err := json.Marshal(decoded)
	if err != nil {
		panic(err) // What was decoded from JSON can be encoded.
	}
	return out
}

// sorted orders a set. An empty one is null.
func sorted(list []any) any {
	if len(list) == 0 {
		return nil
	}
	return slices.SortedFunc(slices.Values(list), func(a, b any) int { return bytes.Compare(encode(a), encode(b)) })
}

// difference names the first place where got departs from want, and is empty if there is none.
// With subset, got may hold keys that want does not name. A null in want means absent.
func difference(path string, want, got any, subset bool) string {
	wantMap, isMap := want.(object)
	gotMap, gotIsMap := got.(object)
	if isMap && (gotIsMap || subset && got == nil) {
		keys := wantMap
		if !subset {
			keys = merged(gotMap, wantMap)
		}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if d := difference(strings.TrimPrefix(path+" > "+key, " > "), wantMap[key], gotMap[key], subset); d != "" {
				return d
			}
		}
		return ""
	}
	if reflect.DeepEqual(want, got) {
		return ""
	}
	return fmt.Sprintf("%s: want %.300s, got %.300s", path, encode(want), encode(got))
}
