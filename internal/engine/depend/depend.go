// Package depend makes dependencies, such as ConfigMaps, follow the workloads that use them. It takes two separate
// writes to the hub. First the workload's binding declares what it needs, in an annotation. Once the log shows that,
// the binding of each needed object lists the workload's binding in spec.requiredBy.
package depend

import (
	"bytes"
	"cmp"
	"encoding/json"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/selector"
)

// Due reports whether b should declare its dependencies. As in Karmada that is once it was
// scheduled or changed, so that a first bind costs no more than its two writes.
func Due(b *api.Binding) bool {
	return wants(b) && (len(b.Spec.Clusters) > len("[]") || b.Meta.GetGeneration() > 1 || Declared(b))
}

func wants(b *api.Binding) bool {
	return b.Spec.PropagateDeps && b.Metadata.Namespace != "" && !b.Meta.GetDeleting()
}

// Declared reports whether b has ever declared dependencies.
func Declared(b *api.Binding) bool { return b.Metadata.Annotations[api.DependenciesAnnotation] != "" }

// Declare records on b what its template needs. If only the order differs, the annotation stays as it is.
func Declare(b *api.Binding, needed []api.Dependency) error {
	b.SetFinalizer(api.DependenciesFinalizer, true)
	want, err := declaration(needed)
	if err != nil {
		return err
	}
	if seen, err := declaration(declared(b)); err != nil || !Declared(b) || seen != want {
		b.Metadata.Annotations[api.DependenciesAnnotation] = want
	}
	return nil
}

// Extend has b declare some more: what an earlier binding declares, which may be nil, and these.
func Extend(b, earlier *api.Binding, more []api.Dependency) error {
	if earlier != nil {
		more = append(more, declared(earlier)...)
	}
	if len(more) == 0 || !Declared(b) {
		return nil
	}
	return Declare(b, append(more, declared(b)...))
}

// declaration encodes a set of dependencies as Karmada does, in a fixed order.
func declaration(all []api.Dependency) (string, error) {
	if len(all) == 0 {
		return "null", nil
	}
	items := make([]string, len(all))
	for i, d := range all {
		item, err := json.Marshal(d)
		if err != nil {
			return "", err
		}
		items[i] = string(item)
	}
	slices.Sort(items)
	return "[" + strings.Join(slices.Compact(items), ",") + "]", nil
}

// declared reads b's declaration. One that does not parse counts as empty, and Declare replaces it.
func declared(b *api.Binding) []api.Dependency {
	var all []api.Dependency
	if json.Unmarshal([]byte(b.Metadata.Annotations[api.DependenciesAnnotation]), &all) != nil {
		return nil
	}
	return all
}

// Terms returns what b requires now. Dependencies stay within the binding's namespace.
func Terms(b *api.Binding) []selector.Term {
	if b == nil || !wants(b) || !Declared(b) {
		return nil
	}
	var terms []selector.Term
	home := b.Metadata.Namespace
	for _, d := range declared(b) {
		term, err := selector.Compile(api.ResourceSelector{
			APIVersion: d.APIVersion, Kind: d.Kind, Namespace: home, Name: d.Name, LabelSelector: d.LabelSelector,
		})
		if err == nil && cmp.Or(d.Namespace, home) == home && (d.Name != "" || d.LabelSelector != nil) &&
			api.IsTemplate(term.Kind) {
			terms = append(terms, term)
		}
	}
	return terms
}

// A Need is what one workload's binding asks of a dependency's.
type Need interface {
	GetBinding() string
	GetBindingId() string
	GetClusters() []byte
	GetWithEvicting() []byte
	GetOverwrite() bool
	GetPreserve() bool
}

// Keep says what Attach leaves on a binding although no workload in its namespace asks for it.
type Keep struct {
	// Strangers keeps the workloads of other namespaces.
	Strangers bool
	// Delivers is set where Swell does. That keeps the clusters from which a workload is being evicted. It also keeps
	// preserveResourcesOnDeletion after the last workload has gone, since the copies may not carry that mark yet.
	Delivers bool
}

