package delivery

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/integration/rig"
)

const (
	configMaps  = "v1 ConfigMap"
	definitions = "CustomResourceDefinition.apiextensions.k8s.io"
	claims      = "PersistentVolumeClaim"
	jobs        = "Job.batch"
	scalers     = "HorizontalPodAutoscaler.autoscaling"
	// marks is the gjson path of a list of those of Swell's marks that an object has.
	marks = `[metadata.labels.swell\.io/hub,metadata.annotations.swell\.io/copy]`
)

// on is the placement, for a policy's spec, that duplicates on these clusters.
func on(clusters string) string {
	return `placement: {clusterAffinity: {clusterNames: [` + clusters + `]}}`
}

// field returns the value at a gjson path of an object that must exist.
func (f *fleet) field(in *rig.Hub, kind, path, field string) string {
	f.tb.Helper()
	value, err := in.Field(kind, path, field)
	rig.Must(f.tb, err)
	return value
}

// awaitWords waits until the value at a gjson path of an object at the hub has these words.
func (f *fleet) awaitWords(kind, path, field, words string) {
	f.tb.Helper()
	rig.Eventually(f.tb, func() error {
		got, err := f.hub.Field(kind, path, field)
		if err == nil && !strings.Contains(got, words) {
			return fmt.Errorf("%s of %s has no %q: %s", field, path, words, got)
		}
		return err
	})
}

// awaitMessage waits until a binding's status gives these words as why it is not applied in east.
func (f *fleet) awaitMessage(binding, words string) {
	f.tb.Helper()
	f.awaitWords(rig.Bindings, binding, `status.aggregatedStatus.#(clusterName=="east").appliedMessage`, words)
}

func (f *fleet) awaitApplied(binding string) {
	f.tb.Helper()
	f.hub.Await(rig.Bindings, binding, rig.Condition("FullyApplied", "status"), "True")
}

// expect fails the test unless a member has, or lacks, an object right now.
func (f *fleet) expect(m *rig.Member, kind, path string, there bool) {
	f.tb.Helper()
	rig.Must(f.tb, rig.Want(fmt.Sprint(m.Name, " has ", kind, " ", path), m.Has(kind, path), there))
}

// refuse has a member forbid the requests that match, until the returned function is called.
func refuse(m *rig.Member, matches func(*http.Request) bool) (mend func()) {
	m.Front.Use(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
		if matches(r) {
			rig.Refuse(w, http.StatusForbidden, "Forbidden", "not today")
		} else {
			member.ServeHTTP(w, r)
		}
	})
	return func() { m.Front.Use(nil) }
}

func writesTo(path string) func(*http.Request) bool {
	return func(r *http.Request) bool { return rig.IsWrite(r) && strings.HasSuffix(r.URL.Path, path) }
}

func job(namespace, name string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: %s, name: %s},
		spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: job}]}}}}`, namespace, name)
}

// autoscaler returns one that aims at the Deployment of its own name.
func autoscaler(namespace, name string) string {
	return fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {namespace: %s, name: %s},
		spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[2]s}}}`, namespace, name)
}

func TestApply(t *testing.T) {
	t.Parallel()
	f := newFleet(t).up("--removal-brake-share=1")
	testFields(f)
	testWriting(f)
	testEnvelopes(f)
	testOrder(f)
	testOwnership(f)
	testRemoval(f)
	f.ask("replay", "--verify")
	f.run("a finished Job does not run again", "ap-job", testFinishedJobs)
}

