package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/admin/membership"
	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/model/api"
)

func inherit(s *settings.Settings) *cobra.Command {
	var (
		from   string
		dryRun bool
	)
	cmd := &cobra.Command{
		Use: "inherit [CLUSTER...]", Short: "Make a former hub's copies this hub's own",
		Long: `Hand this hub the copies that a former hub left in these members, or in all. It is for a hub that was
rebuilt, as from Git, and so has a new ID. Swell then marks the copies anew in place, and updates and
deletes them like any other.

First stop the former hub's Swell, apply the templates and policies here, and join the members.
The command searches each member with the credentials that were joined. If it finds the copies of
several hubs, or of one whose templates are not here, it lists them and asks for --from.`,
		Example: "  swell inherit --dry-run\n  swell inherit",
		Args: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("from") {
				return api.CheckHubID(from)
			}
			return nil
		},
	}
	onRegistry(s, cmd, func(r *membership.Registry, args []string) error {
		former, found, err := r.FindInheritance(cmd.Context(), args, from)
		if err != nil {
			return err
		}
		for _, i := range found {
			if i.Due() && !dryRun {
				if err := r.Inherit(cmd.Context(), i.Cluster, former); err != nil {
					return fmt.Errorf("%s: %w", i.Cluster, err)
				}
			}
			fmt.Fprintln(cmd.OutOrStdout(), plaintext.Line(describeInheritance(i, former, dryRun)))
		}
		return nil
	})
	cmd.Flags().StringVar(&from, "from", "", "the former hub's `ID`, as in the label swell.io/hub on its copies")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show what would be inherited")
	return cmd
}

func describeInheritance(i membership.Inheritance, former string, dryRun bool) string {
	verb, counted := "inherited from", "copies"
	switch {
	case i.Recorded:
		verb, counted = "already inherited from", "copies not yet marked anew"
	case !i.Due():
		return fmt.Sprintf("%s has no copy of the hub %s", i.Cluster, former)
	case dryRun:
		verb = "would be inherited from"
	}
	line := fmt.Sprintf("%s %s the hub %s; %s: %d, of them without a template here: %d",
		i.Cluster, verb, former, counted, i.Copies, i.Orphans)
	if i.Unread != nil {
		line += fmt.Sprintf("; there may be more (%v)", i.Unread)
	}
	return line
}
