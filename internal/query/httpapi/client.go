package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/export"
	"github.com/swell-io/swell/internal/query/history"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/plan"
)

// A Client asks a console. It implements query.Querier, and is safe for concurrent use.
type Client struct {
	// URL is the console's, without Prefix. HTTP adds the caller's credentials.
	URL  string
	HTTP *http.Client
	// Namespace is as for query.Service.WithNamespace.
	Namespace string
	// Note, if set, is as in a query.Observer.
	Note func(sentence string)
}

// A body is a request's content, with its type. The zero body is none.
type body struct {
	content     io.Reader
	contentType string
}

// request returns the body of an answer whose status is 200.
func request[Q any](ctx context.Context, c *Client, r route[Q], q Q, b body, wantType string) (io.ReadCloser, error) {
	address := strings.TrimSuffix(c.URL, "/") + Prefix + r.name + "?" + r.bind(&q, new(c.Namespace)).encode()
	req, err := http.NewRequestWithContext(ctx, r.method, address, b.content)
	if err != nil {
		return nil, err
	}
	if b.content != nil {
		req.Header.Set("Content-Type", b.contentType)
	}
	answer, err := c.HTTP.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, c.unavailable(failed.Err)
	} else if err != nil {
		return nil, err
	}
	if answer.StatusCode == http.StatusOK && answer.Header.Get("Content-Type") == wantType {
		return answer.Body, nil
	}
	defer answer.Body.Close()
	var d document[Failure]
	if json.UnmarshalRead(io.LimitReader(answer.Body, 1<<20), &d, lenient) == nil && d.Kind == kindError {
		return nil, d.Value.err()
	}
	err = fmt.Errorf("%s answers %s, and not as Swell's console does: check the URL", c.URL, answer.Status)
	return nil, &query.Error{Class: query.ErrUnavailable, Cause: err}
}

func (c *Client) unavailable(err error) error {
	err = fmt.Errorf("the console at %s does not answer: %w", c.URL, err)
	return &query.Error{Class: query.ErrUnavailable, Cause: err}
}

// decode reads one document, and passes its notes on.
func decode[T any](c *Client, text []byte) (d document[T], err error) {
	if format := gjson.GetBytes(text, "format").Int(); format > Format {
		return d, fmt.Errorf("the answer has format %d and this Swell reads up to %d: upgrade Swell", format, Format)
	}
	if err := json.Unmarshal(text, &d, lenient); err != nil {
		return d, fmt.Errorf("the console's answer cannot be read: %w", err)
	}
	for _, note := range d.Meta.Notes {
		if c.Note != nil {
			c.Note(note)
		}
	}
	return d, nil
}

func ask[Q, A any](ctx context.Context, c *Client, r single[Q, A], q Q, b body) (*A, error) {
	answer, err := request(ctx, c, r.route, q, b, jsonType)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	text, err := io.ReadAll(answer)
	if err != nil {
		return nil, c.unavailable(err)
	}
	d, err := decode[A](c, text)
	if err != nil {
		return nil, err
	}
	if r.aside != nil {
		r.aside(&d.Value).from(d.Meta)
	}
	return &d.Value, nil
}

// follow returns a function that reads a stream to its end. Call that once.
func follow[Q, A any](ctx context.Context, c *Client, r stream[Q, A], q Q) (run[A], error) {
	answer, err := request(ctx, c, r.route, q, body{}, streamType)
	if err != nil {
		return nil, err
	}
	return func(report func(A) error) (*query.ReplayCounts, error) {
		defer answer.Close()
		for lines := jsontext.NewDecoder(answer, lenient); ; {
			line, err := lines.ReadValue()
			if err != nil {
				return nil, cmp.Or(context.Cause(ctx), c.unavailable(fmt.Errorf("the stream broke off: %w", err)))
			}
			switch kind := gjson.GetBytes(line, "kind").Str; kind {
			case r.kind:
				d, err := decode[A](c, line)
				if err == nil {
					err = report(d.Value)
				}
				if err != nil {
					return nil, err
				}
			case kindError:
				d, err := decode[Failure](c, line)
				return nil, cmp.Or(err, d.Value.err())
			default:
				if d, err := decode[struct{}](c, line); err != nil || kind == kindEnd {
					return d.Meta.Counts, err
				}
			}
		}
	}, nil
}

// About implements query.Querier.
func (c *Client) About(ctx context.Context, r query.AboutRequest) (*query.About, error) {
	return ask(ctx, c, about, r, body{})
}

// Status implements query.Querier.
func (c *Client) Status(ctx context.Context, r query.StatusRequest) (*query.StatusResult, error) {
	return ask(ctx, c, status, r, body{})
}

