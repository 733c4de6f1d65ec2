package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/testing/oracle"
	"github.com/swell-io/swell/internal/testing/testhub"
)

var deliveryFaults = []fault{
	{name: "kill -9 of a courier", begin: kill(courier)},
	{name: "a courier is frozen past its lease", begin: freeze(courier), lasts: pastLease},
	{name: "a member restarts", begin: func(w *world) func() { rig.Must(w.t, pick(w.Rand, w.members...).Restart()); return func() {} }},
	{name: "a member hangs", begin: func(w *world) func() { return pick(w.Rand, w.members...).Front.Hang() }, lasts: 2 * time.Second},
	{name: "a member's answers are lost", begin: loseAnswers, lasts: 2 * time.Second},
	{name: "kill -9 of an agent", begin: kill(agent)},
	{name: "an agent is frozen past its grace period", begin: freeze(agent), lasts: pastLease},
	{name: "an agent is cut off", begin: func(w *world) func() { return w.gateway.Cut() }, lasts: pastLease},
}

// Of the other faults, these two reach furthest into delivery. A soak with -deliver plays them all.
func TestFaultsWithDelivery(t *testing.T) {
	t.Parallel()
	w := newDeliveringWorld(t)
	others := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.name != "kill -9 of a matcher" && f.name != "NATS loses all its data" })
	for _, f := range slices.Concat(deliveryFaults, accidents, others) {
		if w.round(f); !f.losesEvents {
			w.Swell("replay", "--verify")
		}
	}
}

// still is in both members, and no edit touches it.
const still = "still/s"

// newDeliveringWorld adds two couriers, whose brake is off, a pushed member and a pulled one.
func newDeliveringWorld(t *testing.T, bridgeFlags ...string) *world {
	t.Helper()
	w := emptyWorld(t)
	east, west := rig.NewMember(t, "east", testhub.Start(t)), rig.NewMember(t, "west", testhub.Start(t))
	w.members, w.gateway = []*rig.Member{east, west}, rig.NewGateway(t, w.hub)
	east.Join(w.hub)
	w.gateway.Join(west)
	w.replicas[agent] = []*replica{{Process: w.gateway.Agents["west"]}}
	for _, listen := range [][]string{nil, {"--agent-address", rig.FreeAddress(t)}} {
		flags := slices.Concat(w.gateway.Flags(), listen, []string{"--removal-brake-floor=1000000", "--cluster-api-qps=0", "--cluster-monitor-grace-period=5s"})
		w.replicas[courier] = append(w.replicas[courier], &replica{Process: w.Courier(flags...)})
	}
	w.workload.members = w.members
	w.hub.Create(rig.Namespace("still"), rig.Deployment("still", "s"), rig.Policy("still", "s"))
	w.hub.Create(rig.Namespace(dataNamespace), dataPolicy, rig.VolumeClaim(dataNamespace, "first"))
	return w.start(append(bridgeFlags, "--deliver")...)
}

