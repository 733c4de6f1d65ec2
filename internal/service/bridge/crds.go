package bridge

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"sync"

	"github.com/tidwall/gjson"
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
	// bare says that the hub runs no pods.
	bare  bool
	tried chan struct{} // Closed after the first list, even if it failed.

	mu     sync.Mutex
	own    map[string]bool // By CRD name: whether `swell install` created it.
	listed bool
	// stored has the storage version of each CRD whose conversion webhook is behind a Service of a bare hub.
	stored map[string]string
}

func newCRDWatch(hub *kube.Client, bare bool, changed func()) *crdWatch {
	return &crdWatch{
		hub: hub, bare: bare, changed: changed, tried: make(chan struct{}),
		own: map[string]bool{}, stored: map[string]string{},
	}
}

func (w *crdWatch) run(ctx context.Context) {
	tried := sync.OnceFunc(func() { close(w.tried) })
	warn := sync.OnceFunc(func() {
		slog.Warn("CRDs may not be listed and watched, so a new kind is noticed late " +
			"and a removed one keeps its bindings")
	})
	query := kube.Query{Collection: event.CRDs, MetadataOnly: !w.bare}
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
	var crd metav1.ObjectMeta
	_ = json.Unmarshal([]byte(gjson.GetBytes(raw, "metadata").Raw), &crd) // The hub encoded it from this type.
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.own, key.Name)
	delete(w.stored, key.Name)
	if !deleted {
		w.own[key.Name] = api.OwnsCRD(crd.Labels, crd.Annotations)
	}
	if !deleted && w.bare && gjson.GetBytes(raw, "spec.conversion.webhook.clientConfig.service").Exists() {
		w.stored[key.Name] = gjson.GetBytes(raw, "spec.versions.#(storage==true).name").Str
	}
	w.changed()
}

// avoidConversions has each kind whose conversion webhook cannot answer read in the version that the hub stores.
func (w *crdWatch) avoidConversions(served kube.Served) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, k := range served.Kinds {
		crd := (&event.Resource{Ref: k.Collection}).CRD().GetName()
		if _, defined := w.own[crd]; defined && k.In(w.stored[crd]) != nil {
			served.Kinds[i].Collection = k.In(w.stored[crd])
		}
	}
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
