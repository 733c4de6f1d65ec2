package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/core"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/object"
)

// maxRounds is far above the longest chain of dependencies. It only ends a core that never settles.
const maxRounds = 100

// settle decides what is dirty and makes the writes, until nothing is.
func (h *Hub) settle(ctx context.Context) error {
	for round := 0; len(h.dirty) > 0; round++ {
		keys := slices.SortedFunc(maps.Keys(h.dirty), object.Key.Compare)
		if round == maxRounds {
			return fmt.Errorf("the decisions about %v do not come to an end", keys[0])
		}
		for _, key := range keys {
			delete(h.dirty, key)
			if err := cmp.Or(context.Cause(ctx), h.decide(key)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *Hub) decide(key object.Key) error {
	if api.IsPolicy(key.Kind) {
		return nil // All that is decided about a policy is when its finalizer goes.
	}
	c := h.owner(key)
	v := c.Decide(key)
	d, err := core.Diff(v)
	if d != nil || v.State == core.Failing || v.WaitsFor != "" || v.Delivery != nil || h.before[key] != nil {
		// Later verdicts only say that things are as they should be.
		if p := h.touch(key); p.reason == "" && d != nil {
			p.reason = v.Reason
		}
	}
	for _, w := range d.GetWrites() {
		if err == nil {
			err = h.write(c, w)
		}
	}
	if err == nil && d.GetWrites() == nil {
		err = h.deliver(c, v)
	}
	return err
}

func (h *Hub) write(c *core.Core, w *event.Write) (err error) {
	key := w.GetTarget().GetRef().Key()
	old, body := c.Index.Record(key).GetMeta(), w.GetBody()
	h.version++
	switch {
	case w.GetVerb() == event.Write_VERB_DELETE:
		h.put(old, nil, true)
		return nil
	case !api.IsBinding(key.Kind):
		return h.mark(c, old, body)
	case w.GetVerb() == event.Write_VERB_PATCH:
		body, err = jsonpatch.MergePatch(c.Index.Body(key), body)
	default:
		body, err = sjson.SetBytes(body, "metadata.uid", "planned-"+strconv.Itoa(h.version))
	}
	if err == nil {
		// A binding declares its dependencies from its second generation on, which scheduling brings.
		body, err = sjson.SetBytes(body, "metadata.generation", max(old.GetGeneration(), 1)+1)
	}
	if err != nil {
		return err
	}
	meta, body, err := object.Read(w.GetTarget().GetRef(), body, nil)
	if err == nil {
		h.put(meta, body, meta.GetDeleting() && len(meta.GetFinalizers()) == 0)
	}
	return err
}

// mark patches a template's marks. Its body can stay, as decisions read marks from its metadata.
func (h *Hub) mark(c *core.Core, meta *object.Meta, patch []byte) error {
	var doc struct {
		Metadata api.Marks `json:"metadata"`
	}
	doc.Metadata = api.MarksOf(meta)
	text, err := json.Marshal(doc)
	if err == nil {
		text, err = jsonpatch.MergePatch(text, patch)
	}
	if doc.Metadata = (api.Marks{}); err == nil {
		err = json.Unmarshal(text, &doc)
	}
	if err == nil {
		meta.Labels, meta.Marks, meta.Fingerprint = doc.Metadata.Labels, doc.Metadata.Annotations, meta.GetFingerprint()+2
		h.put(meta, c.Index.Body(meta.Key()), false)
	}
	return err
}