func testFields(f *fleet) {
	f.run("server-side apply leaves others' fields alone", "ap-fields", func(f *fleet) {
		const one = "ap-fields/one"
		f.hub.Create(policy("ap-fields", "p", on("east"), configMaps), rig.ConfigMap("ap-fields", "one"))
		f.east.Await("ConfigMap", one, `metadata.managedFields.#.[manager,operation]`, `[["swell","Apply"]]`)
		f.east.Patch("ConfigMap", one, `{metadata: {labels: {theirs: too}}, data: {theirs: too}}`)
		f.hub.Patch("ConfigMap", one, `data: {key: null, other: value}`)
		f.east.Await("ConfigMap", one, `[metadata.labels.theirs,data]`, `["too",{"other":"value","theirs":"too"}]`)
		f.expect(f.west, "ConfigMap", one, false)
	})

	f.run("odd text and a large object arrive as they are", "ap-text", func(f *fleet) {
		f.hub.Create(policy("ap-text", "p", on("east"), configMaps))
		for name, text := range map[string]string{
			"odd":   "a\x00\x7f\u0085\u2028\ufeff\uffff\t\r\n #: \"'\\ </b>/ 😀 yes",
			"large": strings.Repeat("<\n", 300_000),
		} {
			f.hub.Create(rig.ConfigMap("ap-text", name))
			patch, err := json.Marshal(map[string]map[string]string{"data": {"key": text}})
			rig.Must(f.tb, err)
			_, err = f.hub.Resource("ConfigMap", "ap-text").Patch(f.tb.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{})
			rig.Must(f.tb, err)
			rig.Eventually(f.tb, func() error {
				got, _ := f.east.Field("ConfigMap", "ap-text/"+name, "data.key")
				return rig.Want(name+" is the same in the member", got == text, true)
			})
		}
	})

	f.run("what belongs to the hub's own cluster stays there", "ap-hub", func(f *fleet) {
		service := func(namespace, name, address string) string {
			return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: %s}, spec: {clusterIP: %s, ports: [{port: 80}]}}`, namespace, name, address)
		}
		// Addresses at the start of the range are not given out by chance.
		taken := strings.TrimSuffix(f.field(f.east.Hub, "Service", "default/kubernetes", "spec.clusterIP"), "1") + "7"
		f.east.Create(service("default", "ap-hub", taken))
		f.hub.Create(policy("ap-hub", "p", on("east"), "v1 Service", "batch/v1 Job", "v1 "+claims),
			service("ap-hub", "web", taken), service("ap-hub", "headless", "None"), job("ap-hub", "once"),
			`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: ap-hub, name: data, finalizers: [example.com/hub],
				annotations: {pv.kubernetes.io/bound-by-controller: "yes"},
				ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: at-the-hub}]},
				spec: {volumeName: hubs, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
		for _, binding := range []string{"web-service", "headless-service", "once-job", "data-persistentvolumeclaim"} {
			f.awaitApplied("ap-hub/" + binding)
		}
		f.east.Await("Service", "ap-hub/headless", "spec.clusterIP", "None")
		f.east.Await(jobs, "ap-hub/once", `spec.selector.matchLabels.@values.0`, f.field(f.east.Hub, jobs, "ap-hub/once", "metadata.uid"))
		f.east.Await(claims, "ap-hub/data", `[spec.volumeName,metadata.ownerReferences,metadata.finalizers.#(=="example.com/hub")]`, "[]")

		f.east.Patch(claims, "ap-hub/data", `spec: {volumeName: easts}`)
		for kind, path := range map[string]string{"Service": "ap-hub/web", jobs: "ap-hub/once", claims: "ap-hub/data"} {
			before := f.field(f.east.Hub, kind, path, "spec")
			f.hub.Patch(kind, path, `metadata: {labels: {edited: later}}`)
			f.east.Await(kind, path, "metadata.labels.edited", "later")
			f.east.Await(kind, path, "spec", before)
		}
	})

	f.run("replicas are the member's under an autoscaler, or if retained", "ap-scale", func(f *fleet) {
		const state = `[spec.replicas,spec.minReadySeconds]`
		f.hub.Create(rig.Deployment("ap-scale", "auto"), rig.Deployment("ap-scale", "kept"), rig.Deployment("ap-scale", "plain"))
		f.hub.Patch(rig.Deployments, "ap-scale/kept", `metadata: {labels: {resourcetemplate.karmada.io/retain-replicas: "true"}}`)
		f.east.Await("Namespace", "ap-scale", "kind", "Namespace")
		f.east.Create(autoscaler("ap-scale", "auto"))
		f.hub.Create(policy("ap-scale", "p", on("east"), "apps/v1 Deployment"))
		for _, c := range [][2]string{{"auto", "7"}, {"kept", "7"}, {"plain", "2"}} {
			path, replicas := "ap-scale/"+c[0], c[1]
			f.east.Await(rig.Deployments, path, state, "[2]")
			f.east.Patch(rig.Deployments, path, `spec: {replicas: 7}`, "scale")
			f.east.Await(rig.Deployments, path, state, "["+replicas+"]")
			f.hub.Patch(rig.Deployments, path, `spec: {minReadySeconds: 1}`)
			f.east.Await(rig.Deployments, path, state, "["+replicas+",1]")
		}
		f.east.Delete(scalers, "ap-scale/auto")
		f.east.Await(rig.Deployments, "ap-scale/auto", state, "[2,1]")
	})

	f.run("a Retain rule ends a tug of war", "ap-retain", func(f *fleet) {
		const sprockets, one = "Sprocket.example.com", "ap-retain/one"
		f.hub.Create(customKind("Sprocket"), policy("ap-retain", "p", on("east"), "example.com/v1 Sprocket"),
			`{apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: sprockets}, spec: {
				target: {apiVersion: example.com/v1, kind: Sprocket}, customizations: {retention: {luaScript:
				"function Retain(desired, observed) desired.spec.teeth = observed.spec.teeth return desired end"}}}}`,
			`{apiVersion: example.com/v1, kind: Sprocket, metadata: {namespace: ap-retain, name: one}, spec: {teeth: 1, colour: red}}`)
		f.hub.Await(rig.Bindings, one+"-sprocket", rig.Condition("Scheduled", "status"), "False")
		f.hub.Create(`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: sprockets}, spec: {resourceSelectors: [
			{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, name: sprockets.example.com}], ` + on("east") + `}}`)
		f.awaitApplied(one + "-sprocket")
		f.east.Patch(sprockets, one, `spec: {teeth: 9, colour: blue}`)
		f.east.Await(sprockets, one, "spec", `{"colour":"red","teeth":9}`)
		f.awaitQuiet()

		// A CRD takes its objects with it, and all of them come back.
		f.east.Delete(definitions, "sprockets.example.com")
		f.east.Await(sprockets, one, "spec", `{"colour":"red","teeth":1}`)
		rig.Must(f.tb, rig.Want("the wait for the CRD counted as a failure", strings.Contains(f.engine.Output(), "is terminating"), false))
	})

	f.run("a member may prefer another version of a kind", "ap-version", func(f *fleet) {
		const pulleys, one = "Pulley.example.com", "ap-version/one"
		f.east.Create(strings.Replace(customKind("Pulley"), "versions: [",
			"versions: [{name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}, ", 1))
		f.hub.Create(customKind("Pulley"), policy("ap-version", "p", on("east"), "example.com/v1 Pulley"),
			`{apiVersion: example.com/v1, kind: Pulley, metadata: {namespace: ap-version, name: one}, spec: {size: 1}}`)
		f.awaitApplied(one + "-pulley")
		writes := f.east.Front.Writes()
		f.cut(f.east)()
		f.awaitReason("east", "ClusterReady")
		f.awaitQuiet()
		rig.Must(f.tb, rig.Want("the writes after a new survey", f.east.Front.Writes(), writes))
		f.east.Patch(pulleys, one, `spec: {size: 2}`)
		f.east.Await(pulleys, one, "spec.size", "1")
	})

	f.run("a cluster-scoped object keeps the rules that its member aggregates", "ap-role", func(f *fleet) {
		const roles, name = "ClusterRole.rbac.authorization.k8s.io", "ap:role #1?"
		f.hub.Create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "`+name+`"},
			aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: role}}]}, rules: [{apiGroups: [""], resources: [hubs], verbs: [get]}]}`,
			`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: role}, spec: {resourceSelectors: [
			{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: "`+name+`"}], `+on("east")+`}}`)
		f.east.Await(roles, name, "[kind,rules.0]", `["ClusterRole"]`)
		f.east.Patch(roles, name, `rules: [{apiGroups: [""], resources: [easts], verbs: [get]}]`)
		f.hub.Patch(roles, name, `metadata: {labels: {edited: later}}`)
		f.east.Await(roles, name, "[metadata.labels.edited,rules.#.resources.0]", `["later",["easts"]]`)
		f.hub.Delete(roles, name)
		f.east.AwaitGone(roles, name)
	})
}

func testOrder(f *fleet) {
	f.run("a namespace and dependencies come first", "ap-order", func(f *fleet) {
		const namespace, web = "ap-order-late", "ap-order-late/web"
		defer refuse(f.east, writesTo("/namespaces/"+namespace))()
		f.hub.Create(rig.Namespace(namespace), rig.Deployment(namespace, "web"), rig.ConfigMap(namespace, "settings"), rig.ConfigMap(namespace, "alone"))
		f.hub.Patch(rig.Deployments, web, `spec: {template: {spec: {volumes: [
			{name: settings, configMap: {name: settings}}, {name: nowhere, secret: {secretName: nowhere, optional: true}}]}}}`)
		f.hub.Create(fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: %s, name: p}, spec: {propagateDeps: true, %s,
			resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: v1, kind: ConfigMap, name: alone}]}}`, namespace, onBoth))
		f.awaitMessage(namespace+"/alone-configmap", "waits for Namespace "+namespace)
		f.west.Await(rig.Deployments, web, "spec.replicas", "2")
		f.expect(f.west, "ConfigMap", namespace+"/settings", true)

		mend := refuse(f.east, writesTo("/configmaps/settings"))
		f.awaitApplied(namespace + "/alone-configmap")
		f.awaitMessage(namespace+"/settings-configmap", "not today")
		f.awaitMessage(web+"-deployment", "waits for ConfigMap "+namespace+"/settings")
		f.expect(f.east, rig.Deployments, web, false)
		mend()
		f.awaitApplied(web + "-deployment")
		f.expect(f.east, "ConfigMap", namespace+"/settings", true)
	})

	f.run("dependencies that a rule names by label come first too, and go last", "ap-labels", func(f *fleet) {
		defer refuse(f.east, writesTo("/configmaps/part"))()
		f.hub.Create(`{apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: ranges}, spec: {
				target: {apiVersion: v1, kind: LimitRange}, customizations: {dependencyInterpretation: {luaScript: "function GetDependencies(o) return
				{{apiVersion = 'v1', kind = 'ConfigMap', namespace = o.metadata.namespace, labelSelector = {matchLabels = {of = 'range'}}}} end"}}}}`,
			`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ap-labels, name: part, labels: {of: range}}}`,
			`{apiVersion: v1, kind: LimitRange, metadata: {namespace: ap-labels, name: whole}}`,
			policy("ap-labels", "p", "propagateDeps: true, suspension: {dispatching: true}, "+on("east"), "v1 LimitRange"))
		// Kinds share no order, so only this shows that the rule has been read.
		f.hub.Await(rig.Bindings, "ap-labels/part-configmap", "spec.requiredBy.0.name", "whole-limitrange")
		f.hub.Patch(rig.Policies, "ap-labels/p", `spec: {suspension: null}`)
		f.awaitMessage("ap-labels/whole-limitrange", "waits for ConfigMap ap-labels/part")
		f.east.Front.Use(nil)
		f.awaitApplied("ap-labels/whole-limitrange")
		f.expect(f.east, "ConfigMap", "ap-labels/part", true)
		f.hub.Delete("LimitRange", "ap-labels/whole")
		f.east.AwaitGone("ConfigMap", "ap-labels/part")
		f.expect(f.east, "LimitRange", "ap-labels/whole", false)
	})
}

