package kube

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/swell-io/swell/internal/model/object"
)

// GetMetadata is Get for an object's metadata alone, where the server supports that.
func (c *Client) GetMetadata(ctx context.Context, ref *object.Ref) ([]byte, error) {
	r, err := c.request(ctx, http.MethodGet, ref, acceptMetadata)
	if err != nil {
		return nil, err
	}
	return c.do(ctx, r, ref)
}

// ListWhere is List for the objects that a field selector matches. The query has no Name.
func (c *Client) ListWhere(ctx context.Context, q Query, fields string, visit func(raw []byte) error) error {
	for next := ""; ; {
		params := map[string]string{"limit": strconv.Itoa(pageSize), "continue": next, "fieldSelector": fields}
		meta, err := c.page(ctx, q, params, visit)
		next = meta.Continue
		if err != nil || next == "" {
			return err
		}
	}
}

// A LogQuery names a part of one container's log.
type LogQuery struct {
	Container string
	// Tail is nil for all lines.
	Tail *int64
	// At most one of SinceSeconds and SinceTime is set. The server rounds the time down to a second.
	SinceSeconds     int64
	SinceTime        time.Time
	Previous, Follow bool
}

// PodLog returns a pod's log, with a timestamp before each line. The request does not count against
// the client's rate limit, and its failure pauses no other.
func (c *Client) PodLog(ctx context.Context, pod *object.Ref, q LogQuery) (io.ReadCloser, error) {
	r, err := c.request(ctx, http.MethodGet, pod, "application/json, */*", "log")
	if err != nil {
		return nil, err
	}
	r.Throttle(nil).Param("container", q.Container).Param("timestamps", "true").
		Param("previous", strconv.FormatBool(q.Previous)).Param("follow", strconv.FormatBool(q.Follow))
	if q.Tail != nil {
		r.Param("tailLines", strconv.FormatInt(*q.Tail, 10))
	}
	if q.SinceSeconds > 0 {
		r.Param("sinceSeconds", strconv.FormatInt(q.SinceSeconds, 10))
	}
	if !q.SinceTime.IsZero() {
		r.Param("sinceTime", q.SinceTime.UTC().Format(time.RFC3339))
	}
	return r.Stream(ctx)
}
