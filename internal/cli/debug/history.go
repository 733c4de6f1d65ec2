package debug

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/timeline"
)

type historyCommand struct {
	*session
	namespace string
	window    window
	limit     int
	output    output
}

func history(env Env) *cobra.Command {
	c := &historyCommand{}
	cmd := &cobra.Command{
		Use:   "history KIND/NAME",
		Short: "Show an object's events, decisions and outcomes in order",
		Long: `Show an object's events, decisions and outcomes in order, with what changed in each.

The changes of its binding are included, and those of the policies that held or moved it.`,
		Example: `  swell history deploy/web -n shop
  swell history pp/web -n shop --from 1h`,
		Args: cobra.MaximumNArgs(2),
	}
	c.session = newSession(env, cmd, c.run)
	c.allowFile()
	c.addNamespace(&c.namespace, "the object's `namespace` (default: default)")
	c.addOutput(&c.output)
	c.window.add(cmd.Flags())
	cmd.Flags().IntVar(&c.limit, "limit", 200, "the most of the object's own events to show, the newest; 0 for all")
	cmd.ValidArgsFunction = c.completeObject(&c.namespace)
	return cmd
}

func (c *historyCommand) run(ctx context.Context, args []string) error {
	if c.limit < 0 {
		return errors.New("--limit cannot be negative")
	}
	key, err := c.openFor(ctx, args, c.namespace)
	if err != nil {
		return err
	}
	w, err := c.window.resolve(ctx, c.log)
	if err != nil {
		return err
	}
	// The present index knows the past's positions too, so --until needs no replay.
	client, about, err := c.explain(ctx, key, moment{})
	if err != nil {
		return err
	}
	if c.window.until.set() {
		about.Position = min(about.Position, w.Until)
	}
	h, err := timeline.NewReader(c.log, client, about).History(ctx, w.From, c.limit)
	if err != nil {
		return err
	}
	if len(h.Entries)+h.Earlier == 0 && !c.window.until.set() {
		return unheardOf(ctx, client, about)
	}
	if c.output != "" {
		return emit(c.out, c.output, "History", struct {
			Object inspect.Name `json:"object"`
			*timeline.History
		}{about.Object, h})
	}

	c.noteTrimmed()
	if h.Earlier > 0 {
		c.note("Left out: %s from before (--from, --limit, or trimmed from the log).", count(h.Earlier, "event"))
	}
	c.printHeader()
	for _, e := range h.Entries {
		switch e.Type {
		case timeline.Decision:
			c.printEntry(e, fmt.Sprintf("decision %d: %s", e.Decision, e.Summary))
		case timeline.Outcome:
			c.printEntry(e, fmt.Sprintf("decision %d %s", e.Decision, outcome(e)))
		case timeline.Event:
			c.printEntry(e, sentence(e))
		}
	}
	return nil
}

func unheardOf(ctx context.Context, client *inspect.Client, about *inspect.Explanation) error {
	if misses, _ := client.Misses(ctx, about); len(misses.Namesakes) > 0 {
		return fmt.Errorf("the log holds nothing about %v: did you mean -n %s?", about.Object, misses.Namesakes[0].Namespace)
	}
	return fmt.Errorf("the log holds nothing about %v: %s", about.Object, about.Reason)
}
