// Package app wires services to the hub, the log and the data folder, and keeps them running.
package app

import (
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

	"github.com/swell-io/swell/internal/bare"
	"github.com/swell-io/swell/internal/broker"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/matcher"
	"github.com/swell-io/swell/internal/settings"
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
type process struct {
	*settings.Settings
	roles []Role
	name  string
	// patient is whether to wait for what is missing. Services do, since they start in any order.
	// `swell up` does once it has started: until then someone is watching, and wants to be told.
	patient bool

	hub  *hub
	conn *nats.Conn
	// unready is replaced as the process moves on.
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
		return errors.New("--nats-url is needed: NATS is what joins the services (`swell up` runs them all without one)")
	}
	return start(ctx, &process{Settings: s, roles: []Role{role}, patient: true})
}

func start(ctx context.Context, p *process) error {
	host, _ := os.Hostname() // The name is only for people.
	p.name = fmt.Sprintf("%s/%d", host, os.Getpid())
	// Most of the heap is Pebble's and NATS's buffers, which cost the collector nothing to mark and should not earn garbage of their own size.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	p.say("it is starting")
	if err := p.run(ctx); ctx.Err() == nil {
		return err
	}
	slog.Info("stopped")
	return nil
}

func (p *process) has(role Role) bool { return slices.Contains(p.roles, role) }

func (p *process) say(unready string) { p.unready.Store(new(func() string { return unready })) }

func (p *process) run(ctx context.Context) (err error) {
	if p.Bridge.Settings, err = p.Decisions(); err != nil {
		return err
	}
	if p.Shadow && p.delivers() {
		return errors.New("--shadow writes nothing, so it cannot go with --deliver")
	}
	if p.has(Bridge) || p.has(Binder) || p.has(Courier) {
		if p.hub, err = newHub(p.Settings); err != nil {
			return err
		}
		defer p.hub.webhooks.Close()
	}
	if p.has(Matcher) {
		unlock, err := lock(p.DataDir)
		if err != nil {
			return err
		}
		defer unlock()
	}
	web, err := serveHTTP(p.HTTPAddress, p.Profiling, p.roles, func() string { return (*p.unready.Load())() })
	if err != nil {
		return err
	}
	defer web.close()

	if p.patient {
		slog.Info("started", "service", p.roles[0], "http", web.url)
	}
	if p.hub != nil {
		if err := p.await(ctx, func() error { return p.checkHub(ctx) }); err != nil {
			return err
		}
	}
	if p.has(Binder) && !p.has(Bridge) && !p.Shadow {
		go p.hub.prepare(ctx)
	}
	client := "up"
	if len(p.roles) == 1 {
		client = string(p.roles[0])
	}
	dial := func() (*nats.Conn, error) { return broker.Dial(p.NATS, "swell "+p.name, inbox(p.Log.Prefix, client)) }
	if p.NATS.URL == "" {
		embedded, err := broker.Embed(p.DataDir)
		if err != nil {
			return err
		}
		defer embedded.Close()
		dial = func() (*nats.Conn, error) { return embedded.Dial("swell " + p.name) }
	}
	if err := p.await(ctx, func() (err error) { p.conn, err = dial(); return err }); err != nil {
		return err
	}
	defer p.conn.Close()
	return p.supervise(ctx, web.url)
}

func (p *process) checkHub(ctx context.Context) error {
	if err := p.hub.check(ctx, p.Settings); err != nil || !p.delivers() {
		return err
	}
	return p.checkDelivery(ctx)
}

// inbox keeps a kind of client's replies apart, so that NATS's permissions can keep others from them.
func inbox(prefix, client string) nats.Option {
	return nats.CustomInboxPrefix("_INBOX." + prefix + "." + client)
}

// hopeless reports whether err lasts until someone changes how Swell is set up.
func hopeless(err error) bool {
	return errors.Is(err, eventlog.ErrUnfit) || errors.Is(err, matcher.ErrFolder) || errors.Is(err, bare.ErrRefused) || errors.Is(err, nats.ErrConnectionClosed)
}

// await repeats try until it works, saying what it waits for.
func (p *process) await(ctx context.Context, try func() error) error {
	var said string
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		err := try()
		if err == nil || !p.patient || hopeless(err) || ctx.Err() != nil {
			return err
		}
		if said != err.Error() {
			said = err.Error()
			slog.Warn("waiting", "reason", said)
			p.say(said)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
