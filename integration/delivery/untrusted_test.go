package delivery

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/tunnel"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A rogue has a real agent's credential, and does with it what no agent would.
type rogue struct {
	*fleet
	join      *pull.JoinFile
	key       *tunnel.Key
	clusterID string

	mu sync.Mutex
	// seen is all that it has been sent, as NATS delivered it.
	seen []byte
}

// newRogue lets a real agent join as east, and then takes its key.
func newRogue(f *fleet) *rogue {
	file := f.gateway.JoinFile("east")
	rig.StartAgent(f.tb, file, f.east, "--key-secret", "kube-system/un-key").AwaitReady().Stop()
	r := &rogue{fleet: f, clusterID: f.field(f.hub, rig.Clusters, "east", "spec.id")}
	seed, err := f.east.Kubectl("-n", "kube-system", "get", "secret", "un-key", "-o", `go-template={{index .data "key.v1" | base64decode}}`)
	rig.Must(f.tb, err)
	r.key, err = tunnel.ParseKey(seed)
	rig.Must(f.tb, err)
	r.join, err = pull.ReadJoinFile(file)
	rig.Must(f.tb, err)
	return r
}

func (r *rogue) address() tunnel.Address { return tunnel.Address{Cluster: "east", Key: r.key.Public} }

func (r *rogue) dial(cluster string) (*nats.Conn, error) {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(r.join.Authority))
	conn, err := nats.Connect(r.join.URL, nats.Name(cluster), nats.NoReconnect(), nats.Timeout(rig.Patience), nats.Secure(&tls.Config{RootCAs: trusted}),
		nats.Nkey(r.key.Public, func(nonce []byte) ([]byte, error) { return r.key.Sign(nonce), nil }),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	r.tb.Cleanup(conn.Close)
	return conn, err
}

// hello returns the hub's answer, or why there is none. Each packet asks for a reply to another member's subject.
func (r *rogue) hello(cluster string, protocol uint32) (*pull.Peer, *pull.Frame, error) {
	gateway, err := r.dial(cluster)
	rig.Must(r.tb, err)
	address := tunnel.Address{Cluster: cluster, Key: r.key.Public}
	conn := tunnel.New(r.tb.Context(), rand.Uint64(), func(p tunnel.Packet) error {
		return gateway.PublishRequest(address.Up(), "agent.west.key.down", p.Encode())
	})
	_, err = gateway.Subscribe(address.Down(), func(m *nats.Msg) {
		r.mu.Lock()
		r.seen = append(r.seen, m.Data...)
		r.mu.Unlock()
		if p := tunnel.Decode(m.Data); p.ID == conn.ID() && p.Kind == tunnel.Refuse {
			conn.End(pull.ReadRefusal(r.join.HubKey, address, p))
		} else if p.ID == conn.ID() {
			conn.Deliver(p)
		}
	})
	rig.Must(r.tb, err)
	sealed, err := conn.SealAsAgent(r.key, r.join.HubKey)
	if err != nil {
		return nil, nil, context.Cause(conn.Context())
	}
	peer := pull.NewPeer(conn, sealed, pull.MaxFromCourier, rig.Patience)
	peer.Send(pull.Wrap(&pull.Hello{Protocol: protocol, ClusterId: r.clusterID, Instance: "rogue"}))
	answer, err := peer.Receive()
	return peer, answer, err
}

// connect begins a session in which the member has no copy.
func (r *rogue) connect() (peer *pull.Peer) {
	var welcome *pull.Frame
	rig.Eventually(r.tb, func() (err error) {
		peer, welcome, err = r.hello("east", pull.Protocol)
		return err
	})
	peer.KeepAlive(time.Duration(welcome.GetWelcome().GetSilenceMs())*time.Millisecond, func() *pull.Heartbeat { return &pull.Heartbeat{} })
	all := &pull.Differences{}
	for i := range welcome.GetWelcome().GetDigests() {
		all.Buckets = append(all.Buckets, uint32(i))
	}
	kinds := []*pull.Kind{{Collection: secretsRef, Versions: []string{"v1"}}, {Collection: configMapsRef, Versions: []string{"v1"}}}
	peer.Send(pull.Wrap(all), pull.Wrap(&pull.Listed{}), pull.Wrap(&pull.Status{Apis: &pull.APIs{Kinds: kinds}}))
	return peer
}

var (
	secretsRef    = &object.Ref{Version: "v1", Kind: "Secret", Resource: "secrets"}
	configMapsRef = &object.Ref{Version: "v1", Kind: "ConfigMap", Resource: "configmaps"}
)

// await returns the first frame that matches, or why the connection has ended.
func await(peer *pull.Peer, matches func(*pull.Frame) bool) (*pull.Frame, error) {
	for {
		if f, err := peer.Receive(); err != nil || matches(f) {
			return f, err
		}
	}
}

func (r *rogue) put(peer *pull.Peer, q *pull.Question) *pull.Answer {
	peer.Send(pull.Wrap(q))
	f, err := await(peer, func(f *pull.Frame) bool { return f.GetAnswer() != nil })
	rig.Must(r.tb, err)
	return f.GetAnswer()
}

