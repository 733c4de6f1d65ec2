// Package object names Kubernetes objects and turns them into what Swell logs:
// metadata, digests and a redacted body.
package object

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Kind is a group and kind. The version is no part of an object's identity.
type Kind = schema.GroupKind

// A Key names one object. Namespace is empty for a cluster-scoped one.
type Key struct {
	Kind      Kind
	Namespace string
	Name      string
}

// String gives the key as "Deployment.apps shop/web".
func (k Key) String() string { return k.Kind.String() + " " + k.Path() }

// Path gives the key without its kind, as "shop/web".
func (k Key) Path() string {
	if k.Namespace == "" {
		return k.Name
	}
	return k.Namespace + "/" + k.Name
}

// Compare orders keys by kind, namespace and name.
func (k Key) Compare(other Key) int {
	return cmp.Or(
		cmp.Compare(k.Kind.Group, other.Kind.Group),
		cmp.Compare(k.Kind.Kind, other.Kind.Kind),
		cmp.Compare(k.Namespace, other.Namespace),
		cmp.Compare(k.Name, other.Name),
	)
}

// GroupKind returns the kind that r refers to.
func (r *Ref) GroupKind() Kind { return Kind{Group: r.GetGroup(), Kind: r.GetKind()} }

// GVK returns the kind that r refers to, with its version.
func (r *Ref) GVK() schema.GroupVersionKind { return r.GroupKind().WithVersion(r.GetVersion()) }

// APIVersion returns the group and version as a manifest writes them.
func (r *Ref) APIVersion() string { return r.GVK().GroupVersion().String() }

// Key returns the key that r refers to.
func (r *Ref) Key() Key { return Key{r.GroupKind(), r.GetNamespace(), r.GetName()} }

// At refers to another object of r's kind.
func (r *Ref) At(namespace, name string) *Ref {
	return &Ref{
		Group: r.GetGroup(), Version: r.GetVersion(), Kind: r.GetKind(), Resource: r.GetResource(),
		Namespace: namespace, Name: name,
	}
}

// Key returns the object's key.
func (m *Meta) Key() Key { return m.GetRef().Key() }
