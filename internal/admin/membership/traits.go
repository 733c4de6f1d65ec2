package membership

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
)

// Traits are what placements select a member by, as the command line gives them. What is left
// empty stays as it is when a member joins again.
type Traits struct {
	// Labels are written as KEY=VALUE, and Taints as KEY[=VALUE]:EFFECT.
	Labels, Taints   []string
	Provider, Region string
	Zones            []string
}

// CheckName applies Karmada's rule for the name of a cluster.
func CheckName(name string) error {
	if len(name) > 48 || content.IsDNS1123Label(name) != nil {
		return fmt.Errorf("%q cannot name a cluster: use at most 48 lower-case letters, digits and inner hyphens",
			name)
	}
	return nil
}

func (t Traits) parse() (labels map[string]string, taints []corev1.Taint, err error) {
	labels = map[string]string{}
	for _, text := range t.Labels {
		key, value, found := strings.Cut(text, "=")
		if !found {
			return nil, nil, fmt.Errorf("--label %q: want KEY=VALUE", text)
		}
		if faults := slices.Concat(content.IsLabelKey(key), content.IsLabelValue(value)); faults != nil {
			return nil, nil, fmt.Errorf("--label %q: %s", text, faults[0])
		}
		if earlier, twice := labels[key]; twice && earlier != value {
			return nil, nil, fmt.Errorf("--label gives %s two values", key)
		}
		labels[key] = value
	}
	for _, text := range t.Taints {
		pair, effect, _ := strings.Cut(text, ":")
		taint := corev1.Taint{Effect: corev1.TaintEffect(effect)}
		taint.Key, taint.Value, _ = strings.Cut(pair, "=")
		if taint.Effect != corev1.TaintEffectNoSchedule && taint.Effect != corev1.TaintEffectNoExecute {
			return nil, nil, fmt.Errorf("--taint %q: want KEY[=VALUE]:NoSchedule or KEY[=VALUE]:NoExecute", text)
		}
		if faults := slices.Concat(content.IsLabelKey(taint.Key), content.IsLabelValue(taint.Value)); faults != nil {
			return nil, nil, fmt.Errorf("--taint %q: %s", text, faults[0])
		}
		if slices.ContainsFunc(taints, func(other corev1.Taint) bool { return other.MatchTaint(&taint) }) {
			return nil, nil, fmt.Errorf("--taint gives %s:%s twice", taint.Key, taint.Effect)
		}
		taints = append(taints, taint)
	}
	for _, value := range append([]string{t.Provider, t.Region}, t.Zones...) {
		if faults := content.IsLabelValue(value); faults != nil {
			return nil, nil, fmt.Errorf("%q cannot be a provider, a region or a zone: %s", value, faults[0])
		}
	}
	return labels, taints, nil
}
