package inspect

import (
	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/fielddiff"
)

// Rendered is how what a member gets differs from its template.
type Rendered struct {
	Changes []fielddiff.Change `json:"changes,omitempty"`
	// Unknown says why the changes cannot be shown.
	Unknown string `json:"unknown,omitzero"`
}

// maxRendered is how many different copies one explanation renders, and maxRenderedBytes how much of that it shows.
const maxRendered, maxRenderedBytes = 64, maxBytes / 2

// addDifferences completes the copies, which are the first ones of the verdict: all, or that of one cluster.
func (d *Delivery) addDifferences(c *core.Core, v *core.Verdict, cluster string) {
	// The baseline has lost what no member gets, such as the hub's own marks.
	plain, err := render.Object(c.Index.Body(v.Key), &event.RenderSpec{}, nil)
	byDigest, room := map[string]*Rendered{}, maxRenderedBytes
	for i := range d.Copies {
		one := v.Delivery.Copies[i]
		if one.Destination == nil || one.Digest == "" || cluster != "" && cluster != one.Cluster {
			continue
		}
		r := byDigest[one.Digest]
		switch {
		case r != nil:
		case v.Key.Kind == object.Secret:
			r = &Rendered{Unknown: "a Secret's content is not in the log"}
		case len(byDigest) >= maxRendered:
			r = &Rendered{Unknown: "too many members differ for one answer: ask about this one alone"}
		case err != nil, one.Body() == nil:
			r = &Rendered{Unknown: "the log lacks what it is made from, as with an override that may reach a Secret"}
		default:
			r = compareRendered(plain, one.Body())
		}
		byDigest[one.Digest] = r
		if room -= r.size(); room < 0 {
			r = &Rendered{Unknown: "it is too large for one answer: `swell get work -o yaml` shows the copy"}
		}
		d.Copies[i].Difference = r
	}
}

func compareRendered(template, rendered []byte) *Rendered {
	changes, err := fielddiff.Compare(template, rendered, fielddiff.Bookkeeping)
	if err != nil {
		return &Rendered{Unknown: err.Error()}
	}
	return &Rendered{Changes: changes}
}

func (r *Rendered) size() (n int) {
	for _, c := range r.Changes {
		n += len(c.Path) + len(c.From) + len(c.To)
	}
	return n
}

// A Rendering asks an explanation for the copies' differences: of one cluster or, given none, of all.
type Rendering struct {
	Cluster string `json:"cluster,omitzero"`
}
