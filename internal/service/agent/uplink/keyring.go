package uplink

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/tunnel"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// The fields of the agent's Secret. Their names carry the format's version.
const keyField, previousField, createdField = "key.v1", "previous.v1", "created.v1"

// servingField names the agent that the hub has last welcomed, among those that share the Secret.
const servingField = "serving.v1"

// A keyring keeps the agent's key in a Secret of its member.
//
// A new key is stored before the hub hears of it, together with the one that it replaces. So whichever of the two the
// hub knows, after a crash or a restore, the agent can still prove who it is.
type keyring struct {
	member *kube.Client
	secret object.Key
	token  string

	own, previous *tunnel.Key
	created       time.Time
	retryAt       time.Time
	// fresh says that this process has made the key, and that the hub has yet to hear of it.
	fresh bool
}

// candidates returns the keys to try, the likeliest first.
func (k *keyring) candidates() []*tunnel.Key {
	token, _ := tunnel.ParseKey(k.token) // The join file was checked.
	keys := []*tunnel.Key{k.own, k.previous, token}
	if k.fresh {
		keys = keys[1:]
		k.fresh = false // If the hub's answer is lost, it may know the key all the same.
	}
	return slices.DeleteFunc(keys, func(key *tunnel.Key) bool { return key == nil })
}

// load makes a key if the Secret has none.
func (k *keyring) load(ctx context.Context) error {
	return k.edit(ctx, func(data map[string][]byte) bool { return len(data) == 0 })
}

// rotate replaces the key, unless someone else just has. If that fails, it is tried again in a minute.
func (k *keyring) rotate(ctx context.Context) error {
	err := k.edit(ctx, func(data map[string][]byte) bool {
		return len(data) == 0 || string(data[keyField]) == k.own.Seed
	})
	if err != nil {
		k.retryAt = time.Now().Add(time.Minute)
	}
	return err
}

// noteServing writes only if another agent is named.
func (k *keyring) noteServing(ctx context.Context, instance string) error {
	_, err := k.member.EditSecret(ctx, k.secret, func(data map[string][]byte) error {
		if len(data) > 0 { // An empty Secret has to stay so, to get a new key.
			data[servingField] = []byte(instance)
		}
		return nil
	})
	return err
}

// isServing is safe for concurrent use.
func (k *keyring) isServing(ctx context.Context, instance string) bool {
	data, err := k.member.ReadSecret(ctx, k.secret)
	return err == nil && string(data[servingField]) == instance
}

// due returns when the key is to be replaced.
func (k *keyring) due(lifetime time.Duration) time.Time {
	if end := k.created.Add(lifetime); end.After(k.retryAt) {
		return end
	}
	return k.retryAt
}

func (k *keyring) edit(ctx context.Context, needsKey func(data map[string][]byte) bool) error {
	made := false
	data, err := k.member.EditSecret(ctx, k.secret, func(data map[string][]byte) error {
		made = needsKey(data)
		if !made {
			return nil
		}
		key, err := tunnel.NewKey()
		if err != nil {
			return err
		}
		data[keyField], data[createdField] = []byte(key.Seed), time.Now().UTC().AppendFormat(nil, time.RFC3339Nano)
		if k.own != nil {
			data[previousField] = []byte(k.own.Seed)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("the agent cannot keep its key: %w", err)
	}
	own, err := tunnel.ParseKey(string(data[keyField]))
	if err != nil {
		return fmt.Errorf("%s has no valid %s: it is damaged, or a newer Swell wrote it", api.Title(k.secret), keyField)
	}
	k.own, k.fresh = own, made
	k.previous, _ = tunnel.ParseKey(string(data[previousField]))        // There may be none.
	k.created, _ = time.Parse(time.RFC3339, string(data[createdField])) // Without a time the key is due.
	return nil
}
