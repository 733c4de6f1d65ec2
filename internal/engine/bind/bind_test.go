package bind_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

func role(name string) object.Key {
	return object.Key{Kind: object.Kind{Group: "rbac.authorization.k8s.io", Kind: "Role"}, Name: name}
}

func free(string) bool { return false }

func TestNameIsKarmadasWhereValid(t *testing.T) {
	if got, want := bind.Name(role("system:Viewer"), free), "system.viewer-role"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAwkwardNamesGetValidOnesOfTheirOwn(t *testing.T) {
	long, given := strings.Repeat("a", 252), map[string]bool{}
	for _, name := range []string{"a_b", "a b", "a::b", "_", "ä", long + "x", long + "y", strings.Repeat("a.", 126) + "a"} {
		got := bind.Name(role(name), free)
		if faults := validation.IsDNS1123Subdomain(got); len(faults) > 0 || given[got] {
			t.Errorf("%q gets %q, which is given twice or invalid: %v", name, got, faults)
		}
		given[got] = true
	}
}

func newBinding() *api.Binding {
	b := bind.New(&object.Ref{Namespace: "shop", Name: "web-deployment"})
	b.Meta, b.Spec.Resource.ResourceVersion = &object.Meta{}, "7"
	return b
}

func TestCurrencyGoesByDigestWhereThereIsOne(t *testing.T) {
	karmadas, stamped := newBinding(), newBinding()
	bind.StampDigest(stamped, &object.Meta{Digest: "a"})
	for _, c := range []struct {
		binding         *api.Binding
		digest, version string
		want            bind.Freshness
	}{
		{stamped, "a", "8", bind.Current}, {stamped, "b", "7", bind.Outdated},
		{karmadas, "a", "7", bind.Current}, {karmadas, "a", "8", bind.Unverified},
	} {
		if got := bind.FreshnessOf(c.binding, &object.Meta{Digest: c.digest, ResourceVersion: c.version}); got != c.want {
			t.Errorf("%v against digest %s at %s is %d, want %d", c.binding.Metadata.Annotations, c.digest, c.version, got, c.want)
		}
	}
}

func TestAUsersMarkBreaksTheSealAndAClaimDoesNot(t *testing.T) {
	b := newBinding()
	bind.StampDigest(b, &object.Meta{Digest: "a"})
	for label, want := range map[string]bool{api.Scopes[0].PolicyIDLabel: true, "resourcetemplate.karmada.io/retain-replicas": false} {
		if got := bind.Stamped(b, &object.Meta{Digest: "a", Labels: map[string]string{label: "true"}}); got != want {
			t.Errorf("with %s, stamped is %t", label, got)
		}
	}
}

func TestOnlyNewerMarksAreRefused(t *testing.T) {
	for mark, refused := range map[string]bool{"1:abc": false, "garbled": false, "x:y": false, "2:abc": true} {
		if err := bind.CheckFormat(map[string]string{api.DigestAnnotation: mark}); (err != nil) != refused {
			t.Errorf("%s gives %v", mark, err)
		}
	}
}
