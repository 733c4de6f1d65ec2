// Package httpapi carries a query.Querier over HTTP. It has the handler, the client and the OpenAPI description, which
// are all made from one table of routes, so that they cannot disagree.
//
// An answer is a JSON document with the fields format and kind in front, as the commands' -o json prints it, and the
// field meta behind. A stream is one such document a line. Within one format, fields are only added.
//
// The package neither authenticates nor limits callers. Package console does that.
package httpapi

import (
	"context"
	"net/http"
	"strings"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/plan"
)

// Prefix starts the path of every route.
const Prefix = "/api/v1/"

// A route describes one question of type Q.
type route[Q any] struct {
	method, name, summary string
	// kind is that of the answer's document.
	kind string
	// params defines the URL parameters as flags that are bound to q's fields.
	params func(f params, q *Q)
}

// A single is a route with one answer of type A, which is a struct.
type single[Q, A any] struct {
	route[Q]
	ask func(context.Context, query.Querier, Q) (*A, error)
	// aside, if set, points to the answer's fields that travel in the document's meta.
	aside func(*A) aside
	// body, if set, reads the rest of the question from the request's body.
	body func(http.ResponseWriter, *http.Request, *Q) error
}

// A stream is a route whose answer is many items of type A.
type stream[Q, A any] struct {
	route[Q]
	// open checks the question, and returns a function that reports the items.
	open func(context.Context, query.Querier, Q) (run[A], error)
}

// A run reports a stream's items. Only a replay has counts.
type run[A any] func(report func(A) error) (*query.ReplayCounts, error)

// method makes a route's ask of one of the Querier's methods.
func method[Q, A any](
	m func(query.Querier, context.Context, Q) (*A, error),
) func(context.Context, query.Querier, Q) (*A, error) {
	return func(ctx context.Context, s query.Querier, q Q) (*A, error) { return m(s, ctx, q) }
}

// An endpoint is a route of any type.
type endpoint interface {
	pattern() string
	isLong() bool
	serve(*exchange)
	describe(*description)
}

func (r route[Q]) pattern() string { return r.method + " " + Prefix + r.name }

var endpoints = []endpoint{
	about, namespaces, names, status, overview, list, why, warnings, showHistory, timeline, planChange, diff, verify,
	tail, logs, replayLog, exportLog,
}

// Names is the answer of the routes that give only names.
type Names struct {
	Names []string `json:"names"`
}

var about = single[query.AboutRequest, query.About]{
	route: route[query.AboutRequest]{
		http.MethodGet, "about", "What the log reaches, and what the caller may see", "About",
		func(f params, q *query.AboutRequest) { f.at(&q.At) },
	},
	ask: method(query.Querier.About),
}

var namespaces = single[struct{}, Names]{
	route: route[struct{}]{
		http.MethodGet, "namespaces", "The namespaces that the caller may see", "Names", func(params, *struct{}) {},
	},
	ask: func(ctx context.Context, s query.Querier, _ struct{}) (*Names, error) {
		all, err := s.Namespaces(ctx)
		return &Names{all}, err
	},
}

var names = single[query.NamesRequest, Names]{
	route: route[query.NamesRequest]{
		http.MethodGet, "names", "The names of a kind's objects, for completion", "Names",
		func(f params, q *query.NamesRequest) {
			f.kind(&q.Kind)
			f.namespace(&q.Namespace, "the default one")
			f.limit(&q.Limit, "Roughly how many names each partition gives")
		},
	},
	ask: func(ctx context.Context, s query.Querier, q query.NamesRequest) (*Names, error) {
		all, err := s.Names(ctx, q)
		return &Names{all}, err
	},
}

var status = single[query.StatusRequest, query.StatusResult]{
	route: route[query.StatusRequest]{
		http.MethodGet, "status", "What needs attention, and how the engine is doing", "Status",
		func(f params, q *query.StatusRequest) {
			f.namespace(&q.Namespace, "all, and the engine too")
			f.limit(&q.Troubles, "The most objects to name; none without it")
			f.at(&q.At)
		},
	},
	ask:   method(query.Querier.Status),
	aside: func(a *query.StatusResult) aside { return aside{now: &a.Now, incomplete: &a.Incomplete} },
}

var overview = single[query.OverviewRequest, query.Overview]{
	route: route[query.OverviewRequest]{
		http.MethodGet, "overview", "One page of templates, policies or clusters, the worst first", "Overview",
		func(f params, q *query.OverviewRequest) {
			f.text((*string)(&q.Set), "set", "templates, policies or clusters")
			f.namespace(&q.Namespace, "all")
			f.kind(&q.Kind)
			f.flag(&q.Workloads, "workloads", "Leave out what runs no pods and needs no attention")
			f.text(&q.Search, "search", "Only what has this text in NAMESPACE/NAME")
			f.labels(&q.Labels)
			f.cluster(&q.Cluster)
			f.health(&q.Health)
			f.text(&q.After, "after", "The field next of the page before")
			f.limit(&q.Limit, "The most rows; 50 without it")
			f.at(&q.At)
		},
	},
	ask:   method(query.Querier.Overview),
	aside: func(a *query.Overview) aside { return aside{now: &a.Now, incomplete: &a.Incomplete} },
}

