package delivery

import (
	"encoding/base64"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/swell-io/swell/integration/rig"
)

const agentKeys = `metadata.annotations.swell\.io/agent`

// newPulledFleet runs an engine whose members have been pushed to until now.
func newPulledFleet(t *testing.T, flags ...string) *fleet {
	t.Helper()
	f := newPushedFleet(t)
	f.gateway = rig.NewGateway(t, f.hub)
	return f.up(append(flags, "--cluster-monitor-grace-period=5s")...)
}

func (f *fleet) agent() *rig.Process { return f.gateway.Agents["east"] }

// countWrites returns a function that says how many writes east has had since, other than those of an agent's key.
func (f *fleet) countWrites() func() int {
	before := f.east.Front.Writes()
	return func() int { return f.east.Front.Writes() - before }
}

func TestPull(t *testing.T) {
	t.Parallel()
	f := newPulledFleet(t)
	const namespace, web, login = "pu-app", "pu-app/web", "pu-app/login"
	const settled = 40
	f.hub.Create(rig.Namespace(namespace), rig.Deployment(namespace, "web"), job(namespace, "once"),
		`{apiVersion: v1, kind: Secret, metadata: {namespace: pu-app, name: login}, stringData: {word: open}}`,
		policy(namespace, "p", on("east"), configMaps, "v1 Secret", "apps/v1 Deployment", "batch/v1 Job"),
		`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: pu-app, name: paused}, spec: {`+on("east")+`,
			resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: c0}]}}`)
	f.awaitQuiet() // Both policies are in the log before c0.
	for i := range settled {
		f.hub.Create(rig.ConfigMap(namespace, fmt.Sprint("c", i)))
	}
	f.east.AwaitCount("ConfigMap", namespace, settled)
	for _, binding := range []string{web + "-deployment", login + "-secret", "pu-app/once-job"} {
		f.awaitApplied(binding)
	}
	f.awaitQuiet()

	f.run("a member moves to pull with no copy rewritten, and the hub loses its credentials", "pu-move", func(f *fleet) {
		f.east.Await("Namespace", "pu-move", "kind", "Namespace")
		writes := f.countWrites()
		f.gateway.Join(f.east)
		f.agent().AwaitReady()
		f.awaitWords(rig.Clusters, "east", "[spec.syncMode,"+rig.Condition("Ready", "status")+"]", `["Pull","True"]`)
		f.awaitQuiet()
		rig.Must(f.tb, rig.Want("the writes", writes(), 0))
		rig.Must(f.tb, rig.Want("the hub has credentials", f.hub.Has("Secret", "karmada-cluster/east"), false))
		f.hub.Patch("Secret", login, `stringData: {word: next}`)
		f.east.Await("Secret", login, "data.word", "bmV4dA==")
	})

	f.run("cut off, it repairs drift and removes nothing, and then sends only what changed", "pu-cut", func(f *fleet) {
		// This agent is sent no copy, so all that it has comes from the member.
		f.gateway.Agents["east"] = f.agent().Again().AwaitReady()
		f.hub.Patch(rig.Policies, "pu-app/paused", `spec: {suspension: {dispatching: true}}`)
		f.awaitAnswer("suspend ConfigMap pu-app/c0 in east", "history", "cm/c0", "-n", namespace)
		f.awaitQuiet()
		const content = `[metadata.labels,spec,data]`
		before := map[string]string{rig.Deployments: f.field(f.east.Hub, rig.Deployments, web, content), "Secret": f.field(f.east.Hub, "Secret", login, content)}

		mend := f.gateway.Cut()
		f.east.Patch("ConfigMap", "pu-app/c0", `data: {key: theirs}`)
		f.east.Delete("ConfigMap", "pu-app/c1")
		f.east.Patch(rig.Deployments, web, `spec: {replicas: 9, template: {spec: {containers: [{name: app, image: theirs}]}}}`)
		f.east.Patch("Secret", login, `stringData: {word: theirs}`)
		f.east.Patch(jobs, "pu-app/once", `status: {succeeded: 1, startTime: "2026-01-01T00:00:00Z", completionTime: "2026-01-01T00:00:00Z", conditions: [
			{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`, "status")
		_, err := f.east.Kubectl("-n", namespace, "delete", "job", "once")
		rig.Must(f.tb, err)
		f.hub.Delete("ConfigMap", "pu-app/c2")
		awaitUnready(f, "east", "ClusterNotReachable", "its agent is silent")
		f.east.Await(rig.Deployments, web, content, before[rig.Deployments])
		f.east.Await("Secret", login, content, before["Secret"])
		f.east.Await("ConfigMap", "pu-app/c1", "data.key", "value")
		f.awaitQuiet()
		f.east.Await("ConfigMap", "pu-app/c0", "data.key", "theirs")
		f.expect(f.east, "ConfigMap", "pu-app/c2", true)

		reports, writes := f.agent().Metric("swell_agent_reports_total"), f.countWrites()
		mend()
		f.east.AwaitGone("ConfigMap", "pu-app/c2")
		f.hub.Await(jobs, "pu-app/once", rig.Condition("Complete", "status"), "True")
		f.awaitQuiet()
		rig.Must(f.tb, rig.Want("the writes after its return", writes(), 1))
		f.expect(f.east, jobs, "pu-app/once", false)
		if sent := f.agent().Metric("swell_agent_reports_total") - reports; sent > settled/2 {
			f.tb.Errorf("it sent %v reports for five changes", sent)
		}
		f.hub.Patch(rig.Policies, "pu-app/paused", `spec: {suspension: null}`)
		f.east.Await("ConfigMap", "pu-app/c0", "data.key", "value")
	})

	f.run("a key is replaced without a restart", "pu-rotate", func(f *fleet) {
		f.gateway.Agents["east"] = f.agent().Again("--key-lifetime=2s")
		keys, since := map[string]bool{}, f.field(f.hub, rig.Clusters, "east", rig.Condition("Ready", "lastTransitionTime"))
		rig.Eventually(f.tb, func() error {
			keys[f.field(f.hub, rig.Clusters, "east", agentKeys)] = true
			return rig.Want("it has had three keys", len(keys) >= 3, true)
		})
		f.hub.Patch("ConfigMap", "pu-app/c3", `data: {key: rotated}`)
		f.east.Await("ConfigMap", "pu-app/c3", "data.key", "rotated")
		f.hub.Await(rig.Clusters, "east", rig.Condition("Ready", "lastTransitionTime"), since)
		f.gateway.Agents["east"] = f.agent().Again("--key-lifetime=1h").AwaitReady()
	})

	f.run("a second agent stands by, and takes over from one that is frozen", "pu-second", func(f *fleet) {
		first, second := f.agent(), f.agent().Twin()
		second.AwaitOutput("serves east: this one stands by")
		first.Signal(syscall.SIGSTOP)
		second.AwaitReady()
		f.hub.Patch("ConfigMap", "pu-app/c3", `data: {key: second}`)
		f.east.Await("ConfigMap", "pu-app/c3", "data.key", "second")
		first.Signal(syscall.SIGCONT)
		first.AwaitOutput("this one stands by")
		rig.Must(f.tb, rig.Want("lines about the other agent", strings.Count(second.Output(), "stands by"), 1))
		second.Stop()
		first.AwaitReady()
	})

	f.run("an agent that is cut off repairs nothing once another has taken over", "pu-displaced", func(f *fleet) {
		f.east.Await("Namespace", "pu-displaced", "kind", "Namespace")
		f.awaitQuiet()
		mend := f.gateway.Cut()
		// Other tests' agents have Secrets there too.
		for _, s := range f.east.List("Secret", "kube-system") {
			encoded, _, _ := unstructured.NestedString(s.Object, "data", "serving.v1")
			if serving, _ := base64.StdEncoding.DecodeString(encoded); strings.HasSuffix(string(serving), fmt.Sprint("/", f.agent().PID())) {
				f.east.Patch("Secret", "kube-system/"+s.GetName(), `stringData: {serving.v1: another}`)
			}
		}
		f.east.Delete("ConfigMap", "pu-app/c4")
		awaitUnready(f, "east", "ClusterNotReachable", "its agent is silent")
		f.awaitQuiet()
		f.expect(f.east, "ConfigMap", "pu-app/c4", false)
		mend()
		f.east.Await("ConfigMap", "pu-app/c4", "data.key", "value")
	})

	f.run("a restart of the hub's side writes nothing in the member", "pu-restart", func(v *fleet) {
		v.east.Await("Namespace", "pu-restart", "kind", "Namespace")
		writes := v.countWrites()
		f.engine = f.engine.Again().AwaitReady()
		v.hub.Patch("ConfigMap", "pu-app/c3", `data: {key: restarted}`)
		v.east.Await("ConfigMap", "pu-app/c3", "data.key", "restarted")
		v.awaitQuiet()
		rig.Must(v.tb, rig.Want("the writes, which are the edit's apply", writes(), 1))
	})

	f.run("an agent that cannot join says why in one line", "pu-refused", testRefusedAgents)

	f.run("it moves back to push with no copy rewritten", "pu-back", func(f *fleet) {
		f.east.Await("Namespace", "pu-back", "kind", "Namespace")
		writes := f.countWrites()
		surveys := f.engine.Metric(`swell_courier_surveys_total{cluster="east"}`)
		f.east.Join(f.hub)
		ends(f.tb, f.agent(), "the hub pushes to east, which needs no agent")
		f.awaitMetric("surveys_total", "east", surveys+1)
		f.awaitQuiet()
		rig.Must(f.tb, rig.Want("the writes", writes(), 0))
		f.hub.Await(rig.Clusters, "east", agentKeys, "")
	})
	f.ask("replay", "--verify")
}

