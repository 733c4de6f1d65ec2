package event

import "time"

// RestoreShownFor is how long `swell status` reports a restore of the hub.
const RestoreShownFor = 24 * time.Hour

// RestoredAt returns when the last restore of the hub was noticed; zero if none was.
func (h *History) RestoredAt() time.Time {
	if h.GetRestored() == 0 {
		return time.Time{}
	}
	return time.Unix(h.GetRestored(), 0).UTC()
}
