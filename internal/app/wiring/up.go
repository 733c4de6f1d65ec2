// Package wiring joins all services into the one process of `swell up`, and finds a running Swell for commands.
//
// Each service has a package below this one, such as bridgeapp, that turns the settings into the service's Config. A
// service's own program imports only that package and package process, and so links no other service.
package wiring

import (
	"context"

	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring/binderapp"
	"github.com/swell-io/swell/internal/app/wiring/bridgeapp"
	"github.com/swell-io/swell/internal/app/wiring/consoleapp"
	"github.com/swell-io/swell/internal/app/wiring/courierapp"
	"github.com/swell-io/swell/internal/app/wiring/matcherapp"
	"github.com/swell-io/swell/internal/app/wiring/process"
	"github.com/swell-io/swell/internal/infra/broker/embedded"
)

// Up runs every service, on an embedded NATS unless the settings name another. It returns nil when ctx is done.
func Up(ctx context.Context, s *settings.Settings) error {
	services := []process.Service{bridgeapp.Service(s), matcherapp.Service(s), binderapp.Service(s)}
	if s.Delivers() {
		services = append(services, courierapp.Service(s))
	} else if err := courierapp.CheckAbsent(s); err != nil {
		return err
	}
	if s.Console.Address != "" {
		services = append(services, consoleapp.Service(s))
	} else if err := consoleapp.CheckAbsent(s); err != nil {
		return err
	}
	embed := func(dir string) (process.EmbeddedNATS, error) { return embedded.Start(dir) }
	return process.RunAll(ctx, s, embed, services...)
}
