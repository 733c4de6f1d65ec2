package depend_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/swell-io/swell/internal/engine/depend"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/model/api"
)

func declaring(declaration string) *api.Binding {
	b := &api.Binding{Metadata: api.BindingMetadata{Namespace: "shop", Marks: api.Marks{}.Clone()}, Spec: api.Fields{PropagateDeps: true}}
	b.Metadata.Annotations[api.DependenciesAnnotation] = declaration
	return b
}

func TestDeclareRewritesOnlyADifferentSet(t *testing.T) {
	const a, b = `{"apiVersion":"v1","kind":"Secret","name":"a"}`, `{"apiVersion":"v1","kind":"Secret","name":"b"}`
	const sorted, reversed = "[" + a + "," + b + "]", "[" + b + "," + a + "]"
	for seen, want := range map[string]string{reversed: reversed, "[" + a + "]": sorted, "garbled": sorted, "": sorted} {
		binding := declaring(seen)
		err := depend.Declare(binding, []api.Dependency{{APIVersion: "v1", Kind: "Secret", Name: "b"}, {APIVersion: "v1", Kind: "Secret", Name: "a"}})
		if got := binding.Metadata.Annotations[api.DependenciesAnnotation]; err != nil || got != want {
			t.Errorf("%s becomes %s, %v; want %s", seen, got, err, want)
		}
	}
}

func TestTermsAreTemplatesOfTheSameNamespace(t *testing.T) {
	terms := depend.Terms(declaring(`[
		{"apiVersion":"v1","kind":"Secret","namespace":"blog","name":"foreign"},
		{"apiVersion":"v1","kind":"Secret"},
		{"apiVersion":"policy.karmada.io/v1alpha1","kind":"PropagationPolicy","name":"p"},
		{"apiVersion":"v1","kind":"Secret","name":"own"}]`))
	if len(terms) != 1 || terms[0].Namespace != "shop" || terms[0].Name != "own" {
		t.Errorf("got %v, want only shop/own", terms)
	}
}

func TestAnyWorkloadCanAskToOverwriteOrPreserveUnlessAPolicyPlaced(t *testing.T) {
	needs := []*index.Need{{Binding: "a", Overwrite: true}, {Binding: "b", Preserve: true}, {Binding: "c"}}
	attached, placed := declaring(""), declaring("")
	placed.Spec.Placement, placed.Spec.ConflictResolution = []byte("{}"), api.ConflictAbort
	depend.Attach(attached, needs, depend.Keep{})
	depend.Attach(placed, needs, depend.Keep{})
	if spec := attached.Spec; spec.ConflictResolution != api.ConflictOverwrite || spec.Preserve == nil || !*spec.Preserve {
		t.Errorf("a mere dependency has %+v", spec)
	}
	if spec := placed.Spec; spec.ConflictResolution != api.ConflictAbort || spec.Preserve != nil || len(spec.RequiredBy) != len(needs) {
		t.Errorf("a placed dependency has %+v", spec)
	}
}

func TestAttachKeepsKarmadasOrder(t *testing.T) {
	b := declaring("")
	b.Spec.RequiredBy = []api.Requirer{{Namespace: "shop", Name: "b"}, {Namespace: "shop", Name: "a"}}
	if depend.Attach(b, []*index.Need{{Binding: "a"}, {Binding: "b"}}, depend.Keep{}); b.Spec.RequiredBy[0].Name != "b" {
		t.Errorf("the same workloads were put in another order: %v", b.Spec.RequiredBy)
	}
}

func TestAttachKeepsAnIDThatTheWorkloadHasLost(t *testing.T) {
	b := declaring("")
	for _, step := range []struct{ id, want string }{{"one", "one"}, {"", "one"}, {"two", "two"}} {
		depend.Attach(b, []*index.Need{{Binding: "a", BindingId: step.id}}, depend.Keep{})
		if got := slices.Collect(maps.Values(b.Metadata.Labels)); !slices.Equal(got, []string{step.want}) {
			t.Errorf("with the ID %q, the labels have the values %q; want %q", step.id, got, step.want)
		}
	}
}
