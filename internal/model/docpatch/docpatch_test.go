package docpatch_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/docpatch"
)

// patched applies operations that are written as "add /a/b VALUE", with " && " between them.
func patched(parse func(string) (*docpatch.Document, error), text, operations string) (string, error) {
	doc, err := parse(text)
	if err != nil {
		return "", err
	}
	for operation := range strings.SplitSeq(operations, " && ") {
		operator, rest, _ := strings.Cut(operation, " ")
		pointer, value, _ := strings.Cut(rest, " ")
		if err := doc.Apply(docpatch.Operator(operator), pointer, []byte(value)); err != nil {
			return "", err
		}
	}
	return doc.Text(1 << 20)
}

type edit struct{ text, operations, want string }

var yamlEdits = map[string]edit{
	"other values keep their spelling": {
		"host: hub\nversion: 1.10\ncountry: NO\nmode: 0440\non: push\nbig: 12345678901234567890123\nat: 2001-01-01\n",
		`replace /host "west.example"`,
		"host: west.example\nversion: 1.10\ncountry: NO\nmode: 0440\non: push\nbig: 12345678901234567890123\nat: 2001-01-01\n",
	},
	"comments and spacing": {
		"# head\n\nz:   1   # one\n\n# about a\na:\n    b: 'x'  # quoted\n# foot", `replace /z 2 && replace /a/b "it's"`,
		"# head\n\nz:   2   # one\n\n# about a\na:\n    b: 'it''s'  # quoted\n# foot",
	},
	"keys as written":   {"on: a\n80: b\n\"x/y\": c\n", `replace /on 1 && replace /80 2 && replace /x~1y 3`, "on: 1\n80: 2\n\"x/y\": 3\n"},
	"further documents": {"---\n---\na: 1\n...\n---\na: 1.0\n---\n{{ b", `add /b 2`, "---\n---\na: 1\nb: 2\n...\n---\na: 1.0\n---\n{{ b"},
	"a directive and a byte order mark": {
		"\uFEFF%YAML 1.1\n--- # first\né: ü\nb: 1\n", `replace /b 2`, "\uFEFF%YAML 1.1\n--- # first\né: ü\nb: 2\n",
	},
	"strings that look like something else": {
		"a: []\n", `add /b ["NO","1.10","0440","","a: b","x\ny","http://a/b","~","y",1.5,true,null]`,
		"a: []\nb:\n  - \"NO\"\n  - \"1.10\"\n  - \"0440\"\n  - \"\"\n  - \"a: b\"\n  - \"x\\ny\"\n  - http://a/b\n  - \"~\"\n  - \"y\"\n  - 1.5\n  - true\n  - null\n",
	},
	"tags stay":                  {"a: !secret db\nb: !!str 1\nc: !x {d: 1}\n", `replace /c/d 2 && replace /b 2`, "a: !secret db\nb: 2\nc: !x {d: 2}\n"},
	"scalars over several lines": {"a: one\n  two\nb: \"x\\\"\n  y\"\nc: 1\n", `replace /a 1 && remove /b`, "a: 1\nc: 1\n"},
	"a repeated key":             {"a: 1\nb: 1\na: 2\nb: 2\n", `replace /a 3 && remove /b`, "a: 1\na: 3\n"},
	"an explicit key":            {"? a\n: 1\n? b\n", `replace /a 2 && replace /b 3`, "? a\n: 2\n? b\n: 3\n"},

	"a key is appended":      {"a:\n    b: 1 # b\n\n# c\nc: 2\n", `add /a/d {"e":[{"f":1,"g":2}]}`, "a:\n    b: 1 # b\n    d:\n      e:\n        - f: 1\n          g: 2\n\n# c\nc: 2\n"},
	"missing parents":        {"a: 1\nb: # none\n", `add /c/d/- 1 && add /b/0 2 && add /e/80 3`, "a: 1\nb: # none\n  - 2\nc:\n  d:\n    - 1\ne:\n  \"80\": 3\n"},
	"an empty text":          {"", `add /a/b 1`, "a:\n  b: 1\n"},
	"only a comment":         {"# none", `add /a 1`, "# none\na: 1\n"},
	"the whole document":     {"# c\na: 1\n---\nb: 1\n", `replace  {"z":1}`, "# c\nz: 1\n---\nb: 1\n"},
	"a map becomes a scalar": {"a: # c\n  b: 1\nd: 1\n", `replace /a 1`, "a: 1 # c\nd: 1\n"},
	"a scalar becomes a map": {"a: 1 # c\nd: 1\n", `replace /a {"b":1}`, "a: # c\n  b: 1\nd: 1\n"},
	"keys are removed":       {"a: 1 # a\n# b\nb:\n  x: 1\n# c\nc: 3\nd: 4\n", `remove /a && remove /c`, "# b\nb:\n  x: 1\n# c\nd: 4\n"},
	"the last key":           {"a:\n  b: 1\nc:\n- 1\n", `remove /a/b && remove /c/0`, "a: {}\nc: []\n"},
	"list elements":          {"l:\n- a\n- b # b\n- c\n", `add /l/0 1 && add /l/3 2 && add /l/- 3 && remove /l/-2`, "l:\n- 1\n- a\n- b # b\n- 2\n- 3\n"},
	"beside a dash":          {"- a: 1\n  b: 2\n- - x\n", `remove /0/a && add /1/0 1`, "- b: 2\n- - 1\n  - x\n"},

	"flow collections": {"a: {x: 1,y: 2}\nb: [ 1, 2 ]\nc: []\n", `add /a/z "p,q" && remove /b/0 && add /c/- {"k":"v"}`, "a: {x: 1,y: 2,z: \"p,q\"}\nb: [ 2 ]\nc: [{k: v}]\n"},
	"flow with comments": {
		"a: [\n  1, # one\n  2, # two\n]\n", `add /a/1 9 && add /a/- 3`, "a: [\n  1, # one\n  9,\n  2, # two\n  3,\n]\n",
	},
	"flow without values": {"{a, b: , c: [d: 1]}", `replace /a 1 && replace /b 2 && add /c/0/e 3`, "{a: 1, b: 2 , c: [{d: 1, e: 3}]}"},

	"a block scalar is replaced": {"a: | # c\n  x\n  # y\nb: 1\n", `replace /a "z"`, "a: z # c\nb: 1\n"},
	"after a block scalar":       {"a: >\n  x\n\n  y\n\n", `add /b 1`, "a: >\n  x\n\n  y\nb: 1\n\n"},
	"after kept blank lines":     {"a: |+\n  x\n\n", `add /b 1`, "a: |+\n  x\n\nb: 1\n"},
	"after an unfinished line":   {"a: |\n  x", `add /b 1`, "a: |-\n  x\nb: 1"},
	"before an unfinished line":  {"a: |\n  x\nb: 1", `remove /b`, "a: |\n  x\n"},

	"anchors stay":          {"a: &a {x: 1}\nb: *a\nc:\n  <<: *a\n", `add /d 1`, "a: &a {x: 1}\nb: *a\nc:\n  <<: *a\nd: 1\n"},
	"through an alias":      {"a: &a {x: 1.10, y: NO}\nb: *a\nc: *a\n", `replace /b/y 1`, "a: &a {x: 1.10, y: NO}\nb:\n  x: 1.10\n  y: 1\nc: *a\n"},
	"within an anchor":      {"a: &a\n  x: 0440\nb: [*a]\n", `replace /a/x 2`, "a: &a\n  x: 2\nb: [{x: 0440}]\n"},
	"an anchor is replaced": {"a: &a 1.0\nb: *a\n", `replace /a 2`, "a: &a 2\nb: 1.0\n"},
	"an anchor is removed":  {"z: &a 0\na: {x: &a 1}\nb: *a\n", `remove /a`, "z: &a 0\nb: 1\n"},
	"an inherited key":      {"a: &a {x: {y: 1}}\nb:\n  <<: *a\n", `add /b/x/z 2`, "a: &a {x: {y: 1}}\nb:\n  <<: *a\n  x:\n    y: 1\n    z: 2\n"},
	"an inherited key goes": {"a: &a {x: 1, y: 2, z: 3}\nb:\n  <<: [*a]\n  z: 4\n", `remove /b/x`, "a: &a {x: 1, y: 2, z: 3}\nb:\n  y: 2\n  z: 4\n"},
}

