package agent

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/testhub"
)

const (
	apply, remove, release = event.Work_VERB_APPLY, event.Work_VERB_REMOVE, event.Work_VERB_RELEASE

	transient = "stale OBSTACLE_TRANSIENT"
	marks     = `[metadata.labels.swell\.io/hub,metadata.annotations.swell\.io/copy]`
	web       = `spec: {replicas: 2, selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}`
)

// TestAgent has no hub, log or matcher: only an agent, a real member and a transport.
func TestAgent(t *testing.T) {
	// The member has both IP families and prefers IPv6, unlike the hubs that its Services come from.
	server := testhub.Start(t,
		testhub.WithFlag("service-cluster-ip-range", "fd00:96::/112,10.96.0.0/16"), testhub.WithFlag("advertise-address", "fd00::1"))
	for namespace, test := range map[string]func(*harness){
		"life-cycle":    appliesUpdatesAndDeletes,
		"resync":        findsItsCopiesAgainAndWritesNothing,
		"preconditions": doesNothingOnAWrongAssumption,
		"confirmation":  writesOnlyWhatIsConfirmed,
		"adoption":      takesAnObjectOnlyIfToldAndNeverDeletesIt,
		"drift":         reportsWhatOthersDoToACopy,
		"autoscaler":    leavesReplicasToAnAutoscaler,
		"dependencies":  waitsForWhatCanArrive,
		"pods":          keepsADependencyForAPod,
		"identity":      releaseTakesKarmadasMarksToo,
		"contents":      deletesOnlyAnEmptyNamespace,
		"errors":        tellsErrorsApart,
		"unreadable":    namesAKindThatItMayNotList,
		"whole":         writesWhatAnApplyCannotExpress,
		"invalid-merge": repairsDriftThatMakesTheMergeInvalid,
		"string-data":   seesAChangeThatMovesNoOwnership,
		"taken-over":    takesTheDeployersFieldsOver,
		"allocated":     isNotBoundByWhatTheHubAllocated,
		"defaults":      doesNotFightOverDefaults,
		"admission":     livesWithTheMembersAdmission,
		"one-write":     writesACopyInOneRequest,
		"foreseen":      amendsTheMarkOfACopyThatAdmissionChanged,
		"left-alone":    leavesNamedFieldsAlone,
		"outage":        endsWhenTheMemberIsGone,
	} {
		t.Run(namespace, func(t *testing.T) { test(newHarness(t, server, namespace)) })
	}
}

func appliesUpdatesAndDeletes(h *harness) {
	a := h.configMap("a")
	h.apply(a, "data: {one: '1', two: '2'}")
	uid := h.field(a, "metadata.uid")
	h.apply(a, "data: {one: changed}")
	h.wantField(a, "[metadata.uid,data]", `["`+uid+`",{"one":"changed"}]`)

	// The hub's side renders what the log must not hold.
	secret := h.order(apply, h.configMap("b"), "data: {key: value}")
	h.locked(func() { h.rendered, secret.Work.Body = secret.GetWork().GetBody(), nil })
	h.do(secret, "done")
	h.wantField(h.configMap("b"), "data.key", "value")

	h.do(h.order(remove, a, ""), "done")
	h.wantField(a, "kind", "absent")
	h.do(h.order(release, h.configMap("b"), ""), "done")
	h.wantField(h.configMap("b"), "[data.key,"+marks+"]", `["value",[]]`)
	h.await("no copy to be left", func() bool { return h.count == transport.CopyCount{Appeared: 2} && h.copies[a.Key()].GetGone() })
	if got := h.writes.Load(); got != 5 {
		h.t.Fatalf("five works took %d writes", got)
	}
}

func findsItsCopiesAgainAndWritesNothing(h *harness) {
	h.apply(h.configMap("a"), "data: {}")
	h.apply(deployments.At(h.namespace, "web"), web)
	h.create(h.configMap("theirs"), "")
	h.stop()
	before, writes := h.copies, h.writes.Load()
	h.start()
	h.locked(func() {
		for key, was := range before {
			if !was.SameState(h.copies[key]) {
				h.t.Errorf("%v was %v, and is now %v", key, was, h.copies[key])
			}
		}
		if len(h.copies) != 2 || h.count.All != 2 || h.writes.Load() != writes {
			h.t.Errorf("the resync found %v, counted %v and made %d writes", h.copies, h.count, h.writes.Load()-writes)
		}
	})
}

