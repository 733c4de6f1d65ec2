package bind

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/object"
)

// Currency says how a binding stands to the template's present content.
type Currency int

// A binding without a digest was made by Karmada.
const (
	// Outdated was made from other content.
	Outdated Currency = iota
	// Unverified has no digest and names another resourceVersion, perhaps only for a change of status.
	Unverified
	// Current was made from this content.
	Current
)

// CurrencyOf compares digests, never resourceVersions, unless there is nothing else.
func CurrencyOf(b *api.Binding, template *object.Meta) Currency {
	switch digest, ok := b.Metadata.Annotations[api.DigestAnnotation]; {
	case digest == api.Versioned(template.GetDigest()):
		return Current
	case ok || b.Meta == nil:
		return Outdated
	case b.Spec.Resource.ResourceVersion == template.GetResourceVersion():
		return Current
	}
	return Unverified
}

// Sealed reports whether Seal would tell nothing new.
func Sealed(b *api.Binding, template *object.Meta) bool {
	_, hasDigest := b.Metadata.Annotations[api.DigestAnnotation]
	return CurrencyOf(b, template) == Current && (!hasDigest || b.Metadata.Annotations[api.MarksAnnotation] == OtherMarks(template))
}

// Seal records on b which content of the template it was made from.
func Seal(b *api.Binding, template *object.Meta) {
	b.Metadata.Annotations[api.DigestAnnotation] = api.Versioned(template.GetDigest())
	delete(b.Metadata.Annotations, api.MarksAnnotation)
	if marks := OtherMarks(template); marks != "" {
		b.Metadata.Annotations[api.MarksAnnotation] = marks
	}
}

// OtherMarks covers the Karmada marks that users set, such as retain-replicas. They are no edit
// that activates a lazy policy, yet members must get them. It is "" where there are none.
func OtherMarks(template *object.Meta) string {
	marks := api.MarksOf(template).Clone()
	marks.SetClaim(api.Claim{})
	var text []byte
	for i, set := range []map[string]string{marks.Labels, marks.Annotations} {
		for _, key := range slices.Sorted(maps.Keys(set)) {
			if object.IsMark(key) && key != api.LazyAnnotation {
				text = fmt.Appendf(text, "%d%q%q", i, key, set[key])
			}
		}
	}
	if text == nil {
		return ""
	}
	sum := sha256.Sum256(text)
	return api.Versioned(hex.EncodeToString(sum[:8]))
}

// CheckFormat refuses marks that a newer Swell wrote.
func CheckFormat(annotations map[string]string) error {
	for _, key := range []string{api.DigestAnnotation, api.MarksAnnotation, api.LazyAnnotation} {
		format, _, found := strings.Cut(annotations[key], ":")
		if n, err := strconv.ParseUint(format, 10, 8); found && err == nil && n > api.MarkFormat {
			return fmt.Errorf("%s has format %d and this Swell reads up to %d: upgrade Swell", key, n, api.MarkFormat)
		}
	}
	return nil
}
