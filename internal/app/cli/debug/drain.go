package debug

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/plan"
)

type drainCommand struct {
	*session
	dryRun  bool
	timeout time.Duration
}

func drain(env Env) *cobra.Command {
	c := &drainCommand{}
	cmd := &cobra.Command{
		Use: "drain CLUSTER", Short: "Move what can move off a member, with no gap in ready replicas",
		Long: `Cordon a member, and move off it what can move. Each old copy goes once its replacement is healthy.
What is meant for every cluster stays. What cannot move stays too: it is listed, and the command fails.

The drain goes on if the command is stopped. Run it again to follow, or end it with swell uncordon.
It writes to the hub, and asks the engine how far the drain has come.`,
		Example: `  swell drain east --dry-run
  swell drain east --timeout 30m`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	c.session = newSession(env, cmd, c.run)
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "only show what would move and what would stay")
	cmd.Flags().DurationVar(&c.timeout, "timeout", 0, "how long to wait; 0 for no limit")
	return cmd
}

func (c *drainCommand) run(ctx context.Context, args []string) error {
	cluster := args[0]
	if err := c.open(); err != nil {
		return err
	}
	if c.dryRun {
		p, err := c.service.Plan(ctx, query.PlanRequest{Drain: cluster})
		if err == nil {
			c.printPlan(p)
		}
		return err
	}
	// An engine that cannot be asked about the member should show before anything is written.
	if _, err := c.look(ctx, cluster); err != nil {
		return err
	}
	if err := c.env.Drain(c.cmd, cluster); err != nil {
		return err
	}
	c.printf("%s is cordoned, and is being drained\n", cluster)
	last, err := c.follow(ctx, cluster)
	c.printLeft(cluster+" keeps", last.left)
	switch stuck := last.phases[failover.Stuck] + last.phases[failover.Due]; {
	case err != nil:
		return err
	case stuck > 0:
		return fmt.Errorf("%s could not be moved off %s", count(stuck, "object"), cluster)
	}
	c.printf("\n%s is drained\n", cluster)
	return nil
}

// progress is how a drain stands.
type progress struct {
	left   []plan.Left
	phases map[failover.Phase]int
	// unseen counts the copies whose partitions have yet to see the drain.
	unseen int
}

func (p progress) String() string {
	return fmt.Sprintf("%d moving, %d cannot move, %d meant to stay",
		p.phases[failover.Moving]+p.unseen, p.phases[failover.Stuck]+p.phases[failover.Due], p.phases[failover.Staying])
}

func (c *drainCommand) look(ctx context.Context, cluster string) (progress, error) {
	p := progress{phases: map[failover.Phase]int{}}
	list, err := c.service.List(ctx, query.ListRequest{Set: inspect.Work, AllNamespaces: true, Cluster: cluster})
	if err != nil {
		return p, err
	}
	for _, item := range list.Items {
		if note := item.Copy.Eviction; note == nil {
			p.unseen++
		} else {
			p.left = append(p.left, plan.Left{Object: item.Object, Note: *note})
			p.phases[note.Phase]++
		}
	}
	if list.Incomplete != nil {
		return p, incomplete(list.Incomplete)
	}
	return p, nil
}

// follow returns once nothing has been moving for two looks in a row, since one look is no snapshot of all partitions.
func (c *drainCommand) follow(ctx context.Context, cluster string) (last progress, _ error) {
	began, shown := time.Now(), ""
	for quiet := 0; quiet < 2; {
		asked := time.Now()
		p, err := c.look(ctx, cluster)
		line := fmt.Sprintf("%s: %v", cluster, p)
		switch {
		case ctx.Err() != nil:
			return progress{}, errors.New("interrupted: the drain goes on until `swell uncordon " + cluster + "`")
		case err != nil:
			line, quiet = "the engine cannot be asked: "+err.Error(), 0
		case p.unseen+p.phases[failover.Moving] > 0:
			last, quiet = p, 0
		default:
			last, quiet = p, quiet+1
		}
		if line != shown {
			c.printf("%s\n", line)
			shown = line
		}
		if err := c.out.Flush(); err != nil {
			return last, err
		}
		if quiet == 0 && c.timeout > 0 && time.Since(began) > c.timeout {
			return last, fmt.Errorf("%s is not drained after %v: the drain goes on", cluster, c.timeout)
		}
		// The engine should spend its time on the drain, and not on these questions.
		backoff.Sleep(ctx, max(time.Second, 4*time.Since(asked)))
	}
	return last, nil
}
