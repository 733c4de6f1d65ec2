// Package yamlsize measures YAML before it is decoded. A decoder copies an anchor's value for each alias, so a text
// of 260 KB can take 4 GB. Measuring takes memory in proportion to the text. No error quotes the text.
package yamlsize

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	// Limit bounds a size. A size counts the bytes of all keys and values, and PerValue more for each.
	Limit = 8 << 20
	// PerValue makes many small values count as well.
	PerValue = 32
	// MaxDepth bounds nesting, since indentation grows with it.
	MaxDepth = 200
)

// Errors that name the limits.
var (
	ErrTooLarge = fmt.Errorf("its YAML expands beyond the limit of %d MiB", Limit>>20)
	ErrTooDeep  = fmt.Errorf("it is nested beyond the limit of %d levels", MaxDepth)
)

// ErrSyntax marks a text that is not YAML. The parser's error, which may quote the text, is joined to it.
var ErrSyntax = errors.New("it is not YAML")

// A Size is that of some documents.
type Size struct {
	// Expanded counts each alias as its anchor's value. Aliased is the part of that which comes from aliases.
	Expanded, Aliased int
	// Documents counts those that are not empty.
	Documents int
}

// Measure returns the size of the documents in text. It fails if their aliases alone exceed Limit, or if they are
// nested beyond MaxDepth. With ErrSyntax, the size is that of the documents before the faulty one.
func Measure(text []byte) (Size, error) {
	if !utf8.Valid(text) {
		return Size{}, ErrSyntax
	}
	if tagBytes(text) > Limit {
		return Size{}, ErrTooLarge
	}
	m := meter{anchors: map[*yaml.Node]extent{}}
	for in := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := in.Decode(&document); errors.Is(err, io.EOF) {
			return m.Size, nil
		} else if err != nil {
			return m.Size, fmt.Errorf("%w: %w", ErrSyntax, err)
		}
		for _, root := range document.Content {
			e, err := m.measure(root, 0)
			if err != nil {
				return Size{}, err
			}
			m.Expanded += e.size
			if root.ShortTag() != "!!null" {
				m.Documents++
			}
		}
	}
}

// mayExpand reports whether text has the characters that an alias or a %TAG directive needs.
func mayExpand(text []byte) bool {
	return bytes.ContainsRune(text, '&') && bytes.ContainsRune(text, '*') || bytes.Contains(text, []byte("%TAG"))
}

var tagDirective = regexp.MustCompile(`%TAG[ \t]+\S+[ \t]+\S+`)

// tagBytes bounds what the parser itself spends on %TAG directives, whose prefix it copies into each tag.
func tagBytes(text []byte) int64 {
	longest := 0
	for _, directive := range tagDirective.FindAll(text, -1) {
		longest = max(longest, len(directive))
	}
	return int64(longest) * int64(bytes.Count(text, []byte("!")))
}

type extent struct{ size, depth int }

type meter struct {
	Size
	// anchors has the anchored nodes that have been measured to their end.
	anchors map[*yaml.Node]extent
}

// measure returns a node's extent. Level counts the maps and lists around it.
func (m *meter) measure(n *yaml.Node, level int) (extent, error) {
	e := extent{size: PerValue + len(n.Value)}
	switch n.Kind {
	case yaml.AliasNode:
		var complete bool
		e, complete = m.anchors[n.Alias]
		m.Aliased += e.size
		// An alias within its own anchor's value expands without end.
		if !complete || m.Aliased > Limit {
			return e, ErrTooLarge
		}
	case yaml.MappingNode, yaml.SequenceNode:
		e.depth = 1
	default:
	}
	if level+e.depth > MaxDepth {
		return e, ErrTooDeep
	}
	for _, child := range n.Content {
		inner, err := m.measure(child, level+1)
		if err != nil {
			return e, err
		}
		e.size, e.depth = e.size+inner.size, max(e.depth, inner.depth+1)
	}
	if n.Anchor != "" {
		m.anchors[n] = e
	}
	return e, nil
}
