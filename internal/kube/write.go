package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/object"
)

// Written is the state of an object after a write.
type Written struct {
	ResourceVersion string
	// Gone says that the write removed the last finalizer.
	Gone bool
}

// Create makes the object that ref names, unless it exists.
func (c *Client) Create(ctx context.Context, ref *object.Ref, body []byte) (Written, error) {
	return c.write(ctx, http.MethodPost, ref.At(ref.GetNamespace(), ""), acceptObject, body)
}

// Patch applies a JSON merge patch if the object still has that resourceVersion.
func (c *Client) Patch(ctx context.Context, ref *object.Ref, resourceVersion string, patch []byte) (Written, error) {
	patch, err := sjson.SetBytes(patch, "metadata.resourceVersion", resourceVersion)
	if err != nil {
		return Written{}, err
	}
	return c.write(ctx, http.MethodPatch, ref, string(types.MergePatchType), patch)
}

// SetStatus replaces the whole status, through its subresource, if the object still has that resourceVersion.
func (c *Client) SetStatus(ctx context.Context, ref *object.Ref, resourceVersion string, status []byte) (Written, error) {
	version, err := json.Marshal(resourceVersion)
	if err != nil {
		return Written{}, err
	}
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%s},{"op":"add","path":"/status","value":%s}]`, version, status)
	return c.write(ctx, http.MethodPatch, ref, string(types.JSONPatchType), patch, "status")
}

func (c *Client) write(ctx context.Context, verb string, ref *object.Ref, contentType string, body []byte, subresource ...string) (Written, error) {
	r, err := c.request(ctx, verb, ref, acceptMetadata, subresource...)
	if err != nil {
		return Written{}, err
	}
	// Looking for unknown fields, only to warn of them, costs the server a second decoding.
	r = r.Param("fieldManager", api.FieldManager).Param("fieldValidation", metav1.FieldValidationIgnore)
	reply, err := c.do(ctx, r.SetHeader("Content-Type", contentType).Body(body), ref)
	meta := gjson.GetBytes(reply, "metadata")
	return Written{
		ResourceVersion: meta.Get("resourceVersion").Str,
		Gone:            meta.Get("deletionTimestamp").Str != "" && meta.Get("finalizers.#").Int() == 0,
	}, err
}

// Delete removes the object if it still has that UID and resourceVersion.
func (c *Client) Delete(ctx context.Context, ref *object.Ref, uid, resourceVersion string) error {
	r, err := c.request(ctx, http.MethodDelete, ref, acceptMetadata)
	if err != nil {
		return err
	}
	options, err := json.Marshal(metav1.DeleteOptions{
		TypeMeta:          metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		Preconditions:     &metav1.Preconditions{UID: new(types.UID(uid)), ResourceVersion: &resourceVersion},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err == nil {
		_, err = c.do(ctx, r.SetHeader("Content-Type", acceptObject).Body(options), ref)
	}
	return err
}
