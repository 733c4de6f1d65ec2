package bridge

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/kube"
	"github.com/swell-io/swell/internal/takeover"
)

// findTakeover learns, once for each keeper, whether the hub's bindings are Karmada's.
// No catalog is logged until that is known, since the first would let the matchers decide.
func (k *keeper) findTakeover(ctx context.Context, served kube.Served) (err error) {
	switch {
	case k.config.Shadow:
		k.takeover = &event.Takeover{Shadow: true}
	case !k.looked:
		if k.takeover, err = takeover.Begin(ctx, k.hub, served); err != nil {
			return err
		}
		if k.looked = true; k.takeover.Holds() {
			slog.Warn("taking over from Karmada: what `swell diff` lists is held back until `swell accept`")
		}
	}
	return nil
}

// followAcceptance has the catalog logged again when the operator has accepted something.
func (k *keeper) followAcceptance(ctx context.Context) {
	holding := k.takeover.Holds() && !k.config.Shadow
	if setFlag(takeoverHolding, holding); !holding {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	// A record that was deleted accepts nothing.
	if now, err := takeover.Read(ctx, k.hub); err != nil {
		slog.Debug("the takeover could not be read", "error", err)
	} else if now != nil && !proto.Equal(now, k.takeover) {
		slog.Info("the operator has accepted changes", "all", now.GetAccepted(), "causes", now.GetAcceptedCauses(), "objects", len(now.GetAcceptedObjects()))
		k.takeover = now
		k.poke()
	}
}

// digestKey returns the hub's key for Secrets' digests. A shadow cannot create one, and so may have to use one that ends with it.
func (b *Bridge) digestKey(ctx context.Context) ([]byte, error) {
	key, err := b.hub.DigestKey(ctx)
	if b.config.Shadow && (errors.Is(err, kube.ErrReadOnly) || apierrors.IsForbidden(err)) {
		return b.throwawayKey, nil
	}
	return key, err
}

// keyID tells one key from another, and nothing of either. It is zero for none.
func keyID(key []byte) uint64 {
	if key == nil {
		return 0
	}
	sum := sha256.Sum256(key)
	return binary.BigEndian.Uint64(sum[:]) | 1
}
