package render

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/model/docpatch"
)

// The operators of every overrider.
const (
	add     = "add"
	remove  = "remove"
	replace = "replace"
)

const (
	labelsField      = "/metadata/labels"
	annotationsField = "/metadata/annotations"
)

// lenient takes whatever the hub stores.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// canonical sorts the keys and leaves the numbers as they are written.
func canonical(doc []byte) ([]byte, error) {
	out, err := jsontext.AppendFormat(nil, doc, lenient, jsontext.ReorderRawObjects(true))
	if err != nil {
		return nil, errors.New("it is not JSON")
	}
	return out, nil
}

// below returns the JSON pointer of a map's entry.
func below(pointer, key string) string { return string(jsontext.Pointer(pointer).AppendToken(key)) }

// dotted spells a JSON pointer as gjson and sjson do.
func dotted(pointer string) string {
	var steps []string
	for step := range jsontext.Pointer(pointer).Tokens() {
		steps = append(steps, gjson.Escape(step))
	}
	return strings.Join(steps, ".")
}

func (d *draft) get(pointer string) gjson.Result { return gjson.GetBytes(d.doc, dotted(pointer)) }

// delete removes a field if it is there.
func (d *draft) delete(pointer string) {
	if doc, err := sjson.DeleteBytes(d.doc, dotted(pointer)); err == nil {
		d.doc = doc
	}
}

// set writes a field.
func set[T any](d *draft, pointer string, value T) error {
	raw, err := json.Marshal(value, json.Deterministic(true), lenient)
	if err != nil {
		return fmt.Errorf("%s cannot be written", pointer)
	}
	operator := add
	if d.get(pointer).Exists() {
		operator = replace
	}
	return d.patch(operator, pointer, raw)
}

// patch does one operation of JSON Patch. Karmada overrides before it prunes, so a policy may remove
// or replace a field that is pruned here already.
func (d *draft) patch(operator, pointer string, value []byte) error {
	if slices.Contains(d.pruned, pointer) && !d.get(pointer).Exists() {
		switch operator {
		case remove:
			return nil
		case replace:
			operator = add
		}
	}
	patched := d.patched
	if parent := string(jsontext.Pointer(pointer).Parent()); operator == add && parent != "" &&
		d.get(parent).Type == gjson.Null {
		patched = d.patchedWithParents
	}
	doc, err := patched(d.doc, operator, pointer, value)
	if err == nil {
		d.doc = doc
	}
	return err
}

// stringMaps are the fields of built-in kinds in which "0" is a key, and not the first index of a list.
var stringMaps = []string{"annotations", "binaryData", "data", "labels", "matchLabels", "nodeSelector", "stringData"}

// patchedWithParents adds a value whose parent is missing or null, and makes the maps and lists on its path.
func (d *draft) patchedWithParents(doc []byte, operator, pointer string, value []byte) ([]byte, error) {
	if err := d.admit(doc, operator, pointer, value); err != nil {
		return nil, err
	}
	path := jsontext.Pointer(pointer)
	if slices.Contains(stringMaps, path.Parent().LastToken()) && path.LastToken() == "0" {
		path, value = path.Parent(), slices.Concat([]byte(`{"0":`), orNull(value), []byte("}"))
	}
	var text string
	parsed, err := docpatch.ParseJSON(string(doc))
	if err == nil {
		err = parsed.Apply(docpatch.Add, string(path), value)
	}
	if err == nil {
		text, err = parsed.Text(math.MaxInt)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot add %q: %w", pointer, err)
	}
	doc = []byte(text)
	return doc, checkSize(doc)
}

func orNull(value []byte) []byte {
	if len(value) == 0 {
		return []byte("null")
	}
	return value
}

func checkOperation(operator, pointer string) error {
	if operator != add && operator != remove && operator != replace {
		return fmt.Errorf("the operator %q is not add, remove or replace", operator)
	}
	if pointer != "" && pointer[0] != '/' {
		return fmt.Errorf("the path %q does not start with a slash", pointer)
	}
	return nil
}

// admit checks an operation and accounts for it. The document is decoded and copied anew at each level of the path.
func (d *draft) admit(doc []byte, operator, pointer string, value []byte) error {
	return cmp.Or(checkOperation(operator, pointer), d.spendOn(doc, 1+strings.Count(pointer, "/")), d.spendOn(value, 1))
}

// patched writes its own error messages, since the library's quote the document.
func (d *draft) patched(doc []byte, operator, pointer string, value []byte) ([]byte, error) {
	type operation struct {
		Op    string         `json:"op"`
		Path  string         `json:"path"`
		Value jsontext.Value `json:"value"`
	}
	if err := d.admit(doc, operator, pointer, value); err != nil {
		return nil, err
	}
	var patch jsonpatch.Patch
	raw, err := json.Marshal([]operation{{operator, pointer, value}}, lenient)
	if err == nil {
		patch, err = jsonpatch.DecodePatch(raw)
	}
	if err == nil {
		doc, err = patch.Apply(doc)
	}
	switch {
	case err == nil:
		return doc, checkSize(doc)
	case errors.Is(err, jsonpatch.ErrInvalidIndex):
		return nil, fmt.Errorf("cannot %s %q: the list has no such index", operator, pointer)
	case errors.Is(err, jsonpatch.ErrMissing) && operator != add:
		return nil, fmt.Errorf("cannot %s %q: it does not exist", operator, pointer)
	}
	return nil, fmt.Errorf("cannot %s %q: the path does not fit the document", operator, pointer)
}
