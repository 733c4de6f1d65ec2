package courier

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/wake"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// A statusWriter is the only writer of one Cluster's status.
type statusWriter struct {
	name    string
	hub     *kube.Client
	log     *eventlog.Log
	slots   slots
	cluster func() *api.Member
	// dirty is raised when the Cluster, or what its status should say, has changed.
	dirty      wake.Signal
	complaints rate.Sometimes

	// What the status should say. All but held are nil until they are known.
	ready atomic.Pointer[metav1.Condition]
	apis  atomic.Pointer[transport.APIs]
	usage atomic.Pointer[transport.Usage]
	held  atomic.Pointer[holds]

	// written is the last status that was sent, and writtenOver the version of the Cluster that it was sent for.
	written     []byte
	writtenOver string
}

func newStatusWriter(hub *kube.Client, log *eventlog.Log, slots slots, cluster func() *api.Member) *statusWriter {
	w := &statusWriter{
		name: cluster().Name, hub: hub, log: log, slots: slots, cluster: cluster, dirty: wake.New(),
		complaints: rate.Sometimes{Interval: time.Minute},
	}
	w.held.Store(holdsOf(cluster()))
	return w
}

const allWell = "the member answers, and its copies are known"

// setReady sets the Ready condition, and logs a change.
func (w *statusWriter) setReady(reason, message string) {
	c := &metav1.Condition{Type: api.ClusterReady, Status: metav1.ConditionFalse, Reason: reason, Message: message}
	value := 0.0
	if reason == transport.ReasonReady {
		c.Status, value = metav1.ConditionTrue, 1
	}
	c.LastTransitionTime = w.transitionTo(c.Status)
	old := w.ready.Swap(c)
	if old != nil && *old == *c {
		return
	}
	w.dirty.Raise()
	memberReady.WithLabelValues(w.name).Set(value)
	switch {
	case reason == transport.ReasonReady && message == allWell:
		slog.Info("a member is ready", "cluster", w.name)
	case reason == transport.ReasonReady:
		slog.Warn("a member is ready in part", "cluster", w.name, "detail", message)
	case old == nil || old.Reason != reason:
		slog.Warn("a member gets no work", "cluster", w.name, "reason", reason, "error", message)
	}
}

// transitionTo returns when the condition Ready got this status, which is now unless it has it already.
// A courier that has just started goes by the Cluster.
func (w *statusWriter) transitionTo(status metav1.ConditionStatus) metav1.Time {
	last := cmp.Or(w.ready.Load(), meta.FindStatusCondition(w.cluster().Status.Conditions, api.ClusterReady))
	if last != nil && last.Status == status && !last.LastTransitionTime.IsZero() {
		return last.LastTransitionTime
	}
	return metav1.NewTime(time.Now().Truncate(time.Second))
}

// readySince returns when the condition Ready last changed, in Unix seconds. Call setReady first.
func (w *statusWriter) readySince() int64 { return w.ready.Load().LastTransitionTime.Unix() }

func (w *statusWriter) setAPIs(apis *transport.APIs) {
	if old := w.apis.Swap(apis); old != apis {
		w.dirty.Raise()
	}
}

func (w *statusWriter) setUsage(u *transport.Usage) {
	w.usage.Store(u)
	w.dirty.Raise()
}

func (w *statusWriter) setHeld(held *event.HeldRemovals) {
	w.held.Store(newHolds(held, w.held.Load().removals))
	w.dirty.Raise()
}

// run returns when ctx is done.
func (w *statusWriter) run(ctx context.Context) {
	for shown, pause := uint32(0), time.Duration(0); w.dirty.Await(ctx, pause); {
		held := w.awaitSteadyCount(ctx, shown)
		w.announce(shown, held.count)
		err := w.write(ctx, held)
		w.complain(ctx, err)
		shown, pause = held.count, time.Hour
		if err != nil {
			pause = time.Second
		}
	}
}

