package preflight

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/internal/admin/hubflags"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// ProbeName names each probe object, in kube-system. It is fixed, so a probe that a crash left behind is deleted at
// the next start.
const ProbeName = "swell-probe"

// How long to wait for a controller to act on a probe. That usually takes milliseconds, but a hub with nodes is likely
// a working cluster, whose controllers may be busy.
const (
	probeTime          = 2 * time.Second
	probeTimeWithNodes = 15 * time.Second
)

//go:embed probes.yaml
var probesYAML []byte

type probe struct {
	Group, Kind, Resource string
	Spec                  json.RawMessage
}

// HasPassed reports whether the hub has passed CheckControllers at some earlier time. Only a courier gives a Cluster
// the condition Ready, and none runs before that.
func HasPassed(ctx context.Context, hub *kube.Client, served kube.Served) bool {
	clusters, ok := served.Find(api.Cluster)
	if !ok {
		return false
	}
	found := errors.New("found")
	_, err := hub.List(ctx, kube.Query{Collection: clusters.Collection}, func(raw []byte) error {
		if gjson.GetBytes(raw, `status.conditions.#(type=="`+api.ClusterReady+`")`).Exists() {
			return found
		}
		return nil
	})
	return errors.Is(err, found)
}

// CheckControllers returns an error if a controller acts on the hub's workloads. No API says which
// controllers run, so it creates workloads that can start no pod, sees whether any gets a status, and
// deletes them. Several processes may do so at once.
func CheckControllers(ctx context.Context, hub *kube.Client) error {
	var probes []probe
	if err := yaml.Unmarshal(probesYAML, &probes); err != nil {
		return err
	}
	wait := probeTime
	nodes := kube.Query{Collection: &object.Ref{Version: "v1", Kind: "Node", Resource: "nodes"}}
	if found, _ := hub.Any(ctx, nodes); found {
		wait = probeTimeWithNodes
	}
	// When one probe finds a controller, the others stop between requests. A cancelled request could still create its
	// object after the clean-up.
	decided, decide := context.WithCancel(ctx)
	defer decide()
	var group errgroup.Group
	for _, p := range probes {
		group.Go(func() error {
			ctx := context.WithoutCancel(ctx)
			defer p.remove(ctx, hub)
			err := p.watch(ctx, hub, wait, decided.Done())
			if err != nil {
				decide()
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (p probe) ref() *object.Ref {
	return &object.Ref{
		Group: p.Group, Version: "v1", Kind: p.Kind, Resource: p.Resource, Namespace: metav1.NamespaceSystem,
		Name: ProbeName,
	}
}

func (p probe) watch(ctx context.Context, hub *kube.Client, wait time.Duration, decided <-chan struct{}) error {
	const every = 100 * time.Millisecond
	// Count polls and not time, so that the controllers of a slow hub get longer.
	for range wait / every {
		raw, err := hub.Get(ctx, p.ref())
		if errors.Is(err, kube.ErrAbsent) {
			const manifest = `{"apiVersion":"%s/v1","kind":%q,"metadata":{"name":%q},"spec":%s}`
			_, err = hub.Create(ctx, p.ref(), fmt.Appendf(nil, manifest, p.Group, p.Kind, ProbeName, p.Spec))
		}
		switch controller := statusWriter(raw); {
		case apierrors.IsNotFound(err):
			return nil // The hub does not serve the kind.
		case err != nil && !apierrors.IsAlreadyExists(err):
			return fmt.Errorf("cannot tell whether the hub runs workload controllers, "+
				"which takes a short-lived %s in kube-system: %w", p.Kind, err)
		case controller != "":
			return fmt.Errorf("%w: the hub runs workload controllers (%s acted on a %s), "+
				"so templates would start pods there: use a bare API server, whose controller manager has "+
				"%s at most", ErrRefused, controller, p.Kind, hubflags.Controllers())
		}
		select {
		case <-decided:
			return nil
		case <-time.After(every):
		}
	}
	return nil
}

// statusWriter names who other than Swell wrote an object's status; "" if nobody did.
func statusWriter(raw []byte) string {
	for _, manager := range gjson.GetBytes(raw, `metadata.managedFields.#(subresource=="status")#.manager`).Array() {
		if manager.Str != "swell" {
			return manager.Str
		}
	}
	return ""
}

// remove ignores errors: a probe that stays is harmless.
func (p probe) remove(ctx context.Context, hub *kube.Client) {
	for {
		raw, err := hub.Get(ctx, p.ref())
		if err == nil {
			head := gjson.GetBytes(raw, "metadata")
			err = hub.Delete(ctx, p.ref(), head.Get("uid").Str, head.Get("resourceVersion").Str)
		}
		if !apierrors.IsConflict(err) {
			return
		}
	}
}
