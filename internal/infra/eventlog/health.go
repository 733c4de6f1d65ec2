package eventlog

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Conn returns the connection that the log was opened on.
func (l *Log) Conn() *nats.Conn { return l.conn }

// Replication says how NATS keeps one of the log's streams.
type Replication struct {
	Stream   string
	Replicas int
	// Offline names the servers that should have a replica and do not answer.
	Offline []string
}

// Replication asks NATS about both streams.
func (l *Log) Replication(ctx context.Context) ([]Replication, error) {
	var all []Replication
	for _, name := range []string{eventsStream, decisionsStream} {
		info, err := l.info(ctx, name)
		if err != nil {
			return nil, err
		}
		r := Replication{Stream: info.Config.Name, Replicas: info.Config.Replicas}
		if info.Cluster != nil {
			for _, peer := range info.Cluster.Replicas {
				if peer.Offline {
					r.Offline = append(r.Offline, peer.Name)
				}
			}
		}
		all = append(all, r)
	}
	return all, nil
}

// HasBinder reports whether a binder waits for decisions about the kinds that are not dedicated, or has just taken
// some. A busy binder has no request waiting.
func (l *Log) HasBinder(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, PauseDelay) // NATS does not answer a request that it refuses.
	defer cancel()
	consumer, err := l.js.Consumer(ctx, l.stream(decisionsStream), "binders")
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	info := consumer.CachedInfo()
	last := info.Delivered.Last
	return info.NumWaiting > 0 || last != nil && info.TimeStamp.Sub(*last) < 15*time.Second, nil
}
