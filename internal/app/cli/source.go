package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/app/cli/debug"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring"
)

// findSource finds what a reading command is to ask:
//
//	--server                      that console
//	--data-dir or --nats-url      that log
//	--kubeconfig or --context     the console that the hub names, or else the log in the default data folder
//	none of these                 the same two in the other order
func findSource(cmd *cobra.Command, s *settings.Settings) (debug.Source, error) {
	// Shell completion skips PersistentPreRunE, so the settings are loaded here too.
	if err := settings.Load(cmd.Flags()); err != nil {
		return debug.Source{}, err
	}
	fromLog := func() (source debug.Source, err error) {
		source.Log, source.Close, err = wiring.Attach(cmd.Context(), s)
		return source, err
	}
	fromConsole := func() (source debug.Source, err error) {
		source.Console, err = wiring.FindConsole(cmd.Context(), s)
		return source, err
	}
	given := cmd.Flags().Changed
	first, second := fromLog, fromConsole
	switch {
	case s.Server.URL != "":
		return fromConsole()
	case given("data-dir"), given("nats-url"):
		return fromLog()
	case given("kubeconfig"), given("context"):
		first, second = fromConsole, fromLog
	}
	source, firstErr := first()
	if firstErr == nil {
		return source, nil
	}
	source, err := second()
	if err != nil {
		err = fmt.Errorf("%w; and %w", firstErr, err)
	}
	return source, err
}
