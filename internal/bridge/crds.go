package bridge

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/kube"
)

// definitions follows the names of the hub's CRDs, so that a new kind is watched at once.
type definitions struct {
	hub     *kube.Client
	changed func()
	tried   chan struct{} // Closed after the first list, good or not.

	mu  sync.Mutex
	own map[string]bool // Nil until listed.
}

var crdQuery = kube.Query{Collection: event.CRDs, MetadataOnly: true}

func newDefinitions(hub *kube.Client, changed func()) *definitions {
	return &definitions{hub: hub, changed: changed, tried: make(chan struct{})}
}

func (d *definitions) follow(ctx context.Context) {
	tried := sync.OnceFunc(func() { close(d.tried) })
	warn := sync.OnceFunc(func() {
		slog.Warn("CRDs may not be listed and watched, so a new kind is noticed late and a removed one keeps its bindings")
	})
	for pause := (backoff{}); ctx.Err() == nil; pause.wait(ctx) {
		version, err := d.list(ctx)
		tried()
		for err == nil && ctx.Err() == nil {
			began := time.Now()
			err = d.hub.Watch(ctx, crdQuery, version, func(c kube.Change) error {
				version = c.ResourceVersion()
				d.apply(c)
				return nil
			})
			pause.after(ctx, time.Since(began))
		}
		if apierrors.IsForbidden(err) {
			warn()
		}
	}
}

func (d *definitions) await(ctx context.Context) {
	select {
	case <-d.tried:
	case <-ctx.Done():
	}
}

func (d *definitions) list(ctx context.Context) (string, error) {
	all := map[string]bool{}
	version, err := d.hub.List(ctx, crdQuery, func(raw []byte) error {
		name, own := definition(raw)
		all[name] = own
		return nil
	})
	if err == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.own = all
		d.changed()
	}
	return version, err
}

func (d *definitions) apply(c kube.Change) {
	if c.Type == watch.Bookmark {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if name, own := definition(c.Object); c.Type == watch.Deleted {
		delete(d.own, name)
	} else {
		d.own[name] = own
	}
	d.changed()
}

func definition(raw []byte) (name string, own bool) {
	var crd metav1.PartialObjectMetadata
	_ = json.Unmarshal(raw, &crd) // The hub encoded it from this type.
	return crd.Name, api.OwnsCRD(crd.Labels, crd.Annotations)
}

// snapshot says of each CRD whether it is Swell's own. It is nil if they were never listed.
func (d *definitions) snapshot() map[string]bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.own)
}
