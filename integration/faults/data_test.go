package faults

import (
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/integration/rig"
)

// The volume claims of dataNamespace are in both members. Nobody deletes one for good or approves its removal,
// so each copy must keep its UID whatever happens.
const (
	dataNamespace = "data"
	volumeClaims  = "PersistentVolumeClaim"
	dataPolicy    = `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy,
		metadata: {namespace: data, name: claims}, spec: {resourceSelectors: [{apiVersion: v1, kind: PersistentVolumeClaim}]}}`
)

var accidents = []fault{
	{name: "the hub is restored from a backup", begin: restoreHub},
	{name: "templates are made again", begin: replaceTemplates},
	{name: "volume claims are placed elsewhere", begin: moveData, lasts: 2 * time.Second},
}

// restoreHub loses two seconds of edits and two new volume claims. One of those is then applied again, as from Git.
func restoreHub(w *world) func() {
	backup, err := w.hub.Backup()
	rig.Must(w.t, err)
	id := w.Uint32()
	lost, inGit := fmt.Sprint("lost-", id), fmt.Sprint("git-", id)
	w.hub.Create(rig.VolumeClaim(dataNamespace, lost), rig.VolumeClaim(dataNamespace, inGit))
	time.Sleep(2 * time.Second)
	w.witness.stop()
	rig.Must(w.t, w.hub.Restore(backup))
	w.witness.start(w.t)
	rig.Must(w.t, w.dataIntact())
	w.hub.Create(rig.VolumeClaim(dataNamespace, inGit))
	return func() {}
}

// replaceTemplates does what `kubectl replace --force` does, to some volume claims and to a namespace's Deployments.
func replaceTemplates(w *world) func() {
	claims := w.hub.List(volumeClaims, dataNamespace)
	for range 2 {
		name := claims[w.IntN(len(claims))].GetName()
		w.hub.Delete(volumeClaims, dataNamespace+"/"+name)
		time.Sleep(w.upTo(time.Second))
		w.hub.Create(rig.VolumeClaim(dataNamespace, name))
	}
	namespace := pick(w.Rand, namespaces...)
	client := w.hub.Resource(rig.Deployments, namespace)
	for _, old := range w.hub.List(rig.Deployments, namespace) {
		old.SetResourceVersion("")
		old.SetUID("")
		old.SetAnnotations(nil)
		old.SetLabels(map[string]string{"tier": old.GetLabels()["tier"], "app": old.GetName()})
		// The workload may delete or create it meanwhile.
		if client.Delete(w.t.Context(), old.GetName(), metav1.DeleteOptions{}) == nil {
			_, _ = client.Create(w.t.Context(), &old, metav1.CreateOptions{})
		}
	}
	return func() {}
}

func moveData(w *world) func() {
	place := func(placement string) {
		w.hub.Patch(rig.Policies, dataNamespace+"/claims", "spec: {placement: "+placement+"}")
	}
	place(`{clusterAffinity: {exclude: [` + pick(w.Rand, w.members...).Name + `]}}`)
	return func() { place(`{clusterAffinity: null}`) }
}

// dataIntact returns an error if a volume claim that a member was seen to have is gone, or is another object.
func (w *world) dataIntact() error {
	now := map[string]types.UID{}
	for _, m := range w.members {
		for _, claim := range m.List(volumeClaims, dataNamespace) {
			now[claim.GetName()+" in "+m.Name] = claim.GetUID()
		}
	}
	var faults []error
	for claim, uid := range w.claims {
		faults = append(faults, rig.Want("the UID of the volume claim "+claim, now[claim], uid))
	}
	w.claims = now
	return errors.Join(faults...)
}

// dataDelivered returns an error unless each member has each of the hub's volume claims, as that template's copy.
func (w *world) dataDelivered() error {
	for _, m := range w.members {
		marks := map[string]string{}
		for _, claim := range m.List(volumeClaims, dataNamespace) {
			marks[claim.GetName()] = claim.GetAnnotations()["swell.io/copy"]
		}
		for _, template := range w.hub.List(volumeClaims, dataNamespace) {
			if !strings.Contains(marks[template.GetName()], string(template.GetUID())) {
				return fmt.Errorf("%s lacks the copy of the volume claim %s", m.Name, template.GetName())
			}
		}
	}
	return nil
}

// approveAllButData plays an operator who lets through the held removals of the workload's kinds.
func (w *world) approveAllButData() {
	for _, m := range w.members {
		for _, kind := range []string{rig.Deployments, configMaps, clusterRoles} {
			held, err := w.hub.Field(rig.Clusters, m.Name, fmt.Sprintf(`status.heldRemovals.#(kind==%q)#.name`, kind))
			rig.Must(w.t, err)
			if len(held) > len("[]") {
				w.t.Logf("approving the removal of %s %s from %s", kind, held, m.Name)
				// It fails while a courier has yet to take the last approval.
				rig.Run(w.t, "swell", "approve", m.Name, "--kind", kind, "--kubeconfig", w.hub.Kubeconfig)
			}
		}
	}
}
