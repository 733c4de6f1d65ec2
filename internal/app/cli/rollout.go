package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/swell-io/swell/internal/admin/rollouts"
	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query"
)

// A rolloutCommand is one run of a subcommand of `swell rollout`.
type rolloutCommand struct {
	settings  *settings.Settings
	namespace string
	client    *rollouts.Client
	out       io.Writer
}

func rollout(s *settings.Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollout", Short: "Follow and steer staged rollouts",
		Long: `Follow and steer the rollout of a template that a RolloutPolicy selects. Name the template, as in deploy/web,
or the rollout, as in stagedrollout/web-deployment. These commands need only the hub, and your rights there.`,
	}
	c := &rolloutCommand{settings: s}
	cmd.AddCommand(c.status(), c.history(), c.promote(), c.pause(), c.resume(), c.abort(), c.undo())
	return cmd
}

// on makes a command act on the rollout that its arguments name.
func (c *rolloutCommand) on(cmd *cobra.Command, act func(context.Context, *api.Rollout) error) *cobra.Command {
	cmd.Use += " KIND/NAME"
	cmd.Args, cmd.ValidArgsFunction = cobra.RangeArgs(1, 2), cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c.out = plaintext.NewWriter(cmd.OutOrStdout())
		r, err := c.find(cmd.Context(), strings.Join(args, "/"))
		if err != nil {
			return err
		}
		return act(cmd.Context(), r)
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&c.namespace, "namespace", "n", "",
		"the template's (default: that of the kubeconfig's context)")
	c.settings.HubFlags(cmd.Flags())
	return cmd
}

// find waits a moment for the rollout of a template that may just have been applied.
func (c *rolloutCommand) find(ctx context.Context, target string) (*api.Rollout, error) {
	kind, name, _ := strings.Cut(target, "/")
	if kind == "" || name == "" {
		return nil, fmt.Errorf("%q is not KIND/NAME, such as deploy/web", target)
	}
	if err := c.open(ctx); err != nil {
		return nil, err
	}
	var kinds query.Kinds
	for _, k := range c.client.Served.Kinds {
		kinds = append(kinds,
			&event.Resource{Ref: k.Collection, Versions: k.Versions, ShortNames: k.ShortNames, Namespaced: k.Namespaced})
	}
	key, err := kinds.Resolve(query.ObjectRef{Kind: kind, Namespace: c.namespace, Name: name})
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(5 * time.Second); ; backoff.Sleep(ctx, 500*time.Millisecond) {
		r, err := c.client.Find(ctx, key)
		if !errors.Is(err, rollouts.ErrNotStaged) || time.Now().After(deadline) {
			return r, err
		}
	}
}

func (c *rolloutCommand) open(ctx context.Context) error {
	config, err := kube.LoadConfig(c.settings.Kubeconfig, c.settings.Context)
	if err != nil {
		return err
	}
	if c.namespace == "" {
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.ExplicitPath = c.settings.Kubeconfig
		overrides := &clientcmd.ConfigOverrides{CurrentContext: c.settings.Context}
		c.namespace, _, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).Namespace()
		if err != nil {
			return err
		}
	}
	hub, err := kube.New(config, kube.Limits{})
	if err == nil {
		c.client, err = rollouts.Open(ctx, hub)
	}
	return err
}

func (c *rolloutCommand) request(ctx context.Context, r *api.Rollout, request api.RolloutRequest) error {
	r, err := c.client.Request(ctx, r, request)
	if err == nil {
		fmt.Fprintln(c.out, headline(r))
	}
	return err
}

func (c *rolloutCommand) promote() *cobra.Command {
	var full bool
	cmd := c.on(&cobra.Command{Use: "promote", Short: "Approve the stage that waits for approval"},
		func(ctx context.Context, r *api.Rollout) error {
			if c.client.Edited(ctx, r) != "" || r.Status.Recording {
				return errors.New("there is a newer edit, which is about to become a revision: look at that first")
			}
			request := api.RolloutRequest{Verb: api.Promote}
			waits := func(s api.StageStatus) bool { return s.Phase == api.StageAwaitingApproval }
			if i := slices.IndexFunc(r.Status.Stages, waits); full {
				request.Verb = api.PromoteFull
			} else if i >= 0 {
				request.Stage = r.Status.Stages[i].Name
			}
			return c.request(ctx, r, request)
		})
	cmd.Flags().BoolVar(&full, "full", false, "give the newest revision to all members at once, even if it has failed")
	return cmd
}

func (c *rolloutCommand) pause() *cobra.Command {
	return c.on(&cobra.Command{
		Use: "pause", Short: "Give no further member the newest revision",
		Long: "Give no further member the newest revision, or any later one, until swell rollout resume.\n" +
			"Members that have it are still judged, so it can still fail.",
	}, func(ctx context.Context, r *api.Rollout) error {
		err := c.client.SetPaused(ctx, r, true)
		if err == nil {
			fmt.Fprintln(c.out, api.Title(r.Key()), "is paused")
		}
		return err
	})
}

func (c *rolloutCommand) resume() *cobra.Command {
	return c.on(&cobra.Command{
		Use: "resume", Short: "End a pause, or try a revision again that has failed",
		Long: "End a pause. A rollout that is not paused is tried again: from where it was halted or, after a rollback,\n" +
			"from the first stage.",
	}, func(ctx context.Context, r *api.Rollout) error {
		if !r.Spec.Paused {
			return c.request(ctx, r, api.RolloutRequest{Verb: api.Retry})
		}
		err := c.client.SetPaused(ctx, r, false)
		if err == nil {
			fmt.Fprintln(c.out, api.Title(r.Key()), "is no longer paused")
		}
		return err
	})
}

func (c *rolloutCommand) abort() *cobra.Command {
	return c.on(&cobra.Command{
		Use: "abort", Short: "Stop a rollout, and take its members back to the stable revision",
	}, func(ctx context.Context, r *api.Rollout) error {
		return c.request(ctx, r, api.RolloutRequest{Verb: api.Abort})
	})
}

func (c *rolloutCommand) undo() *cobra.Command {
	var to uint32
	cmd := c.on(&cobra.Command{
		Use: "undo", Short: "Take all members back to an earlier revision, at once",
		Long: "Take all members back to an earlier revision that was complete, at once. The template stays as it is,\n" +
			"and its status says that the members differ. Its next edit begins a new rollout.",
	}, func(ctx context.Context, r *api.Rollout) error {
		return c.request(ctx, r, api.RolloutRequest{Verb: api.Undo, To: int64(to)})
	})
	cmd.Flags().Uint32Var(&to, "to-revision", 0, "the revision to go back to; 0 for the one before")
	return cmd
}
