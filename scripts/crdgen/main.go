// Crdgen finishes the CRDs that controller-gen prints, and writes one file for each:
//
//	controller-gen crd paths=./internal/model/api/groups/... output:stdout | crdgen DIR
//
// It adds the validation that controller-gen's markers cannot, since no marker can be put on Kubernetes' own types,
// such as LabelSelector.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/swell-io/swell/internal/model/object"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/api"
)

const header = "# Code generated from internal/model/api by `make generate`. DO NOT EDIT.\n"

// A manifest is a CRD without a status.
type manifest struct {
	metav1.TypeMeta `json:""`

	Metadata metav1.ObjectMeta                            `json:"metadata"`
	Spec     apiextensionsv1.CustomResourceDefinitionSpec `json:"spec"`
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: crdgen DIR <CRDS.yaml")
		os.Exit(2)
	}
	if err := run(os.Stdin, os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "crdgen:", err)
		os.Exit(1)
	}
}

func run(in io.Reader, dir string) error {
	decoder := kubeyaml.NewYAMLToJSONDecoder(in)
	for written := 0; ; written++ {
		var crd manifest
		switch err := decoder.Decode(&crd); {
		case errors.Is(err, io.EOF) && written > 0:
			return nil
		case err != nil:
			return fmt.Errorf("reading a CRD: %w", err)
		}
		finish(&crd)
		text, err := yaml.Marshal(crd)
		if err != nil {
			return err
		}
		path := filepath.Join(dir, crd.Spec.Group+"_"+crd.Spec.Names.Plural+".yaml")
		if err := os.WriteFile(path, append([]byte(header), text...), 0o644); err != nil {
			return err
		}
	}
}

func finish(crd *manifest) {
	// Without controller-gen's annotation, package install can tell when Karmada's CRD was applied over this one.
	crd.Metadata = metav1.ObjectMeta{Name: crd.Metadata.Name, Labels: map[string]string{api.OwnCRDLabel: "1"}}
	kind := object.Kind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	for _, version := range crd.Spec.Versions {
		switch root := version.Schema.OpenAPIV3Schema; {
		case kind.Group == api.PropagationPolicy.Group:
			walk("", root, tighten)
		case kind == api.Cluster:
			walk("", root, tightenCluster)
		case api.IsRolloutPolicy(kind):
			edit(root, "spec", func(spec *schema) { walk("spec", spec, tightenRolloutPolicy) })
		case api.IsEnvelope(kind):
			edit(root, "spec", func(spec *schema) {
				namespaced := crd.Spec.Scope == apiextensionsv1.NamespaceScoped
				edit(spec, "object", func(wrapped *schema) { tightenEnvelope(wrapped, namespaced) })
			})
		case api.IsBinding(kind):
			// A binding's placement passed these rules in its policy, and bindings are written often.
			walk("", root, func(_ string, s *schema) { s.XValidations = nil })
		}
	}
}

// walk visits every schema from s down, with the name of the property that it describes.
func walk(name string, s *schema, visit func(string, *schema)) {
	for name := range s.Properties {
		edit(s, name, func(property *schema) { walk(name, property, visit) })
	}
	if s.Items != nil {
		walk("", s.Items.Schema, visit)
	}
	visit(name, s)
}

func edit(s *schema, name string, change func(*schema)) {
	property := s.Properties[name]
	change(&property)
	s.Properties[name] = property
}
