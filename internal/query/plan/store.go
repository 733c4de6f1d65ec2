package plan

import (
	"github.com/go-json-experiment/json"
	"github.com/tidwall/sjson"
	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/engine/sim"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// A store lets the simulated hub keep its objects in a plan's indexes. It implements sim.Store.
type store struct{ hub *Hub }

// Get gives only the metadata of anything but a binding or a Cluster. Decisions change no more of it, and the log may
// lack the rest.
func (s store) Get(key object.Key) *sim.Object {
	c := s.hub.reader(key)
	if c == nil || !c.Index.Has(key) {
		return nil
	}
	o := &sim.Object{Meta: c.Index.Record(key).GetMeta()}
	if api.IsBinding(key.Kind) || key.Kind == api.Cluster {
		o.JSON = c.Index.Body(key)
		return o
	}
	var doc metav1.PartialObjectMetadata
	doc.Namespace, doc.Name, doc.Labels, doc.Annotations = key.Namespace, key.Name, o.Meta.GetLabels(), o.Meta.GetMarks()
	o.JSON, _ = json.Marshal(doc) // Its text has come through protobuf, and so is valid.
	return o
}

func (s store) Put(o *sim.Object) {
	key := o.Meta.Key()
	c := s.hub.reader(key)
	if key.Kind == api.Cluster {
		s.hub.put(o.Meta, o.Body, false)
		return
	}
	if !api.IsBinding(key.Kind) {
		meta := proto.CloneOf(c.Index.Record(key).GetMeta())
		meta.Labels, meta.Marks, meta.Fingerprint = o.Meta.GetLabels(), o.Meta.GetMarks(), meta.GetFingerprint()+2
		s.hub.put(meta, c.Index.Body(key), false)
		return
	}
	// A binding declares its dependencies from its second generation on, which scheduling brings.
	meta := proto.CloneOf(o.Meta)
	meta.Generation = max(meta.GetGeneration(), 2)
	body, _ := sjson.SetBytes(o.Body, "metadata.generation", meta.GetGeneration()) // It has just been read as JSON.
	// Every controller is taken to let a deleted binding go.
	s.hub.put(meta, body, o.Deleted || meta.GetDeleting())
}

// Keys is asked only before a policy's finalizer goes, which a plan does not decide.
func (s store) Keys(...object.Kind) []object.Key { return nil }
