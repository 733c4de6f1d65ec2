package faults

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/testing/oracle"
)

var kinds = []string{rig.Deployments, configMaps, clusterRoles, rig.Policies, rig.ClusterPolicies, rig.Bindings, rig.ClusterBindings}

// A witness sees every state that the hub passes through. All kinds are in one etcd, so
// resourceVersions put them in one order; and the hub has no watch cache, so none is ever lost.
type witness struct {
	hub *rig.Hub
	// stop ends its watches.
	stop func()

	mu      sync.Mutex
	changes []change
	newest  map[types.UID]string // The resourceVersion of each object, with the changes applied.

	objects map[types.UID]*oracle.Object // Without them.
	// lapsed has the templates whose present claim has, at some moment, not been the oracle's choice.
	lapsed map[types.UID]bool
	// highest has the newest revision that a binding has shown of a template or of a policy.
	highest map[string]string
	// moves counts the claims that ended.
	moves int
}

type change struct {
	*oracle.Object
	deleted bool
}

// ours tells the workload's objects from those that every hub has.
func ours(o *oracle.Object) bool {
	if o.GetNamespace() == dataNamespace {
		return false
	}
	return len(o.GetName()) == 1 && !strings.HasPrefix(o.GetNamespace(), "kube-") || o.GroupVersionKind().Group == "work.karmada.io"
}

func newWitness(t *testing.T, hub *rig.Hub) *witness {
	t.Helper()
	w := &witness{hub: hub}
	w.start(t)
	return w
}

// start forgets all that it has seen, and begins with the hub as it is. After a restore the past is another one.
func (w *witness) start(t *testing.T) {
	t.Helper()
	w.changes, w.newest, w.objects = nil, map[types.UID]string{}, map[types.UID]*oracle.Object{}
	w.lapsed, w.highest = map[types.UID]bool{}, map[string]string{}
	var watchers []watch.Interface
	var exact metav1.ListOptions // All kinds are listed at the first list's revision.
	for _, kind := range kinds {
		client := w.hub.Resource(kind, "")
		var list *unstructured.UnstructuredList
		rig.Eventually(t, func() (err error) {
			list, err = client.List(t.Context(), exact)
			return err
		})
		exact.ResourceVersion, exact.ResourceVersionMatch = list.GetResourceVersion(), metav1.ResourceVersionMatchExact
		for _, o := range list.Items {
			if ours(&o) {
				// Its claim may have lapsed before the list.
				w.objects[o.GetUID()], w.newest[o.GetUID()], w.lapsed[o.GetUID()] = &o, o.GetResourceVersion(), true
			}
		}
		watcher, err := watchtools.NewRetryWatcherWithContext(t.Context(), list.GetResourceVersion(), &cache.ListWatch{
			WatchFuncWithContext: client.Watch,
		})
		rig.Must(t, err)
		watchers = append(watchers, watcher)
	}
	var following sync.WaitGroup
	for _, watcher := range watchers {
		following.Go(func() { w.follow(watcher) })
	}
	w.stop = func() {
		for _, watcher := range watchers {
			watcher.Stop()
		}
		following.Wait()
	}
}

func (w *witness) follow(watcher watch.Interface) {
	for e := range watcher.ResultChan() {
		o, ok := e.Object.(*oracle.Object)
		if !ok || !ours(o) {
			continue
		}
		w.mu.Lock()
		w.changes = append(w.changes, change{o, e.Type == watch.Deleted})
		if w.newest[o.GetUID()] = o.GetResourceVersion(); e.Type == watch.Deleted {
			delete(w.newest, o.GetUID())
		}
		w.mu.Unlock()
	}
}

// settled returns an error unless the hub is as the oracle says, and the witness has seen it get there.
func (w *witness) settled() error {
	var objects []*oracle.Object
	versions := map[types.UID]string{}
	for _, kind := range kinds {
		for _, o := range w.hub.List(kind, "") {
			if ours(&o) {
				objects, versions[o.GetUID()] = append(objects, &o), o.GetResourceVersion()
			}
		}
	}
	if faults := oracle.Check(objects, event.DefaultSettings()); faults != nil {
		return errors.New(strings.Join(faults, "\n"))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return rig.Want("the witness has caught up", maps.Equal(versions, w.newest), true)
}

// audit goes through the states since the last call, and returns what should never have happened.
func (w *witness) audit() (faults []error) {
	w.mu.Lock()
	changes := w.changes
	w.changes = nil
	w.mu.Unlock()
	slices.SortStableFunc(changes, func(a, b change) int {
		return cmp.Compare(padded(a.GetResourceVersion()), padded(b.GetResourceVersion()))
	})
	for _, c := range changes {
		var err error
		if before := w.objects[c.GetUID()]; strings.HasSuffix(c.GetKind(), "Binding") {
			err = w.binding(c)
		} else if before != nil && !strings.HasSuffix(c.GetKind(), "Policy") && claim(before) != claim(c.Object) {
			err = w.reclaimed(before)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s %s/%s at resourceVersion %s: %w", c.GetKind(), c.GetNamespace(), c.GetName(), c.GetResourceVersion(), err))
		}
		if w.objects[c.GetUID()] = c.Object; c.deleted {
			delete(w.objects, c.GetUID())
		}
		if !strings.HasSuffix(c.GetKind(), "Binding") {
			w.noteLapses()
		}
	}
	return faults
}

func (w *witness) noteLapses() {
	objects := slices.DeleteFunc(slices.Collect(maps.Values(w.objects)), func(o *oracle.Object) bool { return strings.HasSuffix(o.GetKind(), "Binding") })
	for _, v := range oracle.Expect(objects, event.DefaultSettings()) {
		if id := claim(v.Template); id != "" && (v.Holder == nil || string(v.Holder.GetUID()) != id) {
			w.lapsed[v.Template.GetUID()] = true
		}
	}
}

func (w *witness) reclaimed(before *oracle.Object) error {
	defer delete(w.lapsed, before.GetUID())
	if claim(before) == "" {
		return nil
	}
	w.moves++
	if !w.lapsed[before.GetUID()] {
		return errors.New("its claim moved, though the policy selected it all along")
	}
	return nil
}

func (w *witness) binding(c change) error {
	template := field(c.Object, "spec", "resource", "uid")
	if (c.deleted || c.GetDeletionTimestamp() != nil) && w.objects[types.UID(template)] != nil {
		return errors.New("it was deleted, and its template lives")
	}
	revisions := map[string]string{
		"replicas":        padded(field(c.Object, "spec", "replicas")),
		"resourceVersion": padded(field(c.Object, "spec", "resource", "resourceVersion")),
	}
	if policy := claim(c.Object); policy != "" {
		revisions["revision of "+policy] = field(c.Object, "spec", "schedulerName") + field(c.Object, "spec", "placement", "clusterAffinity", "exclude")
	}
	for what, now := range revisions {
		if before := w.highest[template+what]; now < before {
			return fmt.Errorf("its %s went back from %s to %s", what, before, now)
		}
		w.highest[template+what] = now
	}
	return nil
}

func claim(o *oracle.Object) string {
	return cmp.Or(o.GetLabels()["propagationpolicy.karmada.io/permanent-id"], o.GetLabels()["clusterpropagationpolicy.karmada.io/permanent-id"])
}

func field(o *oracle.Object, path ...string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// padded makes numbers compare as text.
func padded(number string) string {
	n, _ := strconv.ParseUint(number, 10, 64) // An absent one is zero.
	return fmt.Sprintf("%012d", n)
}
