package kube

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// snapshotObjects is the field of a snapshot's Secret: a JSON list, compressed with gzip and encrypted with AES-GCM. So
// the rights to a namespace's Secrets neither show a ClusterOverridePolicy nor get any object written into a member.
const snapshotObjects = "objects.v1"

// StoreSnapshot creates a snapshot's Secret from the hub's objects, unless it exists.
func (c *Client) StoreSnapshot(ctx context.Context, s *event.SnapshotSecret, owners []metav1.OwnerReference) error {
	var objects [][]byte
	for _, assumed := range s.GetObjects() {
		raw, err := c.GetVersion(ctx, assumed)
		if err != nil {
			return err
		}
		// Each of these can be as large as all the rest, and no copy has them.
		for _, path := range []string{"status", "metadata.managedFields", "metadata.annotations." +
			gjson.Escape(corev1.LastAppliedConfigAnnotation)} {
			if raw, err = sjson.DeleteBytes(raw, path); err != nil {
				return err
			}
		}
		objects = append(objects, raw)
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := fmt.Fprintf(w, "[%s]", bytes.Join(objects, []byte(","))); errors.Join(err, w.Close()) != nil {
		return errors.New("its objects cannot be compressed")
	}
	aead, err := c.snapshotCipher(ctx, s.GetRef())
	if err != nil {
		return err
	}
	secret := corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.GetRef().GetNamespace(), Name: s.GetRef().GetName(), OwnerReferences: owners,
			Labels: map[string]string{api.SnapshotLabel: "1"},
		},
		Type: api.SnapshotLabel, Immutable: new(true),
		Data: map[string][]byte{snapshotObjects: aead.Seal(nil, nil, packed.Bytes(), nil)},
	}
	body, err := json.Marshal(secret)
	if err == nil {
		_, err = c.Create(ctx, s.GetRef(), body)
	}
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// ReadSnapshot returns the objects in a snapshot's Secret: the template, and then its override policies.
func (c *Client) ReadSnapshot(ctx context.Context, ref *object.Ref) ([]gjson.Result, error) {
	data, err := c.ReadSecret(ctx, ref.Key())
	if err != nil {
		return nil, err
	}
	aead, err := c.snapshotCipher(ctx, ref)
	if err != nil {
		return nil, err
	}
	packed, err := aead.Open(nil, nil, data[snapshotObjects], nil)
	if err != nil {
		return nil, fmt.Errorf("%s is missing, or is not the one that Swell wrote", api.Title(ref.Key()))
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(r)
	return gjson.ParseBytes(text).Array(), err
}

// DeleteSnapshot deletes a snapshot's Secret. It leaves any other of that name alone.
func (c *Client) DeleteSnapshot(ctx context.Context, ref *object.Ref) error {
	secret, err := c.getSecret(ctx, ref.Key())
	if err != nil || secret.Type != api.SnapshotLabel {
		return err
	}
	return c.Delete(ctx, ref, string(secret.UID), secret.ResourceVersion)
}

// snapshotCipher has a key of its own for each Secret, which is derived from the digest key.
func (c *Client) snapshotCipher(ctx context.Context, ref *object.Ref) (cipher.AEAD, error) {
	key, err := c.DigestKey(ctx)
	if err != nil {
		return nil, err
	}
	if key, err = hkdf.Key(sha256.New, key, nil, "snapshot "+ref.Key().Path(), sha256.Size); err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
