package skip

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestSkippedAPIs(t *testing.T) {
	kinds := []schema.GroupVersionKind{
		{Version: "v1", Kind: "Pod"}, {Version: "v1", Kind: "Secret"},
		{Group: "apps", Version: "v1", Kind: "Deployment"}, {Group: "apps", Version: "v1", Kind: "DaemonSet"},
		{Group: "v1.example.com", Version: "v2", Kind: "Widget"},
	}
	for text, want := range map[string]string{
		"":                             "",
		"apps":                         "Deployment DaemonSet",
		"apps/v1":                      "Deployment DaemonSet",
		"apps/v1beta1":                 "",
		"apps/v1/DaemonSet":            "DaemonSet",
		"apps/v1/Deployment,DaemonSet": "Deployment DaemonSet",
		"v1/Pod,Secret":                "Pod Secret",
		"v1/Pod,v1/Secret":             "Pod Secret",
		"v1/Pod ; apps/v1/DaemonSet ;": "Pod DaemonSet",
		"v1.example.com/v2":            "Widget",
	} {
		skipped, err := Parse(text)
		var got []string
		for _, kind := range kinds {
			if skipped.Skips(kind) {
				got = append(got, kind.Kind)
			}
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q skips %v (%v), want [%s]", text, got, err, want)
		}
	}
}

func TestSlipsInSkippedAPIsAreNamed(t *testing.T) {
	for _, entry := range []string{"v1", "Deployment", "apps,batch", "apps/Deployment", "apps/", "/v1/Pod", "apps/v1/", "v1/Pod,", "a/v1/B/c", "v1/Pod/log"} {
		if _, err := Parse("batch;" + entry); err == nil || !strings.HasPrefix(err.Error(), `"`+entry+`" is not`) {
			t.Errorf("%q: got %v", entry, err)
		}
	}
}

func TestAlwaysSkipped(t *testing.T) {
	for _, kind := range []schema.GroupVersionKind{
		{Version: "v1", Kind: "Event"}, {Group: "events.k8s.io", Version: "v1", Kind: "Event"},
		{Group: "coordination.k8s.io", Version: "v1", Kind: "Lease"}, {Group: "work.karmada.io", Version: "v1alpha1", Kind: "Work"},
	} {
		if !APIs(nil).Skips(kind) {
			t.Errorf("%v is not skipped", kind)
		}
	}
}
