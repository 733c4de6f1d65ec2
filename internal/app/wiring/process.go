// Package wiring wires services to the hub, the log and the data folder, and keeps them running.
package wiring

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
	"github.com/swell-io/swell/internal/infra/broker/embedded"
	"github.com/swell-io/swell/internal/infra/disk"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/service/courier"
	"github.com/swell-io/swell/internal/service/matcher"
)

// A Role is one of the services.
type Role string

// The services.
const (
	Bridge  Role = "bridge"
	Matcher Role = "matcher"
	Binder  Role = "binder"
	Courier Role = "courier"
)

// A process runs one service or all.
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
type process struct {
	*settings.Settings
	roles []Role
	name  string
	// waits says whether to retry when the hub or NATS is not there. Single services do, since they start in any
	// order. `swell up` does only once it has started: before that, a user is watching and wants the error.
	waits bool

	// decisions are the settings that the bridge logs, with the rule files read.
	decisions *event.Settings
	agents    courier.Agents

	hub    *hub
	folder *dataFolder // Nil without a matcher.
	url    string      // Of the HTTP server.
	conn   *nats.Conn
	// log is the one that was last open, if any.
	log atomic.Pointer[eventlog.Log]
	// unready gives the answer of /readyz. It is replaced in each state.
	unready atomic.Pointer[func() string]
}

// Up runs every service, on an embedded NATS unless the settings name another. It returns nil when ctx is done.
func Up(ctx context.Context, s *settings.Settings) error {
	roles := []Role{Bridge, Matcher, Binder}
	if s.Delivers() {
		roles = append(roles, Courier)
	}
	return start(ctx, &process{Settings: s, roles: roles})
}

// Serve runs one service. It returns nil when ctx is done.
func Serve(ctx context.Context, s *settings.Settings, role Role) error {
	if s.NATS.URL == "" {
		return errors.New("--nats-url is needed: " +
			"NATS is what joins the services (`swell up` runs them all without one)")
	}
	return start(ctx, &process{Settings: s, roles: []Role{role}, waits: true})
}

func start(ctx context.Context, p *process) error {
	host, _ := os.Hostname() // The name is only for people.
	p.name = fmt.Sprintf("%s/%d", host, os.Getpid())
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

func (p *process) has(role Role) bool { return slices.Contains(p.roles, role) }

func (p *process) setUnready(unready string) { p.unready.Store(new(func() string { return unready })) }

func (p *process) whyUnready() string { return cmp.Or(p.folder.problem(), (*p.unready.Load())()) }

func (p *process) run(ctx context.Context) (err error) {
	p.decisions, err = p.Decisions()
	if err != nil {
		return err
	}
	if p.Shadow && p.delivers() {
		return errors.New("--shadow writes nothing, so it cannot go with --deliver")
	}
	p.agents, err = p.agentsConfig()
	if err != nil {
		return err
	}
	if p.has(Bridge) || p.has(Binder) || p.has(Courier) {
		p.hub, err = newHub(p.Settings)
		if err != nil {
			return err
		}
		defer p.hub.webhooks.Close()
	}
	if p.has(Matcher) {
		p.folder = &dataFolder{dir: p.DataDir}
		defer p.folder.unlock()
		// A disk that has no room even for the lock is waited for later, once /healthz can say so.
		if err := p.folder.lock(); err != nil && !disk.IsFull(err) {
			return err
		}
	}
	var roles []string
	for _, role := range p.roles {
		roles = append(roles, string(role))
	}
	web, err := program.ServeHTTP(p.HTTPAddress, p.Profiling, roles, p.folder.problem, p.whyUnready)
	if err != nil {
		return err
	}
	defer web.Close()
	p.url = web.URL

	if p.waits {
		slog.Info("started", "service", p.roles[0], "http", p.url)
	}
	if p.hub != nil {
		if err := p.retry(ctx, func() error { return p.checkHub(ctx) }); err != nil {
			return err
		}
	}
	if p.has(Binder) && !p.has(Bridge) && !p.Shadow {
		go p.hub.createOwnObjects(ctx)
	}
	if p.NATS.URL == "" {
		return p.whileWritable(ctx, p.superviseEmbedded)
	}
	client := "up"
	if len(p.roles) == 1 {
		client = string(p.roles[0])
	}
	err = p.retry(ctx, func() (err error) {
		p.conn, err = broker.Dial(p.NATS, "swell "+p.name, inbox(p.Log.Prefix, client))
		return err
	})
	if err != nil {
		return err
	}
	defer p.conn.Close()
	if p.folder == nil {
		return p.supervise(ctx)
	}
	defer p.answerStorage(ctx)()
	return p.whileWritable(ctx, p.supervise)
}

// superviseEmbedded runs the services on an embedded NATS, until that fails to write.
func (p *process) superviseEmbedded(ctx context.Context) error {
	server, err := embedded.Start(p.DataDir)
	if err != nil {
		return err
	}
	defer server.Close()
	p.conn, err = server.Dial("swell " + p.name)
	if err != nil {
		return err
	}
	defer p.conn.Close()
	defer p.answerStorage(ctx)()
	return p.folder.runUntil(ctx, server.Err, p.supervise)
}

func (p *process) checkHub(ctx context.Context) error {
	if err := p.hub.check(ctx, p.Settings); err != nil || !p.delivers() {
		return err
	}
	return p.checkDelivery(ctx)
}

// inbox gives each sort of client its own reply subjects, so that NATS's permissions can keep others from reading
// them.
func inbox(prefix, client string) nats.Option {
	return nats.CustomInboxPrefix("_INBOX." + prefix + "." + client)
}

// isPermanent reports whether err lasts until someone changes how Swell is set up.
func isPermanent(err error) bool {
	return errors.Is(err, eventlog.ErrUnfit) || errors.Is(err, matcher.ErrFolder) ||
		errors.Is(err, preflight.ErrRefused) || errors.Is(err, nats.ErrConnectionClosed)
}

// retry repeats try until it works, and reports what it waits for in the process's log and at /readyz.
func (p *process) retry(ctx context.Context, try func() error) error {
	var reported string
	for delays := backoff.New(100*time.Millisecond, 2*time.Second); ; delays.Wait(ctx) {
		err := try()
		if err == nil || !p.waits || isPermanent(err) || ctx.Err() != nil {
			return err
		}
		if reported != err.Error() {
			reported = err.Error()
			slog.Warn("waiting", "reason", reported)
			p.setUnready(reported)
		}
	}
}
