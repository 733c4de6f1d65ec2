package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/admin/install"
	"github.com/swell-io/swell/internal/admin/preflight"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/kube"
)

func installCRDs(s *settings.Settings) *cobra.Command {
	var consoleURL, consoleCA string
	cmd := &cobra.Command{
		Use: "install", Short: "Create Swell's CRDs and roles where the hub has none", Args: cobra.NoArgs,
		Long: `Create the CRDs that the hub lacks, and upgrade those that Swell created. Karmada's are never changed.

On a hub without Karmada, also create the admission policy that enforces the deletion-protection label,
and the ClusterRoles swell-view, swell-edit and swell-fleet-view. The first two become part of Kubernetes'
own roles view, edit and admin.

With --console-url, record at the hub where the console is, so that a kubeconfig is all that the reading
commands need. Without it, an earlier record stays as it is.`,
		Example: `  swell install --kubeconfig hub.yaml
  swell install --kubeconfig hub.yaml --console-url https://swell.example.com`,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var console *install.Console
			if cmd.Flags().Changed("console-url") {
				console, err = install.NewConsole(consoleURL, consoleCA)
			} else if consoleCA != "" {
				err = errors.New("--console-ca needs --console-url")
			}
			if err != nil {
				return err
			}
			config, err := kube.LoadConfig(s.Kubeconfig, s.Context)
			if err != nil {
				return err
			}
			results, err := installAll(cmd.Context(), config, console)
			for _, r := range results {
				fmt.Fprintln(cmd.OutOrStdout(), r.Name, r.Action)
			}
			if err == nil && !slices.ContainsFunc(results, isKarmadas) {
				warnIfUnprotected(cmd, config)
			}
			return err
		},
	}
	f := cmd.Flags()
	s.HubFlags(f)
	f.StringVar(&consoleURL, "console-url", "", "the `URL` at which users reach the console")
	f.StringVar(&consoleCA, "console-ca", "",
		"a `file` with the authority of the console's certificate, unless that is a public one or the hub's")
	return cmd
}

func isKarmadas(r install.Result) bool {
	return r.Action == install.Kept || r.Action == install.Skipped
}

// warnIfUnprotected says nothing to a user who may not read the hub's metrics. `swell doctor` reports that.
func warnIfUnprotected(cmd *cobra.Command, config *rest.Config) {
	if plugins, err := preflight.AdmissionPlugins(cmd.Context(), config); err == nil && !plugins[install.ProtectionPlugin] {
		fmt.Fprintf(cmd.ErrOrStderr(), "The deletion-protection label has no effect on this hub. To use it, %s.\n",
			install.ProtectionRemedy)
	}
}

// installAll takes a nil console for none. With an error, the results say what was done until then.
func installAll(ctx context.Context, config *rest.Config, console *install.Console) ([]install.Result, error) {
	// Try discovery first, since its errors say best why a hub cannot be used.
	hub, err := kube.New(config, kube.Limits{})
	if err != nil {
		return nil, err
	}
	if _, err := hub.Discover(ctx); err != nil {
		return nil, err
	}
	results, err := install.CRDs(ctx, config)
	if err != nil {
		return results, err
	}
	var steps []func(context.Context, *rest.Config) ([]install.Result, error)
	if !slices.ContainsFunc(results, isKarmadas) {
		steps = append(steps, install.Protection, install.Roles)
	}
	if console != nil {
		steps = append(steps, console.Publish)
	}
	for _, step := range steps {
		more, err := step(ctx, config)
		results = append(results, more...)
		if err != nil {
			return results, err
		}
	}
	return results, nil
}
