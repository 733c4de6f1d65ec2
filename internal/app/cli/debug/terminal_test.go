package debug_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/logtest"
)

// hostile sets the title, clears the screen by a 7-bit and an 8-bit sequence, rubs out, reverses and forges a line.
const hostile = "MARK\x1b]0;title\a\x1b[2J\u009b2J\x7f\b\r\u202e\nFORGED"

func harmless(t *testing.T, printed string) {
	t.Helper()
	acts := func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }
	if !strings.Contains(printed, "MARK") || strings.ContainsFunc(printed, acts) ||
		strings.Contains(printed, "\nFORGED") {
		t.Errorf("want the text, made harmless; got %q", printed)
	}
}

func TestTextFromObjectsCannotActOnTheTerminal(t *testing.T) {
	text, err := json.Marshal(hostile)
	if err != nil {
		t.Fatal(err)
	}
	// RBAC allows any such name.
	role := `{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole","metadata":{"name":%[1]s,"labels":{"l":%[1]s},"annotations":{"a":%[1]s}}}`
	policy := `{"apiVersion":"policy.karmada.io/v1alpha1","kind":"ClusterPropagationPolicy","metadata":{"name":"all"},"spec":{"resourceSelectors":[
		{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole"},{"apiVersion":"v1","kind":%[1]s}],"placement":{"clusterAffinity":{"clusterNames":[%[1]s]}}}}`
	h := logtest.New(t)
	h.Binder.Refuse = func(*event.Write) error { return errors.New(hostile) }
	h.ApplyJSON(fmt.Appendf(nil, policy, text))
	h.ApplyJSON(fmt.Appendf(nil, role, text))
	h.ApplyJSON(fmt.Appendf(nil, `{"apiVersion":"policy.karmada.io/v1alpha1","kind":"PropagationPolicy","metadata":{"namespace":"a","name":"pending"},
		"spec":{"dependentOverrides":[%s],"resourceSelectors":[{"apiVersion":"v1","kind":"Secret"}]}}`, text))
	h.Apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: a, name: pending}}`)
	h.Settle()
	key := object.Key{Kind: object.Kind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}, Name: hostile}
	h.Patch(key, fmt.Sprintf(`{"rules":[{"verbs":[%[1]s]}],%[1]s:1}`, text))
	h.Settle()
	e := publish(t, h)
	e.match(t)

	manifests := fmt.Sprintf(policy+role, text)
	for _, command := range [][]string{
		{"get", "templates", "-A", "--show-labels"}, {"get", "policies"}, {"why", "clusterrole", hostile},
		{"why", "cpp/all"},
		{"history", "clusterrole", hostile}, {"replay"}, {"plan", "--offline", "-f", "-"},
	} {
		for _, format := range [][]string{nil, {"-o", "json"}, {"-o", "yaml"}} {
			args := slices.Concat(command, format)
			t.Run(fmt.Sprintf("%q", args), func(t *testing.T) {
				r := swell(t, manifests, append(args, "--data-dir", e.dir)...)
				harmless(t, r.stdout+r.stderr)
				if r.code != 0 {
					t.Errorf("got %v", r)
				}
			})
		}
	}
	for _, format := range []string{"wide", "name", "kyaml", "custom-columns=A:.metadata.annotations.a"} {
		harmless(t, mustSwell(t, "get", "templates", "-A", "-o", format, "--data-dir", e.dir))
	}
	harmless(t, swell(t, "", "history", "cm", hostile, "--data-dir", e.dir).stderr)
	harmless(t, follow(t, "failed: MARK", "tail", "--from", "1", "--data-dir", e.dir))
	eventually(t, func() bool { return strings.Contains(mustSwell(t, "status", "--data-dir", e.dir), "MARK") })
	harmless(t, mustSwell(t, "status", "--data-dir", e.dir))
	offered := mustSwell(t, "__complete", "why", "--data-dir", e.dir, "clusterrole/")
	if strings.Contains(offered, "MARK") {
		t.Errorf("the shell is offered %q", offered)
	}
	// A template chooses its own lines.
	harmless(t,
		strings.ReplaceAll(mustSwell(t, "get", "templates", "-A", "-o", "jsonpath={..name}", "--data-dir", e.dir),
			"\n", " "))

	// Programs still get the exact text.
	for _, format := range []string{"json", "yaml"} {
		for path, args := range map[string][]string{"object.name": {"why", "clusterrole", hostile},
			"items.0.metadata.name": {"get", "templates", "-A"}} {
			doc, err := yaml.YAMLToJSON([]byte(mustSwell(t, append(args, "-o", format, "--data-dir", e.dir)...)))
			if got := gjson.GetBytes(doc, path).Str; err != nil || got != hostile {
				t.Errorf("%s -o %s gives the name %q: %v", args[0], format, got, err)
			}
		}
	}
}
