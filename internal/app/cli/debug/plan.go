package debug

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/skip"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/manifest"
	"github.com/swell-io/swell/internal/query/plan"
)

type planCommand struct {
	*session
	paths, base                            []string
	recursive, offline, deleting, exitCode bool
	namespace, skippedAPIs                 string
	at                                     query.Moment
	output                                 output
}

func planFiles(env Env) *cobra.Command {
	c := &planCommand{}
	cmd := &cobra.Command{
		Use:   "plan -f FILE|DIR|-",
		Short: "Show what applying or deleting manifests would do",
		Long: `Show what applying or deleting manifests would do: which templates are claimed, moved, released
or left waiting, and how each binding changes; where Swell delivers, also what changes in each member.
Nothing is written anywhere.

It plans against the engine, or an export. With --offline it needs nothing at all: the hub is taken to be
empty, or to hold --base, and CRDs among the files give their kinds' scope. The settings that affect
decisions are then taken from the flags, and otherwise from the log. Clusters among the files are the
members, and turn --deliver on.`,
		Example: `  swell plan -f policy.yaml
  swell plan -f policy.yaml --delete
  swell plan --offline --base main/manifests -f manifests -R --exit-code`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	c.session = newSession(env, cmd, c.run)
	c.allowFile()
	c.addNamespace(&c.namespace, "the `namespace` of objects that name none (default: default)")
	c.addOutput(&c.output)
	f := cmd.Flags()
	f.StringSliceVarP(&c.paths, "filename", "f", nil, "`files` or folders of manifests, or - for standard input")
	f.StringSliceVar(&c.base, "base", nil, "`files` or folders of manifests to take as applied already")
	f.BoolVarP(&c.recursive, "recursive", "R", false, "read folders within folders too")
	f.BoolVar(&c.offline, "offline", false, "use no engine and no log")
	f.BoolVar(&c.deleting, "delete", false, "plan the objects' deletion")
	f.BoolVar(&c.exitCode, "exit-code", false,
		"exit with 1 if a claim, a binding or a copy would change, and with 2 on an error")
	addMoment(f, &c.at, "at", "plan against the past")
	decisions := pflag.NewFlagSet("", pflag.ContinueOnError)
	env.DecisionFlags(decisions)
	decisions.StringVar(&c.skippedAPIs, "skipped-propagating-apis", "",
		"`kinds` that are never propagated, as for swell up")
	decisions.VisitAll(func(flag *pflag.Flag) { flag.Usage = offlineOnly + flag.Usage })
	f.AddFlagSet(decisions)
	for _, name := range []string{"filename", "base"} {
		_ = cmd.MarkFlagFilename(name, "yaml", "yml", "json") // The flags were just defined.
	}
	return cmd
}

func (c *planCommand) run(ctx context.Context, _ []string) error {
	p, err := c.plan(ctx)
	if err == nil && c.output != "" {
		err = emit(c.out, c.output, "Plan", p)
	} else if err == nil {
		c.print(p)
	}
	switch {
	case c.exitCode && err != nil:
		return exitError{2, err}
	case c.exitCode && p.Changes():
		return exitError{code: 1}
	}
	return err
}

func (c *planCommand) check() error {
	switch {
	case len(c.paths) == 0:
		return errors.New("name the manifests: swell plan -f FILE, -f DIR or -f -")
	case c.offline && (c.file != "" || !c.at.IsZero()):
		return errors.New("--offline reads no log, so it takes neither --log nor --at")
	case c.offline && c.deleting && c.base == nil:
		return errors.New("offline there is nothing to delete: give --base the manifests that the hub holds")
	}
	return nil
}

func (c *planCommand) plan(ctx context.Context) (*plan.Plan, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	// Report a bad file before starting a long replay.
	manifests, err := manifest.Read(c.paths, c.recursive, c.cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	base, err := manifest.Read(c.base, c.recursive, c.cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	skipped, err := skip.Parse(c.skippedAPIs)
	if err != nil {
		return nil, fmt.Errorf("--skipped-propagating-apis: %w", err)
	}
	request := query.PlanRequest{
		Manifests: manifests, Delete: c.deleting, Base: base, Namespace: c.namespace, Skips: skipped.Skips, At: c.at,
	}
	if c.offline {
		return c.planOffline(ctx, request)
	}
	if err := c.open(); err != nil {
		return nil, fmt.Errorf("%w (--offline plans without a log)", err)
	}
	c.noteIgnored()
	return c.service.Plan(ctx, request)
}

// planOffline takes the settings from the flags. A Cluster among the manifests implies --deliver.
func (c *planCommand) planOffline(ctx context.Context, request query.PlanRequest) (*plan.Plan, error) {
	fromFlags, err := c.env.Settings(c.cmd)
	if err != nil {
		return nil, err
	}
	isCluster := func(m manifest.Manifest) bool { return m.GVK.GroupKind() == api.Cluster }
	hasCluster := slices.ContainsFunc(slices.Concat(request.Base, request.Manifests), isCluster)
	if hasCluster && !c.cmd.Flags().Changed("deliver") {
		fromFlags.Deliver = true
	}
	return query.PlanOffline(ctx, fromFlags, request)
}

// noteIgnored names the flags that only apply offline.
// They are no error, since a config file that serves the engine sets the same flags.
func (c *planCommand) noteIgnored() {
	var ignored []string
	c.cmd.Flags().Visit(func(f *pflag.Flag) {
		if strings.HasPrefix(f.Usage, offlineOnly) {
			ignored = append(ignored, "--"+f.Name)
		}
	})
	if ignored != nil {
		c.note("The log's own settings count, and not %s.", strings.Join(ignored, " or "))
	}
}

const offlineOnly = "with --offline: "

var signs = map[plan.Action]string{
	plan.Claimed: "+", plan.Attached: "+", plan.Moved: "~", plan.Updated: "~", plan.Delivered: "~",
	plan.Released: "-", plan.Detached: "-", plan.Deleted: "-", plan.Unchanged: " ",
}

func (c *planCommand) print(p *plan.Plan) {
	actions, states, verbs := map[plan.Action]int{}, map[inspect.State]int{}, map[plan.Verb]int{}
	for _, t := range p.Templates {
		actions[t.Action]++
		states[t.State]++
		c.printf("%s %v %s: %s\n", signs[t.Action], t.Object, outcomeOf(t), t.Reason)
		for _, m := range t.NearMisses {
			c.printf("    near miss: %s\n", missLine(m))
		}
		if b := t.Binding; b != nil && b.Verb == "update" && b.Changes == nil {
			c.printf("    %s %v (%s)\n", b.Verb, b.Object, refreshed(t))
		} else if b != nil {
			c.printf("    %s %v\n", b.Verb, b.Object)
			for _, line := range changeLines(b.Changes) {
				c.printf("      %s\n", line)
			}
		}
		c.printCopies(t.Copies)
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
		c.printf("\n")
	}
	c.printf("Plan: %s.\n", strings.Join(summary, ", "))
	summary = nil
	for _, verb := range plan.Verbs {
		if n := verbs[verb]; n > 0 {
			summary = append(summary, fmt.Sprintf("%d to %s", n, verb))
		}
	}
	if summary != nil {
		c.printf("In members: %s.\n", strings.Join(summary, ", "))
	}
	for _, warning := range p.Warnings {
		c.note("Warning: %s.", warning)
	}
}

// printCopies groups the members in which the same happens.
func (c *planCommand) printCopies(copies []plan.Copy) {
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
		c.printf("    %s\n", strings.TrimSuffix(text+": "+first.Reason, ": "))
		lines := changeLines(slices.Concat(first.Changes, first.Overridden))
		if first.Overridden != nil {
			c.printf("      its overrides change the template:\n")
		} else if lines == nil && len(first.Variables) > 0 {
			lines = []string{"with " + first.VariableList()}
		}
		for _, line := range lines {
			c.printf("      %s\n", line)
		}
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
