package debug

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/history"
	"github.com/swell-io/swell/internal/query/inspect"
)

type whyCommand struct {
	*session
	request query.WhyRequest
	output  output
}

func why(env Env) *cobra.Command {
	c := &whyCommand{}
	cmd := &cobra.Command{
		Use:   "why KIND/NAME",
		Short: "Say why an object is, or is not, propagated",
		Long: `Say why an object is, or is not, propagated: now, or at any moment that the log reaches.

For a template: its state, the policy that holds it, each rival and the rule by which it lost, near misses,
what it waits for, who requires it, the last write error, and the event that caused the decision.
Where Swell delivers, also why it is in each member or is not, which overrides apply, and what the member answered.
Where it is unhealthy, also its failing pods and their Warning Events, and the command to run next.
For a policy: what it holds, and what it selects but does not hold. For an override policy: the copies that it
changes. For a cluster: whether it answers.`,
		Example: `  swell why deploy/web -n shop
  swell why deploy/web -n shop --at 10m
  swell why deploy/web -n shop --cluster west
  swell why cpp/everywhere --log bug.zip`,
		Args: cobra.MaximumNArgs(2),
	}
	c.session = newSession(env, cmd, c.run)
	c.allowFile()
	c.addNamespace(&c.request.Object.Namespace, "the object's `namespace` (default: default)")
	c.addOutput(&c.output)
	c.addCluster(&c.request.Cluster, "leave out every `member` but this one")
	addMoment(cmd.Flags(), &c.request.At, "at", "answer as it was")
	cmd.Flags().IntVar(&c.request.Limit, "limit", 10, "the most objects to name in a list; 0 for all")
	cmd.Flags().BoolVar(&c.request.Differences, "diff", false, "show how each member's copy differs from the template")
	cmd.ValidArgsFunction = c.completeObject(&c.request.Object.Namespace)
	return cmd
}

func (c *whyCommand) run(ctx context.Context, args []string) error {
	c.request.Object = objectRef(args, c.request.Object.Namespace)
	if err := c.request.Validate(); err != nil {
		return err
	}
	if err := c.open(); err != nil {
		return err
	}
	a, err := c.service.Why(ctx, c.request)
	if err != nil {
		return err
	}
	warnings := c.askMembers(ctx, a)
	if c.output == "" {
		c.print(a, warnings)
	} else if err := emit(c.out, c.output, "Explanation", explanation{a, warnings}); err != nil {
		return err
	}
	switch {
	case a.Incomplete != nil:
		return incomplete(a.Incomplete)
	case a.State == inspect.Absent && a.Cause == nil:
		return exitError{code: 1} // The log has never seen it, so the name may be a typo.
	}
	return nil
}

// An explanation is what why prints for programs.
type explanation struct {
	*query.WhyResult
	Warnings query.Warnings `json:"warnings,omitzero"`
}

// askMembers gets the Warning Events of the first members in which the object is unhealthy. Only the present has any.
func (c *whyCommand) askMembers(ctx context.Context, a *query.WhyResult) query.Warnings {
	const mostAsked = 5
	r := query.WarningsRequest{Object: a.Object, Clusters: a.Delivery.Unhealthy(mostAsked)}
	if r.Clusters == nil {
		return query.Warnings{}
	}
	warnings, err := query.Warnings{}, query.ErrNotStored
	if c.request.At.IsZero() {
		warnings, err = c.service.Warnings(ctx, r)
	}
	if err != nil {
		warnings.Unasked = map[string]string{}
		for _, cluster := range r.Clusters {
			warnings.Unasked[cluster] = err.Error()
		}
	}
	return warnings
}

// mostMisses is how many near misses people are shown, since the further ones are seldom meant.
const mostMisses = 5

