package interpret

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/resource"
)

var (
	strict = json.JoinOptions(jsontext.AllowDuplicateNames(true),
		json.WithUnmarshalers(json.UnmarshalFunc(unmarshalQuantity)))
	// Karmada takes the field names in a rule's or a webhook's answer in any case.
	lenient = json.JoinOptions(strict, json.MatchCaseInsensitiveNames(true))
)

// decode writes its own error messages, since the library's wording varies between processes.
func decode[T any](doc []byte, into *T, options json.Options) error {
	err := json.Unmarshal(doc, into, options)
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	path := cmp.Or(string(mismatch.JSONPointer), "the value")
	if errors.Is(err, errQuantity) {
		return fmt.Errorf("%s: %w", path, mismatch.Err)
	}
	want := "a whole number in range"
	switch mismatch.GoType.Kind() {
	case reflect.Struct, reflect.Map:
		want = "a map"
	case reflect.Slice:
		want = "a list"
	case reflect.String:
		want = "a string"
	default:
	}
	return fmt.Errorf("%s must be %s", path, want)
}

var (
	errQuantity = errors.New("is not a quantity")
	// Arithmetic on a quantity such as 1e999999999 would take gigabytes and hours.
	hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9]\d\d`)
)

const maxQuantitySize = 64

func parseQuantity(s string) (resource.Quantity, error) {
	if len(s) <= maxQuantitySize && !hugeExponent.MatchString(s) {
		if q, err := resource.ParseQuantity(s); err == nil {
			return q, nil
		}
	}
	return resource.Quantity{}, fmt.Errorf("%.*q %w", maxQuantitySize, s, errQuantity)
}

// unmarshalQuantity takes a string or a number.
func unmarshalQuantity(raw []byte, q *resource.Quantity) (err error) {
	if string(raw) != "null" {
		*q, err = parseQuantity(strings.TrimSpace(strings.Trim(string(raw), `"`)))
	}
	return err
}
