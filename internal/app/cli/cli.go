// Package cli holds the commands of every program.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/app/cli/debug"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
)

// Swell returns the command `swell`.
func Swell() *cobra.Command {
	s := settings.New()
	root := newRoot("swell", "Swell propagates Kubernetes objects by Karmada's policies, and says why", s)
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl swell"}
	}
	root.AddCommand(up(s), installCRDs(s), uninstall(s), accept(s), pause(s), resume(s), layout(s))
	root.AddCommand(members(s)...)
	root.AddCommand(inherit(s), wrapManifests(), examine(s))
	root.AddCommand(debug.Commands(debug.Env{
		Flags: func(f *pflag.FlagSet) {
			s.DirFlags(f)
			s.NATSFlags(f)
		},
		// Shell completion skips PersistentPreRunE, so the settings are loaded here too.
		Connect: func(cmd *cobra.Command) (*eventlog.Log, func(), error) {
			if err := settings.Load(cmd.Flags()); err != nil {
				return nil, nil, err
			}
			return wiring.Attach(cmd.Context(), s)
		},
		DecisionFlags: s.DecisionFlags,
		Settings:      func(*cobra.Command) (*event.Settings, error) { return s.Decisions() },
	})...)
	return root
}

func newRoot(name, short string, s *settings.Settings) *cobra.Command {
	root := &cobra.Command{
		Use: name, Short: short, Version: describeVersion(), SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			wiring.SetUpLogging(cmd.ErrOrStderr(), slog.LevelInfo, false)
			err := settings.Load(cmd.Flags())
			wiring.SetUpLogging(cmd.ErrOrStderr(), s.LogLevel, s.LogJSON)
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

// Run executes a program's command and returns its exit status. A second signal ends it at once.
func Run(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	err := root.ExecuteContext(ctx)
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
