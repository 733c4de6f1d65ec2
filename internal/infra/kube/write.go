package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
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

// Validate returns the error with which Create would fail if the name were free. It stores nothing.
func (c *Client) Validate(ctx context.Context, ref *object.Ref, body []byte) error {
	r, err := c.request(ctx, http.MethodPost, ref.At(ref.GetNamespace(), ""), acceptMetadata)
	if err != nil {
		return err
	}
	r.Param("dryRun", metav1.DryRunAll).Param("fieldValidation", metav1.FieldValidationIgnore)
	// The server looks for an object of that name last, after admission and validation.
	_, err = c.do(ctx, r.SetHeader("Content-Type", acceptObject).Body(body), ref)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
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
func (c *Client) SetStatus(
	ctx context.Context, ref *object.Ref, resourceVersion string, status []byte,
) (Written, error) {
	version, err := json.Marshal(resourceVersion)
	if err != nil {
		return Written{}, err
	}
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%s},`+
		`{"op":"add","path":"/status","value":%s}]`, version, status)
	return c.write(ctx, http.MethodPatch, ref, string(types.JSONPatchType), patch, "status")
}

func (c *Client) write(
	ctx context.Context, verb string, ref *object.Ref, contentType string, body []byte, subresource ...string,
) (Written, error) {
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
	return c.delete(ctx, ref, uid, resourceVersion, metav1.DeletePropagationBackground)
}

// DeleteOrphaning is Delete, but leaves the objects that it owns, like `kubectl delete --cascade=orphan`.
func (c *Client) DeleteOrphaning(ctx context.Context, ref *object.Ref, uid, resourceVersion string) error {
	return c.delete(ctx, ref, uid, resourceVersion, metav1.DeletePropagationOrphan)
}

func (c *Client) delete(
	ctx context.Context, ref *object.Ref, uid, resourceVersion string, policy metav1.DeletionPropagation,
) error {
	r, err := c.request(ctx, http.MethodDelete, ref, acceptMetadata)
	if err != nil {
		return err
	}
	options, err := json.Marshal(metav1.DeleteOptions{
		TypeMeta:          metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		Preconditions:     &metav1.Preconditions{UID: new(types.UID(uid)), ResourceVersion: &resourceVersion},
		PropagationPolicy: &policy,
	})
	if err == nil {
		_, err = c.do(ctx, r.SetHeader("Content-Type", acceptObject).Body(options), ref)
	}
	return err
}
