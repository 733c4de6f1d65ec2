package kube

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/sjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// ApplyOptions hold the preconditions of a write. If they are not met, the server answers 409 Conflict.
type ApplyOptions struct {
	// UID and ResourceVersion are those that the object must have. Both are empty if it must not exist yet.
	UID, ResourceVersion string
	// DryRun stores nothing.
	DryRun bool
}

// Apply makes a server-side apply that takes its fields from any other manager, and returns the object.
func (c *Client) Apply(ctx context.Context, ref *object.Ref, body []byte, o ApplyOptions) ([]byte, error) {
	if o.UID == "" {
		// This makes the apply create-only: a creation ignores the resourceVersion, and an update conflicts, because
		// no object has the resourceVersion of an empty etcd.
		o.ResourceVersion = "1"
	}
	body, err := o.require(body)
	if err != nil {
		return nil, err
	}
	r, err := c.request(ctx, http.MethodPatch, ref, acceptObject)
	if err != nil {
		return nil, err
	}
	r.Param("fieldManager", api.FieldManager).Param("force", "true")
	r.Param("fieldValidation", metav1.FieldValidationIgnore)
	if o.DryRun {
		r.Param("dryRun", metav1.DryRunAll)
	}
	return c.do(ctx, r.SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).Body(asYAML(body)), ref)
}

// Put creates or updates a whole object, under the same preconditions as Apply, and returns it.
// Like Apply, it refuses a field that the server does not know.
func (c *Client) Put(ctx context.Context, ref *object.Ref, body []byte, o ApplyOptions) ([]byte, error) {
	verb, target := http.MethodPost, ref.At(ref.GetNamespace(), "")
	var err error
	if o.UID != "" {
		verb, target = http.MethodPut, ref
		if body, err = o.require(body); err != nil {
			return nil, err
		}
	}
	r, err := c.request(ctx, verb, target, acceptObject)
	if err != nil {
		return nil, err
	}
	r.Param("fieldManager", api.FieldManager).Param("fieldValidation", metav1.FieldValidationStrict)
	if o.DryRun {
		r.Param("dryRun", metav1.DryRunAll)
	}
	answer, err := c.do(ctx, r.SetHeader("Content-Type", acceptObject).Body(body), ref)
	if apierrors.IsAlreadyExists(err) {
		return nil, apierrors.NewConflict(schema.GroupResource{Resource: ref.GetResource()}, ref.GetName(), err)
	}
	return answer, err
}

// PatchJSON applies a JSON patch, whose tests are its only preconditions, and returns the object.
func (c *Client) PatchJSON(ctx context.Context, ref *object.Ref, patch []byte) ([]byte, error) {
	r, err := c.request(ctx, http.MethodPatch, ref, acceptObject)
	if err != nil {
		return nil, err
	}
	r.Param("fieldManager", api.FieldManager).Param("fieldValidation", metav1.FieldValidationIgnore)
	return c.do(ctx, r.SetHeader("Content-Type", string(types.JSONPatchType)).Body(patch), ref)
}

// require writes the preconditions into an object.
func (o ApplyOptions) require(body []byte) ([]byte, error) {
	body, err := sjson.SetBytes(body, "metadata.resourceVersion", o.ResourceVersion)
	if err != nil || o.UID == "" {
		return body, err
	}
	return sjson.SetBytes(body, "metadata.uid", o.UID)
}

// notYAML matches the characters that JSON allows unescaped, but that the server's YAML parser refuses or reads as a
// line break.
var notYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]`)

func asYAML(json []byte) []byte {
	if !slices.ContainsFunc(json, func(b byte) bool { return b >= 0x7f }) {
		return json
	}
	return notYAML.ReplaceAllFunc(json, func(char []byte) []byte {
		r, _ := utf8.DecodeRune(char)
		return fmt.Appendf(nil, `\u%04x`, r)
	})
}
