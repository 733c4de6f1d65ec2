package takeover

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/integration/rig"
)

// A peer is what runs beside Swell: Karmada, or a stand-in.
type peer interface {
	// silence stops the detector and the dependencies distributor, and restore starts them again.
	silence()
	restore()
	// delayTemplates keeps changes of ConfigMaps and Deployments from the binding controller's cache.
	delayTemplates() (catchUp func())
}

const imagePath = "spec.template.spec.containers.0.image"

// play starts from the hub that openShop leaves.
func (s *story) play(karmada peer) {
	differences := map[string]string{"drifter": "stale-claim", "web": "api-version", "clones": "missing-rule", longName: "hashed-name", "shop.reader": "work-name"}
	s.shadow(differences)
	karmada.silence()
	s.takeOver(differences)
	s.edit(karmada)
	s.wipe(differences)
	s.acceptAll(differences)
	s.handBack(karmada)
}

func (s *story) shadow(differences map[string]string) {
	s.stage("a shadow writes nothing, and says what it would change")
	before := s.picture("metadata.resourceVersion")
	writes := s.startShadow()
	diff := s.awaitDiff(differences)
	rig.Must(s.t, rig.Want("unverified bindings", diff.Get("unverified").Int(), 3))
	rig.Must(s.t, rig.Want("edits under way", diff.Get("underway").Int(), 0))
	s.says("diff", "stale-claim (1)", "5 differences", "Unverified bindings", "patch Deployment shop/drifter")
	s.says("why deploy/web -n shop", "PropagationPolicy shop/web holds it")
	s.says("why clusterrole/shop.reader", "its Work would overwrite that of ClusterRole.rbac.authorization.k8s.io shop:reader")
	s.says("history deploy/web -n shop", "shop/web")
	manifest := filepath.Join(s.t.TempDir(), "fresh.yaml")
	rig.Must(s.t, os.WriteFile(manifest, []byte("---\n"+deployment("fresh", "batch", "")), 0o600))
	s.says("plan -f "+manifest, "shop/fresh", "shop/batch")
	s.refuses("accept --all", "this hub has no takeover")

	s.swell.AwaitOutput("an object is failing") // It would raise an Event now.
	s.swell.Stop()
	rig.Must(s.t, rig.Want("the shadow's writes", writes.Load(), 0))
	s.unchanged(before, "metadata.resourceVersion")
}

// unchanged compares a picture with the present one, but for objects whose titles start in some ways.
func (s *story) unchanged(before map[string]string, path string, except ...string) {
	s.t.Helper()
	now := s.picture(path)
	all := maps.Clone(before)
	maps.Copy(all, now)
	for _, prefix := range except {
		maps.DeleteFunc(all, func(title, _ string) bool { return strings.HasPrefix(title, prefix) })
	}
	for title := range all {
		rig.Must(s.t, rig.Want(path+" of "+title, now[title], before[title]))
	}
}

func (s *story) takeOver(differences map[string]string) {
	s.stage("a takeover carries the edits of the handover, and moves nothing")
	s.Patch(rig.Deployments, "shop/web", image("2"))
	s.Patch(rig.Deployments, "shop/web", `spec: {replicas: 3}`)
	s.Patch(configMaps, "shop/settings", `data: {key: handover}`)
	s.Create(file("late"))
	differences["late"] = "unclaimed"

	const held = `[metadata.labels,` + rig.Holder + `,spec.placement,spec.clusters.#.name]`
	claims, versions, generations := s.picture(held), s.picture("metadata.resourceVersion"), s.picture("metadata.generation")
	s.start()
	s.awaitWork(rig.Deployments, "shop/web", "member1", "["+imagePath+",spec.replicas]", `["app:2",3]`)
	s.awaitWork(configMaps, "shop/settings", "member1", "data.key", "handover")
	s.awaitIdle()
	rig.Must(s.t, rig.Want("the mode", s.awaitDiff(differences).Get("mode").Str, "holding"))
	s.says("why deploy/drifter -n shop", "swell accept")
	s.unchanged(claims, held)
	// Swell notes the digest on a template that a lazy policy has claimed and not activated.
	s.unchanged(versions, "metadata.resourceVersion", "Deployment", "Work", "ConfigMap shop/dormant", "ResourceBinding shop/settings-", "ResourceBinding shop/token-",
		"ResourceBinding shop/web-", "ResourceBinding shop/sleeper-", "ResourceBinding shop/napper-")
	for _, binding := range []string{"shop/sleeper-deployment", "shop/napper-deployment"} {
		s.Await(rig.Bindings, binding, "metadata.generation", fmt.Sprint(gjson.Parse(generations["ResourceBinding "+binding]).Int()+1))
	}
	for _, name := range []string{"drifter", "sleeper", "napper"} {
		s.awaitWork(rig.Deployments, "shop/"+name, "member1", "spec.replicas", "2")
	}
	s.awaitWork(configMaps, "shop/dormant", "", "", "")
}

