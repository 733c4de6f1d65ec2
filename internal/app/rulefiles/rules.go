// Package rulefiles reads a folder of ResourceInterpreterCustomization files, for --interpreter-rules.
package rulefiles

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/yamlsize"
)

// Rule is one ResourceInterpreterCustomization.
type Rule struct {
	Name string
	Spec api.CustomizationSpec
}

// Load returns the rules in the YAML and JSON files under dir, in order of path. It skips hidden
// entries and folders named testdata. It does not compile Lua: a faulty script fails only its own kind.
func Load(dir string) ([]Rule, error) {
	l := loader{visited: map[string]bool{}, owners: map[ruleSlot]string{}}
	if err := l.visit(dir); err != nil {
		return nil, err
	}
	return l.rules, nil
}

type loader struct {
	rules   []Rule
	visited map[string]bool
	owners  map[ruleSlot]string
	sizes   yamlsize.Files
}

var operations = []api.Operation{
	api.InterpretReplica, api.InterpretComponent, api.InterpretDependency,
	api.ReviseReplica, api.Retain, api.InterpretStatus, api.AggregateStatus, api.InterpretHealth,
}

// A ruleSlot is one operation on one kind. Only one rule may define it.
type ruleSlot struct {
	target api.CustomizationTarget
	op     api.Operation
}

// visit follows symbolic links, since the files of a mounted ConfigMap are links, and reads nothing twice.
func (l *loader) visit(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || l.visited[resolved] {
		return err
	}
	l.visited[resolved] = true
	if !info.IsDir() {
		return l.add(path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if child := filepath.Join(path, entry.Name()); wanted(child) {
			if err := l.visit(child); err != nil {
				return err
			}
		}
	}
	return nil
}

func wanted(path string) bool {
	name := filepath.Base(path)
	if strings.HasPrefix(name, ".") || name == "testdata" {
		return false
	}
	if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (l *loader) add(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	rules, err := parse(content, &l.sizes)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, rule := range rules {
		for _, op := range operations {
			if rule.Spec.Script(op) == "" {
				continue
			}
			d := ruleSlot{rule.Spec.Target, op}
			if owner, taken := l.owners[d]; taken {
				return fmt.Errorf("%s: rule %s does %s for %s %s, and so does %s: keep one",
					path, rule.Name, op, d.target.APIVersion, d.target.Kind, owner)
			}
			l.owners[d] = fmt.Sprintf("rule %s in %s", rule.Name, path)
		}
	}
	l.rules = append(l.rules, rules...)
	return nil
}