func (r *rogue) awaitWork(peer *pull.Peer, name string) *pull.Work {
	f, err := await(peer, func(f *pull.Frame) bool { return f.GetWork().GetSubject().GetRef().GetName() == name })
	rig.Must(r.tb, err)
	return f.GetWork()
}

func (r *rogue) report(report *event.Report) *pull.Frame {
	encoded, err := proto.Marshal(report)
	rig.Must(r.tb, err)
	return pull.Wrap(pull.Copy(encoded))
}

func TestAMemberIsNotTrusted(t *testing.T) {
	t.Parallel()
	f := newPulledFleet(t)
	f.gateway.Join(f.west)
	r := newRogue(f)
	run := func(name, namespace string, test func(*rogue)) {
		f.run(name, namespace, func(view *fleet) {
			r.fleet = view
			test(r)
		})
	}
	run("it reaches no subject but its own", "un-subjects", (*rogue).triesOtherSubjects)
	run("it gets a Secret only while that is applied in its member", "un-secret", (*rogue).asksForSecrets)
	run("it cannot report for another member, or keep another's binding", "un-report", (*rogue).forgesReports)
	run("another version of the protocol is refused", "un-version", func(r *rogue) {
		for protocol, words := range map[uint32]string{pull.OldestProtocol - 1: "this agent is too old", pull.Protocol + 1: "this agent is too new"} {
			rig.Eventually(r.tb, func() error {
				_, _, err := r.hello("east", protocol)
				return rig.Want(fmt.Sprintf("%q says %q", err, words), strings.Contains(fmt.Sprint(err), words), true)
			})
		}
	})
	run("too much is refused, and delays no other member", "un-flood", (*rogue).floods)
	run("unjoin shuts it out", "un-out", func(r *rogue) {
		peer := r.connect()
		idle, err := r.dial("east")
		rig.Must(r.tb, err)
		r.tell("unjoin", "east")
		_, err = await(peer, func(*pull.Frame) bool { return false })
		rig.Must(r.tb, rig.Want("why its session has ended", err, tunnel.ErrClosed))
		rig.Eventually(r.tb, func() error { return rig.Want("a connection that says nothing is closed", idle.IsClosed(), true) })
	})
}

func (r *rogue) triesOtherSubjects() {
	west := tunnel.Address{Cluster: "west", Key: "*"}
	denied := func(what string, try func(*nats.Conn) error) {
		conn, err := r.dial("east")
		rig.Must(r.tb, err)
		defer conn.Close()
		rig.Must(r.tb, errors.Join(try(conn), conn.Flush()))
		rig.Must(r.tb, rig.Want(what+" is denied", errors.Is(conn.LastError(), nats.ErrPermissionViolation), true))
	}
	for _, subject := range []string{">", west.Down(), west.Up(), r.address().Up(), "agent.east.*.down", "swell.events.>", "swell.decisions.>", "_INBOX.>", "$SYS.>"} {
		denied("reading "+subject, func(conn *nats.Conn) error {
			_, err := conn.SubscribeSync(subject)
			return err
		})
	}
	west.Key = r.key.Public
	for _, subject := range []string{west.Up(), r.address().Down(), "swell.events.core.v1.Secret.0", "swell.gap", "$JS.API.INFO", "$JS.API.CONSUMER.CREATE.swell_events.x", "$SYS.REQ.SERVER.PING"} {
		denied("writing "+subject, func(conn *nats.Conn) error { return conn.Publish(subject, nil) })
	}

	conn, err := r.dial("east")
	rig.Must(r.tb, err)
	traced := &nats.Msg{Subject: r.address().Up(), Header: nats.Header{"Nats-Trace-Dest": {west.Down()}}}
	rig.Must(r.tb, rig.Want("asking for a trace", conn.PublishMsg(traced), nats.ErrHeadersNotSupported))
	// The answers come to its own subject, though every packet names another for them.
	r.connect().End(nil)
	_, _, err = r.hello("west", pull.Protocol)
	contains(r.tb, fmt.Sprint(err), "the hub knows neither this agent's key")
}

