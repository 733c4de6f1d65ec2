package debug

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/plan"
)

var signs = map[plan.Action]string{
	plan.Claimed: "+", plan.Attached: "+", plan.Moved: "~", plan.Updated: "~", plan.Delivered: "~",
	plan.Released: "-", plan.Detached: "-", plan.Deleted: "-", plan.Unchanged: " ",
}

func (s *session) printPlan(p *plan.Plan) {
	actions, states, verbs := map[plan.Action]int{}, map[inspect.State]int{}, map[plan.Verb]int{}
	for _, t := range p.Templates {
		actions[t.Action]++
		states[t.State]++
		s.printf("%s %v %s: %s\n", signs[t.Action], t.Object, outcomeOf(t), t.Reason)
		for _, m := range t.NearMisses {
			s.printf("    near miss: %s\n", missLine(m))
		}
		if b := t.Binding; b != nil && b.Verb == "update" && b.Changes == nil {
			s.printf("    %s %v (%s)\n", b.Verb, b.Object, refreshed(t))
		} else if b != nil {
			s.printf("    %s %v\n", b.Verb, b.Object)
			for _, line := range changeLines(b.Changes) {
				s.printf("      %s\n", line)
			}
		}
		s.printCopies(t.Copies)
		s.printStages(t.Rollout)
		for _, one := range t.Copies {
			verbs[one.Verb]++
		}
	}
	var summary []string
	for _, action := range plan.Actions {
		if n := actions[action]; n > 0 {
			summary = append(summary, fmt.Sprintf("%d %s", n, action))
		}
	}
	if summary == nil {
		summary = []string{"no claim or binding changes"}
	}
	for _, state := range unbound {
		if n := states[state]; n > 0 {
			summary = append(summary, fmt.Sprintf("%d left %s", n, state))
		}
	}
	if len(p.Templates) > 0 {
		s.printf("\n")
	}
	s.printf("Plan: %s.\n", strings.Join(summary, ", "))
	summary = nil
	for _, verb := range plan.Verbs {
		if n := verbs[verb]; n > 0 {
			summary = append(summary, fmt.Sprintf("%d to %s", n, verb))
		}
	}
	if summary != nil {
		s.printf("In members: %s.\n", strings.Join(summary, ", "))
	}
	s.printLeft("The member would keep", p.Left)
	for _, warning := range p.Warnings {
		s.note("Warning: %s.", warning)
	}
}

// printCopies groups the members in which the same happens.
func (s *session) printCopies(copies []plan.Copy) {
	for len(copies) > 0 {
		first, clusters := copies[0], []string(nil)
		copies = slices.DeleteFunc(slices.Clone(copies), func(other plan.Copy) bool {
			cluster := other.Cluster
			other.Cluster = first.Cluster
			same := reflect.DeepEqual(first, other)
			if same {
				clusters = append(clusters, cluster)
			}
			return same
		})
		text := fmt.Sprintf("%s in %s", first.Verb, strings.Join(clusters, ", "))
		if spec := first.String(); spec != "" {
			text += " (" + spec + ")"
		}
		s.printf("    %s\n", strings.TrimSuffix(text+": "+first.Reason, ": "))
		lines := changeLines(slices.Concat(first.Changes, first.Overridden))
		if first.Overridden != nil {
			s.printf("      its overrides change the template:\n")
		} else if lines == nil && len(first.Variables) > 0 {
			lines = []string{"with " + first.VariableList()}
		}
		for _, line := range lines {
			s.printf("      %s\n", line)
		}
	}
}

func (s *session) printStages(r *plan.Rollout) {
	if r == nil {
		return
	}
	s.printf("    in stages, by %v (onFailure: %s):\n", r.Policy, r.OnFailure)
	for i, stage := range r.Stages {
		parts := []string{strings.Join(describe(stage.Clusters, 0, 10, func(name string) string { return name }), ", ")}
		if stage.Manual {
			parts = append(parts, "after `swell rollout promote`")
		}
		if stage.AtOnce < len(stage.Clusters) {
			parts = append(parts, fmt.Sprintf("%d at a time", stage.AtOnce))
		}
		if stage.Soak != "" {
			parts = append(parts, "soaks for "+stage.Soak)
		}
		if stage.Clusters == nil {
			parts = []string{"no member, so it is passed at once"}
		}
		s.printf("      %d. %s: %s\n", i+1, stage.Name, strings.Join(parts, "; "))
	}
}

var unbound = []inspect.State{inspect.Waiting, inspect.Pending, inspect.Failing, inspect.Skipped}

func outcomeOf(t plan.Template) string {
	switch {
	case t.Action == plan.Unchanged:
		return "is left " + string(t.State)
	case slices.Contains(unbound, t.State):
		return fmt.Sprintf("is %s and left %s", t.Action, t.State)
	}
	return "is " + string(t.Action)
}

// refreshed says why a binding is written whose spec stays.
func refreshed(t plan.Template) string {
	if t.From != t.Policy {
		return "its claim"
	}
	return "the template's new version"
}

// printLeft names what a member keeps although it should go, and counts by reason what is meant to stay.
func (s *session) printLeft(title string, left []plan.Left) {
	if len(left) == 0 {
		return
	}
	s.printf("\n%s:\n", title)
	staying := map[string]int{}
	for _, l := range left {
		if l.Phase == failover.Staying {
			staying[l.Reason]++
		} else {
			s.printf("  %v: %s\n", l.Object, l.Reason)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(staying)) {
		s.printf("  %s: %s\n", count(staying[reason], "object"), reason)
	}
}