// Strangers returns the workloads of other namespaces that b lists. Only Karmada puts them there.
func Strangers(b *api.Binding) []api.Requirer {
	return slices.DeleteFunc(slices.Clone(b.Spec.RequiredBy), func(r api.Requirer) bool {
		return r.Namespace == b.Metadata.Namespace
	})
}

// Attach makes b list exactly these needs, and what it is told to keep.
func Attach[N Need](b *api.Binding, needs []N, keep Keep) {
	if len(needs) == 0 && len(b.Spec.RequiredBy) == 0 {
		return
	}
	var requirers []api.Requirer
	if keep.Strangers {
		requirers = Strangers(b)
	}
	before := maps.Clone(b.Metadata.Labels)
	maps.DeleteFunc(b.Metadata.Labels, func(key, _ string) bool {
		return strings.HasPrefix(key, api.DependedByPrefix) &&
			!slices.ContainsFunc(requirers, func(r api.Requirer) bool { return key == label(r.Namespace, r.Name) })
	})
	namespace, overwrite, preserve := b.Metadata.Namespace, false, false
	for _, n := range needs {
		r := api.Requirer{Namespace: namespace, Name: n.GetBinding(), Clusters: n.GetClusters()}
		if keep.Delivers && len(n.GetWithEvicting()) > 0 {
			r.Clusters = n.GetWithEvicting()
		}
		requirers = append(requirers, r)
		// A workload's binding has no ID if someone has removed its labels. Swell is about to restore them.
		key := label(namespace, n.GetBinding())
		b.Metadata.Labels[key] = cmp.Or(n.GetBindingId(), before[key])
		overwrite, preserve = overwrite || n.GetOverwrite(), preserve || n.GetPreserve()
	}
	slices.SortFunc(requirers, byName)
	if !sameSet(b.Spec.RequiredBy, requirers) {
		b.Spec.RequiredBy = requirers
	}
	// If a policy claims the dependency, its settings win. Those of workloads in other namespaces are not known here.
	if b.Spec.Placement != nil || keep.Strangers {
		return
	}
	b.Spec.ConflictResolution = api.ConflictAbort
	if overwrite {
		b.Spec.ConflictResolution = api.ConflictOverwrite
	}
	if len(needs) > 0 {
		b.Spec.Preserve = &preserve
	} else if !keep.Delivers || !b.Preserves() {
		b.Spec.Preserve = nil
	}
}

// Conflict says on which settings the workloads that need a dependency disagree; "" if on none. The phrases are those
// of Karmada's Event, which alerts may match.
func Conflict[N Need](needs []N) string {
	var conflicts []string
	differ := func(setting func(N) bool) bool {
		return slices.ContainsFunc(needs, func(n N) bool { return setting(n) != setting(needs[0]) })
	}
	if differ(N.GetOverwrite) {
		conflicts = append(conflicts, "ConflictResolution conflicted (Overwrite vs Abort), so Overwrite holds")
	}
	if differ(N.GetPreserve) {
		conflicts = append(conflicts, "PreserveResourcesOnDeletion conflicted (true vs false), so true holds")
	}
	return strings.Join(conflicts, "; ")
}

func byName(a, b api.Requirer) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
}

func sameSet(seen, sorted []api.Requirer) bool {
	return slices.EqualFunc(slices.SortedFunc(slices.Values(seen), byName), sorted, func(a, b api.Requirer) bool {
		return byName(a, b) == 0 && bytes.Equal(a.Clusters, b.Clusters)
	})
}

// label is the key under which Karmada looks for the bindings that one binding requires.
func label(namespace, binding string) string {
	h := fnv.New32a()
	_, _ = h.Write([]byte(namespace + "/" + binding))
	return api.DependedByPrefix + rand.SafeEncodeString(strconv.FormatUint(uint64(h.Sum32()), 10))
}
