package debug

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/archive"
	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/plaintext"
	"github.com/swell-io/swell/internal/replay"
)

// A session is one run of a command. All that it prints passes through plaintext.
type session struct {
	env Env
	cmd *cobra.Command
	// file is the value of --log.
	file string

	out          *bufio.Writer
	meter        *meter
	notedTrimmed bool

	// These are set by open. Engine is nil for a file.
	log    *replay.Log
	engine *eventlog.Log
	close  func()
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
	if s.meter.clear(); s.close != nil {
		s.close()
	}
	s.log, s.engine, s.close = nil, nil, nil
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

// open finds the log: in the file if one is given, and otherwise at the engine.
func (s *session) open(ctx context.Context) (err error) {
	if s.file == "" {
		if s.engine, s.close, err = s.env.Connect(s.cmd); err == nil {
			s.log, err = replay.Live(ctx, s.engine)
		}
	} else {
		var f *archive.File
		if f, err = archive.Open(s.file); err == nil {
			s.close = func() { _ = f.Close() } // It was only read.
			s.log, err = replay.Exported(ctx, f)
		}
	}
	if err == nil {
		s.log.Progress = s.meter.show
	}
	return err
}

// kinds returns the kinds that the log last knew.
func (s *session) kinds(ctx context.Context) (kinds, error) {
	e, err := s.log.LastCatalog(ctx)
	if errors.Is(err, eventlog.ErrNoEvent) {
		return nil, errors.New("the log does not hold the hub's kinds yet: check that the bridge runs and reaches the hub")
	}
	return e.GetCatalog().GetResources(), err
}

// restraint returns the mode of a Swell that is a shadow or holds changes back, and otherwise "".
func (s *session) restraint(ctx context.Context) inspect.Mode {
	if last, err := s.log.LastCatalog(ctx); err == nil && last.GetCatalog().GetTakeover().Holds() {
		return inspect.ModeOf(last.GetCatalog())
	}
	return ""
}

// patience is how long a matcher may take over one page.
const patience = 10 * time.Second

// matchers returns a client of the engine's partitions.
func (s *session) matchers() *inspect.Client {
	return &inspect.Client{Partitions: s.engine.Partitions(), Ask: func(ctx context.Context, p event.Partition, query []byte) ([]byte, error) {
		bounded, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		answer, err := s.engine.Ask(bounded, p, query)
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("its matcher gave no answer in %v", patience)
		}
		return answer, err
	}}
}

// present reports whether the matchers can answer for a moment.
func (s *session) present(at moment) bool { return s.engine != nil && !at.set() }

// rebuild replays the partition of a namespace or, given none, all of them.
func (s *session) rebuild(ctx context.Context, namespace string, at moment) ([]*core.Core, error) {
	partitions, err := s.log.Partitions(namespace)
	if err != nil {
		return nil, err
	}
	until, err := at.until(ctx, s.log)
	if err != nil {
		return nil, err
	}
	return s.log.Rebuild(ctx, partitions, until)
}

// explain asks about an object, or about a binding's template, and returns the client that answered.
// That is of the matchers where they can tell, and otherwise of a replay.
func (s *session) explain(ctx context.Context, key object.Key, at moment) (*inspect.Client, *inspect.Explanation, error) {
	ask := func(c *inspect.Client) (*inspect.Client, *inspect.Explanation, error) {
		e, err := c.Explain(ctx, key)
		if err == nil && !e.Template.IsZero() {
			s.note("%v is the binding of %v.", e.Object, e.Template)
			e, err = c.Explain(ctx, e.Template.Key())
		}
		return c, e, err
	}
	if s.present(at) {
		c, e, err := ask(s.matchers())
		if !errors.Is(err, eventlog.ErrUnheld) {
			return c, e, err
		}
		s.note("No matcher holds its partition, so the answer is from a replay of the log.")
	}
	until, err := at.until(ctx, s.log)
	if err = cmp.Or(err, s.log.Covers(key.Namespace)); err != nil {
		return nil, nil, err
	}
	var cores []*core.Core
	if key.Kind == api.ClusterPropagationPolicy || key.Kind == api.ClusterOverridePolicy || key.Kind == api.Cluster {
		cores, err = s.log.Rebuild(ctx, s.log.Layout.Partitions(), until) // It bears on all of them.
	} else {
		cores, err = s.log.Around(ctx, key, until)
	}
	if err != nil {
		return nil, nil, err
	}
	s.noteTrimmed()
	return ask(inspect.Local(cores))
}

func (s *session) noteTrimmed() {
	if s.log.Trimmed() && !s.notedTrimmed {
		s.notedTrimmed = true
		s.note("The log reaches back to position %d, at %s.", s.log.Start, clock(s.log.Held.Oldest))
	}
}
