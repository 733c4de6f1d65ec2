package debug

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/object"
)

var sets = map[string]inspect.Set{
	"templates": inspect.Templates, "template": inspect.Templates, "waiting": inspect.Waiting,
	"bindings": inspect.Bindings, "binding": inspect.Bindings, "policies": inspect.Policies, "policy": inspect.Policies,
	"work": inspect.Work, "works": inspect.Work, "clusters": inspect.Clusters, "cluster": inspect.Clusters,
}

var copyStates = []string{
	string(core.CopyApplied), string(core.CopySending), string(core.CopyWaiting), string(core.CopySuspended), string(core.CopyFailed),
	string(core.CopyConflict), string(core.CopyFinished), string(core.CopyLeaving), string(core.CopyHeld), string(core.CopyKept),
}

type getCommand struct {
	*session
	printer                         listPrinter
	namespace, labels, policy, kind string
	cluster                         string
	states                          []string
	everywhere                      bool
	at                              moment
}

func get(env Env) *cobra.Command {
	c := &getCommand{}
	cmd := &cobra.Command{
		Use:   "get templates|waiting|bindings|policies|work|clusters",
		Short: "List objects from the index, with where each stands",
		Long: `List objects from the matchers' indexes, with where each stands.

Waiting are the templates that have no claim, are not skipped, follow no workload and go to no member.
Policies come with the number of templates that each holds, and with any selector that can never match.
Work is each template in each member that should hold it or does; -o yaml gives it as rendered for that member.
An answer that lacks a partition says so, and the exit status is 1.`,
		Example: `  swell get waiting -A
  swell get templates -n shop -l 'tier in (web,api),!canary'
  swell get bindings --policy cpp/everywhere -o name
  swell get work -A --cluster east --state failed,conflict`,
		Args: cobra.MaximumNArgs(1), ValidArgs: []string{"templates", "waiting", "bindings", "policies", "work", "clusters"},
	}
	c.session = newSession(env, cmd, c.run)
	c.allowFile()
	c.addNamespace(&c.namespace, "the `namespace` to list (default: default)")
	f := cmd.Flags()
	f.BoolVarP(&c.everywhere, "all-namespaces", "A", false, "list every namespace, and what is cluster-scoped")
	f.StringVarP(&c.labels, "selector", "l", "", "a label `selector`: =, ==, !=, in, notin, KEY, !KEY, < and >")
	f.StringVar(&c.policy, "policy", "", "only what a `policy` holds: NAME, NAMESPACE/NAME, pp/NAME or cpp/NAME; of work, also what op/NAME or cop/NAME overrides")
	f.StringVar(&c.kind, "kind", "", "only templates of a `kind`, or their bindings or work")
	c.addCluster(&c.cluster, "only this `member`, or its work")
	f.StringSliceVar(&c.states, "state", nil, "only work in these `states`: "+strings.Join(copyStates, ", "))
	c.completeFlag("state", cobra.FixedCompletions(copyStates, cobra.ShellCompDirectiveNoFileComp))
	c.at.add(f, "at", "list as it was")
	c.printer.addFlags(c.session)
	c.completeFlag("kind", c.complete(kindNames))
	c.completeFlag("policy", c.complete(c.policyNames))
	return cmd
}

// selection checks the flags that need no log.
func (c *getCommand) selection(set inspect.Set) (inspect.Selection, error) {
	s := inspect.Selection{Set: set, Labels: c.labels, Cluster: c.cluster}
	for _, state := range c.states {
		if s.States = append(s.States, core.CopyState(state)); !slices.Contains(copyStates, state) {
			return s, fmt.Errorf("work has no state %q: want %s", state, strings.Join(copyStates, ", "))
		}
	}
	_, err := s.Selector()
	switch {
	case set == "":
		err = errors.New("say what to list: templates, waiting, bindings, policies, work or clusters (--kind narrows templates)")
	case set == inspect.Waiting && c.policy != "":
		err = errors.New("no policy holds what is waiting: `swell why pp/NAME` shows what a policy selects and does not hold")
	case (set == inspect.Policies || set == inspect.Clusters) && c.kind != "":
		err = fmt.Errorf("--kind narrows templates, bindings and work, not %s", set)
	case set == inspect.Clusters && c.policy != "":
		err = errors.New("no policy holds a cluster: `swell get work --policy NAME` shows where a policy's templates go")
	case set != inspect.Work && (c.states != nil || set != inspect.Clusters && c.cluster != ""):
		err = fmt.Errorf("--cluster and --state narrow work, not %s", set)
	}
	return s, err
}

func (c *getCommand) run(ctx context.Context, args []string) error {
	selection, err := c.selection(sets[strings.Join(args, "")])
	if err != nil {
		return err
	}
	show, err := c.printer.prepare(&selection)
	if err != nil {
		return err
	}
	if err := c.open(ctx); err != nil {
		return err
	}
	client, err := c.narrow(ctx, &selection)
	if err != nil {
		return err
	}

	list, gaps := client.List(ctx, selection, 0)
	if len(list.Items) == 0 && gaps == nil {
		if err := c.checkEmpty(ctx, client, selection); err != nil {
			return err
		}
	}
	now, err := c.at.clock(ctx, c.log)
	if err != nil {
		return err
	}
	if err := show(c.out, table{selection, list.Items, now}); err != nil {
		return err
	}
	for _, behind := range list.Behind {
		c.note("Note: %s.", behind)
	}
	switch {
	case gaps != nil:
		return incomplete(gaps)
	case len(list.Items) > 0 || selection.Bodies:
	case selection.Namespace == "":
		c.note("None found.")
	default:
		c.note("None found in namespace %s.", selection.Namespace)
	}
	return nil
}

