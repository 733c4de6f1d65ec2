package debug

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/timeline"
)

type whyCommand struct {
	*session
	namespace string
	cluster   string
	at        moment
	limit     int
	output    output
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
	c.addNamespace(&c.namespace, "the object's `namespace` (default: default)")
	c.addOutput(&c.output)
	c.addCluster(&c.cluster, "leave out every `member` but this one")
	c.at.add(cmd.Flags(), "at", "answer as it was")
	cmd.Flags().IntVar(&c.limit, "limit", 10, "the most objects to name in a list; 0 for all")
	cmd.ValidArgsFunction = c.completeObject(&c.namespace)
	return cmd
}

// An answer is what why prints.
type answer struct {
	*inspect.Explanation
	timeline.Origin
	NearMisses []inspect.Miss `json:"nearMisses,omitempty"`
	// NearMissesPartial says that not every policy was looked at.
	NearMissesPartial bool           `json:"nearMissesPartial,omitzero"`
	Namesakes         []inspect.Name `json:"namesakes,omitempty"`
	// Held and PassedOver are the first of a policy's. More says that it passes over others too.
	Held           []related `json:"held,omitempty"`
	PassedOver     []related `json:"passedOver,omitempty"`
	MorePassedOver bool      `json:"morePassedOver,omitzero"`
	// Mode is left out where Swell writes whatever it decides, and for the past.
	Mode inspect.Mode `json:"mode,omitzero"`
	// Overridden are the first copies that an override policy changes.
	Overridden     []related `json:"overridden,omitempty"`
	MoreOverridden bool      `json:"moreOverridden,omitzero"`
}

// related is a template that a policy selects.
type related struct {
	Object inspect.Name `json:"object"`
	inspect.Standing
}

func (c *whyCommand) run(ctx context.Context, args []string) error {
	if c.limit < 0 {
		return errors.New("--limit cannot be negative")
	}
	key, err := c.openFor(ctx, args, c.namespace)
	if err != nil {
		return err
	}
	client, explanation, err := c.explain(ctx, key, c.at)
	if err != nil {
		return err
	}
	a := answer{Explanation: explanation}
	if !c.at.set() {
		a.Mode = c.restraint(ctx)
	}
	if a.Origin, err = timeline.NewReader(c.log, client, explanation).Origin(ctx); err != nil {
		return err
	}
	if c.cluster != "" {
		if err := narrowTo(c.cluster, a.Delivery); err != nil {
			return err
		}
		if a.Delivery.Clusters() == nil {
			if err := c.checkCluster(ctx, client, c.cluster); err != nil {
				return err
			}
		}
	}
	var gaps error
	switch kind := a.Object.Key().Kind; {
	case api.IsPolicy(kind) && a.Exists:
		gaps = c.addClaims(ctx, client, &a)
	case api.IsOverride(kind) && a.Exists && a.State != core.Skipped:
		gaps = c.addTargets(ctx, client, &a)
	case a.Member != nil:
		gaps = addCounts(ctx, client, &a)
	case api.IsTemplate(kind):
		// A partition that is missing can only hide a near miss, which the answer then says.
		misses, _ := client.Misses(ctx, explanation)
		a.NearMisses, a.NearMissesPartial, a.Namesakes = misses.Policies, misses.Partial, misses.Namesakes
	}

	if c.output == "" {
		c.print(a)
	} else if err := emit(c.out, c.output, "Explanation", a); err != nil {
		return err
	}
	switch {
	case gaps != nil:
		return incomplete(gaps)
	case a.State == core.Absent && a.Cause == nil:
		return exitError{code: 1} // The log has never seen it, so the name may be a slip.
	}
	return nil
}

func (c *whyCommand) addClaims(ctx context.Context, client *inspect.Client, a *answer) error {
	if a.Object.Namespace != "" {
		client = client.Of(a.Object.Namespace)
	}
	list := func(set inspect.Set) ([]inspect.Item, error) {
		l, err := client.List(ctx, inspect.Selection{Set: set, Namespace: a.Object.Namespace, Policy: a.Object}, c.limit)
		return l.Items, err
	}
	policies, err := list(inspect.Policies)
	held, heldErr := list(inspect.Templates)
	passed, passedErr := list(inspect.PassedOver)
	if len(policies) > 0 {
		a.Holds = policies[0].Holds
	}
	a.Held, a.PassedOver = c.first(held), c.first(passed)
	a.MorePassedOver = len(passed) > len(a.PassedOver)
	return cmp.Or(err, heldErr, passedErr)
}

