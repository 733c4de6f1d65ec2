package docpatch_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/docpatch"
	"github.com/swell-io/swell/internal/testing/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func pick[T any](t *rapid.T, options ...T) T { return rapid.SampledFrom(options).Draw(t, "option") }

// A generator draws YAML in all styles, with comments, anchors and merge keys.
type generator struct {
	t       *rapid.T
	anchors []*yaml.Node
}

func (g *generator) node(depth int, kinds ...yaml.Kind) *yaml.Node {
	n := &yaml.Node{Kind: pick(g.t, kinds...)}
	below := []yaml.Kind{yaml.ScalarNode, yaml.AliasNode, yaml.MappingNode, yaml.SequenceNode}
	if depth == 0 {
		below = below[:2]
	}
	switch {
	case n.Kind == yaml.AliasNode && len(g.anchors) > 0:
		n.Alias = pick(g.t, g.anchors...)
		n.Value = n.Alias.Anchor
		return n
	case n.Kind == yaml.AliasNode, n.Kind == yaml.ScalarNode:
		n.Kind, n.Value = yaml.ScalarNode, pick(g.t, "a", "1", "null", "two words", "x\ny\n", "é # 'q\"", "a, b", "- x")
		n.Style = pick(g.t, 0, 0, yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle, yaml.LiteralStyle, yaml.FoldedStyle)
		n.LineComment = pick(g.t, "", "", "# beside")
	default:
		n.Style = pick(g.t, 0, 0, yaml.FlowStyle)
		if n.Kind == yaml.MappingNode && len(g.anchors) > 0 {
			if source := pick(g.t, g.anchors...); source.Kind == yaml.MappingNode {
				n.Content = []*yaml.Node{
					{Kind: yaml.ScalarNode, Value: "<<"}, {Kind: yaml.AliasNode, Value: source.Anchor, Alias: source},
				}
			}
		}
		for i := range pick(g.t, 0, 1, 2, 3) {
			if n.Kind == yaml.MappingNode {
				comment := pick(g.t, "", "", "# above")
				n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint("k", i), HeadComment: comment})
			}
			n.Content = append(n.Content, g.node(depth-1, below...))
		}
	}
	if pick(g.t, false, false, true) {
		n.Anchor = fmt.Sprint("a", len(g.anchors))
		g.anchors = append(g.anchors, n)
	}
	return n
}

// drawOperation returns one that fits a JSON document.
func drawOperation(t *rapid.T, doc []byte) (operator, pointer string) {
	for at := gjson.ParseBytes(doc); ; {
		var steps []string
		at.ForEach(func(key, _ gjson.Result) bool {
			steps = append(steps, key.String())
			return true
		})
		if len(steps) == 0 || pick(t, false, false, false, true) {
			if at.IsArray() {
				return "add", pointer + "/" + pick(t, "-", strconv.Itoa(len(steps)))
			}
			return "add", pointer + "/new"
		}
		step := pick(t, steps...)
		pointer, at = pointer+"/"+step, at.Get(step)
		if at.Type != gjson.JSON || pick(t, false, false, true) {
			return pick(t, "add", "remove", "replace"), pointer
		}
	}
}

// Other libraries read the text and do the same operations, and must end with the same values.
func TestAgreesWithJSONPatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text bytes.Buffer
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(pick(t, 2, 4))
		if err := encoder.Encode((&generator{t: t}).node(3, yaml.MappingNode, yaml.SequenceNode)); err != nil {
			t.Fatal(err)
		}
		want, err := kubeyaml.YAMLToJSON(text.Bytes())
		if err != nil {
			t.Skip("the encoder misplaces some comments")
		}
		parse := docpatch.ParseYAML
		if pick(t, false, false, false, true) {
			parse = docpatch.ParseJSON
			text.Reset()
			_ = json.Indent(&text, want, "", pick(t, "", "  ", "\t")) // It is valid.
		}
		var operations []string
		for range pick(t, 1, 2, 5) {
			operator, pointer := drawOperation(t, want)
			value := pick(t, `1`, `"NO"`, `"a, b"`, `"x\ny"`, `null`, `[]`, `{"k0":[1,{"k1":"b"}]}`, `[["a"],"b"]`)
			operations = append(operations, operator+" "+pointer+" "+value)
			patch, err := jsonpatch.DecodePatch(fmt.Appendf(nil, `[{"op":%q,"path":%q,"value":%s}]`, operator, pointer, value))
			if err == nil {
				want, err = patch.Apply(want)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		before := strings.ReplaceAll(text.String(), "\n", pick(t, "\n", "\r\n"))
		after, err := patched(parse, before, strings.Join(operations, " && "))
		var x, y any
		if err != nil || kubeyaml.Unmarshal([]byte(after), &x) != nil || json.Unmarshal(want, &y) != nil ||
			!reflect.DeepEqual(x, y) {
			t.Fatalf("%q on\n%s\ngave %v\n%s\nwant %s", operations, before, err, after, want)
		}
	})
}
