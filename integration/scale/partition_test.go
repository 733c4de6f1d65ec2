package scale

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/infra/store"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

func collection(kind object.Kind, version string) *object.Ref {
	return &object.Ref{Group: kind.Group, Version: version, Kind: kind.Kind, Resource: strings.ToLower(kind.Kind) + "s"}
}

var (
	deployments     = collection(object.Kind{Group: "apps", Kind: "Deployment"}, "v1")
	configMaps      = collection(object.Kind{Kind: "ConfigMap"}, "v1")
	policies        = collection(api.PropagationPolicy, "v1alpha1")
	clusterPolicies = collection(api.ClusterPropagationPolicy, "v1alpha1")
	bindings        = collection(api.ResourceBinding, "v1alpha2")
)

// These are the matcher's defaults.
const (
	cacheBytes  = 32 << 20
	commitBytes = 2 << 20
)

// A partition is a core on Pebble, with as much of a bridge as it takes to feed it.
type partition struct {
	*core.Core
	store *store.Store
	dir   string
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// open opens the partition in dir. A new one is told the hub's kinds, all empty.
func open(tb testing.TB, dir string) *partition {
	tb.Helper()
	cache := store.NewCache(cacheBytes)
	defer cache.Unref()
	s, err := store.Open(dir, cache)
	check(tb, err)
	c, err := core.New(s, event.Partition{Layout: 1})
	check(tb, err)
	p := &partition{c, s, dir}
	if c.Catalog() != nil {
		return p
	}
	catalog := &event.Catalog{Settings: event.DefaultSettings()}
	for _, ref := range []*object.Ref{policies, clusterPolicies, bindings, deployments, configMaps} {
		catalog.Resources = append(catalog.Resources, &event.Resource{Ref: ref, Versions: []string{ref.GetVersion()}, Namespaced: ref != clusterPolicies})
	}
	p.log(catalog.Event())
	for _, r := range catalog.GetResources() {
		p.log((&event.Marker{Type: event.Marker_TYPE_LIST, Ref: r.GetRef()}).Event())
		p.log((&event.Marker{Type: event.Marker_TYPE_LISTED, Ref: r.GetRef(), Epoch: c.Position()}).Event())
	}
	return p
}

// log applies the next event. An error stays in the store until the next commit or close.
func (p *partition) log(e *event.Event) {
	p.Apply(event.Entry{Event: e, Position: p.Position() + 1})
	if p.store.Uncommitted() >= commitBytes {
		_ = p.commit()
	}
}

func (p *partition) put(meta *object.Meta, body []byte) {
	progress := p.Index.Progress(meta.Key().Kind)
	p.log((&event.Change{Meta: meta, Body: body, Epoch: progress.GetEpoch(), Number: progress.GetCounts()[0] + 1}).Event())
}

func (p *partition) commit() error {
	p.Index.Flush()
	return cmp.Or(p.Index.Err(), p.store.Commit())
}

func (p *partition) close() error { return cmp.Or(p.commit(), p.store.Close()) }

// openCopy opens a copy of a closed partition, for the rest of the test.
func openCopy(tb testing.TB, dir string) *partition {
	tb.Helper()
	to := tb.TempDir()
	check(tb, os.CopyFS(to, os.DirFS(dir)))
	p := open(tb, to)
	tb.Cleanup(func() { check(tb, p.close()) })
	return p
}