func (r *rogue) asksForSecrets() {
	const mine, theirs = "for-east-alone", "for-west-alone"
	secret := func(name, value, cluster string) []string {
		return []string{
			fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: un-secret, name: %s}, stringData: {key: %s}}`, name, value),
			fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: un-secret, name: %s}, spec: {
				resourceSelectors: [{apiVersion: v1, kind: Secret, name: %[1]s}], %s}}`, name, on(cluster)),
		}
	}
	peer := r.connect()
	defer peer.End(nil)
	r.hub.Create(append(secret("mine", mine, "east"), secret("theirs", theirs, "west")...)...)
	r.awaitApplied("un-secret/theirs-secret")
	encoded := r.field(r.hub, "Secret", "un-secret/mine", "data.key")
	work := r.awaitWork(peer, "mine")
	contains(r.tb, string(r.put(peer, &pull.Question{Type: pull.Question_TYPE_COMPLETE, Work: work.GetId()}).GetBody()), encoded)

	refused := func(q *pull.Question, words string) {
		r.tb.Helper()
		answer := r.put(peer, q)
		contains(r.tb, answer.GetFailure().GetMessage(), words)
		rig.Must(r.tb, rig.Want("the rest of the answer", len(answer.GetBody())+len(answer.GetNeeds())+len(answer.GetSources()), 0))
	}
	other := []*event.Prerequisite{{Ref: secretsRef.At("un-secret", "theirs")}}
	refused(&pull.Question{Type: pull.Question_TYPE_COMPLETE, Work: work.GetId(), Needs: other}, "its work does not name")
	refused(&pull.Question{Type: pull.Question_TYPE_SOURCES, Work: work.GetId(), Needs: other}, "its work does not name")
	refused(&pull.Question{Type: pull.Question_TYPE_COMPLETE, Work: work.GetId() + 1000}, "no longer open")

	// A false report of an adopted copy brings a work that releases it, and that names the other member's Secret.
	peer.Send(r.report(&event.Report{Ref: other[0].GetRef(), Observed: &event.ObservedCopy{Uid: "false", Adopted: true}}))
	release := r.awaitWork(peer, "theirs")
	rig.Must(r.tb, rig.Want("what it learns of that Secret", release.GetSubject().GetUid()+release.GetSubject().GetResourceVersion(), ""))
	refused(&pull.Question{Type: pull.Question_TYPE_COMPLETE, Work: release.GetId()}, "its work does not name")

	peer.Send(pull.Wrap(&pull.Result{Work: work.GetId(), Result: &event.WorkResult{Result: event.WorkResult_RESULT_DONE}}))
	refused(&pull.Question{Type: pull.Question_TYPE_COMPLETE, Work: work.GetId()}, "no longer open")

	r.mu.Lock()
	defer r.mu.Unlock()
	for place, content := range map[string][]byte{"NATS delivered": r.seen, "the log holds": rig.Streams(r.tb, r.dir)} {
		rig.Must(r.tb, rig.Want(place+" the Secret", bytes.Contains(content, []byte(encoded)) || bytes.Contains(content, []byte(mine)), false))
	}
	rig.Must(r.tb, rig.Want("the log holds a packet", bytes.Contains(rig.Streams(r.tb, r.dir), r.seen[len(r.seen)-16:]), false))
}

func (r *rogue) forgesReports() {
	const one = "un-report/one"
	r.hub.Create(policy("un-report", "p", on("west"), configMaps), rig.ConfigMap("un-report", "one"))
	r.awaitApplied(one + "-configmap")
	r.awaitQuiet()
	peer, writes := r.connect(), r.west.Front.Writes()
	defer peer.End(nil)
	ref := configMapsRef.At("un-report", "one")
	peer.Send(r.report(&event.Report{
		Ref: ref, Cluster: "west", Observed: &event.ObservedCopy{Uid: "false", Drifted: true, Deleting: true},
		WorkResult: &event.WorkResult{Result: event.WorkResult_RESULT_FAILED, Message: "forged"},
	}))
	r.awaitAnswer("east: leaving", "why", "cm/one", "-n", "un-report")
	r.awaitQuiet()
	contains(r.tb, r.ask("why", "cm/one", "-n", "un-report"), "west: applied")
	rig.Must(r.tb, rig.Want("the writes to west", r.west.Front.Writes(), writes))
	r.hub.Delete("ConfigMap", one)
	r.hub.AwaitGone(rig.Bindings, one+"-configmap")
}

func (r *rogue) floods() {
	ref := configMapsRef.At("un-flood", "large")
	for words, frame := range map[string]*pull.Frame{
		"past the limit of 40960":  r.report(&event.Report{Ref: ref, Observed: &event.ObservedCopy{Status: make([]byte, 50<<10)}}),
		"past the limit of 524288": pull.Wrap(make(pull.Copy, 600<<10)),
	} {
		peer := r.connect()
		peer.Send(frame)
		_, err := await(peer, func(*pull.Frame) bool { return false })
		contains(r.tb, fmt.Sprint(err), words)
		awaitUnready(r.fleet, "east", "ClusterRefused", words)
	}

	// It ignores its window, and connects again whenever it is let in.
	var stop atomic.Bool
	var flood sync.WaitGroup
	flood.Go(func() {
		for !stop.Load() {
			conn, err := r.dial("east")
			for err == nil && !stop.Load() {
				err = conn.Publish(r.address().Up(), tunnel.Packet{Kind: tunnel.Data, ID: 1, Seq: 1}.Encode())
			}
			time.Sleep(100 * time.Millisecond)
		}
	})
	defer flood.Wait()
	defer stop.Store(true)
	surveys := r.engine.Metric(`swell_courier_surveys_total{cluster="west"}`)
	r.engine.AwaitOutput(`an agent sends too many packets, and is shut out for a while" cluster=east`)
	r.hub.Create(policy("un-flood", "p", on("west"), configMaps), rig.ConfigMap("un-flood", "one"))
	r.awaitApplied("un-flood/one-configmap")
	r.awaitMetric("surveys_total", "west", surveys)
	stop.Store(true)
	rig.Eventually(r.tb, func() error {
		_, err := r.dial("east")
		return err
	})
}
