package debug

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/export"
)

// A session is one run of a command. All that it prints passes through plaintext.
type session struct {
	env Env
	cmd *cobra.Command
	// file is the value of --log.
	file string

	out   *bufio.Writer
	meter *meter

	// These are set by open.
	service query.Querier
	close   func()
}

// newSession makes cmd call run, and gives it the flags that find an engine.
func newSession(env Env, cmd *cobra.Command, run func(context.Context, []string) error) *session {
	s := &session{env: env, cmd: cmd}
	env.Flags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s.begin()
		defer s.end()
		err := run(cmd.Context(), args)
		return cmp.Or(s.out.Flush(), err)
	}
	return s
}

// allowFile adds --log.
func (s *session) allowFile() {
	s.cmd.Flags().StringVar(&s.file, "log", "", "read a `file` that swell export wrote, and no engine")
}

// gcPercent trades memory for time: a replay's heap only grows, so most collections find nothing to free in it.
const gcPercent = 300

func (s *session) begin() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	s.meter = newMeter(s.cmd.ErrOrStderr())
	s.out = bufio.NewWriterSize(plaintext.NewWriter(s.meter.before(s.cmd.OutOrStdout())), 32<<10)
}

func (s *session) end() {
	s.meter.clear()
	if s.close != nil {
		s.close()
	}
	s.service, s.close = nil, nil
}

// note tells the user something that is no part of the answer.
func (s *session) note(format string, args ...any) {
	_ = s.out.Flush() // An error stays, for the last flush to report.
	_, _ = io.WriteString(s.meter.before(s.cmd.ErrOrStderr()), plaintext.Line(fmt.Sprintf(format, args...))+"\n")
}

// printf keeps each argument to one line and one column.
func (s *session) printf(format string, args ...any) { printf(s.out, format, args...) }

func printf(w io.Writer, format string, args ...any) {
	for i, arg := range args {
		if _, number := arg.(int); !number {
			args[i] = plaintext.Line(fmt.Sprint(arg))
		}
	}
	fmt.Fprintf(w, format, args...)
}

// open finds what to ask: the file if one is given, and otherwise the engine.
func (s *session) open() error {
	note := func(sentence string) { s.note("%s", sentence) }
	return s.openWith(query.Observer{Note: note, Progress: s.meter.show}, nil)
}

// openWith takes a nil budget for none. A console has its own.
func (s *session) openWith(observer query.Observer, budget *query.Budget) error {
	// Whoever can reach the file or the log can read all of it, so there is nothing to authorize.
	if s.file != "" {
		f, err := export.Open(s.file)
		if err != nil {
			return err
		}
		s.service = query.ForExport(f, query.AllowAll{}).WithObserver(observer).WithBudget(budget)
		s.close = func() { _ = f.Close() } // It was only read.
		return nil
	}
	source, err := s.env.Connect(s.cmd)
	switch {
	case err != nil:
		return err
	case source.Console != nil:
		source.Console.Note, s.service = observer.Note, source.Console
	default:
		s.service = query.ForEngine(source.Log, query.AllowAll{}).WithObserver(observer).WithBudget(budget)
		s.close = source.Close
	}
	return nil
}

func incomplete(gaps error) error { return fmt.Errorf("the answer is incomplete: %w", gaps) }
