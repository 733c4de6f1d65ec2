package copies

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// A pattern is an entry of api.LeaveAloneAnnotation: the steps of a JSON pointer. In a list, a step is an index or an
// item's name. The step * stands for any.
type pattern []string

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

func parsePatterns(pointers []string) (all []pattern) {
	for _, pointer := range pointers {
		p := pattern(strings.Split(pointer, "/")[1:])
		for i := range p {
			p[i] = unescapePointer.Replace(p[i])
		}
		all = append(all, p)
	}
	return all
}

func (s step) matches(want string) bool { return want == "*" || want == s.key || want == s.name }

// covers reports whether the pattern names the value at a path, or one that contains it.
func (p pattern) covers(at []step) bool {
	return len(p) <= len(at) && slices.EqualFunc(at[:len(p)], p, step.matches)
}

// keep returns wanted with the member's values wherever the pattern points. Each is JSON, or "" for none.
func (p pattern) keep(wanted, live gjson.Result) string {
	switch {
	case len(p) == 0:
		return live.Raw
	case wanted.IsArray():
		return p.keepInList(wanted.Array(), live.Array())
	case !wanted.IsObject() && (wanted.Exists() || !live.IsObject()):
		return wanted.Raw
	}
	ours, theirs, fields := wanted.Map(), live.Map(), map[string]string{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(ours)), slices.Collect(maps.Keys(theirs))) {
		value := ours[name].Raw
		if (step{key: name}).matches(p[0]) {
			value = p[1:].keep(ours[name], theirs[name])
		}
		if value != "" {
			fields[name] = value
		}
	}
	if len(fields) == 0 && !wanted.Exists() {
		return ""
	}
	return encodeObject(fields)
}

// keepInList pairs items by name or, where they have none, by index. One that the member lacks stays as it is wanted.
func (p pattern) keepInList(wanted, live []gjson.Result) string {
	items := make([]string, len(wanted))
	for i, item := range wanted {
		at, name := i, item.Get("name").Str
		if name != "" {
			at = slices.IndexFunc(live, func(theirs gjson.Result) bool { return theirs.Get("name").Str == name })
		}
		items[i] = item.Raw
		if at >= 0 && at < len(live) && (step{key: strconv.Itoa(i), name: name}).matches(p[0]) {
			items[i] = p[1:].keep(item, live[at])
		}
	}
	return encodeList(items)
}

// encodeObject and encodeList join values that are JSON already.
func encodeObject(fields map[string]string) string {
	values := make(map[string]jsontext.Value, len(fields))
	for name, value := range fields {
		values[name] = jsontext.Value(value)
	}
	text, _ := json.Marshal(values, json.Deterministic(true)) // They have been read from JSON.
	return string(text)
}

func encodeList(items []string) string { return "[" + strings.Join(items, ",") + "]" }
