package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// A Suite holds cases that share a hub and advance together, step by step, each in its own namespace.
type Suite struct {
	// Name is the suite's path without its extension, such as core/claims.
	Name string `json:"-"`
	// Setup is done before the engine starts.
	Setup []op `json:"setup"`
	// Offline lists the steps, counted from 1, that are done while the engine is dead.
	Offline []int            `json:"offline"`
	Cases   map[string]*Case `json:"cases"`

	skeletons skeletons
}

// A Case is one story.
type Case struct {
	About string `json:"about"`
	Steps [][]op `json:"steps"`
	// Failure says what went wrong in a run. It is empty for a case that passed.
	Failure string `json:"-"`

	name string
	// kinds holds an object of each kind of template that the case creates.
	kinds []object
	// recording is what Karmada's hub held after each step. A case with its own expectations has none.
	recording []object
}

// skeletons holds, by kind, the least that the API server accepts.
type skeletons map[string]object

func (s skeletons) of(kind string) object { return merged(s[kind], object{"kind": kind}) }

// Load reads the suites in dir's subfolders.
func Load(dir string) ([]*Suite, error) {
	var bones skeletons
	if err := readYAML(filepath.Join(dir, "skeletons.yaml"), &bones); err != nil {
		return nil, err
	}
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*.yaml"))
	if err != nil {
		return nil, err
	}
	var suites []*Suite
	for _, path := range paths {
		if strings.HasSuffix(path, ".recorded.yaml") {
			continue
		}
		stem := strings.TrimSuffix(path, ".yaml")
		s := &Suite{Name: filepath.Base(filepath.Dir(stem)) + "/" + filepath.Base(stem), skeletons: bones}
		if err := s.read(stem); err != nil {
			return nil, fmt.Errorf("suite %s: %w", s.Name, err)
		}
		suites = append(suites, s)
	}
	return suites, nil
}

func (s *Suite) read(stem string) error {
	var file object
	if err := readYAML(stem+".yaml", &file); err != nil {
		return err
	}
	// Keys that start with a dot are only the homes of YAML anchors.
	maps.DeleteFunc(file, func(key string, _ any) bool { return strings.HasPrefix(key, ".") })
	cases := child(file, "cases")
	for name, c := range cases {
		cases[name] = json.RawMessage(bytes.ReplaceAll(encode(c), []byte("$NS"), []byte(name)))
	}
	if err := yaml.UnmarshalStrict(encode(file), s); err != nil {
		return err
	}

	var recordings map[string][]object
	for name, c := range s.Cases {
		c.name = name
		ops := slices.Concat(c.Steps...)
		for _, o := range ops {
			if target := o.target(s.skeletons, name); o.Create != "" &&
				!strings.Contains(text(target, "apiVersion"), "karmada.io") {
				c.kinds = append(c.kinds, target)
			}
		}
		if slices.ContainsFunc(ops, op.asserts) {
			continue
		}
		if recordings == nil {
			if err := readYAML(stem+".recorded.yaml", &recordings); err != nil {
				return err
			}
		}
		if c.recording = recordings[name]; len(c.Steps) == 0 || len(c.recording) != len(c.Steps) {
			return fmt.Errorf("case %s has %d steps, of which %d are recorded", name, len(c.Steps), len(c.recording))
		}
	}
	return nil
}

func readYAML[T any](path string, into *T) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return yaml.Unmarshal(content, into)
}
