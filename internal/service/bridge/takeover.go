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

	"github.com/swell-io/swell/internal/admin/takeover"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
)

// findTakeover learns, once for each leader, whether the hub's bindings are Karmada's.
// No catalog is logged until that is known, since the first would let the matchers decide.
func (k *catalogLeader) findTakeover(ctx context.Context, served kube.Served) (err error) {
	switch {
	case k.config.Shadow:
		k.takeover = &event.Takeover{Shadow: true}
	case !k.takeoverKnown:
		k.takeover, err = takeover.Begin(ctx, k.hub, served)
		if err != nil {
			return err
		}
		k.takeoverKnown = true
		if k.takeover.Holds() {
			slog.Warn("taking over from Karmada: what `swell diff` lists is held back until `swell accept`")
		}
	}
	return nil
}

// followAcceptance has the catalog logged again when the operator has accepted something.
func (k *catalogLeader) followAcceptance(ctx context.Context) {
	holding := k.takeover.Holds() && !k.config.Shadow
	setFlag(takeoverHolding, holding)
	if !holding {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	// A record that was deleted accepts nothing.
	if now, err := takeover.Read(ctx, k.hub); err != nil {
		slog.Debug("the takeover could not be read", "error", err)
	} else if now != nil && !proto.Equal(now, k.takeover) {
		slog.Info("the operator has accepted changes", "all", now.GetAccepted(),
			"causes", now.GetAcceptedCauses(), "objects", len(now.GetAcceptedObjects()))
		k.takeover = now
		k.requestDiscovery()
	}
}

// digestKey returns the hub's key for Secrets' digests. A shadow cannot create that key, so if it is missing or may
// not be read, the shadow uses a random one.
func (b *Bridge) digestKey(ctx context.Context) ([]byte, error) {
	key, err := b.hub.DigestKey(ctx)
	if b.config.Shadow && (errors.Is(err, kube.ErrReadOnly) || apierrors.IsForbidden(err)) {
		return b.throwawayKey, nil
	}
	return key, err
}

// keyID identifies a key without revealing it. It is zero for none.
func keyID(key []byte) uint64 {
	if key == nil {
		return 0
	}
	sum := sha256.Sum256(key)
	return binary.BigEndian.Uint64(sum[:]) | 1
}
