package debug

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/skip"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/manifest"
	"github.com/swell-io/swell/internal/query/plan"
)

type planCommand struct {
	*session
	paths, base                            []string
	recursive, offline, deleting, exitCode bool
	namespace, skippedAPIs, lose           string
	at                                     query.Moment
	output                                 output
}

func planFiles(env Env) *cobra.Command {
	c := &planCommand{}
	cmd := &cobra.Command{
		Use:   "plan -f FILE|DIR|- | --lose CLUSTER",
		Short: "Show what applying or deleting manifests, or losing a member, would do",
		Long: `Show what applying or deleting manifests would do: which templates are claimed, moved, released
or left waiting, and how each binding changes; where Swell delivers, also what changes in each member.
With --lose it shows what would move if a member stopped answering, and whether the others have room.
Nothing is written anywhere.

It plans against the engine, or an export. With --offline it needs nothing at all: the hub is taken to be
empty, or to hold --base, and CRDs among the files give their kinds' scope. The settings that affect
decisions are then taken from the flags, and otherwise from the log. Clusters among the files are the
members, and turn --deliver on.`,
		Example: `  swell plan -f policy.yaml
  swell plan -f policy.yaml --delete
  swell plan --lose east
  swell plan --offline --base main/manifests -f manifests -R --exit-code`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	c.session = newSession(env, cmd, c.run)
	c.allowFile()
	c.addNamespace(&c.namespace, "the `namespace` of objects that name none (default: default)")
	c.addOutput(&c.output)
	f := cmd.Flags()
	f.StringSliceVarP(&c.paths, "filename", "f", nil, "`files` or folders of manifests, or - for standard input")
	f.StringSliceVar(&c.base, "base", nil, "`files` or folders of manifests to take as applied already")
	f.BoolVarP(&c.recursive, "recursive", "R", false, "read folders within folders too")
	f.BoolVar(&c.offline, "offline", false, "use no engine and no log")
	f.BoolVar(&c.deleting, "delete", false, "plan the objects' deletion")
	f.StringVar(&c.lose, "lose", "", "plan the loss of this `member`")
	f.BoolVar(&c.exitCode, "exit-code", false,
		"exit with 1 if a claim, a binding or a copy would change, and with 2 on an error")
	addMoment(f, &c.at, "at", "plan against the past")
	decisions := pflag.NewFlagSet("", pflag.ContinueOnError)
	env.DecisionFlags(decisions)
	decisions.StringVar(&c.skippedAPIs, "skipped-propagating-apis", "",
		"`kinds` that are never propagated, as for swell up")
	decisions.VisitAll(func(flag *pflag.Flag) { flag.Usage = offlineOnly + flag.Usage })
	f.AddFlagSet(decisions)
	for _, name := range []string{"filename", "base"} {
		_ = cmd.MarkFlagFilename(name, "yaml", "yml", "json") // The flags were just defined.
	}
	return cmd
}

func (c *planCommand) run(ctx context.Context, _ []string) error {
	p, err := c.plan(ctx)
	if err == nil && c.output != "" {
		err = emit(c.out, c.output, "Plan", p)
	} else if err == nil {
		c.printPlan(p)
	}
	switch {
	case c.exitCode && err != nil:
		return exitError{2, err}
	case c.exitCode && p.Changes():
		return exitError{code: 1}
	}
	return err
}

func (c *planCommand) check() error {
	switch {
	case c.lose != "" && (len(c.paths) > 0 || c.deleting):
		return errors.New("--lose takes neither -f nor --delete: give --base the manifests to take as applied first")
	case len(c.paths) == 0 && c.lose == "":
		return errors.New("name the manifests: swell plan -f FILE, -f DIR or -f -")
	case c.offline && (c.file != "" || !c.at.IsZero()):
		return errors.New("--offline reads no log, so it takes neither --log nor --at")
	case c.offline && c.deleting && c.base == nil:
		return errors.New("offline there is nothing to delete: give --base the manifests that the hub holds")
	}
	return nil
}

func (c *planCommand) plan(ctx context.Context) (*plan.Plan, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	// Report a bad file before starting a long replay.
	manifests, err := manifest.Read(c.paths, c.recursive, c.cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	base, err := manifest.Read(c.base, c.recursive, c.cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	skipped, err := skip.Parse(c.skippedAPIs)
	if err != nil {
		return nil, fmt.Errorf("--skipped-propagating-apis: %w", err)
	}
	request := query.PlanRequest{
		Manifests: manifests, Delete: c.deleting, Base: base, Namespace: c.namespace, Skips: skipped.Skips, At: c.at,
		Lose: c.lose,
	}
	if c.offline {
		return c.planOffline(ctx, request)
	}
	if err := c.open(); err != nil {
		return nil, fmt.Errorf("%w (--offline plans without a log)", err)
	}
	c.noteIgnored()
	return c.service.Plan(ctx, request)
}

// planOffline takes the settings from the flags. A Cluster among the manifests implies --deliver.
func (c *planCommand) planOffline(ctx context.Context, request query.PlanRequest) (*plan.Plan, error) {
	fromFlags, err := c.env.Settings(c.cmd)
	if err != nil {
		return nil, err
	}
	isCluster := func(m manifest.Manifest) bool { return m.GVK.GroupKind() == api.Cluster }
	hasCluster := slices.ContainsFunc(slices.Concat(request.Base, request.Manifests), isCluster)
	if hasCluster && !c.cmd.Flags().Changed("deliver") {
		fromFlags.Deliver = true
	}
	return query.PlanOffline(ctx, fromFlags, request)
}

// noteIgnored names the flags that only apply offline.
// They are no error, since a config file that serves the engine sets the same flags.
func (c *planCommand) noteIgnored() {
	var ignored []string
	c.cmd.Flags().Visit(func(f *pflag.Flag) {
		if strings.HasPrefix(f.Usage, offlineOnly) {
			ignored = append(ignored, "--"+f.Name)
		}
	})
	if ignored != nil {
		c.note("The log's own settings count, and not %s.", strings.Join(ignored, " or "))
	}
}

const offlineOnly = "with --offline: "