func testOwnership(f *fleet) {
	f.run("a member's own object is taken only by Overwrite, and never deleted", "ap-own", func(f *fleet) {
		f.east.Await("Namespace", "ap-own", "kind", "Namespace")
		const state = `[metadata.uid,metadata.resourceVersion]`
		for _, name := range []string{"left", "taken"} {
			f.east.Create(rig.ConfigMap("ap-own", name))
			f.east.Patch("ConfigMap", "ap-own/"+name, `data: {key: theirs}`)
			f.hub.Create(rig.ConfigMap("ap-own", name))
		}
		left, uid := f.field(f.east.Hub, "ConfigMap", "ap-own/left", state), f.field(f.east.Hub, "ConfigMap", "ap-own/taken", "metadata.uid")
		f.hub.Create(policy("ap-own", "p", onBoth, configMaps))
		f.awaitMessage("ap-own/left-configmap", "conflictResolution")
		f.west.Await("ConfigMap", "ap-own/left", "data.key", "value")
		f.hub.Delete("ConfigMap", "ap-own/left")
		f.hub.AwaitGone(rig.Bindings, "ap-own/left-configmap")
		f.east.Await("ConfigMap", "ap-own/left", state, left)

		f.awaitMessage("ap-own/taken-configmap", "conflictResolution")
		f.hub.Patch(rig.Policies, "ap-own/p", `spec: {conflictResolution: Overwrite}`)
		f.east.Await("ConfigMap", "ap-own/taken", "data.key", "value")
		// A later write must not forget that it was adopted.
		f.hub.Patch("ConfigMap", "ap-own/taken", `data: {key: later}`)
		f.east.Await("ConfigMap", "ap-own/taken", "data.key", "later")
		f.hub.Delete("ConfigMap", "ap-own/taken")
		f.hub.AwaitGone(rig.Bindings, "ap-own/taken-configmap")
		f.expect(f.west, "ConfigMap", "ap-own/taken", false)
		f.east.Await("ConfigMap", "ap-own/taken", "[metadata.uid,data.key,"+marks+"]", `["`+uid+`","later",[]]`)
	})

	f.run("a template's own conflict-resolution beats its policy's", "ap-word", func(f *fleet) {
		f.east.Await("Namespace", "ap-word", "kind", "Namespace")
		f.east.Create(rig.ConfigMap("ap-word", "one"))
		f.hub.Create(rig.ConfigMap("ap-word", "one"))
		f.hub.Patch("ConfigMap", "ap-word/one", `{metadata: {annotations: {work.karmada.io/conflict-resolution: abort}}, data: {key: ours}}`)
		f.hub.Create(policy("ap-word", "p", "conflictResolution: Overwrite, "+onBoth, configMaps))
		f.awaitMessage("ap-word/one-configmap", "conflictResolution")
		f.hub.Patch(rig.Policies, "ap-word/p", `spec: {conflictResolution: Abort}`)
		f.hub.Patch("ConfigMap", "ap-word/one", `metadata: {annotations: {work.karmada.io/conflict-resolution: overwrite}}`)
		f.east.Await("ConfigMap", "ap-word/one", "data.key", "ours")
	})

	f.run("drift and deletion are repaired", "ap-drift", func(f *fleet) {
		f.hub.Create(policy("ap-drift", "p", on("east"), "apps/v1 Deployment", "v1 Secret"), rig.Deployment("ap-drift", "web"),
			`{apiVersion: v1, kind: Secret, metadata: {namespace: ap-drift, name: web}, stringData: {word: open}}`)
		f.awaitApplied("ap-drift/web-deployment")
		f.awaitApplied("ap-drift/web-secret")
		const state = `[metadata.labels,spec,data]`
		for kind, edits := range map[string][]string{
			rig.Deployments: {
				`spec: {template: {spec: {containers: [{name: app, image: theirs}]}}}`,
				`metadata: {labels: {app: null}}`,
				`metadata: {labels: {swell.io/hub: null}}`,
			},
			"Secret": {`stringData: {word: shut}`, `data: null`},
		} {
			want := f.field(f.east.Hub, kind, "ap-drift/web", state)
			for _, edit := range edits {
				f.east.Patch(kind, "ap-drift/web", edit)
				f.east.Await(kind, "ap-drift/web", state, want)
			}
			f.east.Delete(kind, "ap-drift/web")
			f.east.Await(kind, "ap-drift/web", state, want)
		}
	})

	f.run("what a watch has missed is repaired too", "ap-gap", func(f *fleet) {
		f.hub.Create(policy("ap-gap", "p", on("east"), configMaps), rig.ConfigMap("ap-gap", "edited"), rig.ConfigMap("ap-gap", "deleted"))
		f.awaitApplied("ap-gap/edited-configmap")
		f.awaitApplied("ap-gap/deleted-configmap")
		var expired atomic.Int32
		f.east.Front.Use(func(w http.ResponseWriter, r *http.Request, member http.Handler) {
			if r.URL.Path == "/api/v1/configmaps" && r.URL.Query().Has("watch") {
				expired.Add(1)
				rig.Refuse(w, http.StatusGone, "Expired", "too old resource version")
			} else {
				member.ServeHTTP(w, r)
			}
		})
		defer f.east.Front.Use(nil)
		f.east.Front.Drop()
		rig.Eventually(f.tb, func() error { return rig.Want("a watch has expired", expired.Load() > 0, true) })
		f.east.Patch("ConfigMap", "ap-gap/edited", `data: {key: theirs}`)
		f.east.Delete("ConfigMap", "ap-gap/deleted")
		f.east.Await("ConfigMap", "ap-gap/edited", "data.key", "value")
		f.east.Await("ConfigMap", "ap-gap/deleted", "data.key", "value")
	})

	f.run("a copy that a newer Swell has marked is left alone", "ap-newer", func(f *fleet) {
		const one = "ap-newer/one"
		f.hub.Create(policy("ap-newer", "p", "conflictResolution: Overwrite, "+on("east"), configMaps), rig.ConfigMap("ap-newer", "one"))
		f.awaitApplied(one + "-configmap")
		f.east.Patch("ConfigMap", one, `{metadata: {annotations: {swell.io/copy: "99:{}"}}, data: {key: newer}}`)
		f.awaitMessage(one+"-configmap", "upgrade Swell")
		f.hub.Delete("ConfigMap", one)
		f.hub.AwaitGone(rig.Bindings, one+"-configmap")
		f.east.Await("ConfigMap", one, "data.key", "newer")
	})

	f.run("suspension stops writes, but not removal", "ap-suspend", func(f *fleet) {
		const one = "ap-suspend/one"
		suspend := func(suspension, field, want string) {
			f.hub.Patch(rig.Policies, "ap-suspend/p", `spec: {suspension: `+suspension+`}`)
			f.hub.Await(rig.Bindings, one+"-configmap", "spec.suspension."+field, want)
		}
		f.hub.Create(policy("ap-suspend", "p", onBoth, configMaps), rig.ConfigMap("ap-suspend", "one"))
		f.awaitApplied(one + "-configmap")
		suspend(`{dispatchingOnClusters: {clusterNames: [west]}}`, "dispatchingOnClusters.clusterNames.0", "west")
		f.west.Patch("ConfigMap", one, `data: {key: theirs}`)
		f.hub.Patch("ConfigMap", one, `data: {key: second}`)
		f.east.Await("ConfigMap", one, "data.key", "second")

		suspend(`{dispatching: true, dispatchingOnClusters: null}`, "dispatching", "true")
		f.hub.Patch("ConfigMap", one, `data: {key: third}`)
		f.hub.Create(rig.ConfigMap("ap-suspend", "two"))
		f.awaitMessage("ap-suspend/two-configmap", "suspended")
		f.awaitQuiet()
		f.east.Await("ConfigMap", one, "data.key", "second")
		f.west.Await("ConfigMap", one, "data.key", "theirs")
		f.expect(f.east, "ConfigMap", "ap-suspend/two", false)

		suspend(`null`, "dispatching", "")
		f.west.Await("ConfigMap", one, "data.key", "third")
		f.east.Await("ConfigMap", "ap-suspend/two", "data.key", "value")
		suspend(`{dispatching: true}`, "dispatching", "true")
		f.hub.Delete("ConfigMap", one)
		f.west.AwaitGone("ConfigMap", one)
	})
}
