package pods

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
)

// A topic is what Events are added up by. Their messages differ where one reason has several steps, as a failed pull
// of an image does, and the user needs each.
type topic struct {
	about           identity
	reason, message string
}

// mostTopics bounds the memory for a namespace with a flood of Events.
const mostTopics = 10_000

// warnings returns the newest Warning Events about a family. Those of an object that is gone are left out, since
// nothing shows any more whose it was.
func (s *Server) warnings(ctx context.Context, f *family) (*event.PodReply, error) {
	namespace, wanted := f.copy.key.Namespace, fields.Set{"type": "Warning"}
	if namespace == "" {
		wanted["involvedObject.uid"] = f.copy.uid // What a cluster-scoped object owns could be anywhere.
	}
	topics := map[topic]*event.PodWarning{}
	q := kube.Query{Collection: eventCollection.At(namespace, "")}
	err := s.member.Client.ListWhere(ctx, q, wanted.String(), func(raw []byte) error {
		about, w := readEvent(raw, namespace)
		t := topic{about, w.GetReason(), w.GetMessage()}
		if same := topics[t]; same != nil {
			same.Count, same.LastSeen = same.GetCount()+w.GetCount(), max(same.GetLastSeen(), w.GetLastSeen())
		} else if len(topics) < mostTopics {
			topics[t] = w
		}
		return nil
	})
	if err != nil {
		return nil, explain("list events", err)
	}
	reply := &event.PodReply{}
	// The pods of one workload mostly have the same warnings, and would crowd out the others.
	const mostAlike = 3
	alike := map[[3]string]int{}
	for _, t := range slices.SortedFunc(maps.Keys(topics), func(a, b topic) int {
		return cmp.Or(cmp.Compare(topics[b].GetLastSeen(), topics[a].GetLastSeen()), a.about.key.Compare(b.about.key),
			cmp.Compare(a.reason, b.reason), cmp.Compare(a.message, b.message))
	}) {
		likeness := [3]string{t.about.key.Kind.Kind, t.reason, t.message}
		if alike[likeness] == mostAlike || len(reply.GetWarnings()) == event.MaxWarnings {
			continue
		}
		if own, err := f.includes(ctx, t.about); err != nil {
			return nil, err
		} else if own {
			alike[likeness]++
			reply.Warnings = append(reply.Warnings, topics[t])
		}
	}
	return reply, nil
}

// includes is for an object whose owners are not known yet.
func (f *family) includes(ctx context.Context, o identity) (bool, error) {
	if o.uid == f.copy.uid {
		return true, nil
	}
	owners, err := f.lookUp(ctx, o)
	if err != nil {
		return false, err
	}
	return f.descends(ctx, o, owners, f.copy)
}

// readEvent takes an Event of the core group. One that was written through events.k8s.io has a series in place of a
// count.
func readEvent(raw []byte, namespace string) (about identity, w *event.PodWarning) {
	e := gjson.ParseBytes(raw)
	about = referenced(e.Get("involvedObject"), namespace)
	w = &event.PodWarning{
		Kind: about.key.Kind.Kind, Name: about.key.Name, Reason: e.Get("reason").Str, Message: e.Get("message").Str,
		Count: uint32(max(e.Get("count").Int(), e.Get("series.count").Int(), 1)),
		LastSeen: cmp.Or(unix(e.Get("series.lastObservedTime")), unix(e.Get("lastTimestamp")), unix(e.Get("eventTime")),
			unix(e.Get("metadata.creationTimestamp"))),
	}
	w.Trim()
	return about, w
}
