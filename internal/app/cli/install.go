package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/admin/install"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/kube"
)

func installCRDs(s *settings.Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use: "install", Short: "Create Swell's CRDs where the hub has none", Args: cobra.NoArgs,
		Long: "Create the CRDs that the hub lacks, and upgrade those that Swell created. Karmada's are never changed.\n" +
			"On a hub without Karmada, also create the admission policy that enforces the deletion-protection label.",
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
			karmadas := func(r install.Result) bool { return r.Action == install.Kept || r.Action == install.Skipped }
			if err == nil && !slices.ContainsFunc(results, karmadas) {
				var more []install.Result
				more, err = install.Protection(cmd.Context(), config)
				results = append(results, more...)
			}
			for _, r := range results {
				fmt.Fprintln(cmd.OutOrStdout(), r.Name, r.Action)
			}
			return err
		},
	}
	s.HubFlags(cmd.Flags())
	return cmd
}