var list = single[query.ListRequest, query.ListResult]{
	route: route[query.ListRequest]{
		http.MethodGet, "list", "Objects with their state, as swell get lists them", "List",
		func(f params, q *query.ListRequest) {
			f.text((*string)(&q.Set), "set", "templates, waiting, bindings, policies, work or clusters")
			f.namespace(&q.Namespace, "the default one")
			f.flag(&q.AllNamespaces, "allNamespaces", "List every namespace, and what is cluster-scoped")
			f.labels(&q.Labels)
			f.kind(&q.Kind)
			f.text(&q.Policy, "policy", "Only what a policy holds: NAME, NAMESPACE/NAME, pp/NAME or cpp/NAME")
			f.cluster(&q.Cluster)
			f.texts(&q.States, "state", "Only work in these states: "+strings.Join(query.CopyStates, ", "))
			f.health(&q.Health)
			f.flag(&q.Bodies, "bodies", "Add the objects themselves")
			f.at(&q.At)
		},
	},
	ask:   method(query.Querier.List),
	aside: func(a *query.ListResult) aside { return aside{now: &a.Now, incomplete: &a.Incomplete} },
}

var why = single[query.WhyRequest, query.WhyResult]{
	route: route[query.WhyRequest]{
		http.MethodGet, "why", "Why an object is, or is not, propagated", "Explanation",
		func(f params, q *query.WhyRequest) {
			f.object(&q.Object)
			f.cluster(&q.Cluster)
			f.limit(&q.Limit, "The most of a policy's templates or copies to name")
			f.flag(&q.Differences, "differences", "Add how each member's copy differs from the template")
			f.at(&q.At)
		},
	},
	ask: method(query.Querier.Why),
	aside: func(a *query.WhyResult) aside {
		return aside{now: &a.Now, incomplete: &a.Incomplete, pause: &a.Pause}
	},
}

var warnings = single[query.WarningsRequest, query.Warnings]{
	route: route[query.WarningsRequest]{
		http.MethodGet, "warnings", "The Warning Events that members have about a template's copies and pods", "Warnings",
		func(f params, q *query.WarningsRequest) {
			f.text(&q.Object.Group, "group", "The template's API group")
			f.text(&q.Object.Kind, "kind", "The template's kind as in a manifest, such as Deployment")
			f.text(&q.Object.Namespace, "namespace", "The template's namespace")
			f.text(&q.Object.Name, "name", "The template's name")
			f.texts(&q.Clusters, "cluster", "The members to ask; without any, those that have a copy")
		},
	},
	ask: func(ctx context.Context, s query.Querier, q query.WarningsRequest) (*query.Warnings, error) {
		all, err := s.Warnings(ctx, q)
		return &all, err
	},
}

var showHistory = single[query.HistoryRequest, query.HistoryResult]{
	route: route[query.HistoryRequest]{
		http.MethodGet, "history", "An object's events, decisions and outcomes, the oldest first", "History",
		func(f params, q *query.HistoryRequest) {
			f.object(&q.Object)
			f.cluster(&q.Cluster)
			f.window(&q.Window)
			f.limit(&q.Limit, "The most of the object's newest events to give")
		},
	},
	ask:   method(query.Querier.History),
	aside: func(a *query.HistoryResult) aside { return aside{logStart: &a.LogStart} },
}

var timeline = single[query.TimelineRequest, query.Timeline]{
	route: route[query.TimelineRequest]{
		http.MethodGet, "timeline", "What happened last, the newest first", "Timeline",
		func(f params, q *query.TimelineRequest) {
			f.namespace(&q.Namespace, "all")
			f.cluster(&q.Cluster)
			f.moment(&q.Until, "until", "Where to end, such as the field earlier of the page before")
			f.limit(&q.Limit, "The most entries; 50 without it")
		},
	},
	ask: method(query.Querier.Timeline),
}

var planChange = single[query.PlanRequest, plan.Plan]{
	route: route[query.PlanRequest]{
		http.MethodPost, "plan", "What applying or deleting manifests would do. It changes nothing", "Plan",
		func(f params, q *query.PlanRequest) {
			f.text(&q.Namespace, "namespace", "The namespace of manifests that name none. They may name no other")
			f.flag(&q.Delete, "delete", "Plan the objects' deletion")
			f.text(&q.Lose, "lose", "Plan the loss of this member")
			f.text(&q.Drain, "drain", "Plan a drain of this member")
			f.at(&q.At)
		},
	},
	ask:  method(query.Querier.Plan),
	body: readManifests,
}

var diff = single[query.DiffRequest, inspect.Comparison]{
	route: route[query.DiffRequest]{
		http.MethodGet, "diff", "The claims and bindings that Swell would change", "Diff",
		func(f params, q *query.DiffRequest) {
			f.namespace(&q.Namespace, "all")
			f.Var(repeated[core.Cause]{&q.Causes}, "cause", "Only these causes")
			f.at(&q.At)
		},
	},
	ask: method(query.Querier.Diff),
}

var verify = single[query.ReplayRequest, query.Verification]{
	route: route[query.ReplayRequest]{
		http.MethodGet, "verify", "Whether a replay makes the recorded decisions", "Verification", replayParams,
	},
	ask: method(query.Querier.Verify),
}

func replayParams(f params, q *query.ReplayRequest) {
	f.namespace(&q.Namespace, "all")
	f.texts(&q.Kinds, "kind", "Only decisions about these kinds")
	f.window(&q.Window)
	f.flag(&q.Statuses, "statuses", "Add the statuses to write")
	f.flag(&q.Bodies, "bodies", "Add the body of each write")
}
