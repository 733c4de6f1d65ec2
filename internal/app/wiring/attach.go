package wiring

import (
	"context"
	"errors"
	"fmt"

	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring/datafolder"
	"github.com/swell-io/swell/internal/infra/broker"
	"github.com/swell-io/swell/internal/infra/disk"
	"github.com/swell-io/swell/internal/infra/eventlog"
)

// Attach finds a running engine's log for a command: at --nats-url, or else in --data-dir.
func Attach(ctx context.Context, s *settings.Settings) (log *eventlog.Log, detach func(), err error) {
	log, detach, err = attach(ctx, s)
	if err == nil || s.NATS.URL != "" {
		return log, detach, err
	}
	// `swell up` stops its NATS while the disk is full, and so cannot say that itself.
	if full := disk.CheckRoom(s.DataDir); full != nil {
		return nil, nil, errors.New(datafolder.Describe(s.DataDir, full) +
			"; a running `swell up` then goes on by itself")
	}
	return nil, nil, err
}

func attach(ctx context.Context, s *settings.Settings) (log *eventlog.Log, detach func(), err error) {
	address := s.NATS
	if address.URL == "" {
		address, err = broker.Local(s.DataDir)
		if err != nil {
			return nil, nil, err
		}
	}
	conn, err := broker.Dial(address, "swell command", broker.Inbox(s.Log.Prefix, broker.CommandClient))
	if err != nil && s.NATS.URL == "" {
		return nil, nil, fmt.Errorf("the Swell that ran in %s does not answer: start `swell up` there again",
			s.DataDir)
	} else if err != nil {
		return nil, nil, err
	}
	log, err = eventlog.Attach(ctx, conn, s.Log.Prefix)
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	return log, conn.Close, nil
}
