package query_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/testing/logtest"
)

// A Budget of 0 refuses every replay, so a refusal for the lack of a right shows that none was begun.
func TestRightsAreCheckedBeforeCostlyWork(t *testing.T) {
	var past query.Moment
	require(t, past.Set("20"))
	service := live(t, twoTenants(t))
	list := func(r query.ListRequest) question {
		r.At = past
		return ask(t, listItems, r)
	}
	for name, question := range map[string]question{
		"a namespace": list(query.ListRequest{Set: inspect.Templates, Namespace: foreign}),
		"a kind":      list(query.ListRequest{Set: inspect.Work, Namespace: foreign, Kind: "cm"}),
		"policies":    list(query.ListRequest{Set: inspect.Policies, Namespace: foreign}),
		"a policy":    list(query.ListRequest{Set: inspect.Templates, Policy: foreign + "/p"}),
		"bindings":    list(query.ListRequest{Set: inspect.Bindings, Namespace: "mine", Kind: "namespaces"}),
		"a plan":      ask(t, (*query.Service).Plan, planning(t, configMap(foreign, "one"), true)),
	} {
		for want, caller := range map[error]query.Authorizer{query.ErrForbidden: tenant, query.ErrTooCostly: query.AllowAll{}} {
			if _, err := question(service(caller).WithBudget(query.NewBudget(0))); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", name, err, want)
			}
		}
	}
	bounded := service(tenant).WithBudget(query.NewBudget(0))
	_, err := bounded.Names(t.Context(), query.NamesRequest{Kind: "cm", Namespace: foreign})
	if !errors.Is(err, query.ErrForbidden) {
		t.Errorf("names: got %v", err)
	}
}

func TestAListOfLargeObjectsIsRefused(t *testing.T) {
	h := logtest.New(t)
	for i := range 270 {
		h.ApplyJSON(fmt.Appendf(nil, `{"apiVersion":"apps/v1","kind":"Deployment",`+
			`"metadata":{"namespace":"mine","name":"d%d"},"spec":{"filler":%q}}`, i, strings.Repeat("x", 250<<10)))
	}
	s := exported(t, h)(query.AllowAll{}).WithBudget(query.NewBudget(h.Position()))
	r := query.ListRequest{Set: inspect.Templates, Namespace: "mine"}
	_, err := s.List(t.Context(), r)
	require(t, err)
	r.Bodies = true
	if _, err := s.List(t.Context(), r); !errors.Is(err, query.ErrTooCostly) || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("got %v", err)
	}
}
