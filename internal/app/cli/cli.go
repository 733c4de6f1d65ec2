// Package cli holds the commands of the program swell.
package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/app/cli/debug"
	"github.com/swell-io/swell/internal/app/program"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// Swell returns the command `swell`.
func Swell() *cobra.Command {
	s := settings.New()
	root := program.NewRoot("swell", "Swell propagates Kubernetes objects by Karmada's policies, and says why", s)
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl swell"}
	}
	root.AddCommand(up(s), installCRDs(s), uninstall(s), accept(s), pause(s), resume(s), layout(s))
	root.AddCommand(members(s)...)
	root.AddCommand(rollout(s), inherit(s), wrapManifests(), examine(s))
	root.AddCommand(debug.Commands(debug.Env{
		Flags: func(f *pflag.FlagSet) {
			s.DirFlags(f)
			s.NATSFlags(f)
			s.HubFlags(f)
			s.ServerFlags(f)
		},
		Connect:       func(cmd *cobra.Command) (debug.Source, error) { return findSource(cmd, s) },
		DecisionFlags: s.DecisionFlags,
		Settings:      func(*cobra.Command) (*event.Settings, error) { return s.Decisions() },
		Drain: func(cmd *cobra.Command, cluster string) error {
			registry, err := openRegistry(cmd.Context(), s)
			if err == nil {
				_, err = registry.SetTaints(cmd.Context(), cluster, api.Drained)
			}
			return err
		},
	})...)
	return root
}
