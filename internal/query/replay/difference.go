package replay

import (
	"fmt"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/query/fielddiff"
)

// A Difference is a recorded decision that the core does not repeat.
type Difference struct {
	Recorded event.Order
	// Replayed is what the core says at that position.
	Replayed Result
}

// Changes leads from the recorded decision to the replayed one. It is nil if the replay made none.
func (d *Difference) Changes() ([]fielddiff.Change, error) {
	if d.Replayed.Decision == nil {
		return nil, nil
	}
	recorded, err := unfold(d.Recorded.Decision)
	if err != nil {
		return nil, err
	}
	replayed, err := unfold(d.Replayed.Decision)
	if err != nil {
		return nil, err
	}
	return fielddiff.Compare(recorded, replayed, func(string) bool { return false })
}

// unfold gives a decision as JSON, with its bodies as JSON too.
func unfold(d *event.Decision) ([]byte, error) {
	text, err := protojson.Marshal(d)
	for i, w := range d.GetWrites() {
		if err == nil && gjson.ValidBytes(w.GetBody()) {
			text, err = sjson.SetRawBytes(text, fmt.Sprintf("writes.%d.body", i), w.GetBody())
		}
	}
	if body := d.GetWork().GetBody(); err == nil && gjson.ValidBytes(body) {
		text, err = sjson.SetRawBytes(text, "work.body", body)
	}
	return text, err
}
