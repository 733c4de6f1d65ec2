package kube

import (
	"context"
	"errors"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/swell-io/swell/internal/object"
)

// ErrRewound says that the server's history is not the one that was being followed: it was restored or replaced.
var ErrRewound = errors.New("the server has gone back in time")

// A Follower keeps its owner up to date with a query, by a list and then by watches. It is for one goroutine.
type Follower struct {
	Query
	// Visit gets each object of a list and each change. It must not keep raw.
	Visit func(key object.Key, raw []byte, deleted bool)
	// Listed closes a list: whatever it did not see was gone by that resourceVersion.
	Listed func(seen map[object.Key]bool, resourceVersion string)

	version string // Empty when a list is due.
}

// Step lists, if that is due, and otherwise watches until the server ends the watch.
// After any result the next call goes on as it must.
func (f *Follower) Step(ctx context.Context, c *Client) error {
	if f.version == "" {
		return f.list(ctx, c)
	}
	err := c.Watch(ctx, f.Query, f.version, func(change Change) error {
		if f.version = change.ResourceVersion(); change.Type != watch.Bookmark {
			f.Visit(f.key(change.Object), change.Object, change.Type == watch.Deleted)
		}
		return nil
	})
	if Expired(err) {
		f.version = ""
		return nil
	}
	// A server that has not reached the position would answer the next watch with silence.
	switch newest, checkErr := c.ResourceVersion(ctx, f.Collection); {
	case checkErr != nil:
		f.version = ""
		return checkErr
	case Older(newest, f.version):
		f.version = ""
		return ErrRewound
	}
	return err
}

// Watching reports whether the next Step is a watch.
func (f *Follower) Watching() bool { return f.version != "" }

func (f *Follower) list(ctx context.Context, c *Client) error {
	seen := map[object.Key]bool{}
	version, err := c.List(ctx, f.Query, func(raw []byte) error {
		key := f.key(raw)
		seen[key] = true
		f.Visit(key, raw, false)
		return nil
	})
	if err == nil {
		f.version = version
		f.Listed(seen, version)
	}
	return err
}

func (f *Follower) key(raw []byte) object.Key { return KeyOf(f.Collection, raw) }

// KeyOf returns the key of an object of a collection. It holds on to nothing else of the object.
func KeyOf(collection *object.Ref, raw []byte) object.Key {
	return object.Key{Kind: collection.GroupKind(), Namespace: gjson.GetBytes(raw, "metadata.namespace").Str, Name: gjson.GetBytes(raw, "metadata.name").Str}
}

// Older reports whether one resourceVersion is known to come before another of the same kind.
func Older(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}
