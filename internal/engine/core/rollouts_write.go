package core

import (
	"cmp"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/engine/rollout"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// writesAtOnce bounds the snapshots that one decision creates or deletes.
const writesAtOnce = 4

func createRollout(absent *event.Assumption) *event.Write {
	ref := absent.GetRef()
	body := fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"metadata":{"name":%q,"namespace":%q},"spec":{},`+
		`"status":{"format":%d,"recording":true}}`,
		ref.APIVersion(), ref.GetKind(), ref.GetName(), ref.GetNamespace(), api.RolloutFormat)
	return &event.Write{Verb: event.Write_VERB_CREATE, Target: absent, Body: body}
}

// writeRollout gives a verdict the write of a rollout's status or, once that is as it should be, of its snapshots.
func (c *Core) writeRollout(v *Verdict, g *gathering, result rollout.Result) {
	status := &result.Status
	v.set(PolicyActive, "%s", cmp.Or(status.Blocked, status.Message, "its first revision is being recorded"))
	v.NextLook = result.NextLook
	// Neither step can fail on what was read from JSON.
	encode := func(s *api.RolloutStatus) []byte {
		text, _ := json.Marshal(map[string]*api.RolloutStatus{"status": s})
		return text
	}
	if patch, _ := jsonpatch.CreateMergePatch(encode(&g.Rollout.Status), encode(status)); string(patch) != "{}" {
		v.writes = []*event.Write{timed(&event.Write{Verb: event.Write_VERB_PATCH, Target: v.subject, Body: patch})}
		for _, e := range result.Events {
			v.notices = append(v.notices, Notice{
				Reason: e.Reason, Message: e.Message, Warning: e.Warning, OnWrite: true, Always: true,
			})
		}
		return
	}

	wanted := g.snapshotsInHistory()
	var missing []rollout.Object
	for _, o := range result.ToStore {
		stored, meta := c.stored(g.Rollout, o.Template.Name, status.Revision+1)
		if meta == nil {
			missing = append(missing, o)
		} else if stored != nil && stored.Content == o.Content {
			wanted[meta.Key().Name] = true
		}
	}
	if status.Blocked == "" || status.Recording && g.Obstacle == "" {
		v.writes = c.dropSnapshots(v.Key, wanted)
	}
	for _, o := range missing[:min(len(missing), writesAtOnce)] {
		v.writes = append(v.writes, g.storeSnapshot(o, status.Revision+1))
	}
}

// snapshotsInHistory returns the names of those that the revisions have. A deleted template's stay only while they are
// in use.
func (g *gathering) snapshotsInHistory() map[string]bool {
	names, inUse := map[string]bool{}, g.Rollout.Status.InUse()
	for i := range g.Rollout.Status.History {
		revision := &g.Rollout.Status.History[i]
		for _, o := range revision.Objects {
			if g.Exists(o.Name) || slices.Contains(inUse, revision) || !o.Dependency {
				names[rollout.SnapshotName(g.Rollout, o.Name, o.Snapshot)] = true
			}
		}
	}
	return names
}

// dropSnapshots deletes some of those that a rollout has and does not want.
func (c *Core) dropSnapshots(key object.Key, wanted map[string]bool) (writes []*event.Write) {
	for _, snapshot := range c.keysOf(index.Snapshots(key)) {
		meta := c.Index.Record(snapshot).GetMeta()
		if wanted[snapshot.Name] || meta.GetDeleting() || len(writes) == writesAtOnce {
			continue
		}
		w := &event.Write{Verb: event.Write_VERB_DELETE, Target: event.Assume(meta)}
		if secret := gjson.GetBytes(c.Index.Body(snapshot), "spec.secret").Str; secret != "" {
			w.Secret = &event.SnapshotSecret{Ref: api.Secrets.At(api.SnapshotNamespace(key.Namespace), secret)}
		}
		writes = append(writes, w)
	}
	return writes
}

// storeSnapshot creates an object's snapshot for the revision of this number.
func (g *gathering) storeSnapshot(o rollout.Object, number int64) *event.Write {
	c, template, namespace := g.core, g.templates[o.Template.Name], g.key.Namespace
	ref := c.Resource(api.ScopeOf(namespace).Snapshot).GetRef().
		At(namespace, rollout.SnapshotName(g.Rollout, o.Template.Name, number))
	var doc struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name      string                  `json:"name"`
			Namespace string                  `json:"namespace,omitzero"`
			Owners    []metav1.OwnerReference `json:"ownerReferences"`
		} `json:"metadata"`
		Spec api.SnapshotSpec `json:"spec"`
	}
	doc.APIVersion, doc.Kind = ref.APIVersion(), ref.GetKind()
	doc.Metadata.Name, doc.Metadata.Namespace = ref.GetName(), namespace
	doc.Metadata.Owners = []metav1.OwnerReference{{
		APIVersion: ref.APIVersion(), Kind: g.key.Kind.Kind, Name: g.key.Name, UID: g.Rollout.UID,
	}}
	doc.Spec = o.SnapshotSpec
	doc.Spec.Rollout = g.key.Name

	w := &event.Write{Verb: event.Write_VERB_CREATE, Target: event.AssumeAbsent(ref)}
	if o.Sealed() || c.rulebook().Delivery(template.GetRef().GVK()).Webhooks[api.ReviseReplica] != nil {
		objects := []*event.Assumption{event.Assume(template)}
		for _, p := range c.Overrides(template) {
			objects = append(objects, event.Assume(p.Meta))
		}
		doc.Spec.Secret = rollout.SecretName(ref.GetName(), objects)
		w.Secret = &event.SnapshotSecret{Ref: api.Secrets.At(api.SnapshotNamespace(namespace), doc.Spec.Secret),
			Objects: objects}
	}
	w.Body, _ = json.Marshal(doc, jsonv1.OmitEmptyWithLegacySemantics(true)) // It was read from JSON.
	return w
}
