package delivery

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

// The tests of Swell's own state come last, so that it holds all that the others have delivered.
func TestOverridesStatusAndState(t *testing.T) {
	t.Parallel()
	f := newFleet(t).up("--log-level", "debug")
	testOverrides(f)
	testStatus(f)
	f.ask("replay", "--verify")
	f.run("no Secret's value and no credential rests anywhere", "vault", testSecrecy)
	f.run("losing all state deletes and rewrites nothing", "wipe", testWipe)
	f.run("without --deliver no member is asked, and nothing is placed", "off", testWithoutTheFlag)
}

// testSecrecy stops the engine.
func testSecrecy(f *fleet) {
	const planted, overridden, rejected, control = "correct-horse-battery", "eastern-horse-battery", "rejected-horse-battery", "an-ordinary-value"
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	f.hub.Create(
		override("vault", "east", `apiVersion: v1, kind: Secret, name: key`, "east", `plaintext: [{path: /data/password, operator: replace, value: `+encode(overridden)+`}]`),
		override("vault", "west", `apiVersion: v1, kind: Secret, name: bad`, "west", `plaintext: [{path: /type, operator: replace, value: {text: `+rejected+`}}]`),
		fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: vault, name: key, annotations: {copy: %s}}, stringData: {password: %[1]s}}`, planted),
		fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: vault, name: bad}, stringData: {password: %s}}`, planted),
		fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: vault, name: control}, data: {key: %s}}`, control))
	f.awaitQuiet()
	f.hub.Create(policy("vault", "p", onBoth, "v1 Secret", "v1 ConfigMap"))
	f.east.Await("Secret", "vault/key", "data.password", encode(overridden))
	f.west.Await("Secret", "vault/key", "data.password", encode(planted))
	f.hub.Await(rig.Bindings, "vault/bad-secret", `status.aggregatedStatus.#(appliedMessage%"?*")#.clusterName`, `["west"]`)
	f.west.Patch("Secret", "vault/key", `stringData: {password: drifted-`+planted+`}`)
	f.west.Await("Secret", "vault/key", "data.password", encode(planted))

	search := func(place string, content []byte, known string) {
		f.tb.Helper()
		if !bytes.Contains(content, []byte(known)) {
			f.tb.Errorf("the search of %s is blind: it does not find %q", place, known)
		}
		for _, secret := range []string{planted, overridden, rejected, "drifted-" + planted, f.east.Token, f.west.Token} {
			if bytes.Contains(content, []byte(secret)) || bytes.Contains(content, []byte(encode(secret))) {
				f.tb.Errorf("%.30s is in %s", secret, place)
			}
		}
	}
	search("the streams", rig.Streams(f.tb, f.dir), control)
	export := filepath.Join(f.tb.TempDir(), "log.zip")
	f.ask("export", "-o", export)
	search("an export", rig.Unzipped(f.tb, export), control)
	for _, name := range []string{"key", "bad"} {
		search("an explanation", []byte(f.ask("why", "secret/"+name, "-n", "vault")+f.ask("history", "secret/"+name, "-n", "vault")), name)
	}
	search("the bindings and Events", fmt.Append(nil, f.hub.List(rig.Bindings, "vault"), f.hub.List("Event", "")), "bad-secret")
	f.hub.Delete(overrides, "vault/west")
	f.west.Await("Secret", "vault/bad", "data.password", encode(planted))
	f.engine.Stop()
	search("the engine's output", []byte(f.engine.Output()), "DEBUG")
	search("the data folder", rig.Contents(f.tb, os.DirFS(f.dir)), control)
	search("the indexes", rig.Indexes(f.tb, f.dir), control)
}

func testWipe(f *fleet) {
	const jobs = "Job.batch"
	job := func(name string) string {
		return `{apiVersion: batch/v1, kind: Job, metadata: {namespace: wipe, name: ` + name + `}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}`
	}
	f.up()
	f.hub.Create(job("kept"), job("swept"), rig.ConfigMap("wipe", "orphan"), policy("wipe", "p", onBoth, "batch/v1 Job"), policy("wipe", "gone", onBoth, "v1 ConfigMap"))
	for _, name := range []string{"wipe/kept", "wipe/swept"} {
		for _, m := range []*rig.Member{f.east, f.west} {
			m.Await(jobs, name, "kind", "Job")
			m.Patch(jobs, name, `status: {succeeded: 1, startTime: "2026-01-01T00:00:00Z", completionTime: "2026-01-01T00:01:00Z",
				conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`, "status")
		}
		f.hub.Await(jobs, name, rig.Condition("Complete", "status"), "True")
	}
	f.east.Await("ConfigMap", "wipe/orphan", "kind", "ConfigMap")
	f.hub.Delete(rig.Policies, "wipe/gone")
	// As a member's controller does once ttlSecondsAfterFinished has passed.
	_, err := f.east.Kubectl("-n", "wipe", "delete", "job", "swept")
	rig.Must(f.tb, err)
	f.awaitQuiet()

	f.engine.Kill()
	rig.Must(f.tb, os.RemoveAll(f.dir))
	for _, m := range []*rig.Member{f.east, f.west} {
		m.Front.Use(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
			if rig.IsWrite(r) && !strings.HasSuffix(r.URL.Path, "/wipe-marker") {
				f.tb.Errorf("%s got %s %s", m.Name, r.Method, r.URL)
			}
			member.ServeHTTP(w, r)
		})
		defer m.Front.Use(nil)
	}
	statuses := func() string {
		return fmt.Sprint(f.hub.List(rig.Bindings, ""), f.hub.List(rig.Deployments, ""), f.hub.List(jobs, ""))
	}
	atHub := statuses()
	f.up()
	// Work flows only after a survey, so the marker's arrival shows that each member has been looked at.
	f.hub.Create(rig.Namespace("wipe-marker"))
	f.east.Await("Namespace", "wipe-marker", "kind", "Namespace")
	f.west.Await("Namespace", "wipe-marker", "kind", "Namespace")
	f.engine.AwaitOutput("caught up")
	f.awaitQuiet()
	rig.Must(f.tb, rig.Want("the finished Job runs again", f.east.Has(jobs, "wipe/swept"), false))
	rig.Must(f.tb, rig.Want("the copy of a deleted policy's template is left", f.east.Has("ConfigMap", "wipe/orphan"), true))
	rig.Must(f.tb, rig.Want("bindings and templates are as they were", statuses() == atHub, true))
}

func testWithoutTheFlag(f *fleet) {
	for _, m := range []*rig.Member{f.east, f.west} {
		m.Front.Use(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			// An agent goes on watching its member, whatever runs at the hub.
			if !*pulled || rig.IsWrite(r) {
				f.tb.Errorf("%s got %s %s", m.Name, r.Method, r.URL.Path)
			}
			server.ServeHTTP(w, r)
		})
		defer m.Front.Use(nil)
	}
	rig.Start(f.tb, "swell", "up", "--kubeconfig", f.front.Kubeconfig, "--data-dir", f.dir).AwaitReady()
	f.place("off", ``)
	f.hub.Await(rig.Bindings, "off/web-deployment", "spec.replicas", "2")
	f.hub.Patch(rig.Deployments, "st-roll/web", `spec: {replicas: 9}`)
	f.hub.Await(rig.Bindings, "st-roll/web-deployment", "spec.replicas", "9")
	f.awaitQuiet()
	f.hub.Await(rig.Bindings, "off/web-deployment", "[spec.clusters,status]", "[]")
	f.awaitPlacement("st-roll/web-deployment", "east:2 west:1")
}
