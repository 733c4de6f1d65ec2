package object

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

var overridePolicies = []Kind{
	{Group: "policy.karmada.io", Kind: "OverridePolicy"}, {Group: "policy.karmada.io", Kind: "ClusterOverridePolicy"},
}

// overridesSecrets reports whether an object is an override policy whose values may end up in a Secret.
func overridesSecrets(kind Kind, content members) bool {
	return slices.Contains(overridePolicies, kind) && MayTargetSecret(content["spec"])
}

// MayTargetSecret reports whether an override policy with this spec may reach a Secret, so that the log lacks its
// overriders.
func MayTargetSecret(spec []byte) bool {
	selectors := gjson.GetBytes(spec, "resourceSelectors").Array()
	return len(selectors) == 0 || slices.ContainsFunc(selectors, func(s gjson.Result) bool {
		// A wildcard may, unless it keeps to a named group. Exclusions do not count, since an edit can remove them.
		kind, apiVersion := s.Get("kind").Str, s.Get("apiVersion").Str
		group, _, grouped := strings.Cut(apiVersion, "/")
		return kind == Secret.Kind || kind == "*" && (!grouped || group == "" || group == "*")
	})
}

// dropOverriders reduces such a policy's spec to its template and cluster selectors.
func dropOverriders(content members) (err error) {
	type rule struct {
		TargetCluster jsontext.Value `json:"targetCluster,omitzero"`
	}
	var spec struct {
		ResourceSelectors []members      `json:"resourceSelectors,omitempty"`
		ExcludedResources []members      `json:"excludedResources,omitempty"`
		OverrideRules     []rule         `json:"overrideRules,omitempty"`
		TargetCluster     jsontext.Value `json:"targetCluster,omitzero"`
	}
	if content["spec"] != nil {
		err = json.Unmarshal(content["spec"], &spec, lenient)
		if err == nil {
			content["spec"], err = canonical(spec)
		}
	}
	return err
}
