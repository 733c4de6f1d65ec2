package event

// MaxPodTroubles is how many troubles an observed copy names.
const MaxPodTroubles = 3

// Equal reports whether two troubles say the same.
func (t *PodTrouble) Equal(other *PodTrouble) bool {
	return t.GetPod() == other.GetPod() && t.GetContainer() == other.GetContainer() &&
		t.GetReason() == other.GetReason() && t.GetMessage() == other.GetMessage() &&
		t.GetSince() == other.GetSince() && t.GetEnded() == other.GetEnded()
}