// loseAnswers has a member carry out writes, and the courier never hear of it.
func loseAnswers(w *world) func() {
	front := pick(w.Rand, w.members...).Front
	front.Use(func(rw http.ResponseWriter, r *http.Request, member http.Handler) {
		if !rig.IsWrite(r) {
			member.ServeHTTP(rw, r)
			return
		}
		member.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	return func() { front.Use(nil) }
}

// placement returns the field of a new policy's spec that carries its revision. Swell places nothing
// that names another scheduler, so with members the revision is the name of an excluded cluster.
func (w *workload) placement() string {
	if w.members == nil {
		return fmt.Sprintf(`schedulerName: s%09d`, w.revision)
	}
	return fmt.Sprintf(`placement: {clusterAffinity: {exclude: [s%09d], clusterNames: [%s]}, replicaScheduling: %s}`, w.revision, pick(w.Rand, "east", "west", "east, west"),
		pick(w.Rand, `{replicaSchedulingType: Duplicated, replicaDivisionPreference: null}`, `{replicaSchedulingType: Divided, replicaDivisionPreference: Weighted}`))
}

// meddle edits or deletes a copy, as someone in a member might.
func (w *workload) meddle(ctx context.Context, namespace, name string) error {
	m := pick(w.Rand, w.members...)
	if w.IntN(2) == 0 {
		return patch(ctx, m.Resource(configMaps, namespace), name, `data: {revision: meddled}`)
	}
	return m.Resource(pick(w.Rand, configMaps, rig.Deployments), namespace).Delete(ctx, name, metav1.DeleteOptions{})
}

// delivered returns an error unless each member holds what the hub's bindings and templates say, and no more.
func (w *world) delivered() error {
	if w.members == nil {
		return nil
	}
	templates := contents(w.hub)
	var bindings []gjson.Result
	for _, b := range slices.Concat(w.hub.List(rig.Bindings, ""), w.hub.List(rig.ClusterBindings, "")) {
		if ours(&b) {
			bindings = append(bindings, parse(&b))
		}
	}
	faults := []error{w.dataDelivered()}
	for _, b := range bindings {
		faults = append(faults, placed(b))
	}
	for _, m := range w.members {
		held := contents(m.Hub)
		for _, b := range bindings {
			key := b.Get(`spec.resource.[kind,namespace,name]`).Raw
			target := b.Get(fmt.Sprintf(`spec.clusters.#(name==%q)`, m.Name))
			if !target.Exists() && !strings.Contains(b.Get("spec.requiredBy.#.clusters").Raw, m.Name) {
				continue
			}
			want := templates[key]
			if want.replicas > 0 {
				want.replicas = target.Get("replicas").Int()
			}
			// A binding that neither a policy nor a workload keeps current leaves its copies as they are.
			followed := strings.Contains(b.Get("metadata.labels").Raw, "propagationpolicy.karmada.io/permanent-id") || b.Get("spec.requiredBy").Exists()
			if got, found := held[key]; followed && (!found || got != want) {
				faults = append(faults, fmt.Errorf("%s in %s: found is %t, got %v, want %v; its binding: %s", key, m.Name, found, got, want, b.Get("[metadata.labels,spec]").Raw))
			}
			delete(held, key)
		}
		for _, key := range slices.Sorted(maps.Keys(held)) {
			faults = append(faults, fmt.Errorf("%s is in %s, and should not be", key, m.Name))
		}
	}
	return errors.Join(faults...)
}

// placed checks a binding's clusters against its placement.
func placed(b gjson.Result) error {
	spec := b.Get("spec")
	var sum int64
	for _, replicas := range spec.Get("clusters.#.replicas").Array() {
		sum += replicas.Int()
	}
	want, names := spec.Get("replicas").Int(), spec.Get("placement.clusterAffinity.clusterNames")
	if spec.Get("placement.replicaScheduling.replicaSchedulingType").Str != "Divided" {
		want *= spec.Get("clusters.#").Int()
	}
	// One replica cannot be divided between two. Replicas that avoided a silent member stay where they went, and the
	// binding is then marked as steady.
	mayLackOne := want == 1 || b.Get("metadata.annotations."+gjson.Escape(api.SteadyAnnotation)).Exists()
	got := spec.Get("clusters.#.name")
	isUnnamed := func(name gjson.Result) bool { return !strings.Contains(names.Raw, name.Raw) }
	var fault string
	switch {
	case sum != want:
		fault = fmt.Sprintf("has %d replicas in all, and should have %d", sum, want)
	case !names.Exists():
		return nil
	case slices.ContainsFunc(got.Array(), isUnnamed):
		fault = "is in a cluster that its placement does not name"
	case got.Raw != names.Raw && !mayLackOne:
		fault = "is not in every cluster that its placement names"
	default:
		return nil
	}
	return fmt.Errorf("%s %s: %s", b.Get("metadata.name"), fault, spec.Raw)
}

// undisturbed fails the test if the copy that no edit touches has been written again.
func (w *world) undisturbed() {
	w.t.Helper()
	for _, m := range w.members {
		version, err := m.Field(rig.Deployments, still, "metadata.resourceVersion")
		rig.Must(w.t, err)
		if first, seen := w.stillAt[m.Name]; seen {
			rig.Must(w.t, rig.Want("the version of "+still+" in "+m.Name, version, first))
		}
		w.stillAt[m.Name] = version
	}
}

// content is all that the workload varies in a template.
type content struct {
	replicas int64
	rest     string
}

// contents returns the workload's objects in a cluster, by kind, namespace and name.
func contents(cluster *rig.Hub) map[string]content {
	all := map[string]content{}
	for _, kind := range []string{rig.Deployments, configMaps, clusterRoles} {
		for _, o := range cluster.List(kind, "") {
			if j := parse(&o); ours(&o) {
				all[j.Get(`[kind,metadata.namespace,metadata.name]`).Raw] = content{
					j.Get("spec.replicas").Int(), j.Get(`[metadata.labels.tier,data,spec.template.spec.containers.0.envFrom]`).Raw,
				}
			}
		}
	}
	return all
}

func parse(o *oracle.Object) gjson.Result {
	raw, _ := o.MarshalJSON() // It came as JSON.
	return gjson.ParseBytes(raw)
}
