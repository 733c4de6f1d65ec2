package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// JetStream's error codes for which its client has no name.
const (
	codeAccountLimit     jetstream.ErrorCode = 10002 // For a message.
	codeServerLimit      jetstream.ErrorCode = 10023 // For a message.
	codeNoPeers          jetstream.ErrorCode = 10005 // For a stream in a cluster, among other causes.
	codeCannotReserve    jetstream.ErrorCode = 10047 // For max_bytes, in the account or the server.
	codeSubjectsOverlap  jetstream.ErrorCode = 10065
	codeStoreFailed      jetstream.ErrorCode = 10077
	codeMaxBytesRequired jetstream.ErrorCode = 10113
	codeMaxBytesTooLarge jetstream.ErrorCode = 10122
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	answer, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, answer.ErrorCode)
}

// tooLarge reports whether NATS has refused a stream's max_bytes.
func tooLarge(err error) bool {
	return hasCode(err, codeCannotReserve, codeMaxBytesTooLarge) ||
		hasCode(err, codeNoPeers) && strings.Contains(err.Error(), "insufficient storage")
}

// The bounds of max_bytes, where the account requires it.
const (
	defaultMaxBytes = 8 << 30
	leastMaxBytes   = 1 << 20
)

// createStream creates a stream within what the account allows. It finds that out from NATS's refusals, since any
// service may have to create the streams, and none needs the right to read the account.
//
// If the account requires max_bytes, both streams get the same: size, halved until NATS can reserve it for both.
func (l *Log) createStream(ctx context.Context, config jetstream.StreamConfig, size int64) error {
	for {
		_, err := l.js.CreateStream(ctx, config)
		switch {
		case hasCode(err, jetstream.JSErrCodeMaximumConsumersLimit) && config.MaxConsumers > 0:
			config.MaxConsumers = -1 // The account's limit then applies.
		case hasCode(err, codeMaxBytesRequired) && config.MaxBytes == 0:
			config.MaxBytes = size
		case !tooLarge(err) || config.MaxBytes == 0:
			return err
		case config.MaxBytes/2 < leastMaxBytes:
			return fmt.Errorf("NATS cannot reserve %d bytes for %s: "+
				"raise the account's or the server's storage limit (%w)", config.MaxBytes, config.Name, err)
		default:
			config.MaxBytes /= 2
			if err := l.shrinkDecisions(ctx, config.MaxBytes); err != nil {
				return err
			}
		}
	}
}

// shrinkDecisions lowers the max_bytes of the decisions stream, which is created first and may have taken all the
// room. Under the chart's permissions only a bridge may do that, and the other services wait for it.
func (l *Log) shrinkDecisions(ctx context.Context, size int64) error {
	decisions, err := l.info(ctx, decisionsStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && decisions.Config.MaxBytes <= size {
		return nil
	} else if err != nil {
		return err
	}
	// Another service may have created the events stream meanwhile, and that is why there is no room for a second.
	if _, err := l.info(ctx, eventsStream); err == nil {
		return jetstream.ErrStreamNameAlreadyInUse
	}
	decisions.Config.MaxBytes = size
	_, err = l.js.UpdateStream(ctx, decisions.Config)
	return err
}

// limitCache holds what storageLimit last found.
type limitCache struct {
	mu      sync.Mutex
	bytes   uint64
	expires time.Time
}

// Capacity returns the size that both streams together must stay under for NATS's sake. It is zero if that is not
// known, or if it is well above wanted. A wanted of zero is no bound.
//
// It leaves an eighth of NATS's limit unused. A cluster whose servers are at their limit elects no leader for a
// stream, and then the stream cannot even be trimmed.
func (l *Log) Capacity(ctx context.Context, wanted uint64) uint64 {
	status := l.Status()
	if l.spare != nil {
		return l.spare(status.Events.Bytes + status.Decisions.Bytes)
	}
	if status.Events.Limit != 0 && status.Decisions.Limit != 0 {
		return 0 // NATS has reserved the room.
	}
	l.limit.mu.Lock()
	defer l.limit.mu.Unlock()
	if time.Now().After(l.limit.expires) {
		const unbounded = 1 << 50
		limit, err := l.storageLimit(ctx, int64(min(cmp.Or(wanted, unbounded), unbounded)/7*8))
		l.limit.expires = time.Now().Add(10 * time.Second)
		if err == nil {
			if limit != 0 {
				limit += status.Events.Limit // What that stream has reserved is the log's too.
			}
			l.limit.bytes, l.limit.expires = limit/8*7, time.Now().Add(time.Minute)
		}
	}
	return l.limit.bytes
}

// storageLimit returns the lower of the account's and the server's limit, less what other streams have reserved, to
// within a few percent. It is zero from ceiling on.
//
// NATS shows a server's limit only to its system account. But it checks a stream's max_bytes against both limits, so
// this searches for the largest one that would pass.
func (l *Log) storageLimit(ctx context.Context, ceiling int64) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, PauseDelay)
	defer cancel()
	decisions, err := l.info(ctx, decisionsStream)
	if err != nil {
		return 0, err
	}
	fits, err := l.wouldReserve(ctx, decisions.Config, ceiling)
	if fits || err != nil {
		return 0, err
	}
	low, high := int64(0), ceiling
	for high-low > max(high/32, 4<<10) {
		middle := low + (high-low)/2
		fits, err := l.wouldReserve(ctx, decisions.Config, middle)
		if err != nil {
			return 0, err
		}
		if fits {
			low = middle
		} else {
			high = middle
		}
	}
	// If others have reserved everything, the log lives on what they do not use, and only a refusal tells its limit.
	return uint64(low), nil
}

// wouldReserve reports whether the decisions stream could have this max_bytes. JetStream has no dry run. So the update
// also claims a subject of the events stream, which NATS refuses after it has checked the limits.
func (l *Log) wouldReserve(ctx context.Context, current jetstream.StreamConfig, size int64) (bool, error) {
	trial := current
	trial.MaxBytes = size
	trial.Subjects = append(slices.Clip(current.Subjects), l.prefix+"."+eventsStream+".trial")
	_, err := l.js.UpdateStream(ctx, trial)
	switch {
	case hasCode(err, codeSubjectsOverlap):
		return true, nil
	case tooLarge(err):
		return false, nil
	case err != nil:
		return false, err
	}
	// The events stream has just been deleted. It could not be created again with that subject taken.
	_, err = l.js.UpdateStream(context.WithoutCancel(ctx), current)
	return false, errors.Join(ErrReplaced, err)
}
