package debug

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/inspect"
)

type statusCommand struct {
	*session
	request  query.StatusRequest
	exitCode bool
	output   output
}

func status(env Env) *cobra.Command {
	c := &statusCommand{}
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Name what needs attention, and show how the engine is doing",
		Long: `Count the objects by health, and name those that are unhealthy, stuck, held, drifting or unknown,
worst first, each with its reason and the command to run next. With -n, or with rights in one namespace,
that is all.

Then show each partition's holder, its lag in events, the keys that it has yet to decide or write, and its
unclaimed, pending and failing objects; each member's state, its pending work (OWED) and the removals
that the brake holds; then the log's size and how far back it reaches.
The exit status is 1 if no matcher answers for a partition, if a data folder is full, or if NATS
does not store what Swell appends. With --exit-code it is also 1 if anything needs attention, or if
the health is out of date, as it is during a pause.`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	c.session = newSession(env, cmd, c.run)
	c.addOutput(&c.output)
	c.allowFile()
	c.addNamespace(&c.request.Namespace, "only the health of this `namespace`")
	f := cmd.Flags()
	f.IntVar(&c.request.Troubles, "limit", 5,
		"the most objects to name: of those that need attention, and of each partition's pending or failing ones")
	f.BoolVar(&c.exitCode, "exit-code", false, "exit with 1 if anything needs attention")
	addMoment(f, &c.request.At, "at", "show the health as it was")
	return cmd
}

const paused = "nothing is written to the hub until `swell resume`"

func (c *statusCommand) run(ctx context.Context, _ []string) error {
	if err := c.open(); err != nil {
		return err
	}
	s, err := c.service.Status(ctx, c.request)
	if err != nil {
		return err
	}
	if c.output == "" {
		err = c.print(s)
	} else {
		err = emit(c.out, c.output, "Status", s)
	}
	if err == nil && len(s.Storage) > 0 {
		return errors.New("not everything can be stored")
	}
	if err == nil && s.Incomplete != nil {
		return errors.New("not every partition has a matcher that answers")
	}
	if err == nil && c.exitCode && (s.Health.NeedAttention() > 0 || len(s.Health.Behind) > 0) {
		return exitError{code: 1}
	}
	return err
}

// printHealth prints nothing for nil.
func (c *statusCommand) printHealth(h *query.StatusHealth, now time.Time) {
	if h == nil {
		return
	}
	var counts []string
	for _, level := range health.Levels {
		if n := h.Counts[level]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, level))
		}
	}
	title, scope := "Health", "-A"
	if h.Namespace != "" {
		title, scope = "Health in namespace "+h.Namespace, "-n "+h.Namespace
	}
	c.printf("%s: %s.\n", title, cmp.Or(strings.Join(counts, ", "), "nothing needs attention"))
	for _, behind := range h.Behind {
		c.printf("Note: %s.\n", behind)
	}
	for _, o := range h.Worst {
		since := ""
		if !o.Health.Since.IsZero() {
			since = ", for " + ageAt(now, o.Health.Since)
		}
		c.printf("\n%-10s %v%s\n%-10s %s\n%-10s $ %s\n", strings.ToUpper(string(o.Health.Level)), o.Object, since,
			"", o.Health.Sentence(), "", o.Health.Command)
	}
	if more := h.NeedAttention() - len(h.Worst); more > 0 {
		c.printf("\n%d more: `swell get templates %s --health unhealthy,stuck,held,drifting,unknown` lists them.\n",
			more, scope)
	}
}

