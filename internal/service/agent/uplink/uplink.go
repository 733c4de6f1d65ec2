// Package uplink runs an agent in its member, and connects it to its courier.
//
// The agent's session does not end with a connection. It goes on watching, and a relay keeps the last report of each
// copy, so that the next connection has only the differences to send.
//
//	State       Input                                            Next state
//	calling     the hub welcomes the agent                       connected, and a session begins if none runs
//	calling     the hub has stored the agent's new key           calling, with that key
//	calling     another agent serves the member                  calling, after the session has ended
//	calling     any other refusal                                Run returns it
//	calling     no answer                                        calling, after a pause. A session goes on, cut off
//	connected   silence, a lost packet, or a key that is due     calling
//	connected   the session ends, as the member does not answer  calling, after the hub is told. Another session begins
package uplink

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/object"
)

// Config says which hub to call, and for which member.
type Config struct {
	Join *pull.JoinFile
	// Proxy is an HTTP proxy's URL. Without one the environment's is used, if any.
	Proxy string
	// Instance names this process for people.
	Instance string
	// Member returns a client of the member, whose connections last as long as ctx.
	Member func(ctx context.Context) (*kube.Client, error)
	// KeySecret has the agent's key, which is replaced after KeyLifetime.
	KeySecret   object.Key
	KeyLifetime time.Duration
	// NewAgent returns a function that holds one session, for the copies of a hub and of the hubs before it.
	NewAgent func(hubID string, formerHubs []string) Agent
}

// An Agent holds a session with the member, and returns why it ended.
type Agent func(ctx context.Context, member *kube.Client, hub transport.Transport) error

// An Uplink runs once.
type Uplink struct {
	Config
	dialer *dialer
	// problem is why the agent is not at work; "" if it is.
	problem atomic.Pointer[string]

	// The rest is for Run's goroutine. sessions is nil until the hub has welcomed the agent.
	keys      *keyring
	clusterID string
	sessions  *sessions
}

// New returns an uplink that is not connected yet.
func New(config Config) (*Uplink, error) {
	u := &Uplink{Config: config}
	u.problem.Store(new("it is starting"))
	var err error
	u.dialer, err = newDialer(config.Join, config.Proxy)
	return u, err
}

// Unready says why the agent is not at work; "" if it is.
func (u *Uplink) Unready() string { return *u.problem.Load() }

// setProblem logs each once.
func (u *Uplink) setProblem(err error) {
	text := ""
	if err != nil {
		text = transport.Brief(transport.WithoutOwnPort(err.Error()))
	}
	switch old := u.problem.Swap(&text); {
	case *old == text:
	case err == nil:
		slog.Info("connected to the hub", "cluster", u.Join.Cluster, "url", u.Join.URL)
	default:
		slog.Warn("the agent gets no work", "reason", text)
	}
}

// Run returns when ctx is done, or the hub has refused the agent for good.
func (u *Uplink) Run(ctx context.Context) error {
	defer u.dialer.close()
	defer func() { u.sessions.stop() }()
	member, err := u.Member(ctx)
	if err != nil {
		return err
	}
	u.keys = &keyring{member: member, secret: u.KeySecret, token: u.Join.Token}
	for retry := backoff.New(100*time.Millisecond, 3*time.Second); ctx.Err() == nil; {
		began := time.Now()
		err := u.attempt(ctx, member)
		refusal, refused := errors.AsType[*pull.Refusal](err)
		switch reason := refusal.GetReason(); {
		case ctx.Err() != nil:
		case errors.Is(err, errNewKey):
			continue
		case refused && reason != pull.Refusal_REASON_DUPLICATE && reason != pull.Refusal_REASON_MISCONDUCT:
			return fmt.Errorf("the hub refuses the agent: %w", err)
		case refused && reason == pull.Refusal_REASON_DUPLICATE:
			u.sessions.stop()
			u.sessions = nil
			u.setProblem(err)
		case errors.Is(err, errRecalled):
			slog.Debug("connecting again", "reason", err)
		default:
			u.setProblem(err)
		}
		retry.WaitUnlessStable(ctx, time.Since(began))
	}
	return context.Cause(ctx)
}

var (
	errNewKey = errors.New("the agent has a new key")
	// errRecalled is routine: a courier ends a session whenever the log needs a new list of the copies.
	errRecalled = errors.New("the courier has ended the session")
)

// attempt returns why a connection could not be had, or why it ended.
func (u *Uplink) attempt(ctx context.Context, member *kube.Client) error {
	if err := u.identify(ctx, member); err != nil {
		return err
	}
	var err error
	for _, key := range u.keys.candidates() {
		hello := &pull.Hello{Protocol: pull.Protocol, ClusterId: u.clusterID, Instance: u.Instance}
		if key != u.keys.own {
			hello.NextKey = u.keys.own.Public
		}
		err = u.dialer.call(ctx, key, hello, u.serve)
		refusal, _ := errors.AsType[*pull.Refusal](err)
		if refusal.GetReason() != pull.Refusal_REASON_UNKNOWN_KEY {
			break
		}
	}
	return err
}

// identify reads the cluster's ID and the agent's key. Once it has them it can do without the member, so that the hub
// still hears when that is down. The key is read again, since a second agent may have replaced it.
func (u *Uplink) identify(ctx context.Context, member *kube.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if u.clusterID == "" {
		id, err := member.ID(ctx)
		if err != nil {
			return transport.Unavailable(err)
		} else if id == "" {
			return errors.New("the agent may not get the namespace kube-system, whose UID tells which cluster this is")
		}
		u.clusterID = id
	}
	if u.keys.own != nil && u.sessions != nil {
		return nil
	}
	return u.keys.load(ctx)
}

// serve holds a connection, given the answer to its Hello.
func (u *Uplink) serve(ctx context.Context, peer *pull.Peer, answer *pull.Frame) error {
	welcome := answer.GetWelcome()
	if answer.GetEnrolled() != nil {
		slog.Info("the hub has the agent's new key", "key", u.keys.own.Public)
		return errNewKey
	} else if len(welcome.GetDigests()) == 0 || welcome.GetSilenceMs() == 0 {
		return errors.New("the hub's answer cannot be understood")
	}
	hubs := append([]string{welcome.GetHubId()}, welcome.GetFormerHubs()...)
	if u.sessions == nil || !slices.Equal(u.sessions.hubs, hubs) {
		u.sessions.stop()
		l := &link{serves: func(ctx context.Context) bool { return u.keys.isServing(ctx, u.Instance) }}
		u.sessions = startSessions(ctx, hubs, l, u.Member, u.NewAgent(hubs[0], hubs[1:]))
	}
	c := newConnection(peer, u.sessions.link)
	rotation := time.AfterFunc(time.Until(u.keys.due(u.KeyLifetime)), func() { peer.End(errKeyIsDue) })
	err := c.run(welcome, u.sessions.current(), func() {
		// The member has just been listed. If this fails all the same, the agent only repairs nothing while it is cut
		// off.
		if err := u.keys.noteServing(peer.Context(), u.Instance); err != nil {
			slog.Debug("the agent cannot note that it serves the member", "error", err)
		}
		u.setProblem(nil)
	})
	rotation.Stop()
	if errors.Is(err, errKeyIsDue) {
		if err := u.keys.rotate(ctx); err != nil {
			return err
		}
		return errNewKey
	}
	return err
}

var errKeyIsDue = errors.New("the key is due to be replaced")
