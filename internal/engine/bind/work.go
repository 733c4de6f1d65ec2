package bind

import (
	"hash/fnv"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/swell-io/swell/internal/model/object"
)

// PlainName is Karmada's name for a template's binding. It may be another template's too, or not valid.
func PlainName(template object.Key) string {
	return flatten(template.Name + "-" + template.Kind.Kind)
}

// WorkName is Karmada's name for a template's Works.
func WorkName(template object.Key) string {
	h := fnv.New32a()
	_, _ = h.Write([]byte(strings.TrimPrefix(template.Namespace+"-", "-") + PlainName(template)))
	return flatten(template.Name) + "-" + rand.SafeEncodeString(strconv.FormatUint(uint64(h.Sum32()), 10))
}

func flatten(name string) string { return strings.ToLower(strings.ReplaceAll(name, ":", ".")) }
