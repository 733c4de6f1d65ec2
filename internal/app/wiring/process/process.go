// Package process connects services to the hub, the log and the data folder, and keeps them running.
//
// It imports no service, no NATS server and no Pebble. A program passes in the Services that it runs, and so links only
// those.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/swell-io/swell/internal/admin/preflight"
	"github.com/swell-io/swell/internal/app/program"
	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/broker"
	"github.com/swell-io/swell/internal/infra/eventlog"
)

// A Process runs one service or all.
//
//	State     Ends with                                Next state
//	starting  the hub is checked, NATS is connected    opening
//	opening   the log is open, and is this hub's       serving
//	serving   a service fails, or the log is replaced  opening, after a second
//	any       the data folder cannot be written        full: the services and an embedded NATS are stopped
//	full      the folder has room                      opening
//	any       a signal, or an error that isPermanent   exit
//
// Other errors while starting or opening are retried if waits is set, and end the process if not.
type Process struct {
	*settings.Settings
	// Name tells this process from others, in leases and in messages to the user.
	Name string
	// Hub is nil unless a service has UsesHub.
	Hub *Hub

	services []Service
	embed    Embed
	// waits says whether to retry when the hub or NATS is not there. Single services do, since they start in any
	// order. `swell up` does only once it has started: before that, a user is watching and wants the error.
	waits bool
	// probesLater says that checkDelivery has left the search for workload controllers to whileProbing.
	probesLater bool

	folder Folder // Nil unless a service has one.
	url    string // Of the HTTP server.
	conn   *nats.Conn
	// log is the one that was last open, if any.
	log atomic.Pointer[eventlog.Log]
	// unready gives the answer of /readyz. It is replaced in each state.
	unready atomic.Pointer[func() string]
}

// RunAll runs services together, on the NATS that embed starts unless the settings name another. One of the services
// must have a data folder. It returns nil when ctx is done.
func RunAll(ctx context.Context, s *settings.Settings, embed Embed, services ...Service) error {
	return start(ctx, &Process{Settings: s, services: services, embed: embed})
}

// RunOne runs one service. It returns nil when ctx is done.
func RunOne(ctx context.Context, s *settings.Settings, service Service) error {
	if s.NATS.URL == "" {
		return errors.New("--nats-url is needed: " +
			"NATS is what joins the services (`swell up` runs them all without one)")
	}
	return start(ctx, &Process{Settings: s, services: []Service{service}, waits: true})
}

func start(ctx context.Context, p *Process) error {
	host, _ := os.Hostname() // The name is only for people.
	p.Name = fmt.Sprintf("%s/%d", host, os.Getpid())
	// Most of the heap is Pebble's and NATS's buffers. They hold no pointers, so collecting more often is cheap, and
	// the default would let garbage grow to their size.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	p.setUnready("it is starting")
	if err := p.run(ctx); ctx.Err() == nil {
		return err
	}
	slog.Info("stopped")
	return nil
}

// Has reports whether the process runs that service.
func (p *Process) Has(role Role) bool {
	return slices.ContainsFunc(p.services, func(s Service) bool { return s.Role == role })
}

func (p *Process) setUnready(unready string) { p.unready.Store(new(func() string { return unready })) }

// Unready says why the process has not caught up; "" if it has.
func (p *Process) Unready() string { return cmp.Or(p.folderProblem(), (*p.unready.Load())()) }

