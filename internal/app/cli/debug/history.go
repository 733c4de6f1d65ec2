package debug

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/query"
)

type historyCommand struct {
	*session
	request query.HistoryRequest
	output  output
}

func showHistory(env Env) *cobra.Command {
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
	c.addNamespace(&c.request.Object.Namespace, "the object's `namespace` (default: default)")
	c.addOutput(&c.output)
	c.addCluster(&c.request.Cluster, "leave out every `member` but this one")
	addWindow(cmd.Flags(), &c.request.Window)
	cmd.Flags().IntVar(&c.request.Limit, "limit", 200,
		"the most of the object's own events, and of members' reports, to show: the newest; 0 for all")
	cmd.ValidArgsFunction = c.completeObject(&c.request.Object.Namespace)
	return cmd
}

func (c *historyCommand) run(ctx context.Context, args []string) error {
	c.request.Object = objectRef(args, c.request.Object.Namespace)
	if err := c.request.Validate(); err != nil {
		return err
	}
	if err := c.open(); err != nil {
		return err
	}
	h, err := c.service.History(ctx, c.request)
	if err != nil {
		return err
	}
	if c.output != "" {
		return emit(c.out, c.output, "History", h)
	}

	if h.LogStart != "" {
		c.note("%s", h.LogStart)
	}
	if h.Earlier > 0 {
		c.note("Left out: %s from before (--from, --limit, or trimmed from the log).", count(h.Earlier, "event"))
	}
	if h.EarlierReports > 0 {
		c.note("Left out: %s of members from before (--cluster keeps one member's).",
			count(h.EarlierReports, "report"))
	}
	c.printHeader()
	for _, f := range folded(h.Entries) {
		c.printFold(f)
	}
	return nil
}
