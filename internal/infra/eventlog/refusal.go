package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A Refusal says that NATS does not store what Swell appends. Only a writer can find that out: a stream that is at
// a limit, or whose disk is full, answers questions about itself as usual.
type Refusal struct {
	Reason string `json:"reason"`
	// AtLimit says that a limit of the server, the account or the stream is reached, so that trimming would help.
	AtLimit bool `json:"atLimit,omitempty"`
	// Age is how long ago the message was sent.
	Age time.Duration `json:"age"`
}

// How long a refusal counts unless it is repeated. A bridge tries again after at most six seconds, and may then wait
// for an answer.
const (
	limitLasts   = 7 * time.Second
	silenceLasts = limitLasts + 2*ackTimeout
	heardLasts   = 2*watchEvery + watchEvery/2
)

// refusals holds the newest refusal from each source: a stream that this process appends to, or another process.
type refusals struct {
	mu     sync.Mutex
	newest map[string]datedRefusal
}

// otherProcess is the source of the refusals that are heard over NATS.
const otherProcess = ""

type datedRefusal struct {
	Refusal
	sent, expires time.Time
}

func (r *refusals) add(source string, refusal Refusal, lasts time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	// A late timeout must not hide a limit, since the catalog leader acts only on those.
	if old := r.newest[source]; old.AtLimit && !refusal.AtLimit && now.Before(old.expires) {
		return
	}
	r.newest[source] = datedRefusal{refusal, now.Add(-refusal.Age), now.Add(lasts)}
}

// noteFailedAppend records an error of publishing to a subject, if NATS is the cause.
func (l *Log) noteFailedAppend(subject string, err error) {
	stream, _, _ := strings.Cut(strings.TrimPrefix(subject, l.prefix+"."), ".")
	answer, answered := errors.AsType[*jetstream.APIError](err)
	switch {
	case answered && isLimit(answer):
		reason := "NATS has no room for " + stream + ": " + answer.Description
		l.refusals.add(stream, Refusal{Reason: reason, AtLimit: true}, limitLasts)
	case answered:
		l.refusals.add(stream, Refusal{Reason: "NATS refuses " + stream + ": " + answer.Description}, limitLasts)
	case errors.Is(err, jetstream.ErrAsyncPublishTimeout), errors.Is(err, context.DeadlineExceeded):
		// A server that cannot write a message does not answer.
		reason := "NATS does not store " + stream + ": its disk may be full, or it lacks a quorum"
		l.refusals.add(stream, Refusal{Reason: reason, Age: ackTimeout}, silenceLasts-ackTimeout)
	}
}

func isLimit(err *jetstream.APIError) bool {
	return err.ErrorCode == codeServerLimit || err.ErrorCode == codeAccountLimit ||
		err.ErrorCode == codeStoreFailed && strings.HasPrefix(err.Description, "maximum")
}

// Refusal returns a refusal that still holds, of this process or, under ShareRefusals, of another.
func (l *Log) Refusal() (Refusal, bool) {
	return l.refusalFrom(eventsStream, decisionsStream, otherProcess)
}

// OwnRefusal is Refusal for this process alone.
func (l *Log) OwnRefusal() (Refusal, bool) { return l.refusalFrom(eventsStream, decisionsStream) }

// refusalFrom prefers a limit, and among those the newest.
func (l *Log) refusalFrom(sources ...string) (found Refusal, ok bool) {
	status := l.Status()
	stored := map[string]time.Time{eventsStream: status.Events.Newest, decisionsStream: status.Decisions.Newest}
	l.refusals.mu.Lock()
	defer l.refusals.mu.Unlock()
	for _, source := range sources {
		r := l.refusals.newest[source]
		// At a limit small messages may still fit, so a later one that was stored proves nothing.
		if time.Now().After(r.expires) || !r.AtLimit && stored[source].After(r.sent) {
			continue
		}
		r.Age = time.Since(r.sent)
		if !ok || r.AtLimit && (!found.AtLimit || r.Age < found.Age) {
			found, ok = r.Refusal, true
		}
	}
	return found, ok
}

// ShareRefusals tells other processes of this one's refusals, and hears of theirs, until ctx is done. That way the
// catalog leader makes room for any writer, and a matcher can tell `swell status`.
func (l *Log) ShareRefusals(ctx context.Context) error {
	subject := l.prefix + ".refusal"
	err := l.subscribe(ctx, subject, func(msg *nats.Msg) {
		var heard Refusal
		if json.Unmarshal(msg.Data, &heard) == nil {
			l.refusals.add(otherProcess, heard, heardLasts)
		}
	})
	if err != nil {
		return err
	}
	for tick := time.Tick(watchEvery); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick:
		}
		if own, ok := l.OwnRefusal(); ok {
			data, _ := json.Marshal(own)      // It has only plain fields.
			_ = l.conn.Publish(subject, data) // It is repeated in a second.
		}
	}
}
