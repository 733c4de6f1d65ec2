package members

import (
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing/fstest"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

const stagedRollouts = "StagedRollout.swell.io"

// in returns the trio with another namespace, which it creates.
func (f *trio) in(namespace string) *trio {
	view := *f
	view.namespace = namespace
	f.hub.Create(rig.Namespace(namespace))
	return &view
}

// deployShop runs web in all members, with a ConfigMap and a Secret.
func (f *trio) deployShop() {
	web := strings.Replace(f.deployment("web", 3, 0), "image: app",
		"image: app, envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: key}}]", 1)
	f.hub.Create(f.policy("all", "propagateDeps: true, "+evenly), rig.ConfigMap(f.namespace, "settings"),
		fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: key}, stringData: {key: first-secret-value}}`, f.namespace), web)
}

func (f *trio) stage(spec string) {
	f.hub.Create(fmt.Sprintf(`{apiVersion: swell.io/v1alpha1, kind: RolloutPolicy, metadata: {namespace: %s, name: careful},
		spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], %s}}`, f.namespace, spec))
}

func (f *trio) awaitPhase(phase string, revision int) {
	f.t.Helper()
	f.hub.Await(stagedRollouts, f.namespace+"/web-deployment", "status.[phase,revision]", fmt.Sprintf("[%q,%d]", phase, revision))
}

// rollout returns the arguments of a subcommand of `swell rollout` about web.
func (f *trio) rollout(verb string) []string {
	return []string{"rollout", verb, "deploy/web", "-n", f.namespace, "--kubeconfig", f.hub.Kubeconfig}
}

// awaitImages waits for those of web in east, north and west.
func (f *trio) awaitImages(images ...string) {
	f.t.Helper()
	for i, m := range []*rig.Member{f.east, f.north, f.west} {
		m.Await(rig.Deployments, f.namespace+"/web", "spec.template.spec.containers.0.image", images[i])
	}
}

func (f *trio) kubectl(args ...string) (string, error) {
	return f.hub.Kubectl(append([]string{"-n", f.namespace}, args...)...)
}

func (f *trio) goodReleasePasses() {
	f.deployShop()
	f.awaitReady("web", 1, 1, 1)
	f.stage(`stages: [{name: canary, clusters: {clusterNames: [east]}, soak: 1s}, {name: rest, approval: Manual, maxUpdating: 50%}]`)
	f.awaitPhase("Complete", 1)

	edit := filepath.Join(f.t.TempDir(), "web.yaml")
	rig.Must(f.t, os.WriteFile(edit, []byte(strings.Replace(f.deployment("web", 3, 0), "image: app", "image: next", 1)), 0o600))
	f.wantSaid(rig.Swell(f.t, "plan", "-f", edit, "--data-dir", f.dir),
		"1. canary: east; soaks for 1s", "2. rest: north, west; after `swell rollout promote`; 1 at a time")

	f.hub.Patch("Secret", "good/key", `stringData: {key: second-secret-value}`)
	_, err := f.kubectl("set", "image", "deploy/web", "app=next")
	rig.Must(f.t, err)
	following := rig.Start(f.t, "swell", f.rollout("status")...)
	following.AwaitOutput("the stage rest waits for `swell rollout promote`")
	f.awaitImages("next", "app", "app")
	f.awaitSaid("west: behind; it keeps revision 1: it is in the stage rest", "why", "deploy/web", "-n", f.namespace)
	_, err = f.kubectl("rollout", "status", "deploy/web", "--timeout=1s")
	rig.Must(f.t, rig.Want("kubectl is still waiting", err != nil, true))

	// A member that is held back is repaired to its revision, and is scaled.
	first := base64.StdEncoding.EncodeToString([]byte("first-secret-value"))
	for _, m := range []*rig.Member{f.north, f.west} {
		m.Delete("Secret", "good/key")
		m.Delete(rig.Deployments, "good/web")
		m.Await("Secret", "good/key", "data.key", first)
	}
	f.hub.Patch(rig.Deployments, "good/web", `spec: {replicas: 6}`)
	f.awaitReady("web", 2, 2, 2)
	f.awaitImages("next", "app", "app")
	// The log has every snapshot and every rollout.
	rig.Must(f.t, rig.Want("the Secret's content is in the log", strings.Contains(string(rig.Streams(f.t, f.dir)), first), false))
	stored, err := f.kubectl("get", "secrets", "-l", "swell.io/snapshot", "-o", `jsonpath={.items[0].data.objects\.v1}`)
	rig.Must(f.t, err)
	_, err = gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(stored)))
	rig.Must(f.t, rig.Want("a snapshot's Secret is encrypted", errors.Is(err, gzip.ErrHeader), true))

	status, said := rig.Run(f.t, "swell", append(f.rollout("promote"), "--kubeconfig", f.stranger())...)
	f.wantSaid(said, "forbidden")
	rig.Must(f.t, rig.Want("the exit status without rights", status, 1))
	f.wantSaid(rig.Swell(f.t, f.rollout("pause")...), "is paused")
	f.wantSaid(rig.Swell(f.t, f.rollout("resume")...), "is no longer paused")
	f.hub.Await(stagedRollouts, "good/web-deployment", "status.message", "the stage rest waits for `swell rollout promote`")
	rig.Swell(f.t, f.rollout("promote")...)
	_, err = f.kubectl("rollout", "status", "deploy/web", "--timeout=90s")
	rig.Must(f.t, err)
	f.hub.Await(stagedRollouts, "good/web-deployment", "status.phase", "Complete")
	f.awaitImages("next", "next", "next")
	rig.Must(f.t, rig.Want("the exit status of `swell rollout status`", following.Wait(), 0))
	f.wantSaid(following.Output(), "has passed every stage")

	f.wantSaid(rig.Swell(f.t, f.rollout("undo")...), "so the members run revision 1")
	f.awaitImages("app", "app", "app")
	f.north.Await("Secret", "good/key", "data.key", first)
	f.hub.Await(rig.Deployments, "good/web", "spec.template.spec.containers.0.image", "next")
	f.wantSaid(rig.Swell(f.t, f.rollout("history")...), "Complete (stable)", "RolledBack")

	f.hub.Delete(rig.Deployments, "good/web")
	f.hub.AwaitCount(stagedRollouts, f.namespace, 0)
	f.hub.AwaitCount("TemplateSnapshot.swell.io", f.namespace, 0)
	f.hub.AwaitCount("Secret", f.namespace, 1)
}

// stranger returns the kubeconfig of a user who may only read rollouts.
func (f *trio) stranger() string {
	_, err := f.kubectl("create", "role", "viewer", "--verb=get,list", "--resource=stagedrollouts")
	rig.Must(f.t, err)
	_, err = f.kubectl("create", "rolebinding", "viewer", "--role=viewer", "--user=stranger")
	rig.Must(f.t, err)
	config, err := clientcmd.LoadFromFile(f.hub.Kubeconfig)
	rig.Must(f.t, err)
	for _, user := range config.AuthInfos {
		user.Impersonate = "stranger"
	}
	path := filepath.Join(f.t.TempDir(), "stranger")
	rig.Must(f.t, clientcmd.WriteToFile(*config, path))
	return path
}

func (f *trio) badReleasesStop() {
	type trial struct {
		*trio

		canary *rig.Member
		spoil  func(*trial)
	}
	spoilers := map[string]func(*trial){
		"image": func(t *trial) {
			_, err := t.kubectl("set", "image", "deploy/web", "app="+testhub.CrashingImage)
			rig.Must(f.t, err)
		},
		"override": func(t *trial) {
			t.hub.Create(strings.Replace(fmt.Sprintf(crashInWest, t.namespace), "targetCluster: {clusterNames: [west]}, ", "", 1))
		},
		"config": func(t *trial) {
			t.hub.Patch("ConfigMap", t.namespace+"/settings", `data: {key: bad}`)
			t.canary.Await("ConfigMap", t.namespace+"/settings", "data.key", "bad")
			// No container runs, so this stands in for an application that cannot read its configuration.
			rig.Eventually(f.t, func() error {
				for _, pod := range t.canary.List("Pod", t.namespace) {
					if pod.GetAnnotations()["swell.io/restarted-for-revision"] != "" {
						_, _ = t.canary.Kubectl("-n", t.namespace, "patch", "pod", pod.GetName(), "--subresource=status", "-p",
							`{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`) // It may just have gone.
					}
				}
				phase, _ := t.hub.Field(stagedRollouts, t.namespace+"/web-deployment", "status.phase")
				return rig.Want("the phase", phase, "RolledBack")
			})
		},
	}
	var trials []*trial
	for _, canary := range []*rig.Member{f.east, f.north} {
		for _, what := range []string{"image", "override", "config"} {
			t := &trial{f.in("bad-" + what + "-" + canary.Name), canary, spoilers[what]}
			t.deployShop()
			t.hub.Patch("ConfigMap", t.namespace+"/settings", `data: {key: good}`)
			trials = append(trials, t)
		}
	}
	for _, t := range trials {
		t.awaitReady("web", 1, 1, 1)
		t.stage(fmt.Sprintf(`onFailure: Rollback, progressDeadline: 5s, unhealthyTolerance: 1s,
			stages: [{name: canary, clusters: {clusterNames: [%s]}, soak: 1h}, {name: rest}]`, t.canary.Name))
	}
	for _, t := range trials {
		t.awaitPhase("Complete", 1)
		t.spoil(t)
	}
	for _, t := range trials {
		t.awaitPhase("RolledBack", 2)
		t.awaitImages("app", "app", "app")
		t.canary.Await("ConfigMap", t.namespace+"/settings", "data.key", "good")
		t.awaitReady("web", 1, 1, 1)
		for _, m := range []*rig.Member{f.east, f.north, f.west} {
			generation, err := m.Field(rig.Deployments, t.namespace+"/web", "metadata.generation")
			rig.Must(f.t, err)
			rig.Must(f.t, rig.Want(t.namespace+" was written in "+m.Name, generation != "1", m == t.canary))
		}
		t.hub.Await(rig.Deployments, t.namespace+"/web", rig.Condition("Progressing", "reason"), "ProgressDeadlineExceeded")
	}
	first := trials[0]
	said, err := first.kubectl("rollout", "status", "deploy/web", "--timeout=60s")
	f.wantSaid(fmt.Sprint(said, err), "exceeded its progress deadline")
	status, said := rig.Run(f.t, "swell", first.rollout("status")...)
	f.wantSaid(said, "east, in the stage canary, is not healthy after 5s")
	rig.Must(f.t, rig.Want("the exit status", status, 1))
	rig.Eventually(f.t, func() error {
		reasons, _ := first.kubectl("get", "events", "-o", "jsonpath={.items[*].reason}")
		return rig.Want("RolledBack is among "+reasons, strings.Contains(reasons, "RolledBack"), true)
	})
	rig.Eventually(f.t, func() error { return rig.Want("the rollouts that the metric counts", f.rolledBack(), 6) })
	for _, t := range trials {
		t.hub.Delete(rig.Deployments, t.namespace+"/web")
	}
}

// rolledBack adds the metric up over all partitions.
func (f *trio) rolledBack() (n int) {
	_, page := f.engine.Get("/metrics")
	for line := range strings.Lines(page) {
		if _, value, found := strings.Cut(line, `state="rolled_back"} `); found {
			some, _ := strconv.Atoi(strings.TrimSpace(value))
			n += some
		}
	}
	return n
}

func (f *trio) helmFollowsTheStages() {
	chart := f.t.TempDir()
	rig.Must(f.t, os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml": {Data: []byte("{apiVersion: v2, name: web, version: 1.0.0}")},
		"templates/web.yaml": {Data: []byte("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: " +
			`{replicas: 3, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web} }, ` +
			`spec: {containers: [{name: app, image: "{{ .Values.image }}"}]} } }`)},
	}))
	f.hub.Create(f.policy("all", evenly))
	f.stage(`onFailure: Rollback, stages: [{name: canary, clusters: {clusterNames: [north]}, soak: 2s}, {name: rest}]`)
	upgrade := func(image string) (string, error) {
		return rig.Helm(f.t, "upgrade", "--install", "web", chart, "--kubeconfig", f.hub.Kubeconfig, "-n", f.namespace,
			"--set", "image="+image, "--wait", "--timeout=90s")
	}
	_, err := upgrade("app")
	rig.Must(f.t, err)
	phase, err := f.hub.Field(stagedRollouts, "chart/web-deployment", "status.phase")
	rig.Must(f.t, cmp.Or(err, rig.Want("the phase when Helm has ended", phase, "Complete")))

	f.hub.Patch("RolloutPolicy.swell.io", "chart/careful", `spec: {progressDeadline: 3s}`)
	said, err := upgrade(testhub.CrashingImage)
	f.wantSaid(fmt.Sprint(said, err), "status: Failed", "revision 2 is rolled back")
	f.awaitImages("app", "app", "app")
	f.hub.Delete(rig.Deployments, "chart/web")
}
