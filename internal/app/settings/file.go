package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"github.com/swell-io/swell/internal/model/yamlsize"
)

// readFile returns each setting's values as they would be written on the command line, all checked.
func readFile(path string, known *pflag.FlagSet) (map[string][]string, error) {
	if path == "" {
		return nil, nil // No file, no settings.
	}
	v := viper.NewWithOptions(viper.WithDecoderRegistry(verbatim{}))
	v.SetConfigFile(path)
	v.SetConfigType("yaml")
	if err := v.ReadInConfig(); err != nil {
		return nil, err
	}
	file := map[string][]string{}
	for _, name := range slices.Sorted(slices.Values(v.AllKeys())) {
		f := known.Lookup(name)
		if like := nearest(name, known); f == nil && like != "" {
			return nil, fmt.Errorf("unknown key %q: did you mean %s?", name, like)
		} else if f == nil {
			return nil, fmt.Errorf("unknown key %q: `swell up --help` lists the settings", name)
		}
		node := v.Get(name).(*yaml.Node)
		source := fmt.Sprintf("line %d: %s", node.Line, name)
		var err error
		file[name], err = texts(node, f.Value.Type())
		if err != nil {
			return nil, fmt.Errorf("%s %w", source, err)
		}
		if err := set(f, source, file[name]); err != nil {
			return nil, err
		}
	}
	return file, nil
}

// verbatim gives viper each value as it was written, from every document of the file.
// Viper's own decoder would turn the token 0123 into 83, and the context 1.10 into 1.1.
type verbatim struct{}

func (verbatim) Decoder(string) (viper.Decoder, error) { return verbatim{}, nil }

func (verbatim) Decode(text []byte, into map[string]any) error {
	// The loop reports a fault of syntax.
	if _, err := yamlsize.Measure(text); err != nil && !errors.Is(err, yamlsize.ErrSyntax) {
		return err
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		root := document.Content[0]
		if root.Kind != yaml.MappingNode && root.ShortTag() != "!!null" {
			return fmt.Errorf("line %d: want lines of the form `setting: value`", root.Line)
		}
		for pair := range slices.Chunk(root.Content, 2) {
			name := strings.ToLower(pair[0].Value)
			if into[name] != nil {
				return fmt.Errorf("line %d: %s is set a second time", pair[0].Line, name)
			}
			into[name] = pair[1]
		}
	}
}

// texts returns a value as the arguments of a flag of that kind.
func texts(node *yaml.Node, kind string) (items []string, err error) {
	if node.Alias != nil {
		node = node.Alias
	}
	switch {
	case node.ShortTag() == "!!null":
		return nil, errors.New("has no value")
	case node.Kind == yaml.ScalarNode:
		return []string{node.Value}, nil
	case node.Kind == yaml.MappingNode && kind == kindWorkers:
		var counts map[string]string
		if node.Decode(&counts) != nil {
			return nil, errors.New("takes each kind once, with a number")
		}
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			items = append(items, name+"="+counts[name])
		}
		return items, nil
	case node.Kind == yaml.MappingNode:
		return nil, errors.New("takes a value, not a map")
	case !slices.Contains([]string{kindPatterns, kindAPIs, kindWorkers, kindNames}, kind):
		return nil, errors.New("takes one value, not a list")
	case node.Decode(&items) != nil:
		return nil, errors.New("takes a list of plain values")
	case len(items) == 0 && kind != kindWorkers:
		return []string{""}, nil // It replaces the default.
	case kind == kindAPIs:
		return []string{strings.Join(items, ";")}, nil // The flag of `swell plan` keeps only its last value.
	case kind == kindPatterns:
		for i, item := range items {
			items[i] = `"` + strings.ReplaceAll(item, `"`, `""`) + `"`
		}
	}
	return items, nil
}
