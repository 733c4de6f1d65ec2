package kube

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// A Change is one event of a watch: an addition, a modification, a deletion or a bookmark.
type Change struct {
	Type   watch.EventType `json:"type"`
	Object jsontext.Value  `json:"object"`
}

// ResourceVersion returns the point from which a watch goes on after c.
func (c Change) ResourceVersion() string {
	return gjson.GetBytes(c.Object, "metadata.resourceVersion").Str
}

// Watch passes each change after a resourceVersion to visit. It returns nil when the server
// ends the watch, as it does every few minutes.
func (c *Client) Watch(ctx context.Context, q Query, after string, visit func(Change) error) error {
	// Spread out, so that the watches of all kinds do not end together.
	seconds := 300 + rand.IntN(300)
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second+timeout)
	defer cancel()
	accept := acceptObject
	if q.MetadataOnly {
		accept = acceptMetadata
	}
	body, err := c.stream(ctx, q, accept, map[string]string{
		"watch": "true", "resourceVersion": after, "allowWatchBookmarks": "true",
		"timeoutSeconds": strconv.Itoa(seconds),
	})
	if err != nil {
		return err
	}
	defer body.Close()
	for decoder := jsontext.NewDecoder(batching(body), lenient); ; {
		var change Change
		switch err := json.UnmarshalDecode(decoder, &change); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("reading the watch: %w", err)
		case change.Type == watch.Error:
			var status metav1.Status
			if err := stdjson.Unmarshal(change.Object, &status); err != nil {
				return fmt.Errorf("reading the watch's error: %w", err)
			}
			return c.failure(q.Collection, &apierrors.StatusError{ErrStatus: status})
		}
		if err := visit(change); err != nil {
			return err
		}
	}
}

// A batchingReader delays reads during a flood of changes, so that each read returns many: waking up for each change
// costs more than handling it. Up to 20 reads a second, it adds no delay.
type batchingReader struct {
	io.Reader
	pace    *rate.Limiter
	drained bool
}

func batching(r io.Reader) *batchingReader {
	return &batchingReader{Reader: r, pace: rate.NewLimiter(20, 100)}
}

func (g *batchingReader) Read(p []byte) (int, error) {
	if g.drained {
		time.Sleep(g.pace.Reserve().Delay())
	}
	n, err := g.Reader.Read(p)
	g.drained = n < len(p)
	return n, err
}

// Expired reports whether the server no longer has the history that a watch or a list's next page asked for.
func Expired(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) ||
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}
