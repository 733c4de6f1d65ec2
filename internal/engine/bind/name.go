package bind

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/swell-io/swell/internal/model/object"
)

// Name returns the name for a template's new binding: Karmada's where that is valid and not taken,
// and otherwise one that ends in a hash of the template's group, kind and name.
func Name(template object.Key, taken func(name string) bool) string {
	name := PlainName(template)
	if len(validation.IsDNS1123Subdomain(name)) == 0 && !taken(name) {
		return name
	}
	sum := sha256.Sum256([]byte(template.Kind.String() + "/" + template.Name))
	hash := hex.EncodeToString(sum[:8])
	stem := notAlphanumeric.ReplaceAllString(name, "-")
	stem = strings.Trim(stem[:min(len(stem), validation.DNS1123SubdomainMaxLength-len(hash)-1)], "-")
	return strings.TrimPrefix(stem+"-"+hash, "-")
}

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)
