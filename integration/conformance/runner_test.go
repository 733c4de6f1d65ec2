package conformance

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/admin/install"
	"github.com/swell-io/swell/internal/query/replay"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// The manual quotes these numbers.
func TestEveryCaseIsLoaded(t *testing.T) {
	suites, err := Load("testdata")
	if err != nil {
		t.Fatal(err)
	}
	all, recorded := 0, 0
	for _, s := range suites {
		for _, c := range s.Cases {
			if all++; c.recording != nil {
				recorded++
			}
		}
	}
	if all != 57 || recorded != 45 {
		t.Errorf("%d cases, of which %d are recorded", all, recorded)
	}
}

func TestDifference(t *testing.T) {
	for _, c := range []struct {
		want, got string
		subset    bool
		says      string
	}{
		{`{"a": {"b": [1]}}`, `{"a": {"b": [1]}}`, false, ""},
		{`{"a": {"b": 1}}`, `{"a": {"b": 2}}`, false, "a > b: want 1, got 2"},
		{`{"a": 1}`, `{}`, true, "a: want 1, got null"},
		{`{}`, `{"a": 1}`, false, "a: want null, got 1"},
		{`{}`, `{"a": 1}`, true, ""},
		{`{"a": {}}`, `{}`, false, "a: want {}, got null"},
		{`{"a": null}`, `{"a": 1}`, true, "a: want null, got 1"},
		{`{"a": {"b": null}}`, `{}`, true, ""},
		{`{"a": [1, 2]}`, `{"a": [2, 1]}`, true, "a: want [1,2], got [2,1]"},
	} {
		var sides [2]object
		if err := json.Unmarshal([]byte("["+c.want+","+c.got+"]"), &sides); err != nil {
			t.Fatal(err)
		}
		if says := difference("", sides[0], sides[1], c.subset); says != c.says {
			t.Errorf("%s against %s, subset %t: %q, want %q", c.want, c.got, c.subset, says, c.says)
		}
	}
}

func TestOnlyAFullVerificationCounts(t *testing.T) {
	skipping := func(why replay.SkipReason) string {
		return fmt.Sprintf(`{"agreed": 3, "skipped": [{"count": 1, "why": %q}]}`, why)
	}
	for report, passes := range map[string]bool{
		`{"agreed": 3}`: true, skipping(replay.IsNotice): true,
		`{"agreed": 0}`: false, `{"agreed": 3, "differing": 1}`: false, skipping(replay.BeforeBaseline): false, "": false,
	} {
		if err := checkVerification([]byte(report)); (err == nil) != passes {
			t.Errorf("%s: error = %v", report, err)
		}
	}
}

// With no engine at all, the judge must fail a case; and it must notice a hub that is never silent.
func TestTheJudgeCanFail(t *testing.T) {
	suites, err := Load("testdata")
	if err != nil {
		t.Fatal(err)
	}
	hub, ctx := testhub.Start(t), t.Context()
	if _, err := install.CRDs(ctx, hub.Config); err != nil {
		t.Fatal(err)
	}
	c, err := newClient(hub.Config, suites[0].skeletons)
	if err != nil {
		t.Fatal(err)
	}
	r := &run{Options: Options{Patience: time.Second}, client: c, firstIDs: map[string]string{}}

	var unbound *Case
	for _, s := range suites {
		if s.Name == "core/restart" {
			unbound = s.Cases["claim-holds"]
		}
	}
	if err := c.perform(ctx, unbound.name, append([]op{{Create: "Namespace/" + unbound.name}}, unbound.Steps[0]...)...); err != nil {
		t.Fatal(err)
	}
	if err := r.judge(ctx, []*Case{unbound}, 0); err != nil || !strings.HasPrefix(unbound.Failure, "after step 1, Deployment/web > annotations: want") {
		t.Errorf("error = %v, failure = %q", err, unbound.Failure)
	}

	judged := make(chan error)
	go func() { judged <- r.judge(ctx, nil, 0) }()
	for {
		select {
		case err := <-judged:
			if err == nil || !strings.Contains(err.Error(), "do not stop") {
				t.Errorf("error = %v", err)
			}
			return
		case <-time.After(50 * time.Millisecond):
			if err := c.perform(ctx, unbound.name, op{Patch: "Deployment/web", With: object{}}); err != nil {
				t.Error(err)
			}
		}
	}
}