// awaitSteadyCount waits up to two seconds while the number of held removals changes.
// A mistake brings many removals, and whoever sees the alarm should see them all.
func (w *statusWriter) awaitSteadyCount(ctx context.Context, shown uint32) *holds {
	last := shown
	for tries := 0; tries < 10 && w.held.Load().count != last; tries++ {
		last = w.held.Load().count
		backoff.Sleep(ctx, 200*time.Millisecond)
	}
	return w.held.Load()
}

// announce raises or ends the alarm about held removals.
func (w *statusWriter) announce(before, held uint32) {
	removalsHeld.WithLabelValues(w.name).Set(float64(held))
	if before == 0 && held > 0 {
		slog.Error("the brake holds removals: undo the change that caused them, or run `swell approve`",
			"cluster", w.name, "removals", held)
	} else if before > 0 && held == 0 {
		slog.Info("the brake is off", "cluster", w.name)
	}
}

// complain logs, at most once a minute, an error that trying again will not cure.
func (w *statusWriter) complain(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && (!transport.IsTransient(err) || apierrors.IsNotFound(err)) {
		w.complaints.Do(func() { slog.Warn("a Cluster cannot be written", "cluster", w.name, "error", err) })
	}
}

func (w *statusWriter) write(ctx context.Context, held *holds) error {
	if !w.log.Writable() {
		return transport.ErrPaused
	}
	cluster := w.cluster()
	status := cluster.Status
	status.Conditions = slices.Clone(status.Conditions)
	if ready := w.ready.Load(); ready != nil {
		meta.SetStatusCondition(&status.Conditions, *ready)
	}
	if held.count > 0 || holdsOf(cluster).count > 0 {
		meta.SetStatusCondition(&status.Conditions, held.condition(w.name))
	}
	status.HeldRemovals = held.removals
	if apis := w.apis.Load(); apis != nil {
		status.KubernetesVersion, status.APIEnablements = apis.Version, enablements(apis.Served, status.APIEnablements)
	}
	if usage := w.usage.Load(); usage != nil {
		status.NodeSummary, status.ResourceSummary = summaries(usage)
	}
	if equality.Semantic.DeepEqual(status, cluster.Status) {
		return nil
	}
	body, err := json.Marshal(status)
	if err != nil {
		return err
	}
	if cluster.ResourceVersion == w.writtenOver && bytes.Equal(body, w.written) {
		return nil // Karmada's Cluster, and the CRD of the first release, drop some fields.
	}
	free, err := w.slots.take(ctx)
	if err != nil {
		return err
	}
	defer free()
	_, err = w.hub.SetStatus(ctx, clusters.At("", w.name), cluster.ResourceVersion, body)
	if err == nil {
		w.written, w.writtenOver = body, cluster.ResourceVersion
	}
	return err
}

// enablements lists what is served, in order. A group that could not be asked keeps what it had.
func enablements(served kube.Served, before []api.Enablement) []api.Enablement {
	resources := map[string][]api.ServedKind{}
	for _, e := range before {
		if gv, _ := schema.ParseGroupVersion(e.GroupVersion); slices.Contains(served.FailedGroups, gv.Group) {
			resources[e.GroupVersion] = slices.Clone(e.Resources)
		}
	}
	for _, kind := range served.Kinds {
		for _, version := range kind.Versions {
			in := kind.In(version)
			entry := api.ServedKind{Name: in.GetResource(), Kind: in.GetKind()}
			resources[in.APIVersion()] = append(resources[in.APIVersion()], entry)
		}
	}
	var all []api.Enablement
	for _, groupVersion := range slices.Sorted(maps.Keys(resources)) {
		list := resources[groupVersion]
		slices.SortFunc(list, func(a, b api.ServedKind) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
		})
		all = append(all, api.Enablement{GroupVersion: groupVersion, Resources: slices.Compact(list)})
	}
	return all
}
