package debug

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/inspect"
)

var sets = map[string]inspect.Set{
	"templates": inspect.Templates, "template": inspect.Templates,
	"waiting":  inspect.WaitingTemplates,
	"bindings": inspect.Bindings, "binding": inspect.Bindings,
	"policies": inspect.Policies, "policy": inspect.Policies,
	"work": inspect.Work, "works": inspect.Work,
	"clusters": inspect.Clusters, "cluster": inspect.Clusters,
}

type getCommand struct {
	*session
	request query.ListRequest
	printer listPrinter
}

func get(env Env) *cobra.Command {
	c := &getCommand{}
	cmd := &cobra.Command{
		Use:   "get templates|waiting|bindings|policies|work|clusters",
		Short: "List objects from the index, with the state of each",
		Long: `List objects from the matchers' indexes, with the state of each.

Waiting are the templates that have no claim, are not skipped, follow no workload and go to no member.
What the hub made for itself counts as skipped.
Policies include override policies. Each comes with the number of templates that it holds, and with its problems:
selectors that can never match, skipped namespaces and unknown cluster names.
Work is each template in each member that should hold it or does; -o yaml gives it as rendered for that member.
An answer that lacks a partition says so, and the exit status is 1.`,
		Example: `  swell get waiting -A
  swell get templates -A --health unhealthy,stuck
  swell get templates -n shop -l 'tier in (web,api),!canary'
  swell get bindings --policy cpp/everywhere -o name
  swell get work -A --cluster east --state failed,conflict`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: []string{"templates", "waiting", "bindings", "policies", "work", "clusters"},
	}
	c.session = newSession(env, cmd, c.run)
	c.allowFile()
	c.addNamespace(&c.request.Namespace, "the `namespace` to list (default: default)")
	f := cmd.Flags()
	f.BoolVarP(&c.request.AllNamespaces, "all-namespaces", "A", false,
		"list every namespace, and what is cluster-scoped")
	f.StringVarP(&c.request.Labels, "selector", "l", "",
		"a label `selector`: =, ==, !=, in, notin, KEY, !KEY, < and >")
	f.StringVar(&c.request.Policy, "policy", "",
		"only what a `policy` holds: NAME, NAMESPACE/NAME, pp/NAME or cpp/NAME; "+
			"of work, also what op/NAME or cop/NAME overrides")
	f.StringVar(&c.request.Kind, "kind", "", "only templates of a `kind`, or their bindings or work")
	c.addCluster(&c.request.Cluster, "only this `member`, or its work")
	f.StringSliceVar(&c.request.States, "state", nil,
		"only work in these `states`: "+strings.Join(query.CopyStates, ", "))
	c.completeFlag("state", cobra.FixedCompletions(query.CopyStates, cobra.ShellCompDirectiveNoFileComp))
	f.StringSliceVar(&c.request.Health, "health", nil,
		"only what has these `levels`: "+strings.Join(health.Words(), ", "))
	c.completeFlag("health", cobra.FixedCompletions(health.Words(), cobra.ShellCompDirectiveNoFileComp))
	addMoment(f, &c.request.At, "at", "list as it was")
	c.printer.addFlags(c.session)
	c.completeFlag("kind", c.complete(c.kindNames))
	c.completeFlag("policy", c.complete(c.policyNames))
	return cmd
}

func (c *getCommand) run(ctx context.Context, args []string) error {
	c.request.Set = sets[strings.Join(args, "")]
	if err := c.request.Validate(); err != nil {
		return err
	}
	show, err := c.printer.prepare(&c.request)
	if err != nil {
		return err
	}
	if err := c.open(); err != nil {
		return err
	}
	list, err := c.service.List(ctx, c.request)
	if err != nil {
		return err
	}
	if err := show(c.out, table{list.Selection, list.Items, list.Now}); err != nil {
		return err
	}
	for _, behind := range list.Behind {
		c.note("Note: %s.", behind)
	}
	switch {
	case list.Incomplete != nil:
		return incomplete(list.Incomplete)
	case len(list.Items) > 0 || c.request.Bodies:
	case list.Selection.Namespace == "":
		c.note("None found.")
	default:
		c.note("None found in namespace %s.", list.Selection.Namespace)
	}
	return nil
}

func (c *getCommand) policyNames(ctx context.Context, _ []string, _ string) ([]string, error) {
	local, err := c.names(ctx, api.PropagationPolicy.String(), c.request.Namespace, "")
	if err != nil {
		return nil, err
	}
	cluster, err := c.names(ctx, api.ClusterPropagationPolicy.String(), "", "")
	return append(local, cluster...), err
}
