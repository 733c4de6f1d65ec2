package debug

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/query"
)

type logsCommand struct {
	*session
	request query.LogsRequest
	tail    int64
	at      query.Moment
	output  output
	// failed says that a member or a pod could not be read.
	failed bool
}

func logs(env Env) *cobra.Command {
	c := &logsCommand{}
	cmd := &cobra.Command{
		Use:   "logs KIND/NAME",
		Short: "Print the logs of a workload's pods in the members",
		Long: `Print the logs of the pods that descend from a template's copies, in every member that has one.

Each line begins with its member and its pod. The members are asked now, through their agents, and nothing is stored.
A member or a pod that cannot be read is named on standard error, and the status is then 1.`,
		Example: `  swell logs deploy/web -n shop
  swell logs deploy/web -n shop --cluster east -f
  swell logs deploy/web -n shop --pod web-6d4cf56db6-x2x7k --previous
  swell logs job/report -n shop -c migrate --tail -1`,
		Args: cobra.MaximumNArgs(2),
	}
	c.session = newSession(env, cmd, c.run)
	r, flags := &c.request, cmd.Flags()
	c.addNamespace(&r.Object.Namespace, "the object's `namespace` (default: default)")
	c.addOutput(&c.output)
	flags.StringSliceVar(&r.Clusters, "cluster", nil, "only these `members`")
	flags.StringVar(&r.Pod, "pod", "", "only the pod with this `name`")
	flags.StringVarP(&r.Container, "container", "c", "", "the container's `name` (default: the pod's default one)")
	flags.Int64Var(&c.tail, "tail", 0,
		"begin with so many of each pod's last `lines`; -1 for all (default: 10 with several pods, otherwise all)")
	flags.DurationVar(&r.Since, "since", 0, "only lines that are younger than this, such as 10m")
	flags.BoolVarP(&r.Previous, "previous", "p", false, "the container's run before its last restart")
	flags.BoolVar(&r.Timestamps, "timestamps", false, "show when each line was written")
	flags.BoolVarP(&r.Follow, "follow", "f", false, "go on with new lines, new pods and restarted containers")
	// The other commands take these two, so they get a better answer than that they are unknown.
	c.allowFile()
	addMoment(flags, &c.at, "at", "answer as it was")
	flags.Lookup("log").Hidden, flags.Lookup("at").Hidden = true, true
	c.completeFlag("cluster", c.complete(func(ctx context.Context, _ []string, _ string) ([]string, error) {
		return c.names(ctx, api.Cluster.String(), "", "")
	}))
	cmd.ValidArgsFunction = c.completeObject(&r.Object.Namespace)
	return cmd
}

func (c *logsCommand) run(ctx context.Context, args []string) error {
	c.request.Object = objectRef(args, c.request.Object.Namespace)
	if c.cmd.Flags().Changed("tail") {
		c.request.Tail = &c.tail
	}
	if !c.at.IsZero() {
		return fmt.Errorf("%w: --since and --previous reach as far back as the members' nodes do", query.ErrNotStored)
	}
	if err := c.request.Validate(); err != nil {
		return err
	}
	if err := c.open(); err != nil {
		return err
	}
	// A member can be quiet for long, so no line waits in the buffer.
	err := c.service.Logs(ctx, c.request, func(line query.LogLine) error {
		return cmp.Or(c.print(line), c.out.Flush())
	})
	switch {
	case c.request.Follow && errors.Is(ctx.Err(), context.Canceled):
		return nil // An interrupt is how following ends.
	case err == nil && c.failed:
		return exitError{code: 1}
	}
	return err
}

// logTime is how a kubelet writes it.
const logTime = "2006-01-02T15:04:05.000000000Z07:00"

func (c *logsCommand) print(line query.LogLine) error {
	c.failed = c.failed || line.Error != ""
	if c.output != "" {
		return stream(c.out, c.output, "LogLine", line)
	}
	source := strings.TrimSuffix(line.Cluster+"/"+line.Pod, "/")
	switch {
	case line.Error != "":
		c.note("Cannot read %s: %s", source, line.Error)
	case line.Note != "":
		c.note("Note on %s: %s", source, line.Note)
	default:
		c.printf("[%s] ", source)
		if !line.Time.IsZero() {
			c.printf("%s ", line.Time.Format(logTime))
		}
		// Tabs are kept, for stack traces. A newline would let a pod write a line in another's name.
		fmt.Fprintln(c.out, strings.ReplaceAll(plaintext.Text(line.Text), "\n", plaintext.Line("\n")))
	}
	return nil
}
