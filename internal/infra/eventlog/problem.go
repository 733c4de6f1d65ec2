package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

// A StorageProblem says why a process cannot store what it must.
type StorageProblem struct {
	// Process names the one that reports it.
	Process string `json:"process"`
	Reason  string `json:"reason"`
}

// storageSubject is among the matchers' queries, and no partition is named so.
func storageSubject(prefix string) string { return prefix + ".query.storage" }

// AnswerStorage answers StorageProblems until ctx is done. It needs no open log, since a matcher whose disk is full
// has none. The problem's Reason is empty while all is well.
//
// It is subscribed only while there is a problem, so that NATS can say at once that nobody has one.
func AnswerStorage(ctx context.Context, conn *nats.Conn, prefix string, problem func() StorageProblem) {
	var sub *nats.Subscription
	defer func() { _ = sub.Unsubscribe() }() // It fails only for nil or on a closed connection.
	answer := func(msg *nats.Msg) {
		data, _ := json.Marshal(problem()) // It has only plain fields.
		_ = msg.Respond(data)              // The caller gives up by itself.
	}
	for tick := time.Tick(100 * time.Millisecond); ; {
		switch has := problem().Reason != ""; {
		case has && sub == nil:
			sub, _ = conn.Subscribe(storageSubject(prefix), answer) // After a failure, the next tick tries again.
		case !has && sub != nil:
			_ = sub.Unsubscribe()
			sub = nil
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// StorageProblems asks every matcher what cannot be stored, in its own folder or in NATS.
func (l *Log) StorageProblems(ctx context.Context) ([]StorageProblem, error) {
	replies, err := l.conn.SubscribeSync(l.conn.NewInbox())
	if err == nil {
		defer func() { _ = replies.Unsubscribe() }() // It fails only on a closed connection.
		err = l.conn.PublishRequest(storageSubject(l.prefix), replies.Subject, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("asking about storage: %w", err)
	}
	var problems []StorageProblem
	// Nobody knows how many will answer, so the first gets time, and the others must follow soon.
	for patience := 2 * time.Second; ; patience = time.Second / 4 {
		waiting, cancel := context.WithTimeout(ctx, patience)
		msg, err := replies.NextMsgWithContext(waiting)
		cancel()
		if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
			return problems, ctx.Err()
		} else if err != nil {
			return nil, fmt.Errorf("asking about storage: %w", err)
		}
		var problem StorageProblem
		if json.Unmarshal(msg.Data, &problem) == nil && problem.Reason != "" {
			problems = append(problems, problem)
		}
	}
}
