package rollout

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A Snapshot is a template and its override policies at one time: as they are, or as the hub has stored them.
// It must not be changed.
type Snapshot struct {
	api.SnapshotSpec

	// Policies are the Overrides, in the order in which they apply.
	Policies []*render.Policy
	// Content is the same for two snapshots that give members the same copies, replicas aside. It is never stored, so
	// the way in which it is computed may change.
	Content string
	// Config is the part of that which a pod reads; "" unless the template is a ConfigMap or a Secret.
	Config string
	// Scalable says that Content leaves the replicas out.
	Scalable bool
}

// maxEmbedded is the largest template that a snapshot holds itself. It leaves room for overrides to add to a copy,
// which then still fits in a work.
const maxEmbedded = 128 << 10

// A Source is an object as the log has it.
type Source struct {
	Meta *object.Meta
	Body []byte
}

func (s Source) stored() api.StoredObject {
	o := api.StoredObject{
		Name: api.NameOf(s.Meta.Key()), UID: s.Meta.GetUid(), Digest: s.Meta.GetDigest(), Generation: s.Meta.GetGeneration(),
	}
	if len(s.Body) > 0 {
		o.Object = &runtime.RawExtension{Raw: s.Body}
	}
	return o
}

// Take returns a snapshot of a template. Revise is the source of its kind's ReviseReplica rule, if it has one.
func Take(template Source, overrides []Source, revise string) *Snapshot {
	if len(template.Body) > maxEmbedded {
		template.Body = nil
	}
	spec := api.SnapshotSpec{Format: api.RolloutFormat, Template: template.stored()}
	spec.Template.Options = maps.Clone(template.Meta.GetMarks())
	maps.DeleteFunc(spec.Template.Options, func(name, _ string) bool {
		return name != api.CreateOnlyAnnotation && name != api.LeaveAloneAnnotation
	})
	for _, o := range overrides {
		spec.Overrides = append(spec.Overrides, o.stored())
	}
	return newSnapshot(spec, template.Meta.Key().Namespace, revise)
}

// ParseSnapshot reads a logged one. It returns nil for one that cannot be read, or has a newer format.
func ParseSnapshot(body []byte, namespace, revise string) *Snapshot {
	var spec api.SnapshotSpec
	if json.Unmarshal([]byte(gjson.GetBytes(body, "spec").Raw), &spec) != nil || spec.Format > api.RolloutFormat {
		return nil
	}
	return newSnapshot(spec, namespace, revise)
}

func newSnapshot(spec api.SnapshotSpec, namespace, revise string) *Snapshot {
	s, kind := &Snapshot{SnapshotSpec: spec}, spec.Template.Name.In(namespace).Kind
	shape := s.shape(kind, revise)
	content, config := []string{shape, fmt.Sprintf("%q", spec.Template.Options)}, []string{shape}
	if body := spec.Template.Body(); kind == configMap && body != nil {
		config[0] = gjson.GetBytes(body, "{data,binaryData}").Raw
	}
	for _, o := range spec.Overrides {
		key := o.Name.In(namespace)
		if key.Kind == api.ClusterOverridePolicy {
			key.Namespace = ""
		}
		ref := &object.Ref{Group: key.Kind.Group, Kind: key.Kind.Kind, Namespace: key.Namespace, Name: key.Name}
		p := render.ParsePolicy(&object.Meta{Ref: ref, Uid: o.UID, Digest: o.Digest, Generation: o.Generation}, o.Body())
		s.Policies = append(s.Policies, p)
		version := fmt.Sprint(o.Name, p.AllContainers, p.HasVariables, gjson.GetBytes(o.Body(), "spec").Raw)
		if p.MayTargetSecret || o.Object == nil {
			version += fmt.Sprint(o.UID, o.Generation) // The log lacks what it does.
		}
		// A policy for everything is not aimed at what pods read, and its edit should not replace them all.
		if content = append(content, version); !p.All {
			config = append(config, version)
		}
	}
	s.Content = hash(strings.Join(content, "\n"))
	if kind == configMap || kind == object.Secret {
		s.Config = hash(strings.Join(config, "\n"))
	}
	return s
}

var configMap = object.Kind{Kind: "ConfigMap"}

// shape stands for the template's content.
func (s *Snapshot) shape(kind object.Kind, revise string) string {
	body := s.Template.Body()
	if kind == object.Secret || body == nil {
		return s.Template.Digest
	}
	text, err := render.Object(body, &event.RenderSpec{Replicas: new(int32(0)), Revision: revise}, nil)
	if s.Scalable = err == nil; !s.Scalable {
		text, _ = render.Object(body, &event.RenderSpec{}, nil) // Its copies fail for the same reason.
	}
	if RunsOnce(kind) {
		return string(text) + s.Template.UID
	}
	return cmp.Or(string(text), s.Template.Digest)
}

// RunsOnce reports whether a template of this kind that is made again is a new run, and so a new revision.
func RunsOnce(kind object.Kind) bool { return kind == api.Job || kind == object.Kind{Kind: "Pod"} }

// Sealed reports whether a courier has to render its copies, from a Secret that has the objects whole.
func (s *Snapshot) Sealed() bool {
	for _, p := range s.Policies {
		if p.MayTargetSecret {
			return true
		}
	}
	return s.Template.Object == nil || s.Template.Name.In("").Kind == object.Secret
}

// SnapshotName returns the name of the snapshot that a rollout's revision of this number was the first to have.
func SnapshotName(r *api.Rollout, template api.ObjectName, number int64) string {
	return withSuffix(r.Name, fmt.Sprintf("%d-%s", number, hash(string(r.UID) + string(template))[:10]))
}

// SecretName returns the name of a snapshot's Secret. It differs for other versions of the objects, so one that exists
// already has the right content.
func SecretName(snapshot string, objects []*event.Assumption) string {
	var versions strings.Builder
	for _, o := range objects {
		versions.WriteString(o.GetUid() + o.GetResourceVersion())
	}
	return withSuffix("swell-"+snapshot, hash(versions.String())[:6])
}

// withSuffix returns a valid name, however long the first part is.
func withSuffix(name, suffix string) string {
	if room := validation.DNS1123SubdomainMaxLength - len(suffix) - 1; len(name) > room {
		name = strings.TrimRight(name[:room-11], ".-") + "-" + hash(name)[:10]
	}
	return name + "-" + suffix
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
