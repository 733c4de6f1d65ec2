package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/admin/install"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/kube"
)

func installCRDs(s *settings.Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use: "install", Short: "Create Swell's CRDs where the hub has none", Args: cobra.NoArgs,
		Long: "Create the CRDs that the hub lacks, and upgrade those that Swell created. Karmada's are never changed.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := kube.LoadConfig(s.Kubeconfig, s.Context)
			if err != nil {
				return err
			}
			// Try discovery first, since its errors say best why a hub cannot be used.
			hub, err := kube.New(config, kube.Limits{})
			if err != nil {
				return err
			}
			if _, err := hub.Discover(cmd.Context()); err != nil {
				return err
			}
			results, err := install.CRDs(cmd.Context(), config)
			for _, r := range results {
				fmt.Fprintln(cmd.OutOrStdout(), r.Name, r.Action)
			}
			return err
		},
	}
	s.HubFlags(cmd.Flags())
	return cmd
}
