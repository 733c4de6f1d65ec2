package members

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/replay"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// written is in every line that a container writes here, and must be in nothing that Swell stores.
const written = "said-by-a-container"

// duplicate gives each member the whole of a namespace's Deployments, Jobs and ConfigMaps.
const duplicate = `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy,
	metadata: {namespace: %s, name: all}, spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment},
		{apiVersion: batch/v1, kind: Job}, {apiVersion: v1, kind: ConfigMap}]}}`

// A podFleet has a member that is pushed to, east, and one that is pulled, west. Each has a kubelet that serves logs.
type podFleet struct {
	*fleet
	dir      string
	log      *eventlog.Log
	kubelets map[string]*testhub.Kubelet
}

func TestPodsInMembers(t *testing.T) {
	t.Parallel()
	hub, dir := rig.StartHub(t), t.TempDir()
	east, west := rig.StartRealMember(t, "east", 1), rig.StartRealMember(t, "west", 1)
	kubelets := map[string]*testhub.Kubelet{}
	for _, m := range []*rig.Member{east, west} {
		var err error
		kubelets[m.Name], err = m.StartKubelet()
		rig.Must(t, err)
	}
	gateway := rig.NewGateway(t, hub)
	east.Join(hub)
	engine := rig.Start(t, "swell", append(gateway.Flags(), "up", "--deliver", "--kubeconfig", hub.Kubeconfig,
		"--data-dir", dir, "--cluster-api-qps=0", "--log-level=debug")...).AwaitReady()
	gateway.Join(west)
	for _, name := range []string{"east", "west"} {
		hub.Await(rig.Clusters, name, rig.Condition("Ready", "status"), "True")
	}
	log, detach := rig.Attach(t, dir)
	view := func(t *testing.T, namespace string) *podFleet { //nolint:thelper // It is a part of each test.
		f := &fleet{t: t, hub: hub.For(t), east: east.For(t), west: west.For(t), namespace: namespace}
		f.hub.Create(rig.Namespace(namespace), fmt.Sprintf(duplicate, namespace))
		return &podFleet{f, dir, log, kubelets}
	}

	// Each mostly waits, so they run at once however few cores there are.
	var all sync.WaitGroup
	run := func(name, namespace string, test func(*podFleet)) {
		all.Go(func() { t.Run(name, func(t *testing.T) { test(view(t, namespace)) }) })
	}
	run("a broken pod is logged once, and so is its repair", "broken", (*podFleet).podsBreak)
	run("a failed Job's pod explains the failure", "failed", (*podFleet).jobPodFails)
	run("the scheduler's and the controllers' warnings are asked for", "warned", (*podFleet).membersWarn)
	run("logs are read as kubectl reads them", "read", (*podFleet).logsAreRead)
	run("no other pod's log is read", "own", (*podFleet).onlyOwnPodsAreRead)
	run("following finds new pods and restarts", "follow", (*podFleet).logsAreFollowed)
	run("a reader that is stuck delays no delivery", "stuck", (*podFleet).readerIsStuck)
	run("too many pods are not followed", "many", (*podFleet).tooManyPods)
	run("a caller needs the rights", "rights", (*podFleet).rightsAreChecked)
	all.Wait()

	t.Run("a member that refuses or is away is named, and the other is read", func(t *testing.T) {
		view(t, "away").membersFail(gateway.Agents["west"])
	})
	t.Run("an agent that is limited to namespaces does the same", func(t *testing.T) {
		f := view(t, "limited")
		f.west.Create(rig.Namespace(f.namespace))
		limited := rig.StartAgent(t, gateway.JoinFile("west"), west, "--namespaces", f.namespace)
		limited.AwaitReady()
		f.deploy("web", 1, image(testhub.CrashingImage))
		f.awaitTroubles("web", "1 CrashLoopBackOff ended=false: it keeps exiting, with status 1")
		prefix := f.write(f.west, f.podsOf(f.west, "web", 1)[0], "app", "panic")
		f.wantLines(f.swell("logs", "deploy/web", "--cluster", "west"), prefix+"panic")
	})
	detach()

	export := filepath.Join(t.TempDir(), "log.zip")
	rig.Swell(t, "export", "-o", export, "--data-dir", dir)
	rig.Swell(t, "replay", "--verify", "--data-dir", dir)
	stored := map[string][]byte{"the streams": rig.Streams(t, dir), "an export": rig.Unzipped(t, export)}
	if status, output := rig.Run(t, "swell", "logs", "deploy/web", "-n", "read", "--log", export); status != 1 ||
		!strings.Contains(output, "never stored") {
		t.Errorf("the logs of an export: status %d, %s", status, output)
	}
	rig.Swell(t, "export", "--redact", "-o", export, "--data-dir", dir)
	rig.Swell(t, "replay", "--verify", "--log", export)
	if text := rig.Unzipped(t, export); bytes.Contains(text, []byte("cannot pull the image")) {
		t.Error("a redacted export has a pod's message")
	}
	engine.Stop()
	stored["the data folder"], stored["the indexes"] = rig.Contents(t, os.DirFS(dir)), rig.Indexes(t, dir)
	for place, content := range stored {
		if !bytes.Contains(content, []byte("CrashLoopBackOff")) {
			t.Errorf("the search of %s is blind: it finds no pod's trouble", place)
		}
	}
	stored["the output"] = []byte(engine.Output() + gateway.Agents["west"].Output())
	for place, content := range stored {
		if bytes.Contains(content, []byte(written)) {
			t.Errorf("a container's words are in %s", place)
		}
	}
}

