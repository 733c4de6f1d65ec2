package lease

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
)

// Heard reports whether any process of the group at a subject sends a heartbeat before a lease would expire. It only
// listens, and returns at the first one.
func Heard(ctx context.Context, conn *nats.Conn, subject string) (bool, error) {
	sub, err := conn.SubscribeSync(subject)
	if err != nil {
		return false, err
	}
	defer func() { _ = sub.Unsubscribe() }() // It fails only on a closed connection.
	listening, cancel := context.WithTimeout(ctx, expiry)
	defer cancel()
	_, err = sub.NextMsgWithContext(listening)
	if !errors.Is(err, context.DeadlineExceeded) {
		return err == nil, err
	}
	// NATS refuses a subscription later, and not in the call.
	if refusal := conn.LastError(); errors.Is(refusal, nats.ErrPermissionViolation) {
		return false, refusal
	}
	return false, ctx.Err()
}
