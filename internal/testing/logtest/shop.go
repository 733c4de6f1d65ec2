package logtest

import (
	_ "embed"
	"errors"
	"testing"
	"time"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

//go:embed shop.yaml
var shop string

// Deployment returns the key of one.
func Deployment(namespace, name string) object.Key {
	return object.Key{Kind: object.Kind{Group: "apps", Kind: "Deployment"}, Namespace: namespace, Name: name}
}

// later settles the hub, and lets a quarter of an hour pass.
func (h *Hub) later() {
	h.Settle()
	h.Now = h.Now.Truncate(time.Minute).Add(15 * time.Minute)
}

// Shop returns a hub that has an object in every state, and an hour of history.
func Shop(tb testing.TB) *Hub {
	tb.Helper()
	h := New(tb)
	h.Binder.Refuse = func(w *event.Write) error {
		if w.GetTarget().GetRef().GetName() == "reports-deployment" {
			return errors.New("creating the binding: exceeded quota")
		}
		return nil
	}
	in := func(kind object.Kind, name string) object.Key {
		return object.Key{Kind: kind, Namespace: "shop", Name: name}
	}

	h.Apply(shop)
	h.later()

	// A scheduler places web, so that what it needs follows.
	h.Patch(in(api.ResourceBinding, "web-deployment"),
		`{"spec":{"clusters":[{"name":"east","replicas":2},{"name":"west","replicas":2}]}}`)
	h.later()

	h.Patch(Deployment("shop", "web"), `{"spec":{"replicas":6}}`)
	h.Patch(ConfigMap("shop", "web-settings"), `{"data":{"app.ini":"[shop]\ncurrency=CHF\ntheme=dark\n"}}`)
	h.Patch(in(object.Secret, "web-token"), `{"data":{"token":"c2Vjb25k"}}`)
	h.Delete(Deployment("shop", "old"))
	h.later()

	// The policy lets basket go, and its rival takes it.
	h.Patch(in(api.PropagationPolicy, "storefront"),
		`{"spec":{"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment","labelSelector":{"matchLabels":{"tier":"front"}}}]}}`)
	h.later()
	return h
}