func (c *statusCommand) printPartitions(s *query.StatusResult) error {
	if len(s.Partitions) == 0 {
		return nil
	}
	if s.Health != nil {
		c.printf("\n")
	}
	w := columns(c.out)
	printf(w, "PARTITION\tHOLDER\tLAG\tBACKLOG\tWAITING\tPENDING\tFAILING\tSTATE\n")
	var troubles []inspect.Trouble
	total := 0
	for _, p := range s.Partitions {
		if p.Status == nil {
			printf(w, "%s\t%s\t-\t-\t-\t-\t-\t%s\n", p.Name, none, p.Error)
			continue
		}
		printf(w, "%s\t%s\t%v\t%d\t%d\t%d\t%d\t%s\n",
			p.Name, p.Holder, p.Lag, p.Backlog, p.Waiting, p.Pending, p.Failing, cmp.Or(p.Unready, "ready"))
		troubles, total = append(troubles, p.Troubles...), total+p.Pending+p.Failing
	}
	if err := w.Flush(); err != nil {
		return err
	}
	if s.Health != nil {
		unnamed := slices.DeleteFunc(slices.Clone(troubles), func(t inspect.Trouble) bool {
			return slices.ContainsFunc(s.Health.Worst, func(o query.Related) bool { return o.Object == t.Object })
		})
		troubles, total = unnamed, total-len(troubles)+len(unnamed)
	}
	if len(troubles) > 0 {
		c.printf("\n")
		for _, line := range describe(troubles, total, 0, troubleLine) {
			c.printf("%s\n", line)
		}
	}
	return nil
}

func (c *statusCommand) print(s *query.StatusResult) error {
	c.printHealth(s.Health, s.Now)
	if err := cmp.Or(c.printPartitions(s), c.printMembers(s.Members)); err != nil {
		return err
	}
	if s.EvictionsHeldBack != "" {
		c.printf("\n%s.\n", s.EvictionsHeldBack)
	}
	if r := s.Restore; r != nil {
		c.printf("\nThe hub went back in time, as after a restore from a backup: %s.\n"+
			"Swell noticed at %s and lists everything again. Changes made after the backup are lost.\n"+
			"This is shown until %s.\n", r.Evidence, query.FormatTime(r.Noticed), query.FormatTime(r.ShownUntil))
	}
	for _, problem := range s.Storage {
		c.printf("\n%s reports: %s.\n", problem.Process, problem.Reason)
	}
	if s.Paused {
		c.printf("\nSwell is paused: %s.\n", paused)
	}
	if s.Rival != "" {
		c.printf("%s. Silence it first.\n", s.Rival)
	}
	if note := modeNotes[s.Mode]; note != "" {
		c.printf("\n%s\n", note)
	}
	if s.Events.Last == 0 && s.Partitions == nil {
		return nil // The answer is about one namespace.
	}
	c.printf("\nThe log holds %s (%s) and %s (%s).\n",
		count(s.Events.Messages, "event"), size(s.Events.Bytes),
		count(s.Decisions.Messages, "decision"), size(s.Decisions.Bytes))
	if e := s.Events; e.Messages > 0 {
		c.printf("It reaches back %s, to position %v at %s.\n",
			duration.HumanDuration(s.Now.Sub(e.Oldest)), e.First, query.FormatTime(e.Oldest))
	}
	return nil
}

func (c *statusCommand) printMembers(members []inspect.MemberBacklog) error {
	if members == nil {
		return nil
	}
	w := columns(c.out)
	printf(w, "\nMEMBER\tSTATE\tOWED\tHELD\tPROBLEM\n")
	var braked []string
	for _, m := range members {
		pending, held := "-", "-" // Work is decided only for a member that is ready.
		if m.State == inspect.Ready {
			pending, held = number(&m.Pending), number(&m.Held)
			if m.Partial {
				pending += "+"
			}
		}
		printf(w, "%s\t%s\t%s\t%s\t%s\n", m.Cluster, m.State, pending, held, cmp.Or(m.Problem, none))
		if m.Held > 0 {
			braked = append(braked, m.Cluster)
		}
	}
	err := w.Flush()
	if braked != nil {
		c.printf("\nThe brake holds removals in %s. See them with `swell get work -A --state held`; "+
			"`swell approve` lets them through.\n", some(braked, c.request.Troubles))
	}
	return err
}

func troubleLine(t inspect.Trouble) string {
	return fmt.Sprintf("%v is %s: %s", t.Object, t.State, t.Reason)
}

func size(bytes uint64) string {
	n, units := float64(bytes)/1024, []string{"KiB", "MiB", "GiB", "TiB"}
	for ; n >= 1024 && len(units) > 1; n /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %s", n, units[0])
}
