package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring"
	"github.com/swell-io/swell/internal/infra/eventlog"
)

// onLog returns a command that acts on a running engine's log.
func onLog(
	s *settings.Settings, cmd *cobra.Command, act func(context.Context, *eventlog.Log) (string, error),
) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		log, detach, err := wiring.Attach(cmd.Context(), s)
		if err != nil {
			return err
		}
		defer detach()
		result, err := act(cmd.Context(), log)
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), result)
		}
		return err
	}
	s.DirFlags(cmd.Flags())
	s.NATSFlags(cmd.Flags())
	return cmd
}

func pause(s *settings.Settings) *cobra.Command {
	return onLog(s, &cobra.Command{
		Use: "pause", Short: "Stop all writing to the hub and the members, and go on observing",
		Long: "Stop all writing to the hub and the members until `swell resume`, across restarts. Once this returns, " +
			"no further write begins.",
	}, func(ctx context.Context, log *eventlog.Log) (string, error) {
		if err := log.Pause(ctx, true); err != nil {
			return "", err
		}
		select {
		case <-time.After(eventlog.PauseDelay):
			return "paused", nil
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	})
}

func resume(s *settings.Settings) *cobra.Command {
	return onLog(s, &cobra.Command{Use: "resume", Short: "Write to the hub again after a pause"},
		func(ctx context.Context, log *eventlog.Log) (string, error) { return "resumed", log.Pause(ctx, false) })
}

func layout(s *settings.Settings) *cobra.Command {
	var discard bool
	cmd := onLog(s, &cobra.Command{
		Use: "layout", Short: "Show or change the shard count and the dedicated kinds",
		Long: `Show how the log's work is divided or, given another --shard-count or --dedicated-kinds, change it.

A change starts a new log. The running services notice and list the hub again, which rewrites no
binding. The history is gone, so keep what you need of it with ` + "`swell export`.",
		Example: "  swell layout --shard-count 8 --dedicated-kinds Deployment.apps --discard-history",
	}, func(ctx context.Context, log *eventlog.Log) (string, error) {
		switch want := s.Log.Or(log.Shape); {
		case want.Equal(log.Shape):
			return "the log has " + log.Describe(), nil
		case !discard:
			return "", errors.New("changing from " + log.Describe() + ", to " + want.Describe() +
				", discards the log's history: add --discard-history")
		default:
			return "the log now has " + want.Describe(), log.Reshape(ctx, want)
		}
	})
	s.ShapeFlags(cmd.Flags())
	cmd.Flags().BoolVar(&discard, "discard-history", false, "agree that a change starts a new, empty log")
	return cmd
}