func TestYAMLChangesOnlyItsTarget(t *testing.T) {
	for name, c := range yamlEdits {
		t.Run(name, func(t *testing.T) {
			if got, err := patched(docpatch.ParseYAML, c.text, c.operations); err != nil || got != c.want {
				t.Errorf("got %v\n%s\nwant\n%s", err, got, c.want)
			}
			if !strings.Contains(c.text, "\n") {
				return
			}
			windows := strings.NewReplacer("\n", "\r\n").Replace
			if got, err := patched(docpatch.ParseYAML, windows(c.text), c.operations); got != windows(c.want) {
				t.Errorf("with CRLF, got %q, %v", got, err)
			}
		})
	}
}

func TestJSONChangesOnlyItsTarget(t *testing.T) {
	const pretty = "{\r\n\t\"z\": 1.10,\r\n\t\"a\": [1, 2],\r\n\t\"s\": \"<\\u00e9\\/\"\r\n}\r\n"
	for _, c := range []edit{
		{pretty, `replace /a/0 "<&>"`, strings.Replace(pretty, "[1,", `["<&>",`, 1)},
		{pretty, `remove /z`, strings.Replace(pretty, "\t\"z\": 1.10,\r\n", "", 1)},
		{pretty, `remove /s`, "{\r\n\t\"z\": 1.10,\r\n\t\"a\": [1, 2]\r\n}\r\n"},
		{pretty, `add /b/c/- {"d":1,"e":2}`, strings.Replace(pretty, "\r\n}", ",\r\n\t\"b\":{\"c\":[{\"d\":1,\"e\":2}]}\r\n}", 1)},
		{`{"a":null,"b":[]}`, `add /a/x 1 && add /b/- {"c":{}} && add /b/0/c/d 2`, `{"a":{"x":1},"b":[{"c":{"d":2}}]}`},
		{"\uFEFF [ 1 , 2 ] ", `add /0 0 && remove /2`, "\uFEFF [ 0,  1 ] "},
		{`{"\u0061": 1, "a": 2}`, `remove /a`, `{}`},
		{" {\"a\": 1}\n", `replace  [1]`, " [1]\n"},
	} {
		if got, err := patched(docpatch.ParseJSON, c.text, c.operations); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v, want %q", c.operations, got, err, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	const text = `{"a": [1], "s": "x"}`
	for operation, want := range map[string]error{
		`replace /b 1`: docpatch.ErrMissing, `remove /b/c`: docpatch.ErrMissing, `remove /b`: docpatch.ErrMissing,
		`add /a/2 1`: docpatch.ErrIndex, `add /a/1/b 1`: docpatch.ErrIndex, `remove /a/-2`: docpatch.ErrIndex,
		`add /a/b 1`: docpatch.ErrMismatch, `add /s/b 1`: docpatch.ErrMismatch, `replace /a/- 1`: docpatch.ErrMismatch,
		`add a 1`: docpatch.ErrMismatch, `remove `: docpatch.ErrMismatch, `move /a`: docpatch.ErrOperator,
		`add /b "` + strings.Repeat("x", 1<<20) + `"`: docpatch.ErrTooLarge,
	} {
		for _, parse := range []func(string) (*docpatch.Document, error){docpatch.ParseJSON, docpatch.ParseYAML} {
			if _, err := patched(parse, text, operation); !errors.Is(err, want) {
				t.Errorf("%.40s: got %v, want %v", operation, err, want)
			}
		}
	}
	for text, want := range map[string]error{
		"b: [": docpatch.ErrSyntax, "b": docpatch.ErrScalar,
		// Without b, the comment would be a line of a.
		"a: |\n  x\nb: 1\n  # comment\n": docpatch.ErrLayout,
	} {
		if _, err := patched(docpatch.ParseYAML, text, "remove /b"); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", text, err, want)
		}
	}
}

