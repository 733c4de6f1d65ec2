package docpatch

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/swell-io/swell/internal/model/yamlsize"
)

// ParseYAML reads the first document that is not empty, which must be a map or a list. A text without one is taken
// for an empty document, to which "add" can give content. The later documents need not be valid, but count towards
// the limits of package yamlsize.
func ParseYAML(text string) (*Document, error) {
	root, size, err := parseYAML(text)
	switch {
	case err != nil:
		return nil, err
	case root.isOmitted():
		root.place = &place{start: len(text), content: len(text), end: len(text)}
	case !root.isCollection():
		return nil, ErrScalar
	case !locate(text, root):
		return nil, ErrLayout
	}
	return &Document{text: text, parsed: root, root: root, size: size}, nil
}

func parseYAML(text string) (root *node, size int, err error) {
	measured, err := yamlsize.Measure([]byte(text))
	switch {
	case errors.Is(err, yamlsize.ErrSyntax) && measured.Documents == 0:
		return nil, 0, ErrSyntax
	case err != nil && !errors.Is(err, yamlsize.ErrSyntax):
		return nil, 0, err
	case measured.Expanded > yamlsize.Limit:
		return nil, 0, yamlsize.ErrTooLarge
	}
	size = len(text) + measured.Expanded
	for in := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := in.Decode(&document); errors.Is(err, io.EOF) {
			return &node{style: plain, tag: nullTag}, size, nil
		} else if err != nil {
			return nil, 0, ErrSyntax
		}
		root := convert(document.Content[0], map[*yaml.Node]*node{})
		if !root.isOmitted() || root.anchor != "" || root.tagged {
			return root, size, nil
		}
	}
}

// convert remembers each anchored node for the aliases that follow it.
func convert(y *yaml.Node, anchored map[*yaml.Node]*node) *node {
	n := &node{text: y.Value, anchor: y.Anchor, flow: y.Style&yaml.FlowStyle != 0}
	if y.Anchor != "" {
		anchored[y] = n
	}
	n.tag, n.tagged = y.Tag, y.Style&yaml.TaggedStyle != 0
	switch {
	case y.Kind == yaml.AliasNode:
		n.kind, n.target = alias, anchored[y.Alias]
	case y.Kind == yaml.MappingNode:
		n.kind, n.entries = mapping, make([]entry, len(y.Content)/2)
		for i := range n.entries {
			n.entries[i] = entry{key: convert(y.Content[2*i], anchored), value: convert(y.Content[2*i+1], anchored)}
		}
	case y.Kind == yaml.SequenceNode:
		n.kind, n.entries = list, make([]entry, len(y.Content))
		for i, item := range y.Content {
			n.entries[i].value = convert(item, anchored)
		}
	case y.Style&yaml.SingleQuotedStyle != 0:
		n.style = singleQuoted
	case y.Style&yaml.DoubleQuotedStyle != 0:
		n.style = doubleQuoted
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		n.style = blockScalar
	default:
		n.style = plain
	}
	return n
}