func (f *podFleet) members() []*rig.Member { return []*rig.Member{f.east, f.west} }

// deploy has each member run so many pods of a Deployment. The rest of the pod's spec is YAML.
func (f *podFleet) deploy(name string, replicas int, spec string) {
	f.t.Helper()
	f.hub.Create(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: %s, name: %s}, spec: {
		replicas: %d, selector: {matchLabels: {app: %[2]s}},
		template: {metadata: {labels: {app: %[2]s}}, spec: {%[4]s}}}}`, f.namespace, name, replicas, spec))
}

func image(name string) string { return "containers: [{name: app, image: " + name + "}]" }

// podsOf waits until a member has so many pods of a workload with a container's status, and returns their names.
func (f *podFleet) podsOf(m *rig.Member, workload string, want int) (names []string) {
	f.t.Helper()
	rig.Eventually(f.t, func() error {
		names = nil
		for _, p := range m.List("Pod", f.namespace) {
			_, started, _ := unstructured.NestedSlice(p.Object, "status", "containerStatuses")
			if started && strings.HasPrefix(p.GetName(), workload) {
				names = append(names, p.GetName())
			}
		}
		return rig.Want("the pods of "+workload+" in "+m.Name, len(names), want)
	})
	return names
}

// troubles returns what the log has said of the pods of an object's copy in a member, without repeats.
func (f *podFleet) troubles(cluster, name string) (states []string) {
	f.t.Helper()
	log, err := replay.Live(f.t.Context(), f.log)
	rig.Must(f.t, err)
	last := &event.ObservedCopy{}
	for e, err := range log.Events(f.t.Context(), eventlog.Filter{}, 0) {
		rig.Must(f.t, err)
		r := e.GetReport()
		if r.GetObserved() == nil || r.GetCluster() != cluster || r.GetRef().GetNamespace() != f.namespace ||
			r.GetRef().GetName() != name {
			continue
		}
		now := &event.ObservedCopy{PodTroubles: r.GetObserved().GetPodTroubles()}
		if now.SameState(last) {
			continue
		}
		last = now
		state := "well"
		if t := now.GetPodTroubles(); len(t) > 0 {
			state = fmt.Sprintf("%d %s ended=%t: %s",
				r.GetObserved().GetTroubledPods(), t[0].GetReason(), t[0].GetEnded(), t[0].GetMessage())
		}
		states = append(states, state)
	}
	return states
}

func (f *podFleet) awaitTroubles(name string, want ...string) {
	f.t.Helper()
	for _, m := range f.members() {
		rig.Eventually(f.t, func() error {
			return rig.Want("the troubles of "+name+" in "+m.Name,
				strings.Join(f.troubles(m.Name, name), "\n"), strings.Join(want, "\n"))
		})
	}
}

func (f *podFleet) setContainerStatus(m *rig.Member, pod, status string) {
	f.t.Helper()
	m.Patch("Pod", f.namespace+"/"+pod, `status: {containerStatuses: [{name: app, `+status+`}]}`, "status")
}

func (f *podFleet) podsBreak() {
	f.deploy("well", 2, image("app"))
	f.deploy("crash", 1, image(testhub.CrashingImage))
	f.deploy("web", 1, image(testhub.MissingImage))
	const pull, crash = "1 ImagePullBackOff ended=false: cannot pull the image missing",
		"1 CrashLoopBackOff ended=false: it keeps exiting, with status 1"
	f.awaitTroubles("web", pull)
	f.awaitTroubles("crash", crash)

	// A kubelet goes round these states.
	now := time.Now().UTC().Format(time.RFC3339)
	exit := fmt.Sprintf(`{terminated: {exitCode: 1, reason: Error, message: %s, startedAt: %q, finishedAt: %[2]q}}`,
		written, now)
	for _, m := range f.members() {
		for _, state := range []string{
			`{running: {startedAt: "` + now + `"}}`, exit, `{waiting: {reason: CrashLoopBackOff, message: back-off 20s}}`,
		} {
			f.setContainerStatus(m, f.podsOf(m, "crash", 1)[0], "restartCount: 2, state: "+state+", lastState: "+exit)
		}
		f.setContainerStatus(m, f.podsOf(m, "web", 1)[0],
			`image: missing, state: {waiting: {reason: ErrImagePull, message: not found}}`)
	}
	f.editWeb(`spec: {template: {spec: {` + image("app") + `}}}`)
	f.awaitTroubles("web", pull, "well")
	f.awaitTroubles("crash", crash)
	f.awaitTroubles("well")
	f.wantText(f.swell("history", "deploy/web"), "is in trouble (ImagePullBackOff)")
}

func (f *podFleet) jobPodFails() {
	f.hub.Create(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: %s, name: report},
		spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, %s}}}}`, f.namespace, image(testhub.CrashingImage)))
	f.awaitTroubles("report", "1 Error ended=true: it exited with status 1")
	pod := f.write(f.west, f.podsOf(f.west, "report", 1)[0], "app", "no database")
	f.wantLines(f.swell("logs", "job/report", "--cluster", "west"), pod+"no database")
}

