package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/admin/membership"
	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/kube"
)

func members(s *settings.Settings) []*cobra.Command {
	return []*cobra.Command{join(s), unjoin(s), approve(s), cordon(s), uncordon(s)}
}

func openRegistry(ctx context.Context, s *settings.Settings) (*membership.Registry, error) {
	config, err := kube.LoadConfig(s.Kubeconfig, s.Context)
	if err != nil {
		return nil, err
	}
	hub, err := kube.New(config, kube.Limits{})
	if err != nil {
		return nil, err
	}
	return membership.Open(ctx, hub)
}

// onRegistry makes a command act on the hub's Clusters.
func onRegistry(s *settings.Settings, cmd *cobra.Command, act func(r *membership.Registry, args []string) error) {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		registry, err := openRegistry(cmd.Context(), s)
		if err != nil {
			return err
		}
		return act(registry, args)
	}
	cmd.Flags().SortFlags = false
	s.HubFlags(cmd.Flags())
}

func oneName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one cluster's name (see `%s --help`)", cmd.CommandPath())
	}
	return membership.CheckName(args[0])
}

func join(s *settings.Settings) *cobra.Command {
	var (
		source membership.Source
		traits membership.Traits
		pulled pullJoin
	)
	cmd := &cobra.Command{
		Use:   "join NAME (--cluster-kubeconfig FILE | --pull --join-file FILE)",
		Short: "Make a cluster a member, or renew its credentials", Args: oneName,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return pulled.check(cmd.Flags()) },
		Long: `Make a cluster a member that can be delivered to. Its credentials go into the hub's Secret
karmada-cluster/NAME. Run it again to replace them, or to set labels and the rest: couriers need no restart.

The credentials must be a token or a client certificate that may list, watch and write every kind
to be delivered, get the namespace kube-system, and list and watch HorizontalPodAutoscalers.
Where the kubeconfig runs a login program instead, make a token in the member:

  kubectl -n kube-system create serviceaccount swell
  kubectl create clusterrolebinding swell --clusterrole cluster-admin --serviceaccount kube-system:swell
  echo '{"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token",
    "metadata": {"name": "swell", "annotations": {"kubernetes.io/service-account.name": "swell"}}}' |
    kubectl -n kube-system create -f -
  kubectl -n kube-system wait secret/swell --for jsonpath='{.data.token}'
  kubectl -n kube-system get secret swell -o jsonpath='{.data.token}' | base64 -d >token

and add --cluster-token-file token. That token lasts until its Secret is deleted. One from
"kubectl create token" may end sooner than --duration says: on EKS after one day, and on GKE after two.
"swell doctor" names the credentials that end soon.

With --pull the hub gets no credentials. An agent in the member calls the hub instead, and proves itself
with a token from the join file. Joining again moves a member from one mode to the other.`,
		Example: `  swell join east --cluster-kubeconfig east.yaml --label env=prod --region us-east
  swell join edge --pull --join-file edge.join
  swell join edge --pull --print-manifests --agent-image IMAGE | kubectl --kubeconfig edge.yaml apply -f -`,
	}
	onRegistry(s, cmd, func(r *membership.Registry, args []string) error {
		if pulled.wanted {
			return pulled.run(cmd, r, args[0], traits)
		}
		if source.Kubeconfig == "" {
			return errors.New("--cluster-kubeconfig is needed: " +
				"it leads to the cluster that joins, as --kubeconfig does to the hub")
		}
		access, err := source.Read()
		if err != nil {
			return err
		}
		isNew, err := r.Join(cmd.Context(), args[0], access, traits)
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), args[0], joined(isNew))
		if end := access.Expiry(); !end.IsZero() {
			fmt.Fprintf(cmd.OutOrStdout(), "its credentials end at %s: join it again with new ones before then\n",
				end.UTC().Format(time.RFC3339))
		}
		return nil
	})
	f := cmd.Flags()
	f.StringVar(&source.Kubeconfig, "cluster-kubeconfig", "", "the member's kubeconfig `file`")
	f.StringVar(&source.Context, "cluster-context", "", "that kubeconfig's `context` to use")
	f.StringVar(&source.TokenFile, "cluster-token-file", "",
		"a `file` with a token to use instead of that context's user")
	pulled.addFlags(f)
	f.StringSliceVar(&traits.Labels, "label", nil, "a label of the Cluster, as `KEY=VALUE`; its others stay")
	f.StringVar(&traits.Provider, "provider", "", "the member's `cloud`")
	f.StringVar(&traits.Region, "region", "", "the member's `region`")
	f.StringSliceVar(&traits.Zones, "zone", nil, "a `zone` that the member spans")
	f.StringSliceVar(&traits.Taints, "taint", nil,
		"a taint, as `KEY[=VALUE]:EFFECT` with NoSchedule or NoExecute; they replace the Cluster's")
	return cmd
}

func unjoin(s *settings.Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use: "unjoin NAME", Short: "Remove a member; its workloads keep running unless --purge is given",
		Args: oneName,
		Long: `Delete a Cluster and its credentials. What was delivered there keeps running, and templates are
placed again without it.

With --purge the member's courier first removes what Swell created there. If the member is gone for
good, unjoin it without --purge, which also ends a purge that is under way.`,
	}
	d := membership.UnjoinOptions{
		Progress: func(state string) { fmt.Fprintln(cmd.ErrOrStderr(), plaintext.Line(state)) },
	}
	onRegistry(s, cmd, func(r *membership.Registry, args []string) error {
		if err := r.Unjoin(cmd.Context(), args[0], d); err != nil {
			return err
		}
		result := "unjoined"
		if !d.Purge {
			result += "; what was delivered there keeps running"
		}
		fmt.Fprintln(cmd.OutOrStdout(), args[0], result)
		return nil
	})
	cmd.Flags().BoolVar(&d.Purge, "purge", false, "first remove what Swell created in the member")
	cmd.Flags().DurationVar(&d.Timeout, "timeout", 5*time.Minute, "how long to wait; 0 for no limit")
	return cmd
}
