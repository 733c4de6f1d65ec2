package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/model/api"
)

func (c *rolloutCommand) status() *cobra.Command {
	var (
		watch   bool
		timeout time.Duration
	)
	cmd := c.on(&cobra.Command{
		Use: "status", Short: "Show each stage and member, and follow them",
		Long: "Show each stage and member of the newest revision, and then each change, until the rollout ends.\n" +
			"It fails if the rollout is halted, is rolled back, or has a policy that cannot work.",
	}, func(ctx context.Context, r *api.Rollout) error {
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the rollout has not ended after %v", timeout))
			defer cancel()
		}
		return c.follow(ctx, r, watch)
	})
	cmd.Flags().BoolVarP(&watch, "watch", "w", true, "follow the rollout until it ends")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "how long to follow it; 0 for no limit")
	return cmd
}

// follow takes a rollout to have ended once two looks a second apart say so. An edit of a Secret or of an override,
// which it cannot see itself, has shown by then.
func (c *rolloutCommand) follow(ctx context.Context, r *api.Rollout, watch bool) (err error) {
	shown := map[string]string{}
	for wasOver := false; ; {
		s, head := r.Status, headline(r)
		over := !s.Recording && s.Phase != api.Progressing || s.Blocked != ""
		if over && s.Blocked == "" {
			if edited := c.client.Edited(ctx, r); edited != "" {
				over, head = false, fmt.Sprintf("%s waits for Swell to see the edit of %s", api.Title(r.Key()), edited)
			}
		}
		c.printChanges(head, &s, shown)
		switch ends := over && wasOver || !watch; {
		case ends && over && (s.Phase != api.Complete || s.Blocked != ""):
			return errors.New(cmp.Or(s.Blocked, s.Message))
		case ends:
			return nil
		}
		wasOver = over
		backoff.Sleep(ctx, time.Second)
		if r, err = c.client.Get(ctx, r.Key()); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
}

func headline(r *api.Rollout) string {
	s, title := r.Status, api.Title(r.Key())
	switch {
	case s.Blocked != "":
		return title + " is Blocked: " + s.Blocked
	case s.Recording:
		return title + " is recording an edit as revision " + strconv.FormatInt(s.Revision+1, 10)
	case s.Phase == api.Progressing:
		return fmt.Sprintf("%s is Progressing to revision %d: %s", title, s.Revision, s.Message)
	}
	return fmt.Sprintf("%s is %s: %s", title, s.Phase, s.Message)
}

// printChanges prints the lines that differ from those that were shown, and notes them there.
func (c *rolloutCommand) printChanges(head string, s *api.RolloutStatus, shown map[string]string) {
	show := func(id, line string) {
		if shown[id] != line {
			shown[id] = line
			fmt.Fprintln(c.out, strings.TrimRight(line, " "))
		}
	}
	// The columns keep their widths from one look to the next.
	stages, members := len("STAGE"), len("MEMBER")
	for _, stage := range s.Stages {
		stages = max(stages, len(stage.Name))
		for _, m := range stage.Members {
			members = max(members, len(m.Name))
		}
	}
	row := func(stage, member, revision, state string) string {
		return fmt.Sprintf("  %-*s   %-*s   %-8s   %s", stages, stage, members, member, revision, state)
	}
	show("", plaintext.Line(head))
	for _, stage := range s.Stages {
		show("header", row("STAGE", "MEMBER", "REVISION", "STATE"))
		show("stage "+stage.Name, row(stage.Name, "", "", stageState(s, stage)))
		for _, m := range stage.Members {
			state := strings.TrimSuffix(string(m.Phase)+": "+plaintext.Line(m.Message), ": ")
			if s.Phase == api.RolledBack && m.Phase != api.MemberFailed ||
				s.Phase == api.Complete && stage.Phase != api.StagePassed {
				state = "" // It is about a revision that the member no longer has, or did not have yet.
			}
			show("member "+m.Name, row(stage.Name, m.Name, revisionText(m.Revision), state))
		}
	}
}

func stageState(s *api.RolloutStatus, stage api.StageStatus) string {
	switch {
	case s.Phase == api.Progressing, stage.Phase == api.StagePassed:
		return string(stage.Phase)
	case s.Phase == api.Complete:
		return "Skipped"
	case stage.Phase == api.StagePending:
		return "NotReached"
	}
	return "Stopped"
}

func revisionText(number int64) string {
	if number == 0 {
		return "<none>"
	}
	return strconv.FormatInt(number, 10)
}

func (c *rolloutCommand) history() *cobra.Command {
	return c.on(&cobra.Command{Use: "history", Short: "List the revisions, and what each changed"},
		func(_ context.Context, r *api.Rollout) error {
			table := tabwriter.NewWriter(c.out, 0, 0, 3, ' ', 0)
			fmt.Fprintln(table, "REVISION\tCREATED\tOUTCOME\tCHANGED")
			var before *api.Revision
			for i, revision := range r.Status.History {
				var changed []string
				for _, o := range revision.Objects {
					old := before.Object(o.Name)
					if o.Snapshot == revision.Number || before != nil && (old == nil || old.Snapshot != o.Snapshot) {
						changed = append(changed, plaintext.Line(string(o.Name)))
					}
				}
				outcome := string(revision.Outcome)
				if revision.Number == r.Status.Stable {
					outcome += " (stable)"
				}
				fmt.Fprintf(table, "%d\t%s\t%s\t%s\n", revision.Number, api.Written(revision.Created).Format(time.RFC3339),
					outcome, strings.Join(changed, ", "))
				before = &r.Status.History[i]
			}
			return table.Flush()
		})
}