func (s *story) edit(karmada peer) {
	s.stage("edits go through while changes are held")
	s.Create(rig.ConfigMap("shop", "extra"), deployment("fresh", "web", "{name: a, configMap: {name: extra}}, {name: b, secret: {secretName: token}}"),
		role("shop:writer"))
	s.Patch(rig.Deployments, "shop/sleeper", image("2"))
	s.Patch(configMaps, "shop/dormant", `data: {key: awake}`)
	s.Patch("Secret", "shop/token", `data: {key: bmV3}`)
	s.awaitWork(configMaps, "shop/extra", "member1", "data.key", "value")
	s.awaitWork(rig.Deployments, "shop/sleeper", "member2", imagePath, "app:2")
	s.awaitWork(configMaps, "shop/dormant", "member1", "data.key", "awake")
	s.awaitWork("Secret", "shop/token", "member1", "data.key", "bmV3")
	s.Await(rig.Bindings, "shop/token-secret", "spec.requiredBy.#", "2")
	s.awaitWork(clusterRoles, "shop:writer", "member1", "metadata.name", "shop:writer")
	s.Delete(rig.Deployments, "shop/fresh")
	s.awaitWork(rig.Deployments, "shop/fresh", "", "", "")
	s.awaitWork(configMaps, "shop/extra", "", "", "")
	s.Await(rig.Bindings, "shop/token-secret", "spec.requiredBy.#", "1")

	s.stage("a template whose Work would be another's gets no binding")
	s.Create(role("shop.writer"))
	s.swell.AwaitOutput("that of ClusterRole.rbac.authorization.k8s.io shop:writer")
	s.awaitWork(clusterRoles, "shop:writer", "member1", "metadata.name", "shop:writer")
	s.Delete(clusterRoles, "shop.writer")

	s.stage("a replacement that strips a claim gets one new claim")
	s.awaitIdle()
	writes, manifest := s.front.Writes(), filepath.Join(s.t.TempDir(), "synced.yaml")
	rig.Must(s.t, os.WriteFile(manifest, []byte("---\n"+strings.Replace(file("synced"), "value", "git", 1)), 0o600))
	_, err := s.Kubectl("replace", "-f", manifest)
	rig.Must(s.t, err)
	s.Await(configMaps, "shop/synced", rig.Holder, "rest")
	s.awaitWork(configMaps, "shop/synced", "member1", "data.key", "git")
	s.awaitIdle()
	rig.Must(s.t, rig.Want("writes: a claim and a binding", s.front.Writes()-writes, 2))

	s.stage("a binding that outruns Karmada's cache leaves no stale Work")
	nudges, catchUp := s.swell.Metric("swell_binder_work_nudges_total"), karmada.delayTemplates()
	s.Patch(rig.Deployments, "shop/web", image("3"))
	s.Patch(configMaps, "shop/settings", `data: {key: late}`)
	rig.Eventually(s.t, func() error {
		return rig.Want("both were nudged", s.swell.Metric("swell_binder_work_nudges_total") >= nudges+2, true)
	})
	s.awaitQuiet()
	s.awaitWork(rig.Deployments, "shop/web", "member1", imagePath, "app:2")
	s.awaitWork(configMaps, "shop/settings", "member1", "data.key", "handover")
	catchUp()
	s.awaitWork(rig.Deployments, "shop/web", "member1", imagePath, "app:3")
	s.awaitWork(configMaps, "shop/settings", "member1", "data.key", "late")
}

