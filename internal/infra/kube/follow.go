package kube

import (
	"context"
	"errors"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/model/object"
)

// ErrRewound says that the server's newest resourceVersion is older than one it has already sent. Its etcd was
// restored from a backup, or the cluster was replaced.
var ErrRewound = errors.New("the server has gone back in time")

// A Follower is an informer without a cache: it lists the objects of a query, and then watches them. It is for one
// goroutine.
//
//	State     Step's result                         Next state
//	listing   the list is complete                  watching
//	listing   an error                              listing
//	watching  the watch ended, or failed            watching, from the last resourceVersion
//	watching  410 Gone, ErrRewound, server is away  listing
//	watching  any, with NeverResume                 listing
type Follower struct {
	Query
	// Visit gets each object of a list and each change. It must not keep raw.
	Visit func(key object.Key, raw []byte, deleted bool)
	// Listed is called after each complete list. An object that is not in seen was gone by that resourceVersion.
	Listed func(seen map[object.Key]bool, resourceVersion string)
	// NeverResume has a list follow every watch. A resumed watch can miss changes without any sign, if the server was
	// restored from a backup meanwhile and has reached the same revision again. It suits a small collection.
	NeverResume bool

	version string // Empty when a list is due.
}

// Run calls Step until ctx is done, or until stepped returns false. Stepped gets the result of each step, and may
// change the Follower. After a failed list or a short-lived watch, Run backs off for up to maxDelay.
func (f *Follower) Run(ctx context.Context, c *Client, maxDelay time.Duration, stepped func(error) bool) {
	retry := backoff.New(100*time.Millisecond, maxDelay)
	for ctx.Err() == nil {
		began, watching := time.Now(), f.Watching()
		err := f.Step(ctx, c)
		if ctx.Err() != nil || !stepped(err) {
			return
		}
		if watching {
			retry.WaitUnlessStable(ctx, time.Since(began))
		} else if err != nil {
			retry.Wait(ctx)
		}
	}
}

// Relist makes the next Step a list.
func (f *Follower) Relist() { f.version = "" }

// Step lists, if that is due, and otherwise watches until the server ends the watch. It may be called again after any
// error.
func (f *Follower) Step(ctx context.Context, c *Client) error {
	if f.version == "" {
		return f.list(ctx, c)
	}
	err := c.Watch(ctx, f.Query, f.version, func(change Change) error {
		f.version = change.ResourceVersion()
		if change.Type != watch.Bookmark {
			f.Visit(f.key(change.Object), change.Object, change.Type == watch.Deleted)
		}
		return nil
	})
	if Expired(err) {
		f.version = ""
		return nil
	}
	// A server that was restored from a backup accepts a watch from a future resourceVersion, and sends nothing.
	switch newest, checkErr := c.ResourceVersion(ctx, f.Collection); {
	case checkErr != nil:
		f.version = ""
		return checkErr
	case Older(newest, f.version):
		f.version = ""
		return ErrRewound
	case f.NeverResume:
		f.version = ""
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

// KeyOf returns the key of an object of a collection. The key shares no memory with raw.
func KeyOf(collection *object.Ref, raw []byte) object.Key {
	return object.Key{
		Kind:      collection.GroupKind(),
		Namespace: gjson.GetBytes(raw, "metadata.namespace").Str,
		Name:      gjson.GetBytes(raw, "metadata.name").Str,
	}
}

// Older reports whether one resourceVersion is known to come before another of the same kind.
func Older(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}
