package delivery

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
)

const (
	volumeClaims = "PersistentVolumeClaim"
	claimKind    = "v1 PersistentVolumeClaim"
)

// keeps returns a function that checks that a member still has the very same object.
func (f *fleet) keeps(m *rig.Member, kind, path string) (check func()) {
	f.tb.Helper()
	m.Await(kind, path, "[metadata.uid].#", "1")
	uid := f.field(m.Hub, kind, path, "metadata.uid")
	return func() {
		f.tb.Helper()
		got := f.field(m.Hub, kind, path, "[metadata.uid,metadata.deletionTimestamp]")
		rig.Must(f.tb, rig.Want(fmt.Sprint(kind, " ", path, " in ", m.Name), got, `["`+uid+`"]`))
	}
}

// awaitTakenOver waits until a member's copy is marked as that of the hub's present template.
func (f *fleet) awaitTakenOver(m *rig.Member, kind, path string) {
	f.tb.Helper()
	uid := f.field(f.hub, kind, path, "metadata.uid")
	rig.Eventually(f.tb, func() error {
		mark, _ := m.Field(kind, path, `metadata.annotations.swell\.io/copy`) // It may be on its way.
		return rig.Want("the mark of "+path+" names the template", strings.Contains(mark, uid), true)
	})
}

// awaitHolds waits until the Cluster east lists just these removals, each as NAME:REASON.
func (f *fleet) awaitHolds(want ...string) {
	f.tb.Helper()
	rig.Eventually(f.tb, func() error {
		listed := f.field(f.hub, rig.Clusters, "east", `status.heldRemovals.#.[name,reason]`)
		got := strings.NewReplacer("],[", " ", ",", ":", "[", "", "]", "", `"`, "").Replace(listed)
		return rig.Want("the holds in east", got, strings.Join(want, " "))
	})
}

// kubectl runs a command at the hub, with -f and a file of these manifests.
func (f *fleet) kubectl(command string, manifests ...string) {
	f.tb.Helper()
	file := filepath.Join(filepath.Dir(f.hub.Kubeconfig), "manifests.yaml") // A test's own folder may have a comma.
	rig.Must(f.tb, os.WriteFile(file, []byte("---\n"+strings.Join(manifests, "\n---\n")), 0o600))
	if said, err := f.hub.Kubectl(append(strings.Fields(command), "-f", file)...); err != nil {
		f.tb.Fatalf("kubectl %s: %v\n%s", command, err, said)
	}
}

