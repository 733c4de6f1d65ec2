package object

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
)

var overridePolicies = []Kind{{Group: "policy.karmada.io", Kind: "OverridePolicy"}, {Group: "policy.karmada.io", Kind: "ClusterOverridePolicy"}}

// overridesSecrets reports whether an object is an override policy whose values may end up in a Secret.
func overridesSecrets(kind Kind, content members) bool {
	if !slices.Contains(overridePolicies, kind) {
		return false
	}
	selectors := gjson.GetBytes(content["spec"], "resourceSelectors").Array()
	return len(selectors) == 0 || slices.ContainsFunc(selectors, func(s gjson.Result) bool { return s.Get("kind").Str == Secret.Kind })
}

// dropOverriders leaves of such a policy's spec only what it selects.
func dropOverriders(content members) (err error) {
	var spec struct {
		ResourceSelectors []members `json:"resourceSelectors,omitempty"`
	}
	if content["spec"] != nil {
		if err = json.Unmarshal(content["spec"], &spec, lenient); err == nil {
			content["spec"], err = canonical(spec)
		}
	}
	return err
}
