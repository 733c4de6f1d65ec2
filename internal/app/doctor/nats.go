package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/lease"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query"
)

func checkNATS(ctx context.Context, p *Part, log *eventlog.Log, warnBefore time.Duration) {
	conn := log.Conn()
	if limit := conn.MaxPayload(); limit < eventlog.MinPayload {
		p.add(Error, "max-payload", fmt.Sprintf("its max_payload of %d bytes is too small for Kubernetes objects", limit),
			"set max_payload to 8MB in the configuration of NATS")
	}
	if state, err := conn.TLSConnectionState(); err == nil && len(state.PeerCertificates) > 0 {
		p.checkEnd("certificate", "its certificate", state.PeerCertificates[0].NotAfter, warnBefore,
			"renew the certificate, and reload NATS")
	}
	streams, err := log.Replication(ctx)
	p.failed("replicas", err)
	for _, s := range streams {
		if s.Offline != nil {
			p.add(Warning, "replicas", fmt.Sprintf("the stream %s has replicas that are offline: %s", s.Stream, some(s.Offline)),
				"start those servers, since Swell stops when half of the replicas are gone")
		}
		if s.Replicas == 1 && conn.ConnectedClusterName() != "" {
			p.add(Warning, "replicas", "NATS is a cluster, but the stream "+s.Stream+" has one replica",
				"run `nats stream edit "+s.Stream+" --replicas 3`, and give Swell --nats-replicas 3")
		}
	}
}

// checkServices returns the log's catalog; nil if it has none.
func checkServices(ctx context.Context, p *Part, log *eventlog.Log) *event.Catalog {
	last, err := log.LastCatalog(ctx)
	if errors.Is(err, eventlog.ErrNoEvent) {
		p.add(Error, "bridge", "no bridge has logged the hub's kinds", "start swell-bridge, and read its log")
		return nil
	} else if err != nil {
		p.failed("bridge", err)
		return nil
	}
	catalog := last.GetCatalog()
	expect := func(service string, runs bool, err error) {
		p.failed(service, err)
		if err == nil && !runs {
			p.add(Error, service, "no "+service+" is running", "start swell-"+service+", and read its log")
		}
	}
	heard, err := lease.Heard(ctx, log.Conn(), log.LeaseSubject("bridge"))
	expect("bridge", heard, err)
	if catalog.GetSettings().GetDeliver() {
		heard, err = lease.Heard(ctx, log.Conn(), log.LeaseSubject("courier"))
		expect("courier", heard, err)
	}
	if !log.Status().Paused {
		has, err := log.HasBinder(ctx)
		expect("binder", has, err)
	}
	p.failed("kinds", checkKinds(ctx, p, log, catalog))
	p.failed("matcher", checkMatchers(ctx, p, log))
	return catalog
}

// checkKinds reports those that the bridge cannot read.
func checkKinds(ctx context.Context, p *Part, log *eventlog.Log, catalog *event.Catalog) error {
	for _, r := range catalog.GetResources() {
		if !r.Watched() {
			continue
		}
		begun, err := log.LastEpoch(ctx, r.Kind())
		if err != nil && !errors.Is(err, eventlog.ErrNoEvent) {
			return err
		}
		if marker := begun.GetMarker(); marker.GetType() == event.Marker_TYPE_UNKNOWN && marker.GetError() != "" {
			p.add(Error, "kinds", fmt.Sprintf("%v cannot be read, so its changes reach no member: %s", r.Kind(), marker.GetError()),
				"let the bridge list and watch it, or name it in --skipped-propagating-apis")
		}
	}
	return nil
}

func checkMatchers(ctx context.Context, p *Part, log *eventlog.Log) error {
	status, err := query.ForEngine(log, query.AllowAll{}).Status(ctx, query.StatusRequest{Troubles: 1})
	if err != nil {
		return err
	}
	var silent []string
	var example string
	failing := 0
	for _, partition := range status.Partitions {
		if partition.Status == nil {
			silent = append(silent, partition.Name)
			continue
		}
		if partition.Unready != "" {
			p.add(Warning, "matcher", "the partition "+partition.Name+" is not up to date: "+partition.Unready,
				"if that lasts, see `swell status` and the matcher's log")
		}
		failing += partition.Failing
		if partition.Failing > 0 && len(partition.Troubles) > 0 {
			example = fmt.Sprintf(", among them %v: %s", partition.Troubles[0].Object, partition.Troubles[0].Reason)
		}
	}
	if silent != nil {
		p.add(Error, "matcher", "no matcher answers for the partitions "+some(silent),
			"start swell-matcher, and check its --kinds and --shards")
	}
	if failing > 0 {
		p.add(Warning, "failing", fmt.Sprintf("objects are failing (%d)%s", failing, example),
			"`swell status` names them, and `swell why` explains each")
	}
	for _, problem := range status.Storage {
		p.add(Error, "storage", problem.Process+" reports: "+problem.Reason, "make room, or lower --retention-size")
	}
	switch {
	case status.Rival != "":
		p.add(Error, "paused", "Swell has paused itself: "+status.Rival, "stop Karmada's detector, and run `swell resume`")
	case status.Paused:
		p.add(Warning, "paused", "Swell is paused, and writes nothing", "run `swell resume`")
	}
	if r := status.Restore; r != nil {
		p.add(Warning, "restore", "the hub went back in time: "+r.Evidence,
			"apply the changes again that came after the backup, as docs/recovery.md says")
	}
	return nil
}
