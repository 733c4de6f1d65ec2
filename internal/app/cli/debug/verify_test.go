package debug_test

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/testing/logtest"
)

// The recording core preempts where the log's settings forbid it, as a faulty release might.
func TestVerifyFailsWhereTheCoreDecidedOtherwise(t *testing.T) {
	h := logtest.Shop(t)
	for _, c := range h.Cores {
		catalog := proto.CloneOf(c.Catalog())
		catalog.Settings.Preemption = true
		c.Apply(event.Entry{Event: catalog.Event(), Position: h.Position(), Time: h.Now})
	}
	h.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: urgent},
  spec: {priority: 99, preemption: Always, resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: basket}]}}`)
	h.Settle()
	log := h.Export(1)
	transcript{"testdata/differs.txt", func(args []string) result {
		return swell(t, "", append(args, "--log", log)...)
	}}.check(t)
}
