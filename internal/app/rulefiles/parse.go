package rulefiles

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/yaml"
	kjson "sigs.k8s.io/json"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/yamlsize"
)

// parse reads one file's documents as kubectl does.
func parse(content []byte, sizes *yamlsize.Files) (rules []Rule, _ error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if err == nil {
		err = sizes.Admit(text)
	}
	if err != nil {
		return nil, err
	}
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	for n := 1; ; n++ {
		var doc json.RawMessage
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return rules, nil
		}
		err = cmp.Or(err, yamlsize.CheckDepth(doc))
		if err == nil {
			rules, err = appendDocument(rules, doc)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", n, err)
		}
	}
}

type manifest struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec  json.RawMessage   `json:"spec"`
	Items []json.RawMessage `json:"items"`
}

func appendDocument(rules []Rule, doc []byte) (_ []Rule, err error) {
	if len(doc) == 0 || string(doc) == "null" {
		return rules, nil
	}
	var m manifest
	if err := kjson.UnmarshalCaseSensitivePreserveInts(doc, &m); err != nil {
		return nil, fmt.Errorf("not a Kubernetes object: %w", err)
	}
	if m.Kind != "List" && m.Kind != api.Customization.Kind+"List" {
		rule, err := m.rule()
		return append(rules, rule), err
	}
	for i, item := range m.Items {
		rules, err = appendDocument(rules, item)
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return rules, nil
}

func (m manifest) rule() (Rule, error) {
	rule := Rule{Name: m.Metadata.Name}
	switch version := api.Customization.Group + "/v1alpha1"; {
	case m.APIVersion != version || m.Kind != api.Customization.Kind:
		return rule, fmt.Errorf("want a %s of %s, got kind %q of %q", api.Customization.Kind, version, m.Kind,
			m.APIVersion)
	case rule.Name == "":
		return rule, errors.New("metadata.name is missing")
	case len(m.Spec) == 0:
		return rule, fmt.Errorf("rule %s has no spec", rule.Name)
	}
	// A misspelt operation would otherwise be a rule that never runs.
	unknown, err := kjson.UnmarshalStrict(m.Spec, &rule.Spec)
	if err == nil && len(unknown) > 0 {
		err = unknown[0]
	}
	if err != nil {
		return rule, fmt.Errorf("the spec of rule %s: %w", rule.Name, err)
	}
	target := rule.Spec.Target
	if gv, err := schema.ParseGroupVersion(target.APIVersion); err != nil || gv.Version == "" || target.Kind == "" {
		return rule, fmt.Errorf("rule %s needs a spec.target with a kind and an apiVersion such as apps/v1", rule.Name)
	}
	if len(validation.IsDNS1035Label(strings.ToLower(target.Kind))) > 0 {
		return rule, fmt.Errorf("rule %s targets %q, which cannot be the name of a kind", rule.Name, target.Kind)
	}
	if rule.Spec.Customizations == (api.Customizations{}) {
		return rule, fmt.Errorf("rule %s has no spec.customizations", rule.Name)
	}
	return rule, nil
}
