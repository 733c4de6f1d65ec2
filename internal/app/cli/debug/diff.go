package debug

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/inspect"
)

type diffCommand struct {
	*session
	request  query.DiffRequest
	causes   []string
	limit    int
	exitCode bool
	output   output
}

func diff(env Env) *cobra.Command {
	c := &diffCommand{}
	cmd := &cobra.Command{
		Use:   "diff",
		Short: "List the claims and bindings that Swell would change, by cause",
		Long: `List each claim and binding that Swell would have otherwise than the hub does, grouped by cause.
In shadow, that is where Swell and Karmada differ. After a takeover it is what waits for swell accept.
Objects that fail and bindings with a hashed name are always listed.

A binding of Karmada's that names an older resourceVersion of its template is unverified, mostly
since a status was written. Those are counted apart. It replays the log, and writes nothing.`,
		Example: `  swell diff
  swell diff --cause stale-claim -n shop --limit 0
  swell diff --exit-code -o json`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	c.session = newSession(env, cmd, c.run)
	c.allowFile()
	c.addNamespace(&c.request.Namespace, "only this `namespace`")
	c.addOutput(&c.output)
	f := cmd.Flags()
	f.StringSliceVar(&c.causes, "cause", nil, "only these `causes`")
	f.IntVar(&c.limit, "limit", 20, "the most objects to print for each cause; 0 for all, as with -o")
	f.BoolVar(&c.exitCode, "exit-code", false, "exit with 1 if anything is listed, and with 2 on an error")
	addMoment(f, &c.request.At, "at", "compare in the past")
	c.completeFlag("cause", cobra.FixedCompletions(CauseNames(core.Causes), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// CauseNames returns causes as users type them.
func CauseNames(causes []core.Cause) []string {
	names := make([]string, len(causes))
	for i, cause := range causes {
		names[i] = string(cause)
	}
	return names
}

// CheckCauses refuses a name that is none of the causes.
func CheckCauses(names []string, causes []core.Cause) error {
	for _, name := range names {
		if !slices.Contains(causes, core.Cause(name)) {
			return fmt.Errorf("--cause is %q, and takes one of %v", name, causes)
		}
	}
	return nil
}

func (c *diffCommand) run(ctx context.Context, _ []string) error {
	all, err := c.compare(ctx)
	if err == nil && c.output != "" {
		err = emit(c.out, c.output, "Diff", all)
	} else if err == nil {
		c.print(all)
	}
	switch {
	case c.exitCode && err != nil:
		return exitError{2, err}
	case c.exitCode && len(all.Differences) > 0:
		return exitError{code: 1}
	}
	return err
}

func (c *diffCommand) compare(ctx context.Context) (*inspect.Comparison, error) {
	if err := CheckCauses(c.causes, core.Causes); err != nil {
		return nil, err
	}
	for _, cause := range c.causes {
		c.request.Causes = append(c.request.Causes, core.Cause(cause))
	}
	if err := c.open(); err != nil {
		return nil, err
	}
	return c.service.Diff(ctx, c.request)
}

var modeNotes = map[inspect.Mode]string{
	inspect.ModeShadow:   "Swell is a shadow, and writes nothing.",
	inspect.ModeTakeover: "Swell is taking over from Karmada: what `swell diff` lists waits for `swell accept`.",
}

func (c *diffCommand) print(all *inspect.Comparison) {
	held := 0
	for _, cause := range core.Causes {
		group := slices.DeleteFunc(slices.Clone(all.Differences), func(d inspect.Difference) bool {
			return d.Cause != cause
		})
		if len(group) > 0 {
			c.printf("%s (%d): %s\n", cause, len(group), cause.Meaning())
		}
		for i, d := range group {
			if d.Held {
				held++
			}
			if c.limit <= 0 || i < c.limit {
				c.printDifference(d)
			}
		}
		if c.limit > 0 && len(group) > c.limit {
			c.printf("  and %d more (--limit 0 prints all)\n", len(group)-c.limit)
		}
		if len(group) > 0 {
			c.printf("\n")
		}
	}

	c.printf("%s among %s.\n", count(len(all.Differences), "difference"), count(all.Templates, "template"))
	if all.Unverified > 0 {
		c.printf("Unverified bindings, which get one refresh and are no difference: %d.\n", all.Unverified)
	}
	if all.Underway > 0 {
		c.printf("Edits that are on their way, and are not held back: %d.\n", all.Underway)
	}
	if all.Unanswered > 0 {
		c.printf("Not compared, as an interpreter webhook has yet to answer: %d.\n", all.Unanswered)
	}
	for _, kind := range all.Unreadable {
		c.printf("Not compared, as the hub will not list it: %s.\n", kind)
	}
	switch {
	case all.Mode == inspect.ModeShadow:
		c.printf("%s\n", modeNotes[all.Mode])
	case all.Mode == inspect.ModeTakeover && held > 0:
		c.printf("The takeover holds back %s until `swell accept`.\n", count(held, "change"))
	case all.Mode == inspect.ModeTakeover:
		c.printf("Nothing is held back now. `swell accept --all` ends the takeover.\n")
	}
}

func (c *diffCommand) printDifference(d inspect.Difference) {
	c.printf("  %v: %s\n", d.Object, d.Reason)
	for _, step := range d.Steps {
		c.printf("    %v\n", step)
	}
	if d.Steps == nil && d.Cause == core.HashedName {
		c.printf("    it has %v, which Karmada's detector would not keep up to date\n", d.Binding)
	}
}
