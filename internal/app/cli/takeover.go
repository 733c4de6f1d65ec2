package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/admin/install"
	"github.com/swell-io/swell/internal/admin/takeover"
	"github.com/swell-io/swell/internal/app/cli/debug"
	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring"
	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

func accept(s *settings.Settings) *cobra.Command {
	var more takeover.Acceptance
	var namespace string
	cmd := &cobra.Command{
		Use: "accept (KIND/NAME | --cause CAUSE | --all)", Short: "Let through changes that a takeover holds back",
		Args: cobra.MaximumNArgs(2),
		Long: `Let Swell make changes that swell diff lists: those of one template, those of some causes, or all.
With --all the takeover is over, and nothing is held back again.
What is accepted is kept at the hub, and covers later changes too.`,
		Example: `  swell accept deploy/web -n shop
  swell accept --cause unclaimed,binding-fields
  swell accept --all`,
		RunE: func(cmd *cobra.Command, args []string) error {
			given := []bool{len(args) > 0, len(more.Causes) > 0, more.All}
			if len(slices.DeleteFunc(given, func(is bool) bool { return !is })) != 1 {
				return errors.New("say what to accept, in one way: KIND/NAME, --cause or --all")
			}
			if cmd.Flags().Changed("namespace") && len(args) == 0 {
				return errors.New("--namespace goes with KIND/NAME: --cause and --all reach every namespace")
			}
			if err := debug.CheckCauses(more.Causes, core.Acceptable); err != nil {
				return err
			}
			hub, served, err := connectHub(cmd.Context(), s)
			if err != nil {
				return err
			}
			said := fmt.Sprint("accepted ", more.Causes)
			if more.All {
				said = "accepted all: the takeover is over"
			} else if len(args) > 0 {
				key, err := findTemplate(cmd.Context(), hub, served, args, namespace)
				if err != nil {
					return err
				}
				more.Objects, said = []object.Key{key}, "accepted "+api.Title(key)
			}
			if err := takeover.Accept(cmd.Context(), hub, more); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), plaintext.Line(said))
			return nil
		},
	}
	f := cmd.Flags()
	s.HubFlags(f)
	f.StringVarP(&namespace, "namespace", "n", metav1.NamespaceDefault, "the template's `namespace`")
	f.StringSliceVar(&more.Causes, "cause", nil, "accept every change with one of these `causes`")
	f.BoolVar(&more.All, "all", false, "accept every change, and end the takeover")
	causes := cobra.FixedCompletions(debug.CauseNames(core.Acceptable), cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc("cause", causes) // It fails only for an unknown flag.
	return cmd
}

func connectHub(ctx context.Context, s *settings.Settings) (*kube.Client, kube.Served, error) {
	config, err := kube.LoadConfig(s.Kubeconfig, s.Context)
	if err != nil {
		return nil, kube.Served{}, err
	}
	hub, err := kube.New(config, s.Limits)
	if err != nil {
		return nil, kube.Served{}, err
	}
	served, err := hub.Discover(ctx)
	return hub, served, err
}

// findTemplate refuses a name that the hub does not have, since a typo would otherwise silently accept nothing.
func findTemplate(
	ctx context.Context, hub *kube.Client, served kube.Served, args []string, namespace string,
) (object.Key, error) {
	resources := make([]*event.Resource, len(served.Kinds))
	for i, k := range served.Kinds {
		resources[i] = &event.Resource{
			Ref: k.Collection, Versions: k.Versions, Namespaced: k.Namespaced, ShortNames: k.ShortNames,
		}
	}
	key, err := debug.Resolve(resources, args, namespace)
	if err != nil {
		return key, err
	}
	if !api.IsTemplate(key.Kind) {
		return key, fmt.Errorf("%s is not a template: name the object that swell diff lists", api.Title(key))
	}
	r := resources[slices.IndexFunc(resources, func(r *event.Resource) bool { return r.Kind() == key.Kind })]
	if _, err := hub.Get(ctx, r.GetRef().At(key.Namespace, key.Name)); err != nil {
		return key, fmt.Errorf("%s: %w", api.Title(key), err)
	}
	return key, nil
}

func uninstall(s *settings.Settings) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use: "uninstall", Short: "Take Swell's marks off the hub, and leave claims and bindings as they are",
		Args: cobra.NoArgs,
		Long: `Take Swell's annotations and finalizers off every object of the hub, and delete its digest key,
its record of a takeover, and the roles and the console's address that swell install made.
Where the CRDs are Swell's own, Karmada's finalizers go too, as nothing would remove them any more.
Policies, claims, bindings, CRDs and whatever runs in member clusters stay. Stop Swell first, or it marks them again.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !dryRun && writing(cmd.Context(), s) {
				return errors.New("a Swell is running there and would put its marks back: stop it first")
			}
			hub, _, err := connectHub(cmd.Context(), s)
			if err != nil {
				return err
			}
			config, err := kube.LoadConfig(s.Kubeconfig, s.Context)
			if err != nil {
				return err
			}
			removal, marksErr := takeover.Uninstall(cmd.Context(), hub, dryRun)
			deleted, accessErr := install.RemoveAccess(cmd.Context(), config, dryRun)
			err = errors.Join(marksErr, accessErr)
			out, would := cmd.OutOrStdout(), ""
			if dryRun {
				would = " (dry run)"
			}
			byName := func(a, b object.Kind) int { return object.Key{Kind: a}.Compare(object.Key{Kind: b}) }
			for _, kind := range slices.SortedFunc(maps.Keys(removal.Cleaned), byName) {
				fmt.Fprintf(out, "%v: %d cleaned%s\n", kind, removal.Cleaned[kind], would)
			}
			for _, key := range removal.Deleted {
				fmt.Fprintf(out, "%s deleted%s\n", api.Title(key), would)
			}
			for _, name := range deleted {
				fmt.Fprintf(out, "%s deleted%s\n", name, would)
			}
			if err == nil && len(removal.Cleaned)+len(removal.Deleted)+len(deleted) == 0 {
				fmt.Fprintln(out, "the hub has nothing of Swell's")
			}
			return err
		},
	}
	f := cmd.Flags()
	s.HubFlags(f)
	s.RateFlags(f)
	s.DirFlags(f)
	s.NATSFlags(f)
	f.BoolVar(&dryRun, "dry-run", false, "only count")
	return cmd
}

// writing reports whether a matcher answers at --data-dir or --nats-url, and is neither paused nor a shadow.
func writing(ctx context.Context, s *settings.Settings) bool {
	log, detach, err := wiring.Attach(ctx, s)
	if err != nil {
		return false
	}
	defer detach()
	last, err := log.LastCatalog(ctx)
	if err != nil || log.Status().Paused || last.GetCatalog().GetTakeover().GetShadow() {
		return false
	}
	return slices.ContainsFunc(log.Partitions(), func(p event.Partition) bool {
		_, err := log.Ask(ctx, p, []byte("{}"))
		return err == nil
	})
}