func (f *podFleet) membersWarn() {
	f.deploy("big", 1, `containers: [{name: app, image: app, resources: {requests: {cpu: 100}}}]`)
	f.deploy("web", 1, "serviceAccountName: absent, "+image("app"))
	service := query.ForEngine(f.log, query.AllowAll{})
	for name, want := range map[string]string{"big": "Pod FailedScheduling", "web": "ReplicaSet FailedCreate"} {
		rig.Eventually(f.t, func() error {
			request := query.WarningsRequest{Object: f.deployment(name)}
			w, err := service.Warnings(f.t.Context(), request)
			var got []string
			for _, one := range w.Items {
				got = append(got, fmt.Sprintln(one.Cluster, one.Kind, one.Reason, one.Count > 0, one.LastSeen.IsZero()))
			}
			return errors.Join(err, rig.Want("the warnings of "+name, strings.Join(slices.Compact(got), ""),
				"east "+want+" true false\nwest "+want+" true false\n"))
		})
	}
	for _, m := range f.members() {
		rig.Eventually(f.t, func() error {
			got := strings.Join(f.troubles(m.Name, "big"), "\n")
			return rig.Want(got, strings.HasPrefix(got, "1 Unschedulable ended=false: 0/1 nodes"), true)
		})
	}
	rig.Eventually(f.t, func() error {
		why := f.swell("why", "deploy/big")
		return rig.Want("a warning from each member in\n"+why, strings.Count(why, ": FailedScheduling (") >= 2, true)
	})
	f.wantText(f.swell("logs", "deploy/big"), "it has not started: Unschedulable")
	f.wantText(f.swell("logs", "deploy/web"), "Note on east: the copy there has no pods")
}

func (f *podFleet) deployment(name string) inspect.Name {
	return inspect.Name{Group: "apps", Kind: "Deployment", Namespace: f.namespace, Name: name}
}

func (f *podFleet) args(args ...string) []string {
	return append(args, "-n", f.namespace, "--data-dir", f.dir)
}

func (f *podFleet) swell(args ...string) string {
	f.t.Helper()
	return rig.Swell(f.t, f.args(args...)...)
}

func (f *podFleet) wantText(got string, want ...string) {
	f.t.Helper()
	for _, text := range want {
		if !strings.Contains(got, text) {
			f.t.Errorf("%q is not in:\n%s", text, got)
		}
	}
}
