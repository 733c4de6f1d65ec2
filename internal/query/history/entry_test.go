package history

import (
	"fmt"
	"testing"

	"github.com/swell-io/swell/internal/testing/logtest"
)

func TestAClaimNeverNamesANamelessPolicy(t *testing.T) {
	const id = `"propagationpolicy.karmada.io/permanent-id":"42"`
	for kind, want := range map[string]string{
		`"apiVersion":"policy.karmada.io/v1alpha1","kind":"PropagationPolicy"`: "got its ID",
		`"apiVersion":"v1","kind":"ConfigMap"`:                                 "was claimed by the PropagationPolicy with the ID 42",
	} {
		h := logtest.New(t)
		for _, labels := range []string{"", id} {
			h.ApplyJSON(fmt.Appendf(nil, `{%s,"metadata":{"namespace":"shop","name":"one","labels":{%s}}}`, kind, labels))
		}
		last := h.Events[len(h.Events)-2:]
		if got := OfEvent(last[1], last[0].GetChange()).Summary; got != want {
			t.Errorf("%s: got %q, want %q", kind, got, want)
		}
	}
}
