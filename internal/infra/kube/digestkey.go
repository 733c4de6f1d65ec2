package kube

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// keyField carries the format's version.
const keyField = "key.v1"

// DigestKey returns the HMAC key for Secrets' digests, and creates it if the hub has none. It is stored in a Secret at
// the hub, so that it survives the loss of Swell's state and only those who may read Secrets can read it.
func (c *Client) DigestKey(ctx context.Context) ([]byte, error) {
	ref := api.Secrets.At(api.DigestKey.Namespace, api.DigestKey.Name)
	raw, err := c.Get(ctx, ref)
	if errors.Is(err, ErrAbsent) {
		err = c.createKey(ctx, ref)
		if err == nil || apierrors.IsAlreadyExists(err) {
			raw, err = c.Get(ctx, ref)
		}
	}
	var secret corev1.Secret
	if err == nil {
		err = json.Unmarshal(raw, &secret)
	}
	if err == nil && len(secret.Data[keyField]) < 16 {
		err = fmt.Errorf("it has no %s of 16 bytes or more: delete it to get a new one", keyField)
	}
	if err != nil {
		return nil, fmt.Errorf("getting the digest key from %s: %w", api.Title(api.DigestKey), err)
	}
	return secret.Data[keyField], nil
}

func (c *Client) createKey(ctx context.Context, ref *object.Ref) error {
	body, err := json.Marshal(corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.GetNamespace(), Name: ref.GetName()},
		Immutable:  new(true), Data: map[string][]byte{keyField: []byte(rand.Text())},
	})
	if err == nil {
		_, err = c.Create(ctx, ref, body)
	}
	return err
}
