package debug

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/history"
)

type replayCommand struct {
	*session
	request query.ReplayRequest
	verify  bool
	output  output
}

func replayLog(env Env) *cobra.Command {
	c := &replayCommand{}
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Run the log through the core again, and print or verify the decisions",
		Long: `Run the log through the core into scratch indexes, and print what it decides after each event:
writes to the hub and, where Swell delivers, work for members.
It writes to neither the hub nor the log. The settings that affect decisions are in the log.

With --verify, decide again at each recorded decision's position and compare. The first that differs
is shown, and the exit status is 1. That also tests a new release against a production log.`,
		Example: `  swell replay -n shop --kind deploy --from 1h
  swell replay --verify --log bug.zip`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	c.session = newSession(env, cmd, c.run)
	c.allowFile()
	c.addNamespace(&c.request.Namespace, "only decisions about this `namespace`")
	c.addOutput(&c.output)
	addWindow(cmd.Flags(), &c.request.Window)
	cmd.Flags().StringSliceVar(&c.request.Kinds, "kind", nil, "only decisions about these `kinds`")
	cmd.Flags().BoolVar(&c.verify, "verify", false, "compare with the recorded decisions")
	cmd.Flags().BoolVar(&c.request.Statuses, "status", false,
		"also print the statuses to write; --verify compares them anyway")
	c.completeFlag("kind", c.complete(c.kindNames))
	return cmd
}

func (c *replayCommand) run(ctx context.Context, _ []string) error {
	if err := c.open(); err != nil {
		return err
	}
	if c.verify {
		return c.compare(ctx)
	}
	c.request.Bodies = c.output != ""
	replay, err := c.service.Replay(ctx, c.request)
	if err != nil {
		return err
	}
	if c.output == "" {
		c.printHeader()
	}
	counts, err := replay.Run(ctx, func(v query.Verdict) error {
		if c.output != "" {
			return stream(c.out, c.output, "Verdict", v)
		}
		c.printEntry(history.Entry{Time: v.Time, Position: v.Position, Steps: v.Steps}, verdictLine(v))
		return nil
	})
	if err == nil {
		c.note("Replayed %s into %s.", count(counts.Events, "event"), count(counts.Decisions, "decision"))
	}
	return err
}

func verdictLine(v query.Verdict) string {
	subject := v.Object.String()
	if v.Cluster != "" {
		subject += " in " + v.Cluster
	}
	return subject + " " + is(v.State) + ": " + v.Reason
}

func (c *replayCommand) compare(ctx context.Context) error {
	v, err := c.service.Verify(ctx, c.request)
	if err != nil {
		return err
	}
	if c.output == "" {
		c.print(v)
	} else if err := emit(c.out, c.output, "Verification", v); err != nil {
		return err
	}
	if v.First != nil {
		return exitError{code: 1}
	}
	return nil
}

func (c *replayCommand) print(v *query.Verification) {
	if d := v.First; d != nil {
		c.printf("Decision %v on %v, made at position %v, differs.\n\n",
			d.Recorded.Decision, d.Recorded.Object, d.Recorded.Position)
		s := sheet{c.out}
		s.fact("Recorded", withSteps(d.Recorded.Summary, d.Recorded.Steps)...)
		s.fact("Replayed", withSteps(d.Replayed.Reason, d.Replayed.Steps)...)
		if d.Replayed.Steps == nil {
			s.fact("", "  nothing to write")
		}
		s.fact("Difference", changeLines(d.Changes)...)
		c.printf("\n")
	}
	c.printf("Replayed %s and verified %s: %d the same, %d different.\n",
		count(v.Events, "event"), count(v.Agreed+v.Differing, "decision"), v.Agreed, v.Differing)
	for _, s := range v.Skipped {
		c.printf("Skipped %s: %s.\n", count(s.Count, "decision"), s.Why)
	}
}
