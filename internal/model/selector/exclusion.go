package selector

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// MaxExclusions bounds the exclusions of one policy, each of which is tested on all that it selects.
const MaxExclusions = 256

// An Exclusion keeps a policy from some of the objects that it selects. Versions do not count.
type Exclusion struct {
	// Source says where the policy has it, as in "excludedResources[2]".
	Source string
	// Term has all but the name.
	Term Term
	// name is a pattern, or empty for any.
	name string
}

// Matches reports whether an object meets everything that the exclusion gives.
func (e Exclusion) Matches(m *object.Meta) bool {
	return (e.name == "" || matchPattern(e.name, m.Key().Name)) && e.Term.Match(m) != Mismatch
}

// compileExclusions returns the valid ones of a policy's field and of its annotation, and the first fault.
func compileExclusions(policy *object.Meta, field []api.ExcludedResource) (all []Exclusion, fault error) {
	var annotated []api.ExcludedResource
	text, ok := policy.GetMarks()[api.ExcludedAnnotation]
	if ok && json.Unmarshal([]byte(text), &annotated, json.RejectUnknownMembers(true)) != nil {
		annotated, fault = nil, fmt.Errorf("its annotation %s is not a JSON list of objects "+
			"with the fields apiVersion, kind, namespace, name and labelSelector", api.ExcludedAnnotation)
	}
	if n := len(field) + len(annotated); n > MaxExclusions {
		return nil, fmt.Errorf("it has %d exclusions and the limit is %d: use patterns or labels", n, MaxExclusions)
	}
	for i, excluded := range slices.Concat(field, annotated) {
		source := fmt.Sprintf("excludedResources[%d]", i)
		if i >= len(field) {
			source = fmt.Sprintf("%s[%d]", api.ExcludedAnnotation, i-len(field))
		}
		term, err := compileExclusion(excluded)
		if err != nil {
			fault = cmp.Or(fault, fmt.Errorf("%s is invalid: %w", source, err))
			continue
		}
		all = append(all, Exclusion{Source: source, Term: term, name: excluded.Name})
	}
	return all, fault
}

// compileExclusion is stricter than Compile: an exclusion that matched nothing by mistake would let objects through.
func compileExclusion(e api.ExcludedResource) (Term, error) {
	if e.APIVersion+e.Kind+e.Namespace+e.Name == "" && isEmpty(e.LabelSelector) {
		return Term{}, errors.New("it is empty, and would exclude everything")
	}
	t, err := Compile(api.ResourceSelector{
		APIVersion: cmp.Or(e.APIVersion, Any), Kind: cmp.Or(e.Kind, Any), Namespace: e.Namespace,
		LabelSelector: e.LabelSelector,
	})
	switch {
	case err != nil:
		return t, err
	case t.Kind.Group == "" && t.Version != "v1":
		return t, fmt.Errorf("apiVersion %q has no group: write v1, GROUP/VERSION or GROUP/*", e.APIVersion)
	case t.HasPartialWildcard():
		return t, errors.New("a wildcard must be a whole group, version or kind")
	case !ValidPattern(e.Namespace):
		return t, fmt.Errorf("the namespace pattern %q is malformed", e.Namespace)
	case !ValidPattern(e.Name):
		return t, fmt.Errorf("the name pattern %q is malformed", e.Name)
	}
	return t, nil
}

func isEmpty(s *metav1.LabelSelector) bool {
	return s == nil || len(s.MatchLabels)+len(s.MatchExpressions) == 0
}

// HasPartialWildcard reports whether the term has the wildcard inside a group, version or kind, as in "Config*".
// Such a term matches nothing.
func (t Term) HasPartialWildcard() bool {
	return slices.ContainsFunc([]string{t.Kind.Group, t.Version, t.Kind.Kind}, func(part string) bool {
		return part != Any && strings.Contains(part, Any)
	})
}
