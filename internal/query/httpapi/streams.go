package httpapi

import (
	"context"
	"net/http"
	"strings"

	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/history"
)

// These routes answer with a stream.

var tail = stream[tailRequest, history.Entry]{
	route: route[tailRequest]{
		http.MethodGet, "tail", "The log as it grows", "Entry",
		func(f params, q *tailRequest) {
			f.namespace(&q.Namespace, "all or, for an object, the default one")
			f.text(&q.object, "object", "Only this object, as KIND/NAME")
			f.texts(&q.Kinds, "kind", "Only these kinds")
			f.cluster(&q.Cluster)
			f.flag(&q.Statuses, "statuses", "Add the copies' progress, and the statuses written to the hub")
			f.moment(&q.From, "from", "Begin in the past")
		},
	},
	open: func(ctx context.Context, s query.Querier, q tailRequest) (run[history.Entry], error) {
		if q.object != "" {
			kind, name, _ := strings.Cut(q.object, "/")
			q.Object = &query.ObjectRef{Kind: kind, Name: name, Namespace: q.Namespace}
		}
		t, err := s.Tail(ctx, q.TailRequest)
		return func(report func(history.Entry) error) (*query.ReplayCounts, error) {
			return nil, t.Follow(ctx, report)
		}, err
	},
}

// A tailRequest has its Object as text.
type tailRequest struct {
	query.TailRequest
	object string
}

var logs = stream[query.LogsRequest, query.LogLine]{
	route: route[query.LogsRequest]{
		http.MethodGet, "logs", "The logs of a template's pods, read through the members' agents", "LogLine",
		func(f params, q *query.LogsRequest) {
			f.object(&q.Object)
			f.texts(&q.Clusters, "cluster", "Only these members")
			f.text(&q.Pod, "pod", "Only this pod")
			f.text(&q.Container, "container", "The container; without it, each pod's default one")
			f.Var(optional{&q.Tail}, "tail", "How many of the last lines to begin with; -1 for all")
			f.DurationVar(&q.Since, "since", q.Since, "Only lines that are newer than this, such as 10m")
			f.flag(&q.Previous, "previous", "The run before the container's last restart")
			f.flag(&q.Timestamps, "timestamps", "Add each line's time")
			f.flag(&q.Follow, "follow", "Go on with new lines and new pods")
		},
	},
	open: func(ctx context.Context, s query.Querier, q query.LogsRequest) (run[query.LogLine], error) {
		return func(report func(query.LogLine) error) (*query.ReplayCounts, error) {
			return nil, s.Logs(ctx, q, report)
		}, nil
	},
}

var replayLog = stream[query.ReplayRequest, query.Verdict]{
	route: route[query.ReplayRequest]{
		http.MethodGet, "replay", "The decisions that a replay of the log makes", "Verdict", replayParams,
	},
	open: func(ctx context.Context, s query.Querier, q query.ReplayRequest) (run[query.Verdict], error) {
		r, err := s.Replay(ctx, q)
		return func(report func(query.Verdict) error) (*query.ReplayCounts, error) {
			counts, err := r.Run(ctx, report)
			return &counts, err
		}, err
	},
}

// A download is the route whose answer is a zip file.
type download struct{ route[query.ExportRequest] }

var exportLog = download{route[query.ExportRequest]{
	http.MethodGet, "export", "The log, or a slice of it, as the file that swell export writes", "",
	func(f params, q *query.ExportRequest) {
		f.namespace(&q.Namespace, "all")
		f.window(&q.Window)
		f.flag(&q.Redact, "redact", "Drop ConfigMaps' data and environment values")
	},
}}
