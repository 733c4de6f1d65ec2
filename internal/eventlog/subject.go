package eventlog

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/object"
)

// A subject is PREFIX.STREAM.GROUP.VERSION.KIND.LANE. The lane is a shard's name, or one of the two
// that every partition reads. Names are never in a subject: each would cost the server memory.
const (
	eventsStream    = "events"
	decisionsStream = "decisions"

	laneEpoch = "epoch" // Markers that begin an epoch.
	laneAll   = "all"   // Other markers, and the catalog.
)

var catalogRef = &object.Ref{Group: "swell.io", Version: "v1", Kind: "Catalog"}

func (l *Log) stream(name string) string { return l.prefix + "_" + name }

func (l *Log) subject(stream string, ref *object.Ref, lane string) string {
	return l.prefix + "." + stream + "." + group(ref.GetGroup()) + "." + token(ref.GetVersion()) + "." + token(ref.GetKind()) + "." + lane
}

func (l *Log) eventSubject(e *event.Event) string {
	switch {
	case e.GetCatalog() != nil:
		return l.subject(eventsStream, catalogRef, laneAll)
	case e.GetMarker().Begins():
		return l.subject(eventsStream, e.Ref(), laneEpoch)
	case e.GetMarker() != nil:
		return l.subject(eventsStream, e.Ref(), laneAll)
	}
	return l.subject(eventsStream, e.Ref(), l.Layout.Shard(e.Ref().GetNamespace()).String())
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
func OfPartition(p event.Partition) Filter {
	f := Filter{[]string{"*.*.*." + p.String(), "*.*.*." + laneEpoch, "*.*.*." + laneAll}}
	if p.Shard != event.Global {
		for _, kind := range api.Global {
			f.patterns = append(f.patterns, pattern(kind, event.Global.String()))
		}
	}
	return f
}

// OfShard picks what is about the objects of one shard: no markers and no catalog.
func OfShard(s event.Shard) Filter { return Filter{[]string{"*.*.*." + s.String()}} }

// OfKind picks what is about one kind, markers included.
func OfKind(kind object.Kind) Filter { return Filter{[]string{pattern(kind, "*")}} }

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
