package kube

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// ErrStale says that an object is not as a decision assumed.
var ErrStale = errors.New("changed since the decision")

// Check returns the object's resourceVersion, or ErrStale unless it is as assumed.
func (c *Client) Check(ctx context.Context, assumed *event.Assumption) (version string, err error) {
	raw, err := c.GetAssumed(ctx, assumed)
	return gjson.GetBytes(raw, "metadata.resourceVersion").Str, err
}

// GetAssumed is Check, but returns the object's JSON; nil if it is absent, as was assumed.
func (c *Client) GetAssumed(ctx context.Context, assumed *event.Assumption) ([]byte, error) {
	ref := assumed.GetRef()
	if ref.GetResource() == "" {
		return nil, nil // The hub does not serve the kind, and the decision does not rest on it.
	}
	raw, err := c.Get(ctx, ref)
	var meta *object.Meta
	switch head := gjson.GetBytes(raw, "metadata"); {
	case errors.Is(err, ErrAbsent):
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", api.Title(ref.Key()), err)
	case head.Get("resourceVersion").Str == assumed.GetResourceVersion() && head.Get("uid").Str == assumed.GetUid() &&
		!c.Interrupted():
		return raw, nil
	default:
		meta, err = c.meta(ctx, ref, raw)
		if err != nil {
			return nil, err
		}
	}
	if !assumed.Holds(meta) {
		return nil, fmt.Errorf("%s has %w", api.Title(ref.Key()), ErrStale)
	}
	return raw, nil
}

// Meta returns an object's metadata as the log would have it, or ErrAbsent.
func (c *Client) Meta(ctx context.Context, ref *object.Ref) (*object.Meta, error) {
	raw, err := c.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return c.meta(ctx, ref, raw)
}

// meta computes the object's digest, which tells a change of status from an edit. Secrets have no status and rarely
// get here, so the digest key is fetched each time and not cached.
func (c *Client) meta(ctx context.Context, ref *object.Ref, raw []byte) (meta *object.Meta, err error) {
	var key []byte
	if ref.GroupKind() == object.Secret {
		key, err = c.DigestKey(ctx)
		if err != nil {
			return nil, err
		}
	}
	meta, _, err = object.Read(ref, raw, key)
	return meta, err
}
