package debug

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/replay"
	"github.com/swell-io/swell/internal/timeline"
)

type tailCommand struct {
	*session
	namespace string
	kindNames []string
	cluster   string
	statuses  bool
	from      moment
	output    output
}

func tail(env Env) *cobra.Command {
	c := &tailCommand{}
	cmd := &cobra.Command{
		Use:   "tail [KIND | KIND/NAME]",
		Short: "Follow the log as it grows",
		Long: `Follow the log's events, decisions and outcomes as they come: all, or those of a kind, a namespace or one object.

A template's bindings count as the template, and so do its work and what members say of it.
A copy's progress, and the statuses written to the hub, come only with --status.`,
		Example: `  swell tail -n shop
  swell tail deployments
  swell tail deploy/web -n shop --from 5m
  swell tail --cluster east --status`,
		Args: cobra.MaximumNArgs(2),
	}
	c.session = newSession(env, cmd, c.run)
	c.addNamespace(&c.namespace, "only this `namespace` (default: all, and for an object: default)")
	c.addOutput(&c.output)
	cmd.Flags().StringSliceVar(&c.kindNames, "kind", nil, "only these `kinds`")
	c.addCluster(&c.cluster, "only what is about this `member`")
	cmd.Flags().BoolVar(&c.statuses, "status", false, "also show the copies' progress, and the statuses written to the hub")
	c.from.add(cmd.Flags(), "from", "begin in the past")
	c.completeFlag("kind", c.complete(kindNames))
	cmd.ValidArgsFunction = c.completeObject(&c.namespace)
	return cmd
}

func (c *tailCommand) run(ctx context.Context, args []string) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	t := timeline.Tail{Index: c.matchers(), Cluster: c.cluster, Statuses: c.statuses}
	if c.cluster != "" {
		// It may be about to join.
		if err := c.checkCluster(ctx, t.Index, c.cluster); errors.Is(err, errNoDelivery) {
			return err
		} else if err != nil {
			c.note("Note: %v.", err)
		}
	}
	if err := c.start(ctx, &t); err != nil {
		return err
	}
	if err := c.focus(ctx, &t, args); err != nil {
		return err
	}
	if c.output == "" {
		c.printHeader()
	}
	if err := c.out.Flush(); err != nil {
		return err
	}
	err := t.Follow(ctx, c.engine, func(e timeline.Entry) (err error) {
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

// start sets the places after which both streams are followed.
func (c *tailCommand) start(ctx context.Context, t *timeline.Tail) error {
	from, err := c.from.from(ctx, c.log)
	if err != nil {
		return err
	}
	if !c.from.set() || from > c.log.Held.Last {
		span, err := c.log.DecisionSpan(ctx)
		t.Position, t.Sequence = c.log.Held.Last, span.Last
		return err
	}
	first, err := c.log.Event(ctx, max(from, c.log.Start))
	if err == nil {
		t.Position = first.Position - 1
		t.Sequence, err = c.engine.SequenceAt(ctx, first.Time)
	}
	return err
}

func (c *tailCommand) focus(ctx context.Context, t *timeline.Tail, args []string) error {
	focus := replay.Focus{Namespace: c.namespace}
	t.Picks = focus.Picks
	if c.namespace != "" {
		t.Filter = eventlog.OfShard(c.log.Layout.Shard(c.namespace))
	}
	if len(args)+len(c.kindNames) == 0 {
		return nil
	}
	k, err := c.kinds(ctx)
	if err != nil {
		return err
	}
	if !strings.Contains(strings.Join(args, "/"), "/") {
		focus.Kinds, err = k.findAll(append(args, c.kindNames...))
		t.Picks = focus.Picks
		return err
	}
	if c.kindNames != nil {
		return errors.New("give an object or --kind, not both")
	}
	key, err := k.object(args, c.home(c.namespace))
	if err != nil {
		return err
	}
	t.Filter, t.Picks = eventlog.OfShard(c.log.Layout.Shard(key.Namespace)), func(other object.Key) bool { return other == key }
	if key.Kind == api.Cluster {
		t.Filter = eventlog.OfPartition(c.log.Layout.Of("")) // Surveys are in no shard.
	}
	return nil
}
