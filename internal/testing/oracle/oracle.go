// Package oracle says which policy should claim each template, what its binding should contain, how many pods fit in a
// member, and when replicas may move.
// Tests compare the real matcher's results with it. It is slow and simple on purpose: it has no index, scans every
// object for every question, and shares no code with the core except the digest, which is a stored format.
//
// It knows nothing of discovery or interpreters. So give it only templates of kinds that are watched,
// each in the version that selectors name, with every policy, override policy, rule, Cluster and binding.
// It expects interpreters and priority classes not to fail.
package oracle

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// An Object is any object of the hub.
type Object = unstructured.Unstructured

// A Verdict is the expected state of one template. It depends on the present claim, since claims are sticky.
type Verdict struct {
	Template *Object
	// Holder is the policy that should claim it; nil if none should.
	Holder *Object
	// Skipped says that no policy may claim it anew. An existing claim stays, but does not shape its binding.
	Skipped bool
	// RequiredBy is the bindings that need it, in order of name.
	RequiredBy []*Object
}

// Expect returns a verdict for each template among all of a hub's objects.
func Expect(objects []*Object, settings *event.Settings) []Verdict {
	return newHub(objects, settings).verdicts()
}

type hub struct {
	settings                                                  *event.Settings
	policies, overrides, bindings, rules, clusters, templates []*Object
}

func newHub(objects []*Object, settings *event.Settings) *hub {
	h := &hub{settings: settings}
	byTitle := func(a, b *Object) int { return strings.Compare(title(a), title(b)) }
	for _, o := range slices.SortedFunc(slices.Values(objects), byTitle) {
		switch group := o.GroupVersionKind().Group; {
		case group == "policy.karmada.io" && strings.HasSuffix(o.GetKind(), "PropagationPolicy"):
			h.policies = append(h.policies, o)
		case group == "policy.karmada.io":
			h.overrides = append(h.overrides, o)
		case group == "work.karmada.io":
			h.bindings = append(h.bindings, o)
		case group == "config.karmada.io":
			h.rules = append(h.rules, o)
		case group == "cluster.karmada.io":
			h.clusters = append(h.clusters, o)
		default:
			h.templates = append(h.templates, o)
		}
	}
	return h
}

func (h *hub) verdicts() []Verdict {
	all := make([]Verdict, len(h.templates))
	for i, t := range h.templates {
		all[i] = Verdict{Template: t, Holder: h.holder(t), Skipped: h.skipped(t), RequiredBy: h.requirers(t)}
	}
	return all
}

func title(o *Object) string {
	if o == nil {
		return "nothing"
	}
	return o.GroupVersionKind().GroupKind().String() + " " + strings.TrimPrefix(o.GetNamespace()+"/"+o.GetName(), "/")
}

func deleting(o *Object) bool { return o.GetDeletionTimestamp() != nil }

// field returns what is at a path; the zero value if nothing of that type is.
func field[T any](o *Object, path ...string) (value T) {
	found, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	if typed, ok := found.(T); ok {
		return typed
	}
	_ = json.Unmarshal([]byte(text(found)), &value)
	return value
}

// text gives JSON with sorted keys, for comparing and for showing.
func text[T any](v T) string {
	raw, _ := json.Marshal(v) // It was decoded from JSON.
	return string(raw)
}

// digest returns the hash of a template's content as Swell's annotations hold it. It is "" for a Secret, whose hash
// needs a key that the oracle does not have.
func digest(t *Object) string {
	ref := &object.Ref{Group: t.GroupVersionKind().Group, Kind: t.GetKind()}
	meta, _, err := object.Read(ref, []byte(text(t.Object)), nil)
	if err != nil {
		return ""
	}
	return "1:" + meta.GetDigest()
}
