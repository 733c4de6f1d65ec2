// Package program has what all of Swell's programs share: the root command, logging, traces, probes and the version.
package program

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/app/settings"
)

// NewRoot returns a program's command, which loads the settings before it or any subcommand runs.
func NewRoot(name, short string, s *settings.Settings) *cobra.Command {
	root := &cobra.Command{
		Use: name, Short: short, Version: describeVersion(), SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			setUpLogging(cmd.ErrOrStderr(), slog.LevelInfo, false)
			err := settings.Load(cmd.Flags())
			setUpLogging(cmd.ErrOrStderr(), s.LogLevel, s.LogJSON)
			// Only the commands that keep running have this flag.
			if stop, ok := cmd.Context().Value(stopTracingKey{}).(*func()); ok && err == nil &&
				cmd.Flags().Lookup("http-address") != nil {
				*stop, err = startTracing(cmd.Context(), name)
			}
			return err
		},
	}
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})
	settings.ConfigFlag(root.PersistentFlags())
	root.AddCommand(printVersion())
	return root
}

// stopTracingKey finds, in a command's context, the function that Run calls at the end. Cobra's own hook is not called
// after an error.
type stopTracingKey struct{}

// Run executes a program's command and returns its exit status. A second signal ends it at once.
func Run(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	stopTracing := func() {}
	err := root.ExecuteContext(context.WithValue(ctx, stopTracingKey{}, &stopTracing))
	stopTracing()
	if err == nil {
		return 0
	}
	// An error may quote users' text, and must stay one line of text.
	words := strings.FieldsFunc(err.Error(), func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	if len(words) > 0 {
		fmt.Fprintf(root.ErrOrStderr(), "%s: %s\n", root.Name(), strings.Join(words, " "))
	}
	var status interface{ ExitCode() int }
	if errors.As(err, &status) {
		return status.ExitCode()
	}
	return 1
}