func (p *Process) run(ctx context.Context) (err error) {
	if err := p.checkSettings(); err != nil {
		return err
	}
	if slices.ContainsFunc(p.services, func(s Service) bool { return s.UsesHub }) {
		p.Hub, err = newHub(p.Settings)
		if err != nil {
			return err
		}
	}
	var roles []string
	for _, s := range p.services {
		roles = append(roles, string(s.Role))
		if s.OpenFolder != nil {
			p.folder, err = s.OpenFolder()
			if err != nil {
				return err
			}
			defer p.folder.Close()
		}
		if s.Start != nil {
			stop, err := s.Start(ctx, p)
			if err != nil {
				return err
			}
			defer stop()
		}
	}
	web, err := program.ServeHTTP(p.HTTPAddress, p.Profiling, roles, p.folderProblem, p.Unready)
	if err != nil {
		return err
	}
	defer web.Close()
	p.url = web.URL

	if p.waits {
		slog.Info("started", "service", roles[0], "http", p.url)
	}
	if p.Hub != nil {
		if err := p.retry(ctx, func() error { return p.checkHub(ctx) }); err != nil {
			return err
		}
	}
	for _, s := range p.services {
		if s.Background != nil {
			go s.Background(ctx, p)
		}
	}
	return p.whileProbing(ctx, func(ctx context.Context) error {
		if p.NATS.URL == "" {
			return p.whileWritable(ctx, p.superviseEmbedded)
		}
		return p.superviseExternal(ctx)
	})
}

func (p *Process) checkSettings() error {
	if p.Shadow && p.delivers() {
		return errors.New("--shadow writes nothing, so it cannot go with --deliver")
	}
	for _, s := range p.services {
		if s.Check == nil {
			continue
		}
		if err := s.Check(); err != nil {
			return err
		}
	}
	return nil
}

// superviseExternal runs the services on the NATS that the settings name.
func (p *Process) superviseExternal(ctx context.Context) error {
	client := "up"
	if p.onlyReads() {
		client = broker.CommandClient
	} else if len(p.services) == 1 {
		client = string(p.services[0].Role)
	}
	err := p.retry(ctx, func() (err error) {
		p.conn, err = broker.Dial(p.NATS, "swell "+p.Name, broker.Inbox(p.Log.Prefix, client))
		return err
	})
	if err != nil {
		return err
	}
	defer p.conn.Close()
	if p.folder == nil {
		return p.supervise(ctx, nil)
	}
	defer p.answerStorage(ctx)()
	return p.whileWritable(ctx, func(ctx context.Context) error { return p.supervise(ctx, nil) })
}

// superviseEmbedded runs the services on an embedded NATS, until that fails to write.
func (p *Process) superviseEmbedded(ctx context.Context) error {
	server, err := p.embed(p.DataDir)
	if err != nil {
		return err
	}
	defer server.Close()
	p.conn, err = server.Dial("swell " + p.Name)
	if err != nil {
		return err
	}
	defer p.conn.Close()
	defer p.answerStorage(ctx)()
	return p.folder.RunUntil(ctx, server.Err, func(ctx context.Context) error {
		return p.supervise(ctx, p.folder.Spare)
	})
}

func (p *Process) onlyReads() bool {
	return !slices.ContainsFunc(p.services, func(s Service) bool { return !s.OnlyReads })
}

func (p *Process) checkHub(ctx context.Context) error {
	if err := p.Hub.check(ctx, p.Settings); err != nil || !p.delivers() {
		return err
	}
	return p.checkDelivery(ctx)
}

// isPermanent reports whether err lasts until someone changes how Swell is set up.
func (p *Process) isPermanent(err error) bool {
	own := func(s Service) bool { return s.Permanent != nil && errors.Is(err, s.Permanent) }
	return errors.Is(err, eventlog.ErrUnfit) || errors.Is(err, preflight.ErrRefused) ||
		errors.Is(err, nats.ErrConnectionClosed) || slices.ContainsFunc(p.services, own)
}

// retry repeats try until it works, and reports what it waits for in the process's log and at /readyz.
func (p *Process) retry(ctx context.Context, try func() error) error {
	var reported string
	for delays := backoff.New(100*time.Millisecond, 2*time.Second); ; delays.Wait(ctx) {
		err := try()
		if err == nil || !p.waits || p.isPermanent(err) || ctx.Err() != nil {
			return err
		}
		if reported != err.Error() {
			reported = err.Error()
			slog.Warn("waiting", "reason", reported)
			p.setUnready(reported)
		}
	}
}
