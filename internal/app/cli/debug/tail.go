package debug

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/history"
)

type tailCommand struct {
	*session
	request query.TailRequest
	output  output
}

func tail(env Env) *cobra.Command {
	c := &tailCommand{}
	cmd := &cobra.Command{
		Use:   "tail [KIND | KIND/NAME]",
		Short: "Follow the log as it grows",
		Long: `Follow the log's events, decisions and outcomes as they come: all, or those of a kind,
a namespace or one object.

A template's bindings count as the template, and so do its work and what members say of it.
A copy's progress, and the statuses written to the hub, come only with --status.`,
		Example: `  swell tail -n shop
  swell tail deployments
  swell tail deploy/web -n shop --from 5m
  swell tail --cluster east --status`,
		Args: cobra.MaximumNArgs(2),
	}
	c.session = newSession(env, cmd, c.run)
	c.addNamespace(&c.request.Namespace, "only this `namespace` (default: all, and for an object: default)")
	c.addOutput(&c.output)
	cmd.Flags().StringSliceVar(&c.request.Kinds, "kind", nil, "only these `kinds`")
	c.addCluster(&c.request.Cluster, "only what is about this `member`")
	cmd.Flags().BoolVar(&c.request.Statuses, "status", false,
		"also show the copies' progress, and the statuses written to the hub")
	addMoment(cmd.Flags(), &c.request.From, "from", "begin in the past")
	c.completeFlag("kind", c.complete(c.kindNames))
	cmd.ValidArgsFunction = c.completeObject(&c.request.Namespace)
	return cmd
}

func (c *tailCommand) run(ctx context.Context, args []string) error {
	if strings.Contains(strings.Join(args, "/"), "/") {
		c.request.Object = new(objectRef(args, c.request.Namespace))
	} else {
		c.request.Kinds = append(args, c.request.Kinds...)
	}
	if err := c.open(); err != nil {
		return err
	}
	t, err := c.service.Tail(ctx, c.request)
	if err != nil {
		return err
	}
	if c.output == "" {
		c.printHeader()
	}
	if err := c.out.Flush(); err != nil {
		return err
	}
	err = t.Follow(ctx, func(e history.Entry) (err error) {
		if c.output == "" {
			c.printEntry(e, sentence(e))
		} else {
			err = stream(c.out, c.output, "Entry", e)
		}
		return cmp.Or(err, c.out.Flush())
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // An interrupt is how a tail ends.
	}
	return err
}
