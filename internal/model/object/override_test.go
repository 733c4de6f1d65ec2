package object_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/object"
)

func TestAWildcardOverrideThatMayReachASecretLosesItsValues(t *testing.T) {
	for apiVersion, reaches := range map[string]bool{
		"*": true, "*/*": true, "*/v1": true, "v1": true, "/*": true, "": true, "apps/*": false, "apps/v1": false,
	} {
		for _, kind := range []string{"OverridePolicy", "ClusterOverridePolicy"} {
			raw := fmt.Appendf(nil, `{"metadata":{"name":"o","annotations":{"copy":"hunter2"}},"spec":{
				"resourceSelectors":[{"apiVersion":"v1","kind":"Service"},{"apiVersion":%q,"kind":"*"}],
				"excludedResources":[{"name":"spared"}],
				"overrideRules":[{"overriders":{"plaintext":[{"path":"/stringData/a","value":"hunter2"}]}}]}}`, apiVersion)
			_, body, err := object.Read(&object.Ref{Group: "policy.karmada.io", Version: "v1alpha1", Kind: kind}, raw, nil)
			if err != nil || strings.Contains(string(body), "hunter2") == reaches || !strings.Contains(string(body), "spared") {
				t.Errorf("with apiVersion %q it is logged as %s: %v", apiVersion, body, err)
			}
		}
	}
}
