package api

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// FormerHubsAnnotation on a Cluster names the hubs whose copies in that member are now this hub's own. Its value comes
// from FormatFormerHubs.
const FormerHubsAnnotation = "swell.io/former-hubs"

// FormatFormerHubs returns a value for FormerHubsAnnotation.
func FormatFormerHubs(ids []string) string {
	return Versioned(strings.Join(slices.Compact(slices.Sorted(slices.Values(ids))), ","))
}

// ParseFormerHubs reads the value of FormerHubsAnnotation, which may be empty.
func ParseFormerHubs(annotation string) ([]string, error) {
	if annotation == "" {
		return nil, nil
	}
	value, err := Unversioned(annotation)
	ids := strings.Split(value, ",")
	for i := 0; err == nil && i < len(ids); i++ {
		err = CheckHubID(ids[i])
	}
	if err != nil {
		return nil, fmt.Errorf("its annotation %s cannot be read: %w", FormerHubsAnnotation, err)
	}
	return ids, nil
}

// CheckHubID refuses what cannot be the value of HubLabel.
func CheckHubID(id string) error {
	if id == "" || len(validation.IsValidLabelValue(id)) > 0 {
		return fmt.Errorf("%q is no hub's ID, which is the value of the label %s on its copies", id, HubLabel)
	}
	return nil
}

// Creator returns the other hub that made a copy, as far as its mark tells; "" if none did. Hub is the asker's ID.
func (m CopyMark) Creator(hub string) string {
	if m.Hub == hub {
		return m.TakenFrom
	}
	return m.Hub
}
