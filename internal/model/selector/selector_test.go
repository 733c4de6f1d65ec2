package selector_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

func policy(selectors string) *selector.Policy {
	meta := &object.Meta{Ref: &object.Ref{Namespace: "shop", Name: "p"}}
	return selector.CompilePolicy(meta, fmt.Appendf(nil, `{"spec":{"resourceSelectors":[%s]}}`, selectors))
}

func TestAVersionThatGoesAwayMakesNoClaimAndEndsNone(t *testing.T) {
	p := policy(`{"apiVersion":"example.com/v1beta1","kind":"Widget"}`)
	widget := &object.Meta{Ref: &object.Ref{Group: "example.com", Version: "v1", Kind: "Widget", Namespace: "shop", Name: "w"}}
	if got := p.Match(widget, []string{"v1", "v1beta1"}); got != selector.ByKind {
		t.Errorf("while its version is served it selects %v", got)
	}
	if got := p.Match(widget, []string{"v1"}); got != selector.Mismatch || !p.Keeps(widget) {
		t.Errorf("afterwards it selects %v, and keeps: %t", got, p.Keeps(widget))
	}
}

func TestAnchorsAreThePositiveRequirements(t *testing.T) {
	p := policy(`{"apiVersion":"v1","kind":"Secret","labelSelector":{"matchLabels":{"e":"1"},"matchExpressions":[
		{"key":"d","operator":"DoesNotExist"},{"key":"c","operator":"Exists"},
		{"key":"b","operator":"NotIn","values":["1"]},{"key":"a","operator":"In","values":["2","1","2"]}]}}`)
	if got, want := fmt.Sprint(p.Terms[0].Anchors()), "[{a [1 2]} {c []} {e [1]}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFaultIsNamedTheSameEachTime(t *testing.T) {
	for selectors, want := range map[string]string{
		`{"apiVersion":"a/b/c","kind":"Secret"}`: "resourceSelectors[0] is invalid: apiVersion",
		`7`:                                      "its spec cannot be read",
		`{"apiVersion":"v1","kind":"Secret","labelSelector":{"matchLabels":{"c c":"","a a":"","b b":""}}}`: `"a a"`,
	} {
		for range 20 {
			if p := policy(selectors); p.Active() || !strings.Contains(p.Fault.Error(), want) {
				t.Fatalf("%s has the fault %v, want %s", selectors, p.Fault, want)
			}
		}
	}
}