func (s *story) wipe(differences map[string]string) {
	s.stage("what is held outlives all of Swell's state")
	s.writeStatus(2)
	s.awaitDiff(differences)
	s.says("replay --verify")
	s.swell.Kill()
	writes := s.front.Writes()
	s.dir = s.t.TempDir()
	s.start()
	s.awaitIdle()
	s.awaitDiff(differences)
	rig.Must(s.t, rig.Want("writes", s.front.Writes()-writes, 0))
}

func (s *story) acceptAll(differences map[string]string) {
	s.stage("the operator accepts an object, a cause, and all")
	s.refuses("accept deploy/nothing -n shop", "does not exist")
	s.refuses("accept --cause missing-rule", "takes one of")
	s.accept("deploy/drifter", "-n", "shop")
	s.awaitWork(rig.Deployments, "shop/drifter", "member2", "spec.replicas", "7")
	delete(differences, "drifter")
	s.awaitDiff(differences)

	s.accept("--cause", "unclaimed")
	s.awaitWork(configMaps, "shop/late", "member1", "data.key", "value")
	delete(differences, "late")
	s.awaitDiff(differences)

	s.accept("--all")
	s.awaitWork(scalers, "shop/web", "member1", "spec.maxReplicas", "9")
	s.awaitWork("ServiceAccount", "shop/"+longName, "member1", "metadata.name", longName)
	delete(differences, "web")
	rig.Must(s.t, rig.Want("the mode", s.awaitDiff(differences).Get("mode").Str, "writing"))
	s.awaitWork(rig.Deployments, "shop/napper", "member1", "spec.replicas", "2")
	s.awaitWork(clusterRoles, "shop:reader", "member1", "metadata.name", "shop:reader")
	s.says("diff --cause hashed-name", "which Karmada's detector would not keep up to date")
	s.says("replay --verify")
	s.refuses("uninstall --data-dir "+s.dir, "stop it first")
}

func (s *story) handBack(karmada peer) {
	s.stage("Swell stops when Karmada's detector writes")
	rig.Must(s.t, rig.Want("the alarm", s.swell.Metric("swell_rival_writing"), 0))
	karmada.restore()
	s.swell.AwaitOutput("Karmada's detector is still writing")
	rig.Eventually(s.t, func() error { return rig.Want("the alarm", s.swell.Metric("swell_rival_writing"), 1) })
	s.awaitQuiet()
	writes := s.front.Writes()
	s.Patch(configMaps, "shop/steady", `data: {key: paused}`)
	rig.Eventually(s.t, func() error {
		return rig.Want("Swell has seen the edit", strings.Contains(rig.Swell(s.t, "history", "cm/steady", "-n", "shop", "--data-dir", s.dir), "paused"), true)
	})
	s.awaitQuiet()
	rig.Must(s.t, rig.Want("writes", s.front.Writes()-writes, 0))
	s.swell.Stop()

	s.stage("an uninstall leaves claims and bindings, and nothing of Swell's")
	const kept = `[metadata.labels,metadata.finalizers,` + rig.Holder + `]`
	before := s.picture(kept)
	uninstall := []string{"uninstall", "--kubeconfig", s.Kubeconfig, "--data-dir", s.dir}
	plan := rig.Swell(s.t, append(uninstall, "--dry-run")...)
	rig.Must(s.t, rig.Want("what was done", rig.Swell(s.t, uninstall...), strings.ReplaceAll(plan, " (dry run)", "")))
	s.unchanged(before, kept)
	for title, metadata := range s.picture("metadata.[annotations,finalizers]") {
		rig.Must(s.t, rig.Want(fmt.Sprint(title, " has a mark in ", metadata), strings.Contains(metadata, "swell.io/"), false))
	}
	rig.Must(s.t, rig.Want("Swell's own objects", s.Has("Secret", "kube-system/swell-digest-key") || s.Has(configMaps, "kube-system/swell-takeover"), false))
	rig.Must(s.t, rig.Want("a second uninstall", rig.Swell(s.t, uninstall...), "the hub has nothing of Swell's\n"))
}