func TestSameYAML(t *testing.T) {
	const text = "# c\nb: &b {x: 'y'}\na: {<<: *b}\nv: 1.10\nn: ~\n"
	for other, want := range map[string]bool{
		"a: {x: y}\nb: {x: y}\nn: null\nv: 1.10":   true,
		"a: {x: y}\nb: {x: y}\nn: null\nv: 1.1":    false,
		"a: {x: y}\nb: {x: y}\nn: null\nv: '1.10'": false,
		"a: {x: y}\nb: {x: y}\nv: 1.10":            false,
	} {
		if got := docpatch.SameYAML(text, other); got != want {
			t.Errorf("%q: got %v", other, got)
		}
	}
}

// FuzzText checks that a text without operations is printed as it is, and that an operation never panics.
func FuzzText(f *testing.F) {
	for _, c := range yamlEdits {
		f.Add(c.text, c.operations)
	}
	f.Add(`{"a": [1, {"b": null}]}`, `add /a/1/b/- 1 && remove /a/0`)
	f.Fuzz(func(t *testing.T, text, operations string) {
		for _, parse := range []func(string) (*docpatch.Document, error){docpatch.ParseJSON, docpatch.ParseYAML} {
			doc, err := parse(text)
			if err != nil {
				continue
			}
			if got, err := doc.Text(len(text)); err == nil && got != text {
				t.Errorf("%q became %q", text, got)
			}
			if got, err := patched(parse, text, operations); err == nil {
				if _, err := parse(got); errors.Is(err, docpatch.ErrSyntax) {
					t.Errorf("%q became %q", text, got)
				}
			}
		}
	})
}
