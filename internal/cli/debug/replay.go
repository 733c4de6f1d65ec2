package debug

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/fielddiff"
	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/replay"
	"github.com/swell-io/swell/internal/timeline"
)

type replayCommand struct {
	*session
	namespace string
	kindNames []string
	window    window
	verify    bool
	statuses  bool
	output    output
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
	c.addNamespace(&c.namespace, "only decisions about this `namespace`")
	c.addOutput(&c.output)
	c.window.add(cmd.Flags())
	cmd.Flags().StringSliceVar(&c.kindNames, "kind", nil, "only decisions about these `kinds`")
	cmd.Flags().BoolVar(&c.verify, "verify", false, "compare with the recorded decisions")
	cmd.Flags().BoolVar(&c.statuses, "status", false, "also print the statuses to write; --verify compares them anyway")
	c.completeFlag("kind", c.complete(kindNames))
	return cmd
}

func (c *replayCommand) run(ctx context.Context, _ []string) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	w, err := c.window.resolve(ctx, c.log)
	if err != nil {
		return err
	}
	focus := replay.Focus{Namespace: c.namespace, Statuses: c.statuses}
	if c.kindNames != nil {
		k, err := c.kinds(ctx)
		if err != nil {
			return err
		}
		if focus.Kinds, err = k.findAll(c.kindNames); err != nil {
			return err
		}
	}
	c.noteTrimmed()
	if c.verify {
		return c.compare(ctx, w, focus)
	}

	if c.output == "" {
		c.printHeader()
	}
	decisions := 0
	events, err := c.log.Decide(ctx, w, focus, func(r replay.Result) error {
		if r.Decision != nil {
			decisions++
		}
		v := verdictOf(r, c.output != "")
		if c.output != "" {
			return stream(c.out, c.output, "Verdict", v)
		}
		c.printEntry(timeline.Entry{Time: v.Time, Position: v.Position, Steps: v.Steps}, v.String())
		return nil
	})
	if err == nil {
		c.note("Replayed %s into %s.", count(events, "event"), count(decisions, "decision"))
	}
	return err
}

// A verdict is one result of a replay, as it is printed.
type verdict struct {
	Time     time.Time    `json:"time"`
	Position uint64       `json:"position"`
	Object   inspect.Name `json:"object"`
	// Cluster is set for a work. State and Reason are then the copy's.
	Cluster string         `json:"cluster,omitzero"`
	State   core.State     `json:"state"`
	Reason  string         `json:"reason"`
	Steps   []inspect.Step `json:"steps,omitempty"`
}

func verdictOf(r replay.Result, bodies bool) verdict {
	return verdict{r.Time.UTC(), r.Position, inspect.NameOf(r.Key), r.Cluster, r.State, r.Reason, inspect.Steps(r.Decision, bodies)}
}

func (v verdict) String() string {
	subject := v.Object.String()
	if v.Cluster != "" {
		subject += " in " + v.Cluster
	}
	return subject + " " + is(v.State) + ": " + v.Reason
}

type verification struct {
	Events    int         `json:"events"`
	Agreed    int         `json:"agreed"`
	Differing int         `json:"differing"`
	Skipped   []skipped   `json:"skipped,omitempty"`
	First     *difference `json:"first,omitzero"`
}

type skipped struct {
	Count int           `json:"count"`
	Why   replay.Excuse `json:"why"`
}

type difference struct {
	Recorded timeline.Entry `json:"recorded"`
	Replayed verdict        `json:"replayed"`
	// Changes lead from the recorded decision to the replayed one, if there is one.
	Changes []fielddiff.Change `json:"changes,omitempty"`
}

func (c *replayCommand) compare(ctx context.Context, w replay.Window, focus replay.Focus) error {
	result, err := c.log.Verify(ctx, w, focus)
	if err != nil {
		return err
	}
	v := verification{Events: result.Events, Agreed: result.Agreed, Differing: result.Differing}
	for _, why := range slices.Sorted(maps.Keys(result.Skipped)) {
		v.Skipped = append(v.Skipped, skipped{result.Skipped[why], why})
	}
	if first := result.First; first != nil {
		v.First = &difference{Recorded: timeline.OfDecision(first.Recorded), Replayed: verdictOf(first.Replayed, true)}
		if v.First.Changes, err = first.Changes(); err != nil {
			return err
		}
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

func (c *replayCommand) print(v verification) {
	if d := v.First; d != nil {
		c.printf("Decision %v on %v, made at position %v, differs.\n\n", d.Recorded.Decision, d.Recorded.Object, d.Recorded.Position)
		s, indented := sheet{c.out}, func(step inspect.Step) string { return "  " + step.String() }
		s.fact("Recorded", append([]string{d.Recorded.Summary}, describe(d.Recorded.Steps, 0, 0, indented)...)...)
		if s.fact("Replayed", append([]string{d.Replayed.Reason}, describe(d.Replayed.Steps, 0, 0, indented)...)...); d.Replayed.Steps == nil {
			s.fact("", "  nothing to write")
		}
		s.fact("Difference", changeLines(d.Changes)...)
		c.printf("\n")
	}
	c.printf("Replayed %s and verified %s: %d the same, %d different.\n", count(v.Events, "event"), count(v.Agreed+v.Differing, "decision"), v.Agreed, v.Differing)
	for _, s := range v.Skipped {
		c.printf("Skipped %s: %s.\n", count(s.Count, "decision"), s.Why)
	}
}
