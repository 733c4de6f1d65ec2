package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/app/cli/debug"
	"github.com/swell-io/swell/internal/app/doctor"
	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/kube"
)

func examine(s *settings.Settings) *cobra.Command {
	var strict bool
	config := doctor.Config{
		Attach: func(ctx context.Context) (*eventlog.Log, func(), error) { return wiring.Attach(ctx, s) },
	}
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the hub, NATS and the members, and name each problem with its remedy",
		Long: `Check the hub's flags and what acts there, NATS, Swell's services, and each member's state, credentials
and rights. Each problem is named with its remedy. Nothing is left behind.

The exit status is 1 if there is an error. With --strict it is also 1 for a warning, and for a check that
could not be made.`,
		Example: `  swell doctor --kubeconfig hub.yaml --data-dir data
  swell doctor --nats-url nats://localhost:4222 --strict -o json`,
		Args: cobra.NoArgs,
	}
	emit := debug.AddOutput[*doctor.Report](cmd, "Diagnosis")
	f := cmd.Flags()
	f.BoolVar(&strict, "strict", false, "also fail for warnings, and for checks that could not be made")
	f.DurationVar(&config.WarnBefore, "warn-before", 30*24*time.Hour,
		"how long before their end credentials and certificates are reported")
	s.HubFlags(f)
	s.DirFlags(f)
	s.NATSFlags(f)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if config.WarnBefore < 0 {
			return errors.New("--warn-before cannot be negative")
		}
		config.Hub, err = kube.LoadConfig(s.Kubeconfig, s.Context)
		if err != nil {
			return err
		}
		config.LogIsNamed = s.NATS.URL != "" || f.Changed("data-dir")
		report := doctor.Run(cmd.Context(), config)
		if err := context.Cause(cmd.Context()); err != nil {
			return err
		}
		printed, err := emit(report)
		if err != nil {
			return err
		}
		if !printed {
			printDiagnosis(cmd.OutOrStdout(), report)
		}
		doubts := report.Count(doctor.Warning) + report.Count(doctor.Unchecked)
		if report.Count(doctor.Error) > 0 || strict && doubts > 0 {
			return errors.New("there are problems")
		}
		return nil
	}
	return cmd
}

func printDiagnosis(out io.Writer, report *doctor.Report) {
	for _, part := range report.Parts {
		if len(part.Findings) == 0 {
			fmt.Fprintf(out, "%s: ok\n", plaintext.Line(part.Name))
			continue
		}
		fmt.Fprintf(out, "%s:\n", plaintext.Line(part.Name))
		for _, f := range part.Findings {
			fmt.Fprintf(out, "  %-11s%s\n", f.Severity, plaintext.Line(f.Problem))
			fmt.Fprintf(out, "  %-11s%s\n", "  remedy", plaintext.Line(f.Remedy))
		}
	}
	fmt.Fprintf(out, "\nErrors: %d. Warnings: %d. Not checked: %d.\n",
		report.Count(doctor.Error), report.Count(doctor.Warning), report.Count(doctor.Unchecked))
}
