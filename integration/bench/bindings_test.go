package bench

import (
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/integration/rig"
)

// patience is how long one phase may take.
const patience = 30 * time.Minute

// bindings follows the generation of every ResourceBinding, by NAMESPACE/NAME.
type bindings struct {
	b       *testing.B
	changed chan struct{}
	// engine is what makes them. Its end cuts a wait short.
	engine *rig.Process

	mu          sync.Mutex
	generations map[string]int64
}

func watchBindings(b *testing.B, config *rest.Config) *bindings {
	b.Helper()
	client, err := metadata.NewForConfig(config)
	rig.Must(b, err)
	w := &bindings{b: b, changed: make(chan struct{}, 1), generations: map[string]int64{}}
	// A busy API server often ends a watch. An informer resumes it, where a new one would start with every object.
	resource := schema.GroupVersionResource{Group: "work.karmada.io", Version: "v1alpha2", Resource: "resourcebindings"}
	informer := metadatainformer.NewFilteredMetadataInformer(client, resource, "", 0, nil, nil).Informer()
	rig.Must(b, informer.SetTransform(func(seen any) (any, error) {
		o, ok := seen.(*metav1.PartialObjectMetadata)
		if ok {
			w.note(o.Namespace+"/"+o.Name, o.Generation)
			o.ObjectMeta = metav1.ObjectMeta{
				Namespace: o.Namespace, Name: o.Name, Generation: o.Generation, ResourceVersion: o.ResourceVersion,
			}
		}
		return seen, nil
	}))
	go informer.RunWithContext(b.Context())
	return w
}

func (w *bindings) note(key string, generation int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.generations[key] = generation
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *bindings) generation(key string) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.generations[key]
}

func (w *bindings) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.generations)
}

func (w *bindings) await(done func() bool) {
	w.b.Helper()
	for deadline, tick := time.After(patience), time.Tick(time.Second); !done(); {
		select {
		case <-w.changed:
		case <-tick:
			rig.Must(w.b, rig.Want("the engine runs", w.engine.Alive(), true))
		case <-deadline:
			w.b.Fatalf("a binding has not come after %v; there are %d", patience, w.count())
		}
	}
}

// time returns the milliseconds from the start of a change until a binding is made or changed.
func (w *bindings) time(key string, change func() error) float64 {
	w.b.Helper()
	before, began := w.generation(key), time.Now()
	rig.Must(w.b, change())
	w.await(func() bool { return w.generation(key) > before })
	return time.Since(began).Seconds() * 1000
}