func doesNothingOnAWrongAssumption(h *harness) {
	a := h.configMap("a")
	create := h.order(apply, a, "data: {version: first}")
	h.do(create, "done")
	update, removal := h.order(apply, a, "data: {version: late}"), h.order(remove, a, "")
	h.apply(a, "data: {version: second}")
	for _, late := range []*event.Decision{create, update, removal} {
		h.do(late, transient)
	}
	h.wantField(a, "data.version", "second")
}

func writesOnlyWhatIsConfirmed(h *harness) {
	a := h.configMap("a")
	h.apply(a, "data: {}")
	h.locked(func() { h.veto = transport.ErrPaused })
	for _, verb := range []event.Work_Verb{apply, remove, release} {
		h.do(h.order(verb, a, "data: {new: field}"), "stale")
	}
	if got := h.writes.Load(); got != 1 {
		h.t.Fatalf("%d writes, want only the first", got)
	}
}

func takesAnObjectOnlyIfToldAndNeverDeletesIt(h *harness) {
	a := h.configMap("a")
	h.create(a, "data: {owner: them}")
	work := h.order(apply, a, "data: {owner: us}")
	h.do(work, "conflict")
	h.wantField(a, "data.owner", "them")
	work.Work.Overwrite = true
	h.do(work, "done")
	h.do(h.order(remove, a, ""), transient)
	h.wantField(a, "data.owner", "us")
	h.await("it to be reported as adopted", func() bool { return h.copies[a.Key()].GetAdopted() })
}

func reportsWhatOthersDoToACopy(h *harness) {
	a := h.configMap("a")
	h.apply(a, "data: {key: ours}")
	h.patch(a, `{"data":{"key":"theirs"}}`)
	h.await("the drift", func() bool { return h.copies[a.Key()].GetDrifted() })
	h.apply(a, "data: {key: ours}")
	h.wantField(a, "data.key", "ours")

	h.patch(a, `{"metadata":{"finalizers":["example.com/keep"]}}`)
	h.do(h.order(remove, a, ""), "done")
	h.await("the deletion to begin", func() bool { return h.copies[a.Key()].GetDeleting() && h.count.Deleting == 1 })
	h.do(h.order(apply, a, "data: {key: again}"), "waiting")
	h.patch(a, `{"metadata":{"finalizers":null}}`)
	h.await("the deletion to end", func() bool { return h.copies[a.Key()].GetGone() && h.count == transport.CopyCount{Appeared: 1} })
}