// Overview implements query.Querier.
func (c *Client) Overview(ctx context.Context, r query.OverviewRequest) (*query.Overview, error) {
	return ask(ctx, c, overview, r, body{})
}

// List implements query.Querier.
func (c *Client) List(ctx context.Context, r query.ListRequest) (*query.ListResult, error) {
	return ask(ctx, c, list, r, body{})
}

// Why implements query.Querier.
func (c *Client) Why(ctx context.Context, r query.WhyRequest) (*query.WhyResult, error) {
	return ask(ctx, c, why, r, body{})
}

// Diff implements query.Querier.
func (c *Client) Diff(ctx context.Context, r query.DiffRequest) (*inspect.Comparison, error) {
	return ask(ctx, c, diff, r, body{})
}

// History implements query.Querier.
func (c *Client) History(ctx context.Context, r query.HistoryRequest) (*query.HistoryResult, error) {
	return ask(ctx, c, showHistory, r, body{})
}

// Timeline implements query.Querier.
func (c *Client) Timeline(ctx context.Context, r query.TimelineRequest) (*query.Timeline, error) {
	return ask(ctx, c, timeline, r, body{})
}

// Verify implements query.Querier.
func (c *Client) Verify(ctx context.Context, r query.ReplayRequest) (*query.Verification, error) {
	return ask(ctx, c, verify, r, body{})
}

// Namespaces implements query.Querier.
func (c *Client) Namespaces(ctx context.Context) ([]string, error) {
	all, err := ask(ctx, c, namespaces, struct{}{}, body{})
	return cmp.Or(all, &Names{}).Names, err
}

// Names implements query.Querier.
func (c *Client) Names(ctx context.Context, r query.NamesRequest) ([]string, error) {
	all, err := ask(ctx, c, names, r, body{})
	return cmp.Or(all, &Names{}).Names, err
}

// Warnings implements query.Querier.
func (c *Client) Warnings(ctx context.Context, r query.WarningsRequest) (query.Warnings, error) {
	all, err := ask(ctx, c, warnings, r, body{})
	return *cmp.Or(all, &query.Warnings{}), err
}

// Plan implements query.Querier.
func (c *Client) Plan(ctx context.Context, r query.PlanRequest) (*plan.Plan, error) {
	form, contentType, err := writeManifests(r)
	if err != nil {
		return nil, err
	}
	return ask(ctx, c, planChange, r, body{form, contentType})
}

// Tail implements query.Querier. The tail ends with this context too.
func (c *Client) Tail(ctx context.Context, r query.TailRequest) (*query.Tail, error) {
	q := tailRequest{TailRequest: r}
	if r.Object != nil {
		q.object, q.Namespace = r.Object.Kind+"/"+r.Object.Name, r.Object.Namespace
	}
	opened, end := context.WithCancel(ctx)
	entries, err := follow(opened, c, tail, q)
	if err != nil {
		end()
		return nil, err
	}
	return &query.Tail{Follow: func(ctx context.Context, report func(history.Entry) error) error {
		defer end()
		defer context.AfterFunc(ctx, end)()
		_, err := entries(report)
		return err
	}}, nil
}

// Replay implements query.Querier. Only this context ends the replay.
func (c *Client) Replay(ctx context.Context, r query.ReplayRequest) (*query.Replay, error) {
	verdicts, err := follow(ctx, c, replayLog, r)
	if err != nil {
		return nil, err
	}
	return &query.Replay{Run: func(_ context.Context, report func(query.Verdict) error) (query.ReplayCounts, error) {
		counts, err := verdicts(report)
		return *cmp.Or(counts, &query.ReplayCounts{}), err
	}}, nil
}

// Logs implements query.Querier.
func (c *Client) Logs(ctx context.Context, r query.LogsRequest, each func(query.LogLine) error) error {
	lines, err := follow(ctx, c, logs, r)
	if err == nil {
		_, err = lines(each)
	}
	return err
}

// Export implements query.Querier. It keeps a temporary copy, since only the whole file tells its contents.
func (c *Client) Export(ctx context.Context, r query.ExportRequest, to io.Writer) (none export.Contents, _ error) {
	answer, err := request(ctx, c, exportLog.route, r, body{}, zipType)
	if err != nil {
		return none, err
	}
	defer answer.Close()
	spool, err := os.CreateTemp("", "swell-export-*.zip")
	if err != nil {
		return none, err
	}
	defer os.Remove(spool.Name())
	_, err = io.Copy(io.MultiWriter(to, spool), answer)
	if err := cmp.Or(err, spool.Close()); err != nil {
		return none, fmt.Errorf("the export broke off: %w", err)
	}
	file, err := export.Open(spool.Name())
	if err != nil {
		return none, err
	}
	return file.Contents, file.Close()
}