func TestAccidentsAtTheHub(t *testing.T) {
	t.Parallel()
	f := newFleet(t).up()

	f.run("a template that is made again takes its copy over", "ac-again", func(f *fleet) {
		templates := []string{rig.VolumeClaim("ac-again", "data"), rig.Deployment("ac-again", "web")}
		f.hub.Create(append(templates, policy("ac-again", "p", onBoth, claimKind, "apps/v1 Deployment"))...)
		kept := f.keeps(f.east, volumeClaims, "ac-again/data")
		f.awaitApplied("ac-again/web-deployment")
		f.kubectl("replace --force", templates[0])
		f.awaitTakenOver(f.east, volumeClaims, "ac-again/data")
		kept()

		// Only a copy that is still there can be taken over, and this one is.
		kept = f.keeps(f.west, rig.Deployments, "ac-again/web")
		mend := f.cut(f.west)
		f.kubectl("replace --force", templates[1])
		mend()
		f.awaitTakenOver(f.west, rig.Deployments, "ac-again/web")
		kept()
	})

	f.run("an immutable field has the copy replaced, unless it holds data", "ac-immutable", func(f *fleet) {
		const ns = "ac-immutable"
		claim, web := rig.VolumeClaim(ns, "data"), rig.Deployment(ns, "web")
		f.hub.Create(claim, web, policy(ns, "p", on("west"), claimKind, "apps/v1 Deployment"))
		kept := f.keeps(f.west, volumeClaims, ns+"/data")
		f.awaitApplied(ns + "/web-deployment")
		mend := f.cut(f.west)
		f.kubectl("replace --force",
			strings.Replace(claim, "ReadWriteOnce", "ReadWriteMany", 1), strings.ReplaceAll(web, "{app:", "{name:"))
		mend()
		f.west.Await(rig.Deployments, ns+"/web", "spec.selector.matchLabels.name", "web")
		rig.Eventually(f.tb, func() error {
			why := f.ask("why", "pvc/data", "-n", ns)
			return rig.Want(why, strings.Contains(why, "it is not replaced, since it holds data") &&
				strings.Contains(why, "spec is immutable"), true)
		})
		kept()
	})

	f.run("a volume claim goes unasked only with its own template", "ac-kind", func(f *fleet) {
		const ns = "ac-kind"
		f.hub.Create(rig.VolumeClaim(ns, "deleted"), rig.VolumeClaim(ns, "moved"), rig.VolumeClaim(ns, "precious"),
			rig.ConfigMap(ns, "plain"), policy(ns, "p", onBoth, claimKind, configMaps))
		kept := f.keeps(f.east, volumeClaims, ns+"/precious")
		f.east.AwaitCount(volumeClaims, ns, 3)
		f.hub.Delete(volumeClaims, ns+"/deleted")
		f.east.AwaitGone(volumeClaims, ns+"/deleted")

		f.hub.Patch(rig.Policies, ns+"/p", `spec: {`+on("west")+`}`)
		f.east.AwaitGone("ConfigMap", ns+"/plain")
		f.awaitHolds("moved:ProtectedKind", "precious:ProtectedKind")
		contains(f.tb, f.ask("why", "pvc/moved", "-n", ns), "its kind holds data")
		contains(f.tb, f.tell("approve", "--dry-run"), "PersistentVolumeClaim   precious   ProtectedKind")
		contains(f.tb, f.tell("approve", "--kind", "cm"), "no removals are held that match")
		contains(f.tb, f.tell("approve", "west"), "no removals are held")
		fails(f.tb, "the hub has no kind", "swell", "approve", "--kind", "pvcz", "--kubeconfig", f.hub.Kubeconfig)
		fails(f.tb, "--name is empty", "swell", "approve", "--name=", "--kubeconfig", f.hub.Kubeconfig)

		contains(f.tb, f.tell("approve", "east", "-n", ns, "--kind", "pvc", "--name", "moved"), "east approved: 1 of 2 held")
		f.east.AwaitGone(volumeClaims, ns+"/moved")
		f.awaitHolds("precious:ProtectedKind")
		contains(f.tb, f.tell("approve", "--keep"), "east kept: 1 held")
		f.east.Await(volumeClaims, ns+"/precious", marks, "[]")
		f.awaitHolds()
		kept()
	})

	f.run("objects that come and go do not put the brake on", "ac-hooks", func(f *fleet) {
		f.hub.Create(policy("ac-hooks", "p", on("east"), configMaps))
		for round := range 4 {
			for i := range 6 {
				f.hub.Create(rig.ConfigMap("ac-hooks", fmt.Sprint("hook-", 10*round+i)))
			}
			f.east.AwaitCount("ConfigMap", "ac-hooks", 6)
			for i := range 6 {
				f.hub.Delete("ConfigMap", fmt.Sprint("ac-hooks/hook-", 10*round+i))
			}
			f.east.AwaitCount("ConfigMap", "ac-hooks", 0)
		}

		// Those that Helm marks as hooks do not count, however many go at once.
		for i := range 15 {
			hook := rig.ConfigMap("ac-hooks", fmt.Sprint("marked-", i))
			f.hub.Create(strings.Replace(hook, "metadata: {", "metadata: {annotations: {helm.sh/hook: pre-install}, ", 1))
		}
		f.east.AwaitCount("ConfigMap", "ac-hooks", 15)
		for i := range 15 {
			f.hub.Delete("ConfigMap", fmt.Sprint("ac-hooks/marked-", i))
		}
		f.east.AwaitCount("ConfigMap", "ac-hooks", 0)
	})

	f.run("a CRD that still has objects is held with them", "ac-crd", func(f *fleet) {
		const ledgers, one = "Ledger.example.com", "ac-crd/one"
		f.hub.Create(customKind("Ledger"), policy("ac-crd", "p", on("east"), "example.com/v1 Ledger"),
			`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: ledgers}, spec: {
				resourceSelectors: [{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
					name: ledgers.example.com}], `+on("east")+`}}`,
			`{apiVersion: example.com/v1, kind: Ledger, metadata: {namespace: ac-crd, name: one}}`)
		f.keeps(f.east, ledgers, one)
		f.hub.Delete(definitions, "ledgers.example.com")
		f.awaitHolds("ledgers.example.com:CRDInUse", "one:CRDInUse")
		f.awaitQuiet()
	})

	f.wipe().up()
	f.run("holds outlive a wipe", "ac-wipe", func(f *fleet) {
		f.awaitHolds("ledgers.example.com:Unexplained", "one:Unexplained")
		f.tell("approve", "--kind", "ledger")
		f.east.AwaitGone("Ledger.example.com", "ac-crd/one")
		f.tell("approve", "--kind", "crd")
		f.east.AwaitGone(definitions, "ledgers.example.com")
		f.awaitHolds()
	})
	f.ask("replay", "--verify")
}
