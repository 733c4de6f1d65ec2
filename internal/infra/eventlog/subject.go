package eventlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A subject is PREFIX.STREAM.GROUP.VERSION.KIND.LANE. The lane is a shard's name, or one of the three
// that every partition reads. Names are never in a subject: each would cost the server memory.
const (
	eventsStream    = "events"
	decisionsStream = "decisions"

	laneEpoch = "epoch" // Markers that begin an epoch.
	laneAll   = "all"   // Other markers, catalogs, resyncs, brake events and ticks.
	// Members' capacity, and reservations. Binders log the latter, and may not write to the two lanes above.
	laneCapacity = "capacity"

	laneBaseline = "baseline" // No partition reads this one.
)

var (
	catalogRef  = &object.Ref{Group: "swell.io", Version: "v1", Kind: "Catalog"}
	baselineRef = &object.Ref{Group: "swell.io", Version: "v1", Kind: "Baseline"}
	resyncRef   = &object.Ref{Group: "swell.io", Version: "v1", Kind: "Survey"}
	brakeRef    = &object.Ref{Group: "swell.io", Version: "v1", Kind: "Brake"}
	tickRef     = &object.Ref{Group: "swell.io", Version: "v1", Kind: "Tick"}
	capacityRef = &object.Ref{Group: "swell.io", Version: "v1", Kind: "Capacity"}
	reservedRef = &object.Ref{Group: "swell.io", Version: "v1", Kind: "Reservation"}
)

func (l *Log) stream(name string) string { return l.prefix + "_" + name }

func (l *Log) subject(stream string, ref *object.Ref, lane string) string {
	return l.prefix + "." + stream + "." + group(ref.GetGroup()) + "." + token(ref.GetVersion()) + "." +
		token(ref.GetKind()) + "." + lane
}

func (l *Log) eventSubject(e *event.Event) string {
	switch {
	case e.GetCatalog() != nil:
		return l.subject(eventsStream, catalogRef, laneAll)
	case e.GetBaseline() != nil:
		return l.subject(eventsStream, baselineRef, laneBaseline)
	case e.GetResync() != nil:
		return l.subject(eventsStream, resyncRef, laneAll)
	case e.GetBrake() != nil:
		return l.subject(eventsStream, brakeRef, laneAll)
	case e.GetTick() != nil:
		return l.subject(eventsStream, tickRef, laneAll)
	case e.GetCapacity() != nil:
		return l.subject(eventsStream, capacityRef, laneCapacity)
	case e.GetReservation() != nil:
		return l.subject(eventsStream, reservedRef, laneCapacity)
	case e.GetMarker().Begins():
		return l.subject(eventsStream, e.Ref(), laneEpoch)
	case e.GetMarker() != nil:
		return l.subject(eventsStream, e.Ref(), laneAll)
	}
	return l.subject(eventsStream, e.Ref(), l.Layout.Shard(e.Ref().GetNamespace()).String())
}

// workGroup starts the subjects of work, PREFIX.decisions.work.CLUSTER.KIND.SHARD. A CRD's group has a dot, so none
// is named so.
const workGroup = "work"

func (l *Log) decisionSubject(d *event.Decision) string {
	ref := d.GetSubject().GetRef()
	if work := d.GetWork(); work != nil {
		ref = &object.Ref{Group: workGroup, Version: work.GetCluster(), Kind: ref.GetKind()}
	}
	return l.subject(decisionsStream, ref, l.Layout.Shard(d.Key().Namespace).String())
}

func group(name string) string { return token(cmp.Or(name, "core")) }

// token makes any text one token without wildcards. Dots become underscores, to stay readable.
// The body has the exact text, so two long names may share a token.
func token(text string) string {
	const longest = 256
	var b strings.Builder
	for _, c := range []byte(text[:min(len(text), longest)]) {
		switch {
		case c == '.':
			b.WriteByte('_')
		case c == '-', 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9':
			b.WriteByte(c)
		default:
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return cmp.Or(b.String(), "%")
}

// A Filter picks subjects, each pattern being GROUP.VERSION.KIND.LANE. The zero Filter picks all.
type Filter struct{ patterns []string }

// OfPartition picks the events that a partition reads, or the decisions that it makes.
// A filter cannot leave a kind out, so that of the rest also picks the dedicated kinds.
func OfPartition(p event.Partition) Filter {
	f := Filter{[]string{"*.*.*." + laneEpoch, "*.*.*." + laneAll, "*.*.*." + laneCapacity}}
	only, dedicated := p.Kinds.Only()
	if dedicated {
		f.patterns = append(f.patterns, pattern(only, p.Shard.String()))
	} else {
		f.patterns = append(f.patterns, "*.*.*."+p.Shard.String())
	}
	scope := api.Scopes[0]
	if p.Shard == event.Global {
		scope = api.Scopes[1]
	}
	for _, kind := range slices.Concat(api.Global, scope.Inputs()) {
		// NATS refuses patterns that overlap.
		next := pattern(kind, p.ShardOf(kind).String())
		if (dedicated || p.ShardOf(kind) != p.Shard) && !slices.Contains(f.patterns, next) {
			f.patterns = append(f.patterns, next)
		}
	}
	if p.Shard != event.Global {
		f.patterns = append(f.patterns, pattern(api.Namespace, event.Global.String()))
	}
	return f
}

// OfEpochs picks the catalogs and the markers that begin an epoch.
func OfEpochs() Filter {
	return Filter{[]string{pattern(catalogRef.GroupKind(), laneAll), "*.*.*." + laneEpoch}}
}

// OfCouriers picks what couriers follow: the events that begin and end members' resyncs, and the reservations.
func OfCouriers() Filter {
	return Filter{[]string{pattern(resyncRef.GroupKind(), laneAll), pattern(reservedRef.GroupKind(), laneCapacity)}}
}

// OfShard picks what is about the objects of one shard: no markers and no catalog.
func OfShard(s event.Shard) Filter { return Filter{[]string{"*.*.*." + s.String()}} }

// OfKind picks what is about one kind, markers included, and the work for any kind of that name.
func OfKind(kind object.Kind) Filter { return about(kind, "*") }

func about(kind object.Kind, lane string) Filter {
	return Filter{[]string{pattern(kind, lane), pattern(object.Kind{Group: workGroup, Kind: kind.Kind}, lane)}}
}

func pattern(kind object.Kind, lane string) string {
	return group(kind.Group) + ".*." + token(kind.Kind) + "." + lane
}

func (l *Log) subjects(stream string, f Filter) []string {
	var all []string
	for _, p := range f.patterns {
		all = append(all, l.prefix+"."+stream+"."+p)
	}
	return all
}
