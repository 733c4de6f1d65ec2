package app

import (
	"context"
	"fmt"

	"github.com/swell-io/swell/internal/broker"
	"github.com/swell-io/swell/internal/eventlog"
	"github.com/swell-io/swell/internal/settings"
)

// Attach finds a running engine's log for a command: at --nats-url, or else in --data-dir.
func Attach(ctx context.Context, s *settings.Settings) (log *eventlog.Log, detach func(), err error) {
	address := s.NATS
	if address.URL == "" {
		if address, err = broker.Local(s.DataDir); err != nil {
			return nil, nil, err
		}
	}
	conn, err := broker.Dial(address, "swell command", inbox(s.Log.Prefix, "cli"))
	if err != nil && s.NATS.URL == "" {
		return nil, nil, fmt.Errorf("the Swell that ran in %s does not answer: start `swell up` there again", s.DataDir)
	} else if err != nil {
		return nil, nil, err
	}
	if log, err = eventlog.Attach(ctx, conn, s.Log.Prefix); err != nil {
		conn.Close()
		return nil, nil, err
	}
	return log, conn.Close, nil
}
