// Package rollouts reads and steers staged rollouts, through their objects at the hub. It needs no access to the log.
package rollouts

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// ErrNotStaged says that no rollout has a template.
var ErrNotStaged = errors.New("no rollout policy stages it")

// A Client acts with its user's rights at the hub.
type Client struct {
	hub *kube.Client
	// Served has the hub's kinds.
	Served kube.Served
}

// Open says what to do if the hub has no rollouts.
func Open(ctx context.Context, hub *kube.Client) (*Client, error) {
	served, err := hub.Discover(ctx)
	if err != nil {
		return nil, err
	}
	if _, ok := served.Find(api.StagedRollout); !ok {
		return nil, errors.New("the hub lacks the CRDs of rollouts: run `swell install`")
	}
	return &Client{hub, served}, nil
}

func (c *Client) ref(key object.Key) *object.Ref {
	kind, _ := c.Served.Find(key.Kind)
	return kind.Collection.At(key.Namespace, key.Name)
}

// Get reads a rollout.
func (c *Client) Get(ctx context.Context, key object.Key) (*api.Rollout, error) {
	raw, err := c.hub.Get(ctx, c.ref(key))
	if errors.Is(err, kube.ErrAbsent) {
		return nil, fmt.Errorf("there is no %s", api.Title(key))
	} else if err != nil {
		return nil, err
	}
	return api.ParseRollout(raw)
}

// Find returns the rollout that a key names, or that has the template which it names.
func (c *Client) Find(ctx context.Context, key object.Key) (*api.Rollout, error) {
	if api.IsRollout(key.Kind) {
		return c.Get(ctx, key)
	}
	var own, needing []*api.Rollout
	all := kube.Query{Collection: c.ref(object.Key{Kind: api.ScopeOf(key.Namespace).Rollout, Namespace: key.Namespace})}
	_, err := c.hub.List(ctx, all, func(raw []byte) error {
		r, err := api.ParseRollout(raw)
		if err != nil {
			return err
		}
		switch entry := r.Status.Find(r.Status.Revision).Object(api.NameOf(key)); {
		case entry == nil && r.Name != strings.ToLower(key.Name+"-"+key.Kind.Kind):
		case entry != nil && entry.Dependency:
			needing = append(needing, r)
		default:
			own = append(own, r)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case own != nil:
		return own[0], nil
	case needing == nil:
		return nil, fmt.Errorf("%s has no rollout: %w, or Swell has yet to see that", api.Title(key), ErrNotStaged)
	case len(needing) > 1:
		return nil, fmt.Errorf("%s is a dependency in %d rollouts: name one of them, such as stagedrollout/%s",
			api.Title(key), len(needing), needing[0].Name)
	}
	return needing[0], nil
}

// Edited names a template that has changed since a rollout's status was written; "" if none has. It passes over
// Secrets, and what the user may not read.
func (c *Client) Edited(ctx context.Context, r *api.Rollout) string {
	newest := r.Status.Find(r.Status.Revision)
	if newest == nil {
		return ""
	}
	i := slices.IndexFunc(newest.Objects, func(o api.RevisedObject) bool {
		key := o.Name.In(r.Namespace)
		if _, served := c.Served.Find(key.Kind); !served || key.Kind == object.Secret {
			return false
		}
		meta, err := c.hub.Meta(ctx, c.ref(key))
		return err == nil && meta.GetDigest() != o.Digest
	})
	if i < 0 {
		return ""
	}
	return api.Title(newest.Objects[i].Name.In(r.Namespace))
}

// SetPaused pauses a rollout, or lets it go on.
func (c *Client) SetPaused(ctx context.Context, r *api.Rollout, paused bool) error {
	return c.hub.PatchTested(ctx, c.ref(r.Key()), specPatch(r, api.RolloutSpec{Paused: paused, Request: r.Spec.Request}))
}

// specPatch replaces the spec, unless someone else has. Swell's writes of the status are no conflict.
func specPatch(r *api.Rollout, spec api.RolloutSpec) []byte {
	type operation struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		Value api.RolloutSpec `json:"value"`
	}
	patch, _ := json.Marshal([]operation{{"test", "/spec", r.Spec}, {"replace", "/spec", spec}}) // It was read from JSON.
	return patch
}

// patience is how long Swell may take to answer a request.
const patience = 30 * time.Second

// Request has Swell carry out a request about the revision that r shows, and returns the rollout once it has.
func (c *Client) Request(ctx context.Context, r *api.Rollout, request api.RolloutRequest) (*api.Rollout, error) {
	request.ID, request.Revision = rand.Text(), r.Status.Revision
	spec := api.RolloutSpec{Paused: r.Spec.Paused, Request: &request}
	if err := c.hub.PatchTested(ctx, c.ref(r.Key()), specPatch(r, spec)); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); backoff.Sleep(ctx, 100*time.Millisecond) {
		switch now, err := c.Get(ctx, r.Key()); {
		case err != nil:
			return nil, err
		case now.Status.ObservedRequest == request.ID && now.Status.Refusal != "":
			return nil, errors.New(now.Status.Refusal)
		case now.Status.ObservedRequest == request.ID:
			return now, nil
		case now.Spec.Request == nil || now.Spec.Request.ID != request.ID:
			return nil, errors.New("someone else has just made another request, which has replaced this one")
		}
	}
	return nil, fmt.Errorf("the request stands at the hub, and no Swell has answered it in %v: is one running?", patience)
}
