package bridge

import (
	"context"
	"log/slog"
	"time"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/eventlog"
)

// room is what the catalog leader remembers of making room in the log.
type room struct {
	// madeAt is when the log was last trimmed, for whatever reason. A status or a refusal from before is out of date.
	madeAt time.Time
	// emptied counts how often in a row the log was emptied without getting past its new baseline.
	emptied int
}

// Emptying the log makes the bridges list the hub. If not even one baseline fits, these delays keep that rare.
const firstEmptyDelay, maxEmptyDelay = 5 * time.Second, 5 * time.Minute

// makeRoom gives up history when NATS refuses messages at a limit, or the log has outgrown NATS's capacity. Ordinary
// trimming cannot help then: it needs a new baseline, which needs room. Each call takes the first step that applies:
//
//	The log has                                    It drops
//	events before its newest complete baseline     those
//	events before a baseline that is being listed  those, and all decisions
//	nothing else                                   everything, and a new baseline begins
//
// Matchers that have caught up keep their indexes, and send again the decisions that were dropped.
func (k *catalogLeader) makeRoom(ctx context.Context, status eventlog.Status, capacity uint64) (err error) {
	discards := discardsTotal.WithLabelValues()
	since := time.Since(k.room.madeAt)
	refusal, _ := k.log.Refusal()
	refused := refusal.AtLimit && refusal.Age < since-time.Second // An earlier one says nothing about the present.
	outgrown := capacity != 0 && status.Events.Bytes+status.Decisions.Bytes > capacity
	start, last := k.logged.BaselineStart(), len(k.complete)-1
	grown := last >= 0 && k.growth.since > k.growth.baseline/4
	if grown {
		k.room.emptied = 0
	}
	switch {
	case !refused && !outgrown, status.At.Before(k.room.madeAt), status.Events.Messages+status.Decisions.Messages == 0:
		return nil
	case last >= 0 && k.complete[last].GetBaseline().GetStart() > status.Events.First:
		err = k.log.Trim(ctx, k.complete[last].GetBaseline())
	case start > status.Events.First:
		err = k.log.Discard(ctx, start)
	case !refused && !grown, since < backoff.Delay(firstEmptyDelay, maxEmptyDelay, k.room.emptied):
		return nil // A new baseline would be no smaller.
	default:
		k.room.emptied++
		err = k.emptyLog(ctx)
	}
	if err != nil {
		return err
	}
	k.room.madeAt = time.Now()
	discards.Inc()
	slog.Warn("NATS has no room, so the log has given up history: raise NATS's limit, or lower --retention-size",
		"bytes", status.Events.Bytes+status.Decisions.Bytes, "capacity", capacity, "refusal", refusal.Reason)
	return nil
}

func (k *catalogLeader) emptyLog(ctx context.Context) error {
	if err := k.log.Discard(ctx, 0); err != nil {
		return err
	}
	k.complete, k.growth = nil, growth{}
	if k.logged.GetCatalog() == nil {
		return nil // Discovery logs the first.
	}
	return k.beginBaseline(ctx, false)
}
