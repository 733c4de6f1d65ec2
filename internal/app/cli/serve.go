package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/app/program"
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

// Bridge returns the command `swell-bridge`.
func Bridge() *cobra.Command {
	s := settings.New()
	return service(wiring.Bridge, "Log what the hub holds", s, s.HubFlags, s.ShadowFlags, s.DecisionFlags,
		s.BridgeFlags, s.RateFlags)
}

// Matcher returns the command `swell-matcher`.
func Matcher() *cobra.Command {
	s := settings.New()
	return service(wiring.Matcher, "Read the log and decide", s, s.DirFlags, s.MatcherFlags)
}

// Binder returns the command `swell-binder`.
func Binder() *cobra.Command {
	s := settings.New()
	return service(wiring.Binder, "Write decisions to the hub", s, s.HubFlags, s.ShadowFlags, s.BinderFlags,
		s.RateFlags)
}

// Courier returns the command `swell-courier`.
func Courier() *cobra.Command {
	s := settings.New()
	return service(wiring.Courier, "Deliver to member clusters, once the bridges have --deliver", s, s.HubFlags,
		s.CourierFlags, s.GatewayFlags, s.RateFlags)
}

func service(role wiring.Role, short string, s *settings.Settings, groups ...func(*pflag.FlagSet)) *cobra.Command {
	cmd := program.NewRoot("swell-"+string(role), short, s)
	cmd.Args, cmd.CompletionOptions.DisableDefaultCmd, cmd.Flags().SortFlags = cobra.NoArgs, true, false
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return wiring.Serve(cmd.Context(), s, role) }
	for _, define := range append(groups, s.NATSFlags, s.ShapeFlags, s.ServiceFlags) {
		define(cmd.Flags())
	}
	return cmd
}
