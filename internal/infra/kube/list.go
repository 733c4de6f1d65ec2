package kube

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/swell-io/swell/internal/model/object"
)

// A Query names the objects of a list or a watch.
type Query struct {
	Collection *object.Ref
	// Labels is a label selector; empty for all.
	Labels string
	// Name, if given, is that of the only object wanted.
	Name string
	// MetadataOnly asks for PartialObjectMetadata, where the server supports that.
	MetadataOnly bool
}

const pageSize = 500

// lenient lets through whatever the server stores, so that one odd object cannot stop its kind.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// List passes each object's JSON to visit, which must not keep it, and returns the resourceVersion
// of the whole. It reads the server's newest state, and holds one object at a time.
func (c *Client) List(ctx context.Context, q Query, visit func(raw []byte) error) (string, error) {
	for next := ""; ; {
		meta, err := c.page(ctx, q, map[string]string{"limit": strconv.Itoa(pageSize), "continue": next}, visit)
		next = meta.Continue
		if err != nil || next == "" {
			return meta.ResourceVersion, err
		}
	}
}

// Any reports whether the query matches an object.
func (c *Client) Any(ctx context.Context, q Query) (bool, error) {
	found := errors.New("found")
	q.MetadataOnly = true
	_, err := c.List(ctx, q, func([]byte) error { return found })
	if errors.Is(err, found) {
		return true, nil
	}
	return false, err
}

// ResourceVersion returns a collection's newest resourceVersion.
func (c *Client) ResourceVersion(ctx context.Context, collection *object.Ref) (string, error) {
	q := Query{Collection: collection, MetadataOnly: true}
	meta, err := c.page(ctx, q, map[string]string{"limit": "1"}, func([]byte) error { return nil })
	return meta.ResourceVersion, err
}

type listMeta struct {
	ResourceVersion string `json:"resourceVersion"`
	Continue        string `json:"continue"`
}

func (c *Client) page(
	ctx context.Context, q Query, params map[string]string, visit func([]byte) error,
) (meta listMeta, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	accept := acceptObject
	if q.MetadataOnly {
		accept = acceptMetadataList
	}
	body, err := c.stream(ctx, q, accept, params)
	if err != nil {
		return meta, err
	}
	defer body.Close()

	items := &visitor{visit: visit}
	page := struct {
		Metadata *listMeta `json:"metadata"`
		Items    *visitor  `json:"items"`
	}{&meta, items}
	// HTTP/2 answers each read of a few KiB with a write to the server, so larger reads cost less.
	buffered := bufio.NewReaderSize(body, 64<<10)
	if err := json.UnmarshalRead(buffered, &page, lenient); items.err != nil {
		return meta, items.err
	} else if err != nil {
		return meta, fmt.Errorf("reading the list: %w", err)
	}
	return meta, nil
}

func (c *Client) stream(
	ctx context.Context, q Query, accept string, params map[string]string,
) (io.ReadCloser, error) {
	r, err := c.request(ctx, http.MethodGet, q.Collection, accept)
	if err != nil {
		return nil, err
	}
	params["labelSelector"] = q.Labels
	if q.Name != "" {
		params["fieldSelector"] = fields.OneTermEqualSelector(metav1.ObjectNameField, q.Name).String()
	}
	for name, value := range params {
		if value != "" {
			r.Param(name, value)
		}
	}
	body, err := r.Stream(ctx)
	return body, c.failure(q.Collection, err)
}

// A visitor reads an array without keeping it.
type visitor struct {
	visit func([]byte) error
	err   error
}

func (v *visitor) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	for d.PeekKind() != ']' {
		raw, err := d.ReadValue()
		if err != nil {
			return err
		}
		v.err = v.visit(raw)
		if v.err != nil {
			return v.err
		}
	}
	_, err := d.ReadToken()
	return err
}