func leavesReplicasToAnAutoscaler(h *harness) {
	d, hpa := deployments.At(h.namespace, "web"), hpas.At(h.namespace, "web")
	h.apply(d, web)
	h.patch(d, `{"spec":{"replicas":5}}`)
	h.await("the drift", func() bool { return h.copies[d.Key()].GetDrifted() })
	h.create(hpa, "spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	h.await("the drift to end", func() bool { return !h.copies[d.Key()].GetDrifted() })
	h.apply(d, strings.Replace(web, "image: web", "image: next", 1))
	h.wantField(d, "[spec.replicas,spec.template.spec.containers.0.image]", `[5,"next"]`)
}

func waitsForWhatCanArrive(h *harness) {
	d, settings, optional := deployments.At(h.namespace, "web"), h.configMap("settings"), h.configMap("optional")
	work := h.order(apply, d, web)
	work.Work.Needs = []*event.Prerequisite{{Ref: optional}, {Ref: settings}}
	h.locked(func() { h.atHub[settings.Key()] = true })
	if r := h.do(work, "waiting OBSTACLE_DEPENDENCY"); !strings.Contains(r.GetMessage(), "settings") {
		h.t.Fatalf("it says %q", r.GetMessage())
	}
	h.apply(settings, "data: {}")
	h.do(work, "done")

	removal := h.order(remove, settings, "")
	removal.Work.Needs = []*event.Prerequisite{{Ref: d}}
	h.do(removal, "waiting")
	h.do(h.order(remove, d, ""), "done")
	h.do(removal, "done")

	h.do(h.order(apply, configMaps.At("nowhere", "a"), "data: {}"), "waiting")
	cogs := &object.Ref{Group: "example.com", Version: "v1", Kind: "Cog", Resource: "cogs"}
	h.do(h.order(apply, cogs.At(h.namespace, "a"), "spec: {}"), "waiting")
}

func keepsADependencyForAPod(h *harness) {
	pods := &object.Ref{Version: "v1", Kind: "Pod", Resource: "pods"}
	pod, settings := pods.At(h.namespace, "last"), h.configMap("settings")
	h.apply(settings, "data: {}")
	h.create(pod, `spec: {containers: [{name: app, image: app, envFrom: [{configMapRef: {name: settings}}],
		resources: {requests: {cpu: 7m}}}]}`)
	awaitMillicores := func(want int64) {
		h.await("the pod's watch", func() bool { return h.usage != nil && h.usage.Allocating["cpu"] == want })
	}
	awaitMillicores(7)
	removal := h.order(remove, settings, "")
	removal.Work.AwaitsPods = true
	h.do(removal, "waiting")
	h.must(h.resource(pod).Delete(h.t.Context(), "last", metav1.DeleteOptions{}))
	awaitMillicores(0)
	h.do(removal, "done")
}

func deletesOnlyAnEmptyNamespace(h *harness) {
	const name = "contents-shop"
	shop, ours, theirs := api.Namespaces.At("", name), configMaps.At(name, "ours"), configMaps.At(name, "theirs")
	h.apply(shop, "spec: {}")
	h.apply(ours, "data: {}")
	h.create(theirs, "")
	h.create(configMaps.At(name, "kube-root-ca.crt"), "")
	h.await("both to be counted", func() bool { return h.count == transport.CopyCount{All: 2, Namespaces: 1, Appeared: 1} })

	h.do(h.order(remove, shop, ""), "waiting")
	h.do(h.order(remove, ours, ""), "done")
	if r := h.do(h.order(remove, shop, ""), "waiting OBSTACLE_OCCUPIED"); !strings.Contains(r.GetMessage(), "theirs") {
		h.t.Fatalf("it says %q", r.GetMessage())
	}
	// Whether to release it is the core's to decide.
	h.wantField(shop, `[status.phase,metadata.labels.swell\.io/hub]`, `["Active","contents"]`)
	h.must(h.admin.Delete(h.t.Context(), theirs, h.field(theirs, "metadata.uid"), h.field(theirs, "metadata.resourceVersion")))
	h.do(h.order(remove, shop, ""), "done")
	h.wantField(shop, "status.phase", "Terminating")
}

func tellsErrorsApart(h *harness) {
	h.do(h.order(apply, h.configMap("a"), "data: {'not a key': value}"), "failed")
	for code, want := range map[int]string{
		http.StatusTooManyRequests: transient, http.StatusConflict: transient, http.StatusForbidden: "failed",
	} {
		h.refuse(code, func(r *http.Request) bool { return r.Method == http.MethodPatch })
		h.do(h.order(apply, h.configMap("a"), "data: {}"), want)
	}
}

func namesAKindThatItMayNotList(h *harness) {
	h.stop()
	h.refuse(http.StatusForbidden, func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/configmaps") })
	h.start()
	h.locked(func() {
		if !slices.Equal(h.status.Unread, []string{"ConfigMap"}) || h.status.ListError != nil {
			h.t.Errorf("the status is %+v", h.status)
		}
	})
	h.do(h.order(apply, h.configMap("a"), "data: {}"), "failed")
	h.apply(deployments.At(h.namespace, "web"), web)
}

func endsWhenTheMemberIsGone(h *harness) {
	h.refuse(http.StatusUnauthorized, func(*http.Request) bool { return true })
	err := <-h.ended
	if u, ok := errors.AsType[*transport.UnavailableError](err); !ok || u.Reason != transport.ReasonCredentials {
		h.t.Fatalf("it ended with %v", err)
	}
}
