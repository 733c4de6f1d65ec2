package debug

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/timeline"
)

type historyCommand struct {
	*session
	namespace string
	cluster   string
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

The changes of its binding are included, and those of the policies that held or moved it. Where Swell
delivers, so are the work for each member, what the member answered, and the changes of clusters and overrides
behind that work. A copy's progress and the statuses that follow it are left out: swell tail --status has them.`,
		Example: `  swell history deploy/web -n shop
  swell history deploy/web -n shop --cluster east
  swell history pp/web -n shop --from 1h`,
		Args: cobra.MaximumNArgs(2),
	}
	c.session = newSession(env, cmd, c.run)
	c.allowFile()
	c.addNamespace(&c.namespace, "the object's `namespace` (default: default)")
	c.addOutput(&c.output)
	c.addCluster(&c.cluster, "leave out every `member` but this one")
	c.window.add(cmd.Flags())
	cmd.Flags().IntVar(&c.limit, "limit", 200, "the most of the object's own events, and of members' reports, to show: the newest; 0 for all")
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
	h, err := timeline.NewReader(c.log, client, about).History(ctx, timeline.Scope{From: w.From, Limit: c.limit, Cluster: c.cluster})
	if err != nil {
		return err
	}
	if len(h.Entries)+h.Earlier == 0 && !c.window.until.set() {
		return unheardOf(ctx, client, about)
	}
	// A member that has left still has its history.
	if c.cluster != "" && !slices.ContainsFunc(h.Entries, func(e timeline.Entry) bool { return e.Cluster == c.cluster }) {
		if err := c.checkCluster(ctx, client, c.cluster); err != nil {
			return err
		}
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
	if h.EarlierReports > 0 {
		c.note("Left out: %s of members from before (--cluster keeps one member's).", count(h.EarlierReports, "report"))
	}
	c.printHeader()
	for _, f := range folded(h.Entries) {
		c.printFold(f)
	}
	return nil
}

func unheardOf(ctx context.Context, client *inspect.Client, about *inspect.Explanation) error {
	if misses, _ := client.Misses(ctx, about); len(misses.Namesakes) > 0 {
		return fmt.Errorf("the log holds nothing about %v: did you mean -n %s?", about.Object, misses.Namesakes[0].Namespace)
	}
	return fmt.Errorf("the log holds nothing about %v: %s", about.Object, about.Reason)
}
