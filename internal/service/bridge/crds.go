package bridge

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A crdWatch follows the names of the hub's CRDs, so that a new kind is watched at once.
type crdWatch struct {
	hub     *kube.Client
	changed func()
	tried   chan struct{} // Closed after the first list, even if it failed.

	mu     sync.Mutex
	own    map[string]bool // By CRD name: whether `swell install` created it.
	listed bool
}

func newCRDWatch(hub *kube.Client, changed func()) *crdWatch {
	return &crdWatch{hub: hub, changed: changed, tried: make(chan struct{}), own: map[string]bool{}}
}

func (w *crdWatch) run(ctx context.Context) {
	tried := sync.OnceFunc(func() { close(w.tried) })
	warn := sync.OnceFunc(func() {
		slog.Warn("CRDs may not be listed and watched, so a new kind is noticed late " +
			"and a removed one keeps its bindings")
	})
	query := kube.Query{Collection: event.CRDs, MetadataOnly: true}
	f := kube.Follower{Query: query, Visit: w.visit, Listed: w.prune, NeverResume: true}
	f.Run(ctx, w.hub, maxRetryDelay, func(err error) bool {
		tried()
		if apierrors.IsForbidden(err) {
			warn()
		}
		if err != nil {
			f.Relist() // Lists may still work where watches do not.
		}
		return true
	})
}

// awaitFirstList returns once the CRDs have been listed, or that has failed.
func (w *crdWatch) awaitFirstList(ctx context.Context) {
	select {
	case <-w.tried:
	case <-ctx.Done():
	}
}

func (w *crdWatch) visit(key object.Key, raw []byte, deleted bool) {
	var crd metav1.PartialObjectMetadata
	_ = json.Unmarshal(raw, &crd) // The hub encoded it from this type.
	w.mu.Lock()
	defer w.mu.Unlock()
	if deleted {
		delete(w.own, key.Name)
	} else {
		w.own[key.Name] = api.OwnsCRD(crd.Labels, crd.Annotations)
	}
	w.changed()
}

// prune drops the CRDs that a list did not return.
func (w *crdWatch) prune(seen map[object.Key]bool, _ string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.own, func(name string, _ bool) bool {
		return !seen[object.Key{Kind: event.CRDs.GroupKind(), Name: name}]
	})
	w.listed = true
	w.changed()
}

// snapshot says of each CRD whether it is Swell's own. It is nil if they were never listed.
func (w *crdWatch) snapshot() map[string]bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.listed {
		return nil
	}
	return maps.Clone(w.own)
}
