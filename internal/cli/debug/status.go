package debug

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/inspect"
)

type statusCommand struct {
	*session
	limit  int
	output output
}

func status(env Env) *cobra.Command {
	c := &statusCommand{}
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each partition's holder, lag and troubles, and the log's size",
		Long: `Show each partition's holder, its lag in events, the keys that it has yet to see through, and its
unclaimed, pending and failing objects; each member's state, the work that it is owed and the removals
that the brake holds; then the log's size and how far back it reaches.
If no matcher answers for a partition, the exit status is 1.`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	c.session = newSession(env, cmd, c.run)
	c.addOutput(&c.output)
	cmd.Flags().IntVar(&c.limit, "limit", 5, "the most pending or failing objects to name for each partition")
	return cmd
}

const paused = "nothing is written to the hub until `swell resume`"

type engineStatus struct {
	Partitions []partitionStatus `json:"partitions"`
	// Paused says that nothing is written to the hub.
	Paused bool `json:"paused"`
	// Rival says what Karmada's detector wrote, if that is why.
	Rival string `json:"rival,omitzero"`
	// Mode is left out where Swell writes whatever it decides.
	Mode inspect.Mode `json:"mode,omitzero"`
	// Members is empty unless Swell delivers.
	Members   []inspect.Debt `json:"members,omitempty"`
	Events    streamStatus   `json:"events"`
	Decisions streamStatus   `json:"decisions"`
}

type partitionStatus struct {
	Name string `json:"name"`
	// Error says why there is no status.
	Error string `json:"error,omitzero"`
	*inspect.Status
}

type streamStatus struct {
	First    uint64    `json:"first"`
	Last     uint64    `json:"last"`
	Oldest   time.Time `json:"oldest,omitzero"`
	Newest   time.Time `json:"newest,omitzero"`
	Messages uint64    `json:"messages"`
	Bytes    uint64    `json:"bytes"`
}

func (c *statusCommand) run(ctx context.Context, _ []string) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	decisions, err := c.log.DecisionSpan(ctx)
	if err != nil {
		return err
	}
	s := engineStatus{Paused: c.engine.Status().Paused, Events: streamOf(c.log.Held), Decisions: streamOf(decisions)}
	s.Rival, s.Mode = c.engine.Status().Rival, c.restraint(ctx)
	matchers := c.matchers()
	statuses, err := matchers.Status(ctx, c.limit)
	gaps, _ := errors.AsType[inspect.GapError](err)
	for i, p := range matchers.Partitions {
		s.Partitions = append(s.Partitions, partitionStatus{Name: p.String(), Status: statuses[i]})
		if gap := gaps[p]; gap != nil {
			s.Partitions[i].Error = gap.Error()
		}
	}
	if s.Members = membersOf(s.Partitions); c.output == "" {
		err = c.print(s)
	} else {
		err = emit(c.out, c.output, "Status", s)
	}
	if err == nil && gaps != nil {
		return errors.New("not every partition has a matcher that answers")
	}
	return err
}

func streamOf(span eventlog.Span) streamStatus {
	if span.Messages == 0 {
		return streamStatus{First: span.First, Last: span.Last}
	}
	return streamStatus{span.First, span.Last, span.Oldest.UTC(), span.Newest.UTC(), span.Messages, span.Bytes}
}

func (c *statusCommand) print(s engineStatus) error {
	w := columns(c.out)
	printf(w, "PARTITION\tHOLDER\tLAG\tBACKLOG\tWAITING\tPENDING\tFAILING\tSTATE\n")
	var troubles []inspect.Trouble
	total := 0
	for _, p := range s.Partitions {
		if p.Status == nil {
			printf(w, "%s\t%s\t-\t-\t-\t-\t-\t%s\n", p.Name, none, p.Error)
			continue
		}
		printf(w, "%s\t%s\t%v\t%d\t%d\t%d\t%d\t%s\n", p.Name, p.Holder, p.Lag, p.Backlog, p.Waiting, p.Pending, p.Failing, cmp.Or(p.Unready, "ready"))
		troubles, total = append(troubles, p.Troubles...), total+p.Pending+p.Failing
	}
	if err := w.Flush(); err != nil {
		return err
	}
	if len(troubles) > 0 {
		c.printf("\n")
		for _, line := range describe(troubles, total, 0, func(t inspect.Trouble) string { return fmt.Sprintf("%v is %s: %s", t.Object, t.State, t.Reason) }) {
			c.printf("%s\n", line)
		}
	}
	if err := c.printMembers(s.Members); err != nil {
		return err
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
	c.printf("\nThe log holds %s (%s) and %s (%s).\n",
		count(s.Events.Messages, "event"), size(s.Events.Bytes), count(s.Decisions.Messages, "decision"), size(s.Decisions.Bytes))
	if e := s.Events; e.Messages > 0 {
		c.printf("It reaches back %s, to position %v at %s.\n", duration.HumanDuration(c.log.Exported.Sub(e.Oldest)), e.First, clock(e.Oldest))
	}
	return nil
}

func size(bytes uint64) string {
	n, units := float64(bytes)/1024, []string{"KiB", "MiB", "GiB", "TiB"}
	for ; n >= 1024 && len(units) > 1; n /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %s", n, units[0])
}
