// Package query answers questions about what Swell has decided and why. Querier lists them. Commands and servers
// are thin layers over its Service.
//
// A Service reads either a running engine or an export, and writes to neither. For the present of a running
// engine it asks the matchers, which answer from snapshots within fixed limits. For the past, for an export
// and for a plan, it replays the log into memory in the calling process, at a cost that grows with the log
// and that only the caller's context bounds, unless the Service has a Budget.
//
// An answer that is put together from several partitions or pages is not from one moment. One that lacks a
// partition says so in its Incomplete field. Authorizer describes who may see what.
package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query/export"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/replay"
)

// A Service answers questions about one log. It is safe for concurrent use.
type Service struct {
	// Exactly one of engine and file is set.
	engine     *eventlog.Log
	file       *export.File
	authorizer Authorizer
	observer   Observer
	budget     *Budget // Nil for none.
	namespace  string
}

// ForEngine returns a service that reads a running engine.
func ForEngine(log *eventlog.Log, authorizer Authorizer) *Service {
	return &Service{engine: log, authorizer: authorizer}
}

// ForExport returns a service that reads an export. The caller closes the file.
func ForExport(file *export.File, authorizer Authorizer) *Service {
	return &Service{file: file, authorizer: authorizer}
}

// An Observer hears how a call is going. Either function may be nil.
type Observer struct {
	// Note receives a sentence for the user that is not part of the answer, such as that the log was trimmed.
	Note func(sentence string)
	// Progress is called now and then during a replay, from any goroutine.
	Progress func(task string, done, total uint64)
}

// WithObserver returns a copy of the service that reports to o.
func (s *Service) WithObserver(o Observer) *Service {
	observed := *s
	observed.observer = o
	return &observed
}

// WithNamespace returns a copy of the service for a caller whose kubeconfig names a namespace. That is the default
// for a request that names none. It also stands in for all namespaces, if the caller may not see them all.
func (s *Service) WithNamespace(namespace string) *Service {
	defaulted := *s
	defaulted.namespace = namespace
	return &defaulted
}

// A call is the state of one call to a method of a Service.
type call struct {
	*Service
	// log ends where the log did when the call began.
	log          *replay.Log
	access       *accessChecker
	notedTrimmed bool
	endTurn      func() // Nil unless the call has the turn to replay.
}

// serve runs one call. Every exported method goes through it, so none can answer a caller whom the authorizer
// refuses outright, or return an answer that was filtered while the authorizer was failing.
func serve[T any](ctx context.Context, s *Service, answer func(*call) (T, error)) (T, error) {
	var none T
	c := &call{Service: s, access: newAccessChecker(s.authorizer)}
	if err := c.access.require(ctx, Access{Verb: Discover}); err != nil {
		return none, err
	}
	if err := c.openLog(ctx); err != nil {
		return none, &Error{ErrUnavailable, err}
	}
	defer func() {
		if c.endTurn != nil {
			c.endTurn()
		}
	}()
	result, err := answer(c)
	if err := cmp.Or(c.access.failure(), err); err != nil {
		return none, err
	}
	return result, nil
}

func (c *call) openLog(ctx context.Context) (err error) {
	if c.engine != nil {
		c.log, err = replay.Live(ctx, c.engine)
	} else {
		c.log, err = replay.Exported(ctx, c.file)
	}
	if err == nil {
		c.log.Progress = c.observer.Progress
	}
	return err
}

func (c *call) note(format string, args ...any) {
	if c.observer.Note != nil {
		c.observer.Note(fmt.Sprintf(format, args...))
	}
}

func (c *call) noteIfTrimmed() {
	if start := c.logStart(); start != "" {
		c.note("%s", start)
		c.notedTrimmed = c.observer.Note != nil
	}
}

// logStart says where a trimmed log begins, unless the observer has been told.
func (c *call) logStart() string {
	if !c.log.Trimmed() || c.notedTrimmed {
		return ""
	}
	return fmt.Sprintf("The log reaches back to position %d, at %s.", c.log.Start, FormatTime(c.log.Held.Oldest))
}

// namespaceOrDefault returns the namespace that was given or, without one, an export's only one, the
// kubeconfig's, or "default".
func (c *call) namespaceOrDefault(namespace string) string {
	return cmp.Or(namespace, c.log.Namespace, c.namespace, metav1.NamespaceDefault)
}

// namespaceOrAll is for a question that is about all namespaces unless it names one. It returns "" for all.
func (c *call) namespaceOrAll(ctx context.Context, namespace string) string {
	if namespace == "" && c.log.Namespace == "" && c.namespace != "" && !c.seesFleet(ctx) {
		return c.namespace
	}
	return cmp.Or(namespace, c.log.Namespace)
}

func (c *call) seesFleet(ctx context.Context) bool { return c.access.allows(ctx, seeing("")) }

// takeoverMode returns the mode of a Swell that is a shadow or is taking over from Karmada, and otherwise "".
func (c *call) takeoverMode(ctx context.Context) inspect.Mode {
	last, err := c.log.LastCatalog(ctx)
	if err != nil || !last.GetCatalog().GetTakeover().Holds() {
		return ""
	}
	return inspect.ModeOf(last.GetCatalog())
}

// matcherTimeout is how long a matcher may take over one page.
const matcherTimeout = 10 * time.Second

// matchers returns a client of the engine's partitions.
func (c *call) matchers() *inspect.Client {
	ask := func(ctx context.Context, p event.Partition, query []byte) ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, matcherTimeout)
		defer cancel()
		answer, err := c.engine.Ask(ctx, p, query)
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("its matcher gave no answer in %v", matcherTimeout)
		}
		return answer, err
	}
	return &inspect.Client{Partitions: c.engine.Partitions(), Ask: ask}
}

// isLive reports whether the matchers can answer for a moment: only for the present of a running engine.
func (c *call) isLive(at Moment) bool { return c.engine != nil && at.IsZero() }

// client returns a client that can list a namespace or, given none, all of them.
func (c *call) client(ctx context.Context, namespace string, at Moment) (*inspect.Client, error) {
	if c.isLive(at) {
		return c.matchers(), nil
	}
	if c.budget != nil {
		return c.sharedPast(ctx, namespace, at)
	}
	cores, err := c.rebuild(ctx, namespace, at)
	if err != nil {
		return nil, err
	}
	return inspect.Local(cores), nil
}

// sharedPast returns the Budget's client for a moment.
func (c *call) sharedPast(ctx context.Context, namespace string, at Moment) (*inspect.Client, error) {
	if _, err := c.log.Partitions(namespace); err != nil {
		return nil, err
	}
	until, err := at.lastPosition(ctx, c.log)
	if err != nil {
		return nil, err
	}
	return c.budget.past(ctx, c.log, until)
}

// rebuild replays the partition of a namespace or, given none, all partitions, into cores that are the caller's own.
// The turn to replay stays the call's until that ends.
func (c *call) rebuild(ctx context.Context, namespace string, at Moment) ([]*core.Core, error) {
	partitions, err := c.log.Partitions(namespace)
	if err != nil {
		return nil, err
	}
	until, err := at.lastPosition(ctx, c.log)
	if err != nil {
		return nil, err
	}
	if err := c.takeTurn(ctx, until); err != nil {
		return nil, err
	}
	return c.log.Rebuild(ctx, partitions, until)
}

// takeTurn may be called once in a call.
func (c *call) takeTurn(ctx context.Context, until uint64) (err error) {
	c.endTurn, err = c.budget.admitReplay(ctx, c.log, until)
	return err
}