func (c *whyCommand) first(items []inspect.Item) (few []related) {
	for _, item := range items[:min(len(items), cmp.Or(c.limit, len(items)))] {
		few = append(few, related{item.Object, item.Standing})
	}
	return few
}

// mostMisses is how many near misses people are shown, since the further ones are seldom meant.
const mostMisses = 5

func (c *whyCommand) print(a answer) {
	verb := "is"
	if c.at.set() {
		verb = fmt.Sprintf("was, at position %d,", a.Position)
	}
	c.printf("%v %s %s: %s\n", a.Object, verb, a.State, a.Reason)

	var facts strings.Builder
	s := sheet{&facts}
	s.fact("Did you mean", describe(a.Namesakes, len(a.Namesakes), c.limit, inspect.Name.String)...)
	if !a.Policy.IsZero() {
		s.fact("Policy", a.Policy.String())
	}
	if !a.Binding.IsZero() {
		s.fact("Binding", a.Binding.String()+placed(a.Standing, c.limit))
	}
	s.fact("Waits for", a.WaitsFor)
	s.fact("Rivals", describe(a.Rivals, len(a.Rivals), c.limit, func(r inspect.Rival) string { return r.Policy.String() + ": " + r.Lost })...)
	s.fact("Near misses", describe(a.NearMisses, 0, cmp.Or(min(c.limit, mostMisses), len(a.NearMisses)), missLine)...)
	if a.NearMissesPartial && a.Exists && a.State != core.Bound {
		s.fact("Note", "not every policy was looked at for near misses")
	}
	s.fact("Needs", describe(a.Needs, len(a.Needs), c.limit, needLine)...)
	s.fact("Required by", describe(a.RequiredBy, a.Requirers, c.limit, inspect.Name.String)...)
	printClaims(s, a)
	printTargets(s, a)
	printMember(s, a)
	c.printDelivery(s, a.Delivery)
	s.fact("Unwritten", describe(a.Unwritten, 0, 0, inspect.Step.String)...)
	if a.LastError != nil {
		s.fact("Last error", a.LastError.Error)
	}
	printOrigin(s, a.Origin)
	if c.present(c.at) && c.engine.Status().Paused {
		s.fact("Note", "Swell is paused: "+paused, c.engine.Status().Rival)
	}
	s.fact("Note", modeNotes[a.Mode])
	if a.Unready != "" {
		s.fact("Note", "its partition is not up to date: "+a.Unready)
	}
	if facts.Len() > 0 {
		fmt.Fprint(c.out, "\n", facts.String())
	}
}

func placed(s inspect.Standing, limit int) string {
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

func missLine(m inspect.Miss) string { return m.Policy.String() + ": " + m.Why }

func needLine(n inspect.Need) string {
	name, missing := n.Object.String(), ", which does not exist"
	if n.Object.Name == "" {
		name, missing = fmt.Sprintf("each %s with the labels {%s}", n.Object.Kind, n.Labels), ", of which there is none"
	}
	if n.Missing {
		return name + missing
	}
	return name
}

func printClaims(s sheet, a answer) {
	if a.Holds == nil {
		return
	}
	s.fact("Priority", number(a.Priority))
	s.fact("Problems", a.Flaws...)
	s.fact("Holds", append([]string{count(*a.Holds, "template")}, describe(a.Held, *a.Holds, 0, func(r related) string {
		if r.State == core.Bound {
			return r.Object.String()
		}
		return fmt.Sprintf("%v is %s: %s", r.Object, r.State, r.Reason)
	})...)...)
	passed := describe(a.PassedOver, 0, 0, func(r related) string { return r.Object.String() + ": " + r.Reason })
	if a.MorePassedOver {
		passed = append(passed, "and more (--limit)")
	}
	s.fact("Passes over", passed...)
}

func printOrigin(s sheet, o timeline.Origin) {
	if e := o.Cause; e != nil {
		const mostLines = 6
		lines := changeLines(e.Changes)
		s.fact("Cause", append([]string{fmt.Sprintf("%s (event %d, %s)", sentence(*e), e.Position, clock(e.Time))},
			describe(lines, len(lines), mostLines, func(line string) string { return "  " + line })...)...)
	}
	if d := o.Decision; d != nil {
		s.fact("Decision", append([]string{fmt.Sprintf("%s (decision %d, %s)", d.Summary, d.Decision, o.Outcome.Result)},
			describe(d.Steps, 0, 0, func(step inspect.Step) string { return "  " + step.String() })...)...)
	}
}