// checkEmpty refuses a list of which it was a slip to expect anything.
func (c *getCommand) checkEmpty(ctx context.Context, client *inspect.Client, s inspect.Selection) error {
	switch {
	case s.Cluster != "":
		return c.checkCluster(ctx, client, s.Cluster)
	case s.Set == inspect.Work, s.Set == inspect.Clusters:
		return c.checkDelivery(ctx)
	}
	return nil
}

func incomplete(gaps error) error { return fmt.Errorf("the answer is incomplete: %w", gaps) }

// narrow fills in what the flags say, and returns a client of the partitions that the selection needs.
func (c *getCommand) narrow(ctx context.Context, selection *inspect.Selection) (*inspect.Client, error) {
	if !c.everywhere && selection.Set != inspect.Clusters {
		selection.Namespace = c.home(c.namespace)
	}
	if c.kind != "" {
		k, err := c.kinds(ctx)
		if err != nil {
			return nil, err
		}
		r, err := k.find(c.kind)
		if err != nil {
			return nil, err
		}
		if selection.Kind = selectionOf(r).Kind; selection.Kind.IsZero() {
			return nil, fmt.Errorf("a %s is no template: use `swell get policies`, `bindings` or `clusters`", r.Kind().Kind)
		}
		if !r.GetNamespaced() {
			selection.Namespace = ""
		}
	}
	// A cluster policy's claims are in every partition.
	needed := selection.Namespace
	if selection.Set == inspect.Policies || c.policy != "" {
		needed = ""
	}
	client, err := c.lister(ctx, needed, c.at)
	if err == nil && selection.Namespace != "" {
		err = c.log.Covers(selection.Namespace)
	}
	if err != nil {
		return nil, err
	}
	if c.policy != "" {
		policy, err := c.findPolicy(ctx, client, selection.Set == inspect.Work)
		if err != nil {
			return nil, err
		}
		if selection.Policy = inspect.NameOf(policy); policy.Namespace != "" || c.namespace == "" {
			selection.Namespace = policy.Namespace
		}
	}
	if selection.Namespace != "" && selection.Set != inspect.Policies {
		client = client.Of(selection.Namespace)
	}
	if !selection.Kind.IsZero() {
		client = client.OfKind(selection.Kind.Key().Kind)
	}
	return client, nil
}

// lister returns a client that can list a namespace or, given none, all.
func (s *session) lister(ctx context.Context, namespace string, at moment) (*inspect.Client, error) {
	if s.present(at) {
		return s.matchers(), nil
	}
	cores, err := s.rebuild(ctx, namespace, at)
	return inspect.Local(cores), err
}

// findPolicy takes a bare name for a PropagationPolicy's before a ClusterPropagationPolicy's.
func (c *getCommand) findPolicy(ctx context.Context, client *inspect.Client, overrides bool) (object.Key, error) {
	qualifier, name, qualified := strings.Cut(c.policy, "/")
	if !qualified {
		name = qualifier
	}
	local := object.Key{Kind: api.PropagationPolicy, Namespace: c.home(c.namespace), Name: name}
	candidates := []object.Key{local, {Kind: api.ClusterPropagationPolicy, Name: name}}
	if qualified {
		k, err := c.kinds(ctx)
		if err != nil {
			return object.Key{}, err
		}
		switch r, _ := k.find(qualifier); {
		case api.IsPolicy(r.Kind()), api.IsOverride(r.Kind()) && overrides:
			key, err := k.object([]string{qualifier, name}, local.Namespace)
			if candidates = []object.Key{key}; err != nil {
				return key, err
			}
		default:
			candidates = []object.Key{{Kind: api.PropagationPolicy, Namespace: qualifier, Name: name}}
		}
	}
	var missing []string
	for _, key := range candidates {
		if c.log.Namespace != "" && key.Namespace == "" {
			return key, nil // An export of one namespace has the cluster policies, and no partition that decides about them.
		}
		if err := c.log.Covers(key.Namespace); err != nil {
			return key, err
		}
		if e, err := client.Explain(ctx, key); err != nil || e.Exists {
			return key, err
		}
		missing = append(missing, api.Title(key))
	}
	return object.Key{}, fmt.Errorf("there is no %s: name one in another namespace as NAMESPACE/NAME", strings.Join(missing, " and no "))
}

func (c *getCommand) policyNames(ctx context.Context, k kinds, _ []string, _ string) ([]string, error) {
	local, err := c.names(ctx, k, api.PropagationPolicy.String(), c.namespace, "")
	if err != nil {
		return nil, err
	}
	cluster, err := c.names(ctx, k, api.ClusterPropagationPolicy.String(), "", "")
	return append(local, cluster...), err
}
