// Package fielddiff says, field by field, how two versions of an object differ.
package fielddiff

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/wI2L/jsondiff"

	"github.com/swell-io/swell/internal/model/object"
)

// A Change is one field's. From is empty for a field that was added, and To for one that was removed.
type Change struct {
	// Path is as in spec.ports[0].name or metadata.labels["app.kubernetes.io/name"].
	Path string         `json:"path"`
	From jsontext.Value `json:"from,omitzero"`
	To   jsontext.Value `json:"to,omitzero"`
}

// Compare returns the changes between two JSON documents, in order of path.
// It leaves out the fields, given as JSON pointers, that skip picks.
func Compare(before, after []byte, skip func(pointer string) bool) ([]Change, error) {
	exactly := jsondiff.UnmarshalFunc(func(data []byte, into any) error {
		d := json.NewDecoder(bytes.NewReader(data))
		d.UseNumber()
		return d.Decode(into)
	})
	patch, err := jsondiff.CompareJSON(before, after, exactly)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, op := range patch {
		var from, to jsontext.Value
		if op.Type != jsondiff.OperationAdd {
			from, err = encode(op.OldValue)
		}
		if op.Type != jsondiff.OperationRemove && err == nil {
			to, err = encode(op.Value)
		}
		if err != nil {
			return nil, err
		}
		changes = appendLeaves(changes, op.Path, from, to, skip)
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes, nil
}

func encode[T any](v T) (jsontext.Value, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return object.Canonical(jsontext.Value(text)) // Without the escapes that HTML needs.
}

// appendLeaves lists the members of a map that came or went one by one, so that skip sees each.
func appendLeaves(changes []Change, pointer string, from, to jsontext.Value, skip func(string) bool) []Change {
	if skip(pointer) {
		return changes
	}
	whole := gjson.ParseBytes(slices.Concat(from, to))
	if from != nil && to != nil || !whole.IsObject() || len(whole.Raw) == len("{}") ||
		isElement(jsontext.Pointer(pointer).LastToken()) {
		return append(changes, Change{path(pointer), from, to})
	}
	whole.ForEach(func(key, value gjson.Result) bool {
		inner := string(jsontext.Pointer(pointer).AppendToken(key.Str))
		if from != nil {
			changes = appendLeaves(changes, inner, jsontext.Value(value.Raw), nil, skip)
		} else {
			changes = appendLeaves(changes, inner, nil, jsontext.Value(value.Raw), skip)
		}
		return true
	})
	return changes
}

func isElement(token string) bool {
	return token == "-" || token != "" && strings.Trim(token, "0123456789") == ""
}

var plainName = regexp.MustCompile(`^[A-Za-z_][-A-Za-z0-9_]*$`)

func path(pointer string) string {
	var b strings.Builder
	for token := range jsontext.Pointer(pointer).Tokens() {
		switch {
		case isElement(token):
			b.WriteString("[" + strings.TrimPrefix(token, "-") + "]")
		case plainName.MatchString(token):
			b.WriteString("." + token)
		default:
			b.WriteString("[" + strconv.Quote(token) + "]")
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}

// Lines gives the change to people. Text of several lines is compared line by line.
func (c Change) Lines() []string {
	from, to := gjson.ParseBytes(c.From).Str, gjson.ParseBytes(c.To).Str
	switch {
	case c.From == nil:
		return []string{fmt.Sprintf("+ %s: %s", c.Path, clip(c.To))}
	case c.To == nil:
		return []string{fmt.Sprintf("- %s: %s", c.Path, clip(c.From))}
	case strings.Contains(from, "\n") && strings.Contains(to, "\n"):
		lines := []string{"~ " + c.Path + ":"}
		const fileNames = 2
		for _, line := range slices.Collect(strings.Lines(udiff.Unified("", "", from, to)))[fileNames:] {
			lines = append(lines, "    "+strings.TrimSuffix(line, "\n"))
		}
		return lines
	}
	return []string{fmt.Sprintf("~ %s: %s → %s", c.Path, clip(c.From), clip(c.To))}
}

func clip(v jsontext.Value) string {
	const longest = 200
	if len(v) <= longest {
		return string(v)
	}
	return fmt.Sprintf("%s… (%d bytes)", strings.ToValidUTF8(string(v[:longest]), ""), len(v))
}

// Bookkeeping picks the fields that only record a claim or a version, which a summary tells better.
func Bookkeeping(pointer string) bool { return bookkeeping.MatchString(pointer) }

var bookkeeping = regexp.MustCompile(`^/(spec/resource/resourceVersion|metadata/(generation|(labels|annotations)/` +
	`(swell\.io~1.*|(cluster)?propagationpolicy\.karmada\.io~1.*|resourcebinding\.karmada\.io~1depended-by-.*)))$`)
