package debug

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/export"
)

type exportCommand struct {
	*session
	path    string
	request query.ExportRequest
}

func exportLog(env Env) *cobra.Command {
	c := &exportCommand{}
	cmd := &cobra.Command{
		Use:   "export -o FILE",
		Short: "Write the log, or a slice of it, to a file for a bug report",
		Long: `Write the log, or a slice of it, to a zip file that why, history, get, replay and plan read with --log.

No Secret's content is in the log. --redact also drops ConfigMaps' data, environment values, and what can
repeat them: annotations, override values, the bodies of work, the text in statuses, and the words of errors.
The events begin at the last baseline before --from, so that the file can be replayed.`,
		Example: `  swell export -o bug.zip --redact -n shop
  swell export --log bug.zip -o shareable.zip --redact`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}
	c.session = newSession(env, cmd, c.run)
	c.allowFile()
	c.addNamespace(&c.request.Namespace, "only this `namespace`, and the cluster policies and rules that bear on it")
	addWindow(cmd.Flags(), &c.request.Window)
	cmd.Flags().StringVarP(&c.path, "output", "o", "", "the `file` to write, or - for standard output")
	cmd.Flags().BoolVar(&c.request.Redact, "redact", false, "drop ConfigMaps' data and environment values")
	return cmd
}

func (c *exportCommand) run(ctx context.Context, _ []string) (err error) {
	if c.path == "" {
		return errors.New("name the file to write: swell export -o bug.zip")
	}
	if c.path == "-" && isTerminal(c.cmd.OutOrStdout()) {
		return errors.New("an export is no text for a terminal: redirect it, or give -o a file")
	}
	if err := c.open(); err != nil {
		return err
	}
	var contents export.Contents
	write := func(to io.Writer) error {
		buffered := bufio.NewWriterSize(to, 256<<10)
		contents, err = c.service.Export(ctx, c.request, buffered)
		return cmp.Or(err, buffered.Flush())
	}
	if c.path == "-" {
		err = write(c.cmd.OutOrStdout())
	} else {
		err = replaceFile(c.path, write)
	}
	if err != nil {
		return err
	}
	c.note("Exported %s from position %d on, and %s.",
		count(contents.Events.Messages, "event"), contents.Start, count(contents.Decisions.Messages, "decision"))
	if !contents.Redacted {
		c.note("It holds ConfigMaps' data and environment values; --redact drops them.")
	}
	return nil
}

// replaceFile leaves either the whole new file, which only its owner can read, or what was there before.
func replaceFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: name one, or use -o - for standard output", path)
	}
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	err = cmp.Or(write(f), f.Close())
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name()) // The first error is the one to report.
	}
	return err
}
