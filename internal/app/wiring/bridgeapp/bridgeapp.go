// Package bridgeapp sets the bridge up from the settings.
package bridgeapp

import (
	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/app/wiring/process"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/service/bridge"
)

// Service returns the bridge.
func Service(s *settings.Settings) process.Service {
	var decisions *event.Settings // With the rule files read.
	return process.Service{
		Role: process.Bridge, Short: "Log what the hub holds", UsesHub: true,
		Flags: []func(*pflag.FlagSet){
			s.HubFlags, s.ShadowFlags, s.DecisionFlags, s.BridgeFlags, s.RateFlags, s.NATSFlags, s.ShapeFlags,
			s.ServiceFlags,
		},
		Check: func() (err error) {
			decisions, err = s.Decisions()
			return err
		},
		New: func(p *process.Process, log *eventlog.Log) (process.Runner, error) {
			shares, err := p.Shares(log.Shape)
			if err != nil {
				return nil, err
			}
			return bridge.New(p.Hub.Reader, log, p.Leases(log, process.Bridge), bridge.Config{
				HubID:     p.Hub.ID,
				Shares:    shares,
				Shadow:    s.Shadow,
				Settings:  decisions,
				Skipped:   s.Bridge.Skipped,
				Retention: bridge.Retention{Age: s.Bridge.Retention.Age, Bytes: s.Bridge.Retention.Bytes},
			}), nil
		},
	}
}