func (c *whyCommand) print(a *query.WhyResult, warnings query.Warnings) {
	verb, limit := "is", c.request.Limit
	if !c.request.At.IsZero() {
		verb = fmt.Sprintf("was, at position %d,", a.Position)
	}
	c.printf("%v %s %s: %s\n", a.Object, verb, a.State, a.Reason)

	var facts strings.Builder
	s := sheet{&facts}
	if h := a.Health; h != nil && h.Level != health.Healthy {
		s.fact("Health", healthLine(h, a.Now, a.Reason))
		if !strings.HasPrefix(h.Command, "swell why "+a.Object.Short()) {
			s.fact("Next", h.Command)
		}
	}
	s.fact("Did you mean", describe(a.Namesakes, len(a.Namesakes), limit, inspect.Name.String)...)
	if !a.Policy.IsZero() {
		s.fact("Policy", a.Policy.String())
	}
	if !a.Binding.IsZero() {
		s.fact("Binding", a.Binding.String()+placed(a.Summary, limit))
	}
	s.fact("Waits for", a.WaitsFor)
	s.fact("Rivals", describe(a.Rivals, len(a.Rivals), limit, rivalLine)...)
	s.fact("Near misses", describe(a.NearMisses, 0, cmp.Or(min(limit, mostMisses), len(a.NearMisses)), missLine)...)
	if a.NearMissesPartial && a.Exists && a.State != inspect.Bound {
		s.fact("Note", "not every policy was looked at for near misses")
	}
	s.fact("Needs", describe(a.Needs, len(a.Needs), limit, needLine)...)
	s.fact("Required by", describe(a.RequiredBy, a.Requirers, limit, inspect.Name.String)...)
	printClaims(s, a)
	printTargets(s, a)
	printMember(s, a)
	printDelivery(s, a.Delivery, limit)
	printWarnings(s, warnings, a.Now, limit)
	s.fact("Unwritten", describe(a.Unwritten, 0, 0, inspect.Step.String)...)
	if a.LastError != nil {
		s.fact("Last error", a.LastError.Error)
	}
	printOrigin(s, a.Origin)
	if a.Pause.Paused {
		s.fact("Note", "Swell is paused: "+paused, a.Pause.Rival)
	}
	s.fact("Note", modeNotes[a.Mode])
	if a.Unready != "" {
		s.fact("Note", "its partition is not up to date: "+a.Unready)
	}
	if facts.Len() > 0 {
		fmt.Fprint(c.out, "\n", facts.String())
	}
}

// healthLine does not repeat the reason that the first line has given.
func healthLine(h *inspect.Health, now time.Time, given string) string {
	line := string(h.Level)
	if !h.Since.IsZero() {
		line += " for " + ageAt(now, h.Since)
	}
	if !strings.Contains(given, h.Reason) {
		line += "; " + h.Sentence()
	}
	return line
}

func placed(s inspect.Summary, limit int) string {
	var parts []string
	if s.Replicas > 0 {
		parts = append(parts, count(s.Replicas, "replica"))
	}
	if len(s.Clusters) > 0 {
		parts = append(parts, "on "+some(s.Clusters, limit))
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, " ") + ")"
}

func rivalLine(r inspect.Rival) string { return r.Policy.String() + ": " + r.Lost }

func missLine(m inspect.Miss) string { return m.Policy.String() + ": " + m.Why }

func needLine(n inspect.Need) string {
	name, missing := n.Object.String(), ", which does not exist"
	if n.Object.Name == "" {
		name = fmt.Sprintf("each %s with the labels {%s}", n.Object.Kind, n.Labels)
		missing = ", of which there is none"
	}
	if n.Missing {
		return name + missing
	}
	return name
}

func printClaims(s sheet, a *query.WhyResult) {
	if a.Holds == nil {
		s.fact("Problems", a.Flaws...) // Of an override policy.
		return
	}
	s.fact("Priority", number(a.Priority))
	s.fact("Problems", a.Flaws...)
	claimed := describe(a.Claimed, *a.Holds, 0, func(r query.Related) string {
		if r.State == inspect.Bound {
			return r.Object.String()
		}
		return fmt.Sprintf("%v is %s: %s", r.Object, r.State, r.Reason)
	})
	s.fact("Holds", append([]string{count(*a.Holds, "template")}, claimed...)...)
	passed := describe(a.PassedOver, 0, 0, func(r query.Related) string { return r.Object.String() + ": " + r.Reason })
	if a.MorePassedOver {
		passed = append(passed, "and more (--limit)")
	}
	s.fact("Passes over", passed...)
}

func printOrigin(s sheet, o history.Origin) {
	if e := o.Cause; e != nil {
		const mostLines = 6
		lines := changeLines(e.Changes)
		lines = describe(lines, len(lines), mostLines, func(line string) string { return "  " + line })
		summary := fmt.Sprintf("%s (event %d, %s)", sentence(*e), e.Position, query.FormatTime(e.Time))
		s.fact("Cause", append([]string{summary}, lines...)...)
	}
	if d := o.Decision; d != nil {
		summary := fmt.Sprintf("%s (decision %d, %s)", d.Summary, d.Decision, o.Outcome.Result)
		s.fact("Decision", withSteps(summary, d.Steps)...)
	}
}
