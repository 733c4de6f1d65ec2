package cli

import (
	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring"
)

func up(s *settings.Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use: "up", Short: "Run the bridge, the matcher and the binder in one process", Args: cobra.NoArgs,
		Long: `Run the bridge, the matcher and the binder in one process, on an embedded NATS unless
--nats-url names another.
With --deliver it also runs the courier, and objects arrive in the clusters that ` + "`swell join`" + ` has added.
With --shadow it writes nothing, and can follow a hub on which Karmada is at work.

Each setting comes from its flag, from a variable such as SWELL_DATA_DIR, or from --config, in that order.`,
		Example: "  swell up --kubeconfig hub.yaml --data-dir ./data",
		RunE:    func(cmd *cobra.Command, _ []string) error { return wiring.Up(cmd.Context(), s) },
	}
	cmd.Flags().SortFlags = false
	s.AllFlags(cmd.Flags())
	return cmd
}
