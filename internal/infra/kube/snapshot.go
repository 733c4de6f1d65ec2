package kube

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/sjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"encoding/json"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A snapshot's Secret has these fields. The first is a JSON list, compressed with gzip. The second is its HMAC under
// the digest key, so that the right to write Secrets is not the right to write any object into a member.
const (
	snapshotObjects = "objects.v1"
	snapshotMAC     = "mac.v1"
)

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
	mac, err := c.snapshotMAC(ctx, s.GetRef(), packed.Bytes())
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
		Data: map[string][]byte{snapshotObjects: packed.Bytes(), snapshotMAC: mac},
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
	mac, err := c.snapshotMAC(ctx, ref, data[snapshotObjects])
	if err != nil {
		return nil, err
	}
	if !hmac.Equal(mac, data[snapshotMAC]) {
		return nil, fmt.Errorf("%s is missing, or is not the one that Swell wrote", api.Title(ref.Key()))
	}
	r, err := gzip.NewReader(bytes.NewReader(data[snapshotObjects]))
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

func (c *Client) snapshotMAC(ctx context.Context, ref *object.Ref, packed []byte) ([]byte, error) {
	key, err := c.DigestKey(ctx)
	if err != nil {
		return nil, err
	}
	h := hmac.New(sha256.New, key)
	fmt.Fprintf(h, "snapshot %q %s", ref.Key().Path(), packed)
	return h.Sum(nil), nil
}
