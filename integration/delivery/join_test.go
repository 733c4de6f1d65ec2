package delivery

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/integration/rig"
)

// fails runs a program that must end with an error that has these words.
func fails(tb testing.TB, words, program string, args ...string) {
	tb.Helper()
	if status, output := rig.Run(tb, program, args...); status == 0 || !strings.Contains(output, words) {
		tb.Errorf("%s %v: status %d, and no %q in:\n%s", program, args, status, words, output)
	}
}

func contains(tb testing.TB, text, words string) {
	tb.Helper()
	if !strings.Contains(text, words) {
		tb.Errorf("there is no %q in:\n%s", words, text)
	}
}

// Here no engine runs, so the test plays the courier where it needs one.
func TestCommandsAndRefusals(t *testing.T) {
	t.Parallel()
	f := newPushedFleet(t)
	onHub := func(args ...string) []string { return append(args, "--kubeconfig", f.hub.Kubeconfig) }

	f.run("join stores traits and credentials, and again replaces them", "joining", func(f *fleet) {
		f.hub.Await("Secret", "karmada-cluster/east", "data.token", base64.StdEncoding.EncodeToString([]byte(f.east.Token)))
		said := f.tell("join", "east", "--cluster-kubeconfig", f.east.Kubeconfig, "--label", "env=prod,tier=",
			"--provider", "aws", "--region", "us", "--zone", "a", "--zone", "b", "--taint", "gpu=yes:NoSchedule")
		contains(f.tb, said, "east updated\nits credentials end at ")
		f.hub.Await("Secret", "karmada-cluster/east", "data.@keys", `["caBundle","tls.crt","tls.key"]`)
		f.east.Join(f.hub, "--region", "eu")
		f.hub.Await("Secret", "karmada-cluster/east", "data.@keys", `["caBundle","token"]`)
		f.hub.Await(rig.Clusters, "east", `[metadata.labels,spec.syncMode,spec.provider,spec.region,spec.zones,spec.taints]`,
			`[{"env":"prod","side":"east","tier":""},"Push","aws","eu",["a","b"],[{"effect":"NoSchedule","key":"gpu","value":"yes"}]]`)
	})

	f.run("join refuses, and leaves nothing behind", "refusing", func(f *fleet) {
		write := func(text string) string {
			path := filepath.Join(f.tb.TempDir(), "file")
			rig.Must(f.tb, os.WriteFile(path, []byte(text), 0o600))
			return path
		}
		for words, args := range map[string][]string{
			"leads to the hub itself":      {"new", "--cluster-kubeconfig", f.hub.Kubeconfig},
			"already joined as east":       {"new", "--cluster-kubeconfig", f.east.Kubeconfig},
			"already joined as west":       {"east", "--cluster-kubeconfig", f.west.Kubeconfig},
			"another cluster has joined":   {"east", "--cluster-kubeconfig", member(f.tb, "north").Kubeconfig},
			"cannot reach the cluster":     {"new", "--cluster-kubeconfig", write(rig.Kubeconfig("https://" + rig.FreeAddress(f.tb))), "--cluster-token-file", write("any")},
			"is not trusted":               {"new", "--cluster-kubeconfig", write(rig.Kubeconfig(f.east.Config.Host)), "--cluster-token-file", write("any")},
			"refuses the credentials":      {"new", "--cluster-kubeconfig", f.east.Kubeconfig, "--cluster-token-file", write("wrong")},
			"cannot name a cluster":        {"New.one", "--cluster-kubeconfig", f.east.Kubeconfig},
			"--cluster-kubeconfig is need": {"new"},
			`--label "env": want`:          {"new", "--cluster-kubeconfig", f.east.Kubeconfig, "--label", "env"},
			`--taint "gpu": want`:          {"new", "--cluster-kubeconfig", f.east.Kubeconfig, "--taint", "gpu"},
		} {
			fails(f.tb, words, "swell", onHub(append([]string{"join"}, args...)...)...)
		}
		f.hub.AwaitCount(rig.Clusters, "", 2)
		f.hub.AwaitCount("Secret", "karmada-cluster", 2)
		f.hub.Await("Secret", "karmada-cluster/east", "data.token", base64.StdEncoding.EncodeToString([]byte(f.east.Token)))
	})

	f.run("the schema refuses what Karmada does, and passwords", "schema", func(f *fleet) {
		for words, rest := range map[string]string{
			"at most 48":       `metadata: {name: ` + strings.Repeat("a", 49) + `}, spec: {}`,
			"no dot":           `metadata: {name: a.b}, spec: {}`,
			"spec.syncMode":    `metadata: {name: a}, spec: {syncMode: Poll}`,
			"not both":         `metadata: {name: a}, spec: {zone: a, zones: [b]}`,
			"spec.region":      `metadata: {name: a}, spec: {region: "us east"}`,
			"spec.apiEndpoint": `metadata: {name: a}, spec: {apiEndpoint: "https://me:word@127.0.0.1"}`,
			"spec.proxyURL":    `metadata: {name: a}, spec: {proxyURL: "http://me:word@127.0.0.1"}`,
			"effect":           `metadata: {name: a}, spec: {taints: [{key: a, effect: PreferNoSchedule}]}`,
			"Duplicate":        `metadata: {name: a}, spec: {taints: [{key: a, effect: NoSchedule}, {key: a, value: b, effect: NoSchedule}]}`,
		} {
			var o unstructured.Unstructured
			rig.Must(f.tb, yaml.Unmarshal([]byte(`{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, `+rest+`}`), &o))
			_, err := f.hub.Resource(rig.Clusters, "").Create(f.tb.Context(), &o, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			contains(f.tb, fmt.Sprint(err), words)
		}
	})

	f.run("approve marks only a member whose brake is on", "approving", func(f *fleet) {
		const mark = `metadata.annotations.swell\.io/approve`
		contains(f.tb, f.tell("approve"), "no removals are held")
		f.hub.Patch(rig.Clusters, "west", `status: {conditions: [{type: RemovalsHeld, status: "True", reason: Brake, message: 12 removals wait,
			lastTransitionTime: "2026-01-01T00:00:00Z"}]}`, "status")
		contains(f.tb, f.tell("approve", "--dry-run"), "west held: 12 removals wait")
		contains(f.tb, f.tell("approve", "east"), "no removals are held")
		fails(f.tb, `no cluster has joined as "wets"`, "swell", onHub("approve", "west", "wets")...)
		f.hub.Await(rig.Clusters, "west", mark, "")
		contains(f.tb, f.tell("approve"), "west approved: 12 removals wait")
		f.hub.Await(rig.Clusters, "east", mark, "")
		value, _ := f.hub.Field(rig.Clusters, "west", mark)
		contains(f.tb, value, "1:")
	})

	f.run("a purge without a courier says what to do, and can be given up", "leaving", func(f *fleet) {
		fails(f.tb, "no courier has looked at east yet", "swell", onHub("unjoin", "east", "--purge", "--timeout=200ms")...)
		rig.Must(f.tb, rig.Want("the credentials stay for the courier", f.hub.Has("Secret", "karmada-cluster/east"), true))
		fails(f.tb, "is being purged", "swell", onHub("join", "east", "--cluster-kubeconfig", f.east.Kubeconfig)...)
		contains(f.tb, f.tell("unjoin", "east"), "keeps running")
		f.hub.AwaitGone(rig.Clusters, "east")
		f.hub.AwaitGone("Secret", "karmada-cluster/east")
		fails(f.tb, `no cluster has joined as "east"`, "swell", onHub("unjoin", "east")...)
	})

	nats := rig.StartNATS(t, 1)
	refused := func(tb testing.TB, words string) {
		tb.Helper()
		fails(tb, words, "swell", onHub("up", "--deliver", "--data-dir", tb.TempDir())...)
		fails(tb, words, "swell-bridge", onHub("--deliver", "--nats-url", nats.URL)...)
		fails(tb, words, "swell-courier", onHub("--nats-url", nats.URL)...)
	}
	const crds = "CustomResourceDefinition.apiextensions.k8s.io"

	f.run("workload controllers are refused", "controllers", func(f *fleet) {
		// With a node the probes wait longer, as the controllers of a busy machine may need.
		f.hub.Create(`{apiVersion: v1, kind: Node, metadata: {name: one}}`)
		stop, err := f.hub.StartControllers("deployment", "replicaset", "statefulset", "daemonset", "job")
		rig.Must(f.tb, err)
		defer stop()
		refused(f.tb, "the hub runs workload controllers (kube-controller-manager")
		// A hub from which Swell has delivered is probed while the services run.
		f.hub.Patch(rig.Clusters, "west", `status: {conditions: [{type: Ready, status: "True", reason: ClusterReady, message: well,
			lastTransitionTime: "2026-01-01T00:00:00Z"}]}`, "status")
		refused(f.tb, "the hub runs workload controllers (kube-controller-manager")
		// Nor do they go on where the hub does not allow the search.
		stop()
		f.front.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/jobs") {
				rig.Refuse(w, http.StatusForbidden, "Forbidden", "no Jobs")
			} else {
				hub.ServeHTTP(w, r)
			}
		})
		fails(f.tb, "cannot tell whether the hub runs workload controllers",
			"swell", "up", "--deliver", "--kubeconfig", f.front.Kubeconfig, "--data-dir", f.tb.TempDir())
		// A single service waits for the right, and then goes on.
		courier := rig.Start(f.tb, "swell-courier", "--kubeconfig", f.front.Kubeconfig, "--nats-url", nats.URL)
		courier.AwaitOutput("cannot tell whether the hub runs workload controllers")
		f.front.Use(nil)
		bridge := rig.Start(f.tb, "swell-bridge", onHub("--deliver", "--nats-url", nats.URL)...).AwaitReady()
		courier.AwaitReady()
		courier.Stop()
		bridge.Stop()
		for _, kind := range []string{"Pod", rig.Deployments, "ReplicaSet.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch"} {
			rig.Must(f.tb, rig.Want("what is left of "+kind, len(f.hub.List(kind, "")), 0))
		}
		rig.Start(f.tb, "swell", onHub("up", "--data-dir", f.tb.TempDir())...).AwaitReady()
		f.hub.Delete("Node", "one")
	})

	f.run("Karmada is refused", "karmada-system", func(f *fleet) {
		f.hub.Create(fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: karmada-system, name: karmada-scheduler},
			spec: {renewTime: %q}}`, time.Now().Add(time.Hour).Format(metav1.RFC3339Micro)))
		refused(f.tb, "Karmada delivers from this hub (karmada-scheduler has renewed")
		f.hub.Patch("Lease.coordination.k8s.io", "karmada-system/karmada-scheduler", `spec: {renewTime: "2020-01-01T00:00:00.000000Z"}`)

		f.hub.Delete(crds, "clusters.cluster.karmada.io")
		f.hub.AwaitGone("APIService.apiregistration.k8s.io", "v1alpha1.cluster.karmada.io")
		rig.Eventually(f.tb, func() error {
			_, output := rig.Run(f.tb, "swell", onHub("up", "--deliver", "--data-dir", f.tb.TempDir())...)
			return rig.Want("the error", output, "swell: the hub has no CRD for Cluster, which delivery needs: run `swell install`\n")
		})

		f.hub.Create(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1alpha1.cluster.karmada.io}, spec: {group: cluster.karmada.io,
			version: v1alpha1, groupPriorityMinimum: 2000, versionPriority: 10, service: {namespace: karmada-system, name: karmada-aggregated-apiserver}}}`)
		f.hub.Await("APIService.apiregistration.k8s.io", "v1alpha1.cluster.karmada.io", rig.Condition("Available", "status"), "False")
		refused(f.tb, "the Service karmada-aggregated-apiserver serves its Clusters")
		fails(f.tb, "Karmada delivers", "swell", onHub("join", "east", "--cluster-kubeconfig", f.east.Kubeconfig)...)
		contains(f.tb, f.tell("install"), "clusters.cluster.karmada.io skipped")
		rig.Must(f.tb, rig.Want("the CRD shadows Karmada's API", f.hub.Has(crds, "clusters.cluster.karmada.io"), false))
	})
}