// ends waits until an agent has failed, with one line that has these words.
func ends(tb testing.TB, agent *rig.Process, words string) {
	tb.Helper()
	rig.Must(tb, rig.Want("the agent's exit status", agent.Wait(), 1))
	lines := strings.Split(strings.TrimSpace(agent.Output()), "\n")
	contains(tb, lines[len(lines)-1], words)
	rig.Must(tb, rig.Want("lines with "+words, strings.Count(agent.Output(), words), 1))
}

func testRefusedAgents(f *fleet) {
	north := member(f.tb, "north")
	start := func(file string, in *rig.Member, flags ...string) *rig.Process {
		return rig.StartAgent(f.tb, file, in, flags...)
	}

	ends(f.tb, start(f.gateway.JoinFile("east"), north), "this agent runs in the wrong cluster for east: its cluster has the ID")
	file := f.gateway.JoinFile("north")
	ends(f.tb, start(file, f.west), "wrong cluster for north: it is already joined as west")
	ends(f.tb, rig.Start(f.tb, "swell-agent", "--join-file", file, "--kubeconfig", f.hub.Kubeconfig), "it is the hub itself")

	// None of that has used the token up.
	agent := start(file, north).AwaitReady()
	ends(f.tb, start(file, north, "--key-secret", "kube-system/pu-another"), "the join file's token has been used")
	expired := f.gateway.JoinFile("north", "--token-ttl=1s")
	ends(f.tb, start(file, north, "--key-secret", "kube-system/pu-another"), "a newer one may have replaced")
	f.awaitExpiry("north")
	ends(f.tb, start(expired, north, "--key-secret", "kube-system/pu-another"), "the join file's token expired at")

	f.tell("unjoin", "north")
	ends(f.tb, agent, "the hub has no member north: it was unjoined")
}

func (f *fleet) awaitExpiry(cluster string) {
	f.tb.Helper()
	_, keys, _ := strings.Cut(f.field(f.hub, rig.Clusters, cluster, agentKeys), ":")
	time.Sleep(time.Until(gjson.Get(keys, "expires").Time()))
}
