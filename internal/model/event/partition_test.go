package event

import (
	"testing"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// Stored subjects name shards, so the hash cannot change. These are FNV-1a's published test values.
func TestShardsAreStable(t *testing.T) {
	for namespace, want := range map[string]Shard{"": Global, "a": 0xe40c292c % 251, "foobar": 0xbf9cf968 % 251} {
		if got := Layout(251).Shard(namespace); got != want {
			t.Errorf("%q: got %v, want %v", namespace, got, want)
		}
	}
}

func TestEachKeyHasOneOwner(t *testing.T) {
	pods, secrets := object.Kind{Kind: "Pod"}, object.Secret
	for _, dedicated := range [][]object.Kind{nil, {pods}, {pods, secrets}} {
		for _, key := range []object.Key{{Kind: pods, Namespace: "a"}, {Kind: secrets, Namespace: "b"}, {Kind: api.PropagationPolicy, Namespace: "a"}, {Kind: api.PriorityClass}} {
			var owners []Partition
			for _, p := range Layout(3).Split(dedicated) {
				if p.Owns(key) {
					owners = append(owners, p)
				}
			}
			if len(owners) != 1 {
				t.Errorf("with %v dedicated, %v is owned by %v", dedicated, key, owners)
			}
		}
	}
}
