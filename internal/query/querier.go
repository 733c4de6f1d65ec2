package query

import (
	"context"
	"io"

	"github.com/swell-io/swell/internal/query/export"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/plan"
)

// A Querier answers questions about one log. A Service does so from the log itself, and package httpapi has a
// client that asks a console's Service. The methods are described at Service.
type Querier interface {
	About(context.Context, AboutRequest) (*About, error)
	Namespaces(context.Context) ([]string, error)
	Names(context.Context, NamesRequest) ([]string, error)

	Status(context.Context, StatusRequest) (*StatusResult, error)
	Overview(context.Context, OverviewRequest) (*Overview, error)
	List(context.Context, ListRequest) (*ListResult, error)
	Why(context.Context, WhyRequest) (*WhyResult, error)
	Plan(context.Context, PlanRequest) (*plan.Plan, error)
	Diff(context.Context, DiffRequest) (*inspect.Comparison, error)

	History(context.Context, HistoryRequest) (*HistoryResult, error)
	Timeline(context.Context, TimelineRequest) (*Timeline, error)
	Tail(context.Context, TailRequest) (*Tail, error)
	Replay(context.Context, ReplayRequest) (*Replay, error)
	Verify(context.Context, ReplayRequest) (*Verification, error)
	Export(context.Context, ExportRequest, io.Writer) (export.Contents, error)

	Logs(context.Context, LogsRequest, func(LogLine) error) error
	Warnings(context.Context, WarningsRequest) (Warnings, error)
}
