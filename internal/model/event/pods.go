package event

import "strings"

// MaxPodTroubles is how many troubles an observed copy names.
const MaxPodTroubles = 3

// Equal reports whether two troubles say the same.
func (t *PodTrouble) Equal(other *PodTrouble) bool {
	return t.GetPod() == other.GetPod() && t.GetContainer() == other.GetContainer() &&
		t.GetReason() == other.GetReason() && t.GetMessage() == other.GetMessage() &&
		t.GetSince() == other.GetSince() && t.GetEnded() == other.GetEnded()
}

// The limits of the requests about pods. docs/logs.md states them.
const (
	// MaxFollowed is how many pods' logs one caller may follow at once.
	MaxFollowed = 10
	// MaxWarnings is how many warnings one member gives.
	MaxWarnings = 20
)

// FailedReply returns the reply to a request that has failed.
func FailedReply(why string) *PodReply { return &PodReply{Error: Shorten(why, 2<<10)} }

// Shorten returns valid UTF-8 of at most so many bytes, which shares no memory with text.
func Shorten(text string, most int) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), most)], "?"))
}

// Trim keeps a trouble within the lengths that an agent sends. It drops a time that JSON cannot hold.
func (t *PodTrouble) Trim() {
	const endOfYear9999 = 253402300799
	if t.GetSince() < 0 || t.GetSince() > endOfYear9999 {
		t.Since = 0
	}
	t.Pod, t.Container = Shorten(t.GetPod(), 253), Shorten(t.GetContainer(), 63)
	t.Reason, t.Message = Shorten(t.GetReason(), 64), Shorten(t.GetMessage(), 512)
}

// Trim keeps a warning within the lengths that an agent sends.
func (w *PodWarning) Trim() {
	w.Kind, w.Name = Shorten(w.GetKind(), 63), Shorten(w.GetName(), 253)
	w.Reason, w.Message = Shorten(w.GetReason(), 128), Shorten(w.GetMessage(), 1<<10)
}
