package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/app/cli/debug"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring"
)

// findSource finds what a reading command is to ask. It is the first of:
//
//	--server                                    that console
//	--data-dir or --nats-url                    that log
//	those three, by variable or config file     likewise
//	--kubeconfig or --context                   the console that the hub names; if none, the default data folder's log
//	none of these                               that log or, failing that, that console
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
	typed := func(name string) bool { return settings.Typed(cmd.Flags(), name) }
	switch {
	case s.Server.URL != "" && (typed("server") || !typed("data-dir") && !typed("nats-url")):
		return fromConsole()
	case given("data-dir"), given("nats-url"):
		return fromLog()
	case typed("kubeconfig"), typed("context"):
		// After any other error, the local log could be that of another hub than the user means.
		source, err := fromConsole()
		if !errors.Is(err, wiring.ErrNoConsole) {
			return source, err
		}
		return after(err, fromLog)
	}
	source, err := fromLog()
	if err != nil {
		return after(err, fromConsole)
	}
	return source, nil
}

// after tries a second source, and names both errors if that fails too.
func after(first error, second func() (debug.Source, error)) (debug.Source, error) {
	source, err := second()
	if err != nil {
		err = fmt.Errorf("%w; and %w", first, err)
	}
	return source, err
}
