package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/admin/membership"
	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query"
)

type approveCommand struct {
	approval api.Approval
	dryRun   bool
}

func approve(s *settings.Settings) *cobra.Command {
	var c approveCommand
	cmd := &cobra.Command{
		Use: "approve [CLUSTER...]", Short: "List the removals that are held, and let them through or keep the copies",
		Long: `List the removals that are held now, in these members or in all, and let them through.
Look first, with --dry-run. To cancel a removal, undo the change that caused it.

With --keep the copies are not deleted. They lose Swell's marks and keep running.`,
		Example: `  swell approve --dry-run
  swell approve west -n shop --kind configmaps
  swell approve --keep --kind pvc --name orders`,
	}
	onRegistry(s, cmd, func(r *membership.Registry, args []string) error {
		return c.run(cmd.Context(), r, args, cmd.OutOrStdout())
	})
	f := cmd.Flags()
	f.BoolVar(&c.dryRun, "dry-run", false, "only show what is held")
	f.BoolVar(&c.approval.Keep, "keep", false, "leave the copies running, without Swell's marks")
	f.StringVarP(&c.approval.Namespace, "namespace", "n", "", "only those in this namespace, and the Namespace itself")
	f.StringVar(&c.approval.Kind, "kind", "", "only those of this kind, by any name that kubectl takes")
	f.StringVar(&c.approval.Name, "name", "", "only those of this name")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		// An unset variable in a script must not approve everything.
		for _, name := range []string{"namespace", "kind", "name"} {
			if flag := f.Lookup(name); flag.Changed && flag.Value.String() == "" {
				return fmt.Errorf("--%s is empty: give it a value, or leave it out to mean all", name)
			}
		}
		return nil
	}
	return cmd
}

func (c *approveCommand) run(ctx context.Context, r *membership.Registry, clusters []string, out io.Writer) error {
	waiting, err := r.WithHeldRemovals(ctx, clusters)
	if err != nil {
		return err
	}
	if len(waiting) == 0 {
		fmt.Fprintln(out, "no removals are held")
		return nil
	}
	if err := c.resolveKind(r.Served, waiting); err != nil {
		return err
	}
	matched := false
	for _, m := range waiting {
		name := m.Name
		if !c.dryRun {
			m, err = r.Approve(ctx, name, c.approval)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		if m == nil {
			continue
		}
		if listed, more := membership.Covered(m, c.approval); listed != nil || more {
			matched = true
			c.print(out, m, listed, more)
		}
	}
	if !matched {
		fmt.Fprintln(out, "no removals are held that match")
	}
	return nil
}

// resolveKind spells --kind as Kind.group. Besides the hub's kinds it knows the held ones, whose CRD may be gone.
func (c *approveCommand) resolveKind(served kube.Served, waiting []*api.Member) error {
	if c.approval.Kind == "" {
		return nil
	}
	var kinds query.Kinds
	known := map[object.Kind]bool{}
	for _, k := range served.Kinds {
		known[k.Collection.GroupKind()] = true
		kinds = append(kinds, &event.Resource{Ref: k.Collection, Versions: k.Versions, ShortNames: k.ShortNames})
	}
	for _, m := range waiting {
		for _, held := range m.Status.HeldRemovals {
			if kind := schema.ParseGroupKind(held.Kind); !known[kind] {
				known[kind] = true
				ref := &object.Ref{Group: kind.Group, Kind: kind.Kind, Resource: strings.ToLower(kind.Kind) + "s"}
				kinds = append(kinds, &event.Resource{Ref: ref})
			}
		}
	}
	key, err := kinds.Resolve(query.ObjectRef{Kind: c.approval.Kind, Name: "any"})
	c.approval.Kind = key.Kind.String()
	return err
}

func (c *approveCommand) print(out io.Writer, m *api.Member, listed []api.HeldRemoval, more bool) {
	// The condition's message is a count, and then advice, which is of use only while the removals are held.
	message := plaintext.Line(membership.Held(m))
	verdict := "approved"
	summary, _, _ := strings.Cut(message, ":")
	switch {
	case c.dryRun:
		verdict = "held"
	case c.approval.Keep:
		verdict = "kept"
	}
	if c.approval.Narrowed() {
		summary = fmt.Sprintf("%d of %s", len(listed), summary)
	} else if c.dryRun {
		summary = message
	}
	fmt.Fprintf(out, "%s %s: %s\n", m.Name, verdict, summary)
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	if listed != nil {
		fmt.Fprintln(table, "  NAMESPACE\tKIND\tNAME\tREASON")
	}
	for _, r := range listed {
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", plaintext.Line(cmp.Or(r.Namespace, "<none>")),
			plaintext.Line(r.Kind), plaintext.Line(r.Name), plaintext.Line(r.Reason))
	}
	_ = table.Flush() // As with the other lines, a closed output must not stop the approvals.
	if more && m.Status.HeldRemovals == nil {
		fmt.Fprintf(out, "  The Cluster does not list them until `swell install` has updated its CRD: "+
			"`swell get work -A --cluster %s --state held` does.\n", m.Name)
	} else if more {
		fmt.Fprintf(out, "  More are held than the Cluster lists. Those that match are included, unless they hold data: "+
			"`swell get work -A --cluster %s --state held` shows all.\n", m.Name)
	}
}
