package event

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// OwnershipKeys returns the labels and the annotations that say who has claimed a template.
func OwnershipKeys() (labels, annotations []string) {
	labels, annotations = []string{api.ClaimedByLabel}, []string{api.LazyAnnotation}
	for _, s := range api.Scopes {
		labels, annotations = append(labels, s.PolicyIDLabel), append(annotations, s.NameAnnotation)
		if s.NamespaceAnnotation != "" {
			annotations = append(annotations, s.NamespaceAnnotation)
		}
	}
	return labels, annotations
}

// Ownership hashes what an edit of a template's content leaves alone: its UID, its claim, and whether it is being
// deleted. It is never zero. The template is nil if absent.
func Ownership(template *object.Meta) uint64 {
	text := fmt.Appendf(nil, "%q%t", template.GetUid(), template.GetDeleting())
	labels, annotations := OwnershipKeys()
	for _, key := range labels {
		text = fmt.Appendf(text, "%q", template.GetLabels()[key])
	}
	for _, key := range annotations {
		text = fmt.Appendf(text, "%q", template.GetMarks()[key])
	}
	sum := sha256.Sum256(text)
	return binary.BigEndian.Uint64(sum[:]) | 1
}

// ToleratesEdits reports whether d may be carried out after its subject was edited.
func (d *Decision) ToleratesEdits() bool { return d.GetOwnership() != 0 }

// Tolerates reports whether d may be carried out on its subject as it is now; nil if absent.
func (d *Decision) Tolerates(subject *object.Meta) bool {
	return d.GetSubject().Holds(subject) || d.GetOwnership() == Ownership(subject)
}
