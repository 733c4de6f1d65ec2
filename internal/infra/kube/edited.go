package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// These requests serve objects that are edited faster than a decision about them can be carried out.

// GetEdited returns an object as it is now, and ErrStale unless that has the assumed UID.
func (c *Client) GetEdited(ctx context.Context, assumed *event.Assumption) ([]byte, *object.Meta, error) {
	raw, err := c.getWithUID(ctx, assumed)
	if err != nil {
		return nil, nil, err
	}
	meta, err := c.meta(ctx, assumed.GetRef(), raw)
	return raw, meta, err
}

func (c *Client) getWithUID(ctx context.Context, assumed *event.Assumption) ([]byte, error) {
	raw, err := c.Get(ctx, assumed.GetRef())
	switch title := api.Title(assumed.GetRef().Key()); {
	case err != nil && !errors.Is(err, ErrAbsent):
		return nil, fmt.Errorf("reading %s: %w", title, err)
	case err != nil || gjson.GetBytes(raw, "metadata.uid").Str != assumed.GetUid():
		return nil, fmt.Errorf("%s has %w", title, ErrStale)
	}
	return raw, nil
}

// GetVersion returns an object's JSON as it was assumed, even if it has been edited since. It returns ErrStale if the
// object has been deleted, or if the server no longer has that version. Servers keep about five minutes of history.
func (c *Client) GetVersion(ctx context.Context, assumed *event.Assumption) ([]byte, error) {
	raw, err := c.getWithUID(ctx, assumed)
	if err != nil || gjson.GetBytes(raw, "metadata.resourceVersion").Str == assumed.GetResourceVersion() {
		return raw, err
	}
	meta, err := c.meta(ctx, assumed.GetRef(), raw)
	if err != nil || assumed.Holds(meta) {
		return raw, err
	}
	raw, err = c.listVersion(ctx, assumed)
	if err != nil {
		return nil, fmt.Errorf("%s has %w, and its earlier version cannot be read: %w",
			api.Title(assumed.GetRef().Key()), ErrStale, err)
	}
	return raw, nil
}

// listVersion reads an object's past, which only a list can.
func (c *Client) listVersion(ctx context.Context, assumed *event.Assumption) ([]byte, error) {
	ref := assumed.GetRef()
	collection := ref.At(ref.GetNamespace(), "")
	r, err := c.request(ctx, http.MethodGet, collection, acceptObject)
	if err != nil {
		return nil, err
	}
	r = r.Param("fieldSelector", fields.OneTermEqualSelector(metav1.ObjectNameField, ref.GetName()).String()).
		Param("resourceVersion", assumed.GetResourceVersion()).
		Param("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	list, err := c.do(ctx, r, collection)
	if err != nil {
		return nil, err
	}
	item := gjson.GetBytes(list, "items.0")
	if item.Get("metadata.resourceVersion").Str != assumed.GetResourceVersion() ||
		item.Get("metadata.uid").Str != assumed.GetUid() {
		return nil, errors.New("the server gave another")
	}
	// The items of a built-in kind's list do not name their kind.
	raw, err := sjson.SetBytes([]byte(item.Raw), "apiVersion", ref.APIVersion())
	if err != nil {
		return nil, err
	}
	return sjson.SetBytes(raw, "kind", ref.GetKind())
}

// PatchTested applies a JSON patch to whatever version the object has. It returns ErrStale if a test in it fails.
func (c *Client) PatchTested(ctx context.Context, ref *object.Ref, patch []byte) error {
	_, err := c.write(ctx, http.MethodPatch, ref, string(types.JSONPatchType), patch)
	// A refusal by validation or by an admission policy names its causes, and a failed test does not.
	if failed, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsInvalid(err) {
		if details := failed.Status().Details; details == nil || len(details.Causes) == 0 {
			return fmt.Errorf("it has %w: %w", ErrStale, err)
		}
	}
	return err
}
