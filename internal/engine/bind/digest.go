package bind

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// Freshness says whether a binding was made from its template's current content.
type Freshness int

// A binding without a digest was made by Karmada.
const (
	// Outdated was made from other content.
	Outdated Freshness = iota
	// Unverified has no digest and names another resourceVersion, perhaps only for a change of status.
	Unverified
	// Current was made from this content.
	Current
)

// FreshnessOf compares digests. It compares resourceVersions only for a binding without a digest.
func FreshnessOf(b *api.Binding, template *object.Meta) Freshness {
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

// Stamped reports whether StampDigest is needless: b is current, and so are its marks if it has a digest.
func Stamped(b *api.Binding, template *object.Meta) bool {
	_, hasDigest := b.Metadata.Annotations[api.DigestAnnotation]
	return FreshnessOf(b, template) == Current &&
		(!hasDigest || b.Metadata.Annotations[api.MarksAnnotation] == OtherMarks(template))
}

// StampDigest records on b which content of the template it was made from.
func StampDigest(b *api.Binding, template *object.Meta) {
	b.Metadata.Annotations[api.DigestAnnotation] = api.Versioned(template.GetDigest())
	delete(b.Metadata.Annotations, api.MarksAnnotation)
	if marks := OtherMarks(template); marks != "" {
		b.Metadata.Annotations[api.MarksAnnotation] = marks
	}
}

// OtherMarks hashes the Karmada marks that users set, such as retain-replicas; it is "" if there are none. Changing
// one does not activate a lazy policy, so they are not in the digest, yet members must get the change.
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
