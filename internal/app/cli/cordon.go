package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/swell-io/swell/internal/admin/membership"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/model/api"
)

func cordon(s *settings.Settings) *cobra.Command {
	return retaint(s, "cordoned", api.Cordoned, &cobra.Command{
		Use: "cordon CLUSTER", Short: "Keep new objects and new replicas away from a member",
		Long: "Keep new objects away from a member, and new replicas while another member takes them.\n" +
			"What it has stays, and is kept up to date.",
	})
}

func uncordon(s *settings.Settings) *cobra.Command {
	return retaint(s, "uncordoned", api.Uncordoned, &cobra.Command{
		Use: "uncordon CLUSTER", Short: "Undo cordon, and end a drain",
		Long: "Let a member take new objects and replicas again, and end its drain.\n" +
			"What has moved stays where it is. A WorkloadRebalancer places it afresh.",
	})
}

// retaint makes a command edit a member's taints. Done says what the member is afterwards.
func retaint(
	s *settings.Settings, done string, edit func([]corev1.Taint) []corev1.Taint, cmd *cobra.Command,
) *cobra.Command {
	var dryRun bool
	cmd.Args, cmd.ValidArgsFunction = cobra.ExactArgs(1), cobra.NoFileCompletions
	onRegistry(s, cmd, func(r *membership.Registry, args []string) error {
		set, outcome := r.SetTaints, "is "+done
		if dryRun {
			set, outcome = r.WouldSetTaints, "would be "+done
		}
		changed, err := set(cmd.Context(), args[0], edit)
		if err != nil {
			return err
		}
		if !changed {
			outcome = "is " + done + " already"
		}
		fmt.Fprintln(cmd.OutOrStdout(), args[0], outcome)
		return nil
	})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would change")
	return cmd
}
