package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// getSecret returns one without a resourceVersion if there is none.
func (c *Client) getSecret(ctx context.Context, key object.Key) (secret corev1.Secret, err error) {
	raw, err := c.Get(ctx, api.Secrets.At(key.Namespace, key.Name))
	if err == nil {
		err = json.Unmarshal(raw, &secret)
	}
	if err != nil && !errors.Is(err, ErrAbsent) {
		return secret, fmt.Errorf("reading %s: %w", api.Title(key), err)
	}
	return secret, nil
}

// ReadSecret returns a Secret's data; none if it does not exist.
func (c *Client) ReadSecret(ctx context.Context, key object.Key) (map[string][]byte, error) {
	secret, err := c.getSecret(ctx, key)
	return secret.Data, err
}

// EditSecret lets edit set fields of a Secret's data, and returns the result. It creates the Secret if need be, and
// writes only what has changed. If someone else writes in between, edit is called again.
func (c *Client) EditSecret(
	ctx context.Context, key object.Key, edit func(data map[string][]byte) error,
) (data map[string][]byte, err error) {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(retry.DefaultRetry, raced, func() error {
		old, err := c.getSecret(ctx, key)
		if err != nil {
			return err
		}
		data = map[string][]byte{}
		maps.Copy(data, old.Data)
		if err := edit(data); err != nil || maps.EqualFunc(data, old.Data, bytes.Equal) {
			return err
		}
		return c.writeSecret(ctx, key, old.ResourceVersion, data)
	})
	return data, err
}

func (c *Client) writeSecret(ctx context.Context, key object.Key, over string, data map[string][]byte) error {
	for name, value := range data {
		data[name] = append([]byte{}, value...) // In a patch, null would remove the field.
	}
	body, err := json.Marshal(corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Name: key.Name}, Data: data,
	})
	switch ref := api.Secrets.At(key.Namespace, key.Name); {
	case err != nil:
	case over == "":
		_, err = c.Create(ctx, ref, body)
	default:
		_, err = c.Patch(ctx, ref, over, body)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", api.Title(key), err)
	}
	return nil
}
