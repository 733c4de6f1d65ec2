package debug_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/logtest"
)

func TestMatchersAnswerAboutMembersAsAReplayDoes(t *testing.T) {
	for name, dedicated := range map[string][]object.Kind{"shared": nil,
		"dedicated": {logtest.Deployment("", "").Kind, object.Secret}} {
		t.Run(name, func(t *testing.T) {
			h := logtest.Fleet(t)
			file, e := h.Export(1), publish(t, h, dedicated...)
			e.match(t)
			e.agrees(t, file, "get work -A -o yaml", "get work -A --cluster lab -o yaml",
				"get work -n shop --policy op/mirrors -o yaml", "get clusters -o yaml",
				"why deploy/web -n shop", "why secret/web-token -n shop", "why cm/old -n shop",
				"why op/mirrors -n shop", "why cluster/north",
				"history deploy/web -n shop", "history cluster/north", "plan -f testdata/manifests/typo.yaml")
		})
	}
}

// decisions finds their number, which grows as a matcher repeats what no courier answers.
var decisions = regexp.MustCompile(`\d+ decisions|^decisions:\n(  .*\n)+`)

func TestStatusAndTailTellOfMembers(t *testing.T) {
	h := logtest.Fleet(t)
	// Each tail in the transcript picks one of these, which tell that it has printed all before.
	h.Members["north"].Disconnect("the-end")
	web := h.Cores[0].Resource(logtest.Deployment("", "").Kind).GetRef().At("shop", "web")
	h.Members["east"].Report(&event.Report{
		Ref: web, WorkResult: &event.WorkResult{Result: event.WorkResult_RESULT_STALE, Message: "the-end"},
	})
	e, matching := publish(t, h), false
	transcript{"testdata/members.txt", func(args []string) result {
		args = append(args, "--data-dir", e.dir)
		if args[0] == "tail" {
			return result{stdout: follow(t, "the-end", args...)}.timeless()
		}
		if !matching {
			m := e.match(t)
			eventually(t, func() bool {
				return m.Total().Pending == 1 && m.Total().Failing == 2 && m.Total().Backlog == 0
			})
			matching = true
		}
		r := swell(t, "", args...).timeless()
		r.stdout = decisions.ReplaceAllStringFunc(r.stdout, func(s string) string {
			return digit.ReplaceAllString(s, "N")
		})
		return r
	}}.check(t)
}

func TestReportsAndRetriesDoNotSwampAHistory(t *testing.T) {
	const members, steps, retries = 60, 5, 30
	h, web := logtest.New(t), logtest.Deployment("shop", "web")
	h.Deliver()
	for i := range members {
		h.Join(fmt.Sprintf("m%02d", i), "{}")
	}
	stubborn := h.Members["m07"]
	stubborn.Refuse = func(*event.Decision) *event.WorkResult {
		return &event.WorkResult{Result: event.WorkResult_RESULT_CONFLICT, Message: "the name is taken"}
	}
	h.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: all}, spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]}}`)
	h.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web}, spec: {replicas: 5}}`)
	h.Settle()
	for ready := range steps {
		for i := range members {
			if m := h.Members[fmt.Sprintf("m%02d", i)]; m != stubborn {
				m.Ready(web, ready)
			}
		}
		h.Settle()
	}
	for range retries {
		stubborn.CarryOut(h.Order(h.Cores[1+logtest.Layout.Shard("shop")].Decide(web).Works()[0]))
	}
	h.Patch(object.Key{Kind: api.Cluster, Name: "m30"}, `{"metadata":{"labels":{"of":"no consequence"}}}`)
	log := h.Export(1)
	transcript{"testdata/crowd.txt", func(args []string) result {
		return swell(t, "", append(args, "--log", log)...)
	}}.check(t)
}

func TestTextFromMembersCannotActOnTheTerminal(t *testing.T) {
	h, web := logtest.Fleet(t), logtest.Deployment("shop", "web")
	h.Members["north"].Disconnect(hostile)
	h.Members["west"].Refuse = func(*event.Decision) *event.WorkResult {
		return &event.WorkResult{Result: event.WorkResult_RESULT_FAILED, Message: hostile}
	}
	h.Members["east"].Edit(web,
		func(held *event.ObservedCopy) { held.Status = []byte(`{"MARK\u001b[2J":"\nFORGED"}`) })
	h.Patch(web, `{"spec":{"paused":true}}`)
	h.Settle()
	e := publish(t, h)
	e.match(t)
	for _, command := range []string{
		"get work -A", "get clusters", "why deploy/web -n shop", "why deploy/web -n shop --cluster east",
		"why op/mirrors -n shop", "why cluster/north",
		"history deploy/web -n shop", "history cluster/north", "replay", "status",
	} {
		for _, format := range []string{"", " -o json", " -o yaml"} {
			harmless(t, mustSwell(t, append(strings.Fields(command+format), "--data-dir", e.dir)...))
		}
	}
	harmless(t, follow(t, "failed in west: MARK", "tail", "--status", "--from", "1", "--data-dir", e.dir))
}
