package courier

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/infra/transport"
	"github.com/swell-io/swell/internal/infra/webhook"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A hubReader answers an agent's questions from the hub's API server, and from its interpreter webhooks.
type hubReader struct {
	hub      *kube.Client
	log      *eventlog.Log
	webhooks *webhook.Client
}

// Confirm implements transport.Transport.
func (h hubReader) Confirm(ctx context.Context, d *event.Decision) error {
	if err := h.checkCauses(ctx, d); err != nil {
		if d.GetWork().GetVerb() == event.Work_VERB_APPLY {
			return fmt.Errorf("cannot confirm its policy at the hub: %w", err)
		}
		return fmt.Errorf("cannot confirm the removal at the hub: %w", err)
	}
	if !h.log.Writable() {
		return transport.ErrPaused
	}
	return nil
}

// checkCauses looks at all that a work rests on at once, since a busy hub answers slowly.
func (h hubReader) checkCauses(ctx context.Context, d *event.Decision) error {
	var checks errgroup.Group
	check := func(assumed *event.Assumption) {
		checks.Go(func() error {
			_, err := h.hub.Check(ctx, assumed)
			return err
		})
	}
	for _, cause := range d.GetCauses() {
		check(cause)
	}
	if subject := d.GetSubject(); subject.GetUid() == "" && !d.GetWork().GetPurge() {
		check(subject)
	}
	return checks.Wait()
}

// Complete implements transport.Transport.
func (h hubReader) Complete(
	ctx context.Context, d *event.Decision, lacking []*event.Prerequisite,
) (c transport.Completion, err error) {
	for _, need := range lacking {
		refs, err := h.find(ctx, need)
		if err != nil && !unavailable(err) {
			return c, fmt.Errorf("cannot read its dependencies at the hub: %w", err)
		}
		c.Needs = append(c.Needs, refs...)
	}
	c.Body = d.GetWork().GetBody()
	if len(c.Body) == 0 {
		c.Body, err = h.render(ctx, d)
	}
	return c, err
}

// unavailable reports whether the hub has no such object for Swell, so that nothing should wait for it.
func unavailable(err error) bool {
	return errors.Is(err, kube.ErrAbsent) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err)
}

// Sources implements transport.Transport.
func (h hubReader) Sources(
	ctx context.Context, _ *event.Decision, needs []*event.Prerequisite,
) (sources []transport.Source, err error) {
	for _, need := range needs {
		refs := []*object.Ref{need.GetRef()}
		if need.GetRef().GetName() == "" {
			if refs, err = h.find(ctx, need); err != nil && !unavailable(err) {
				return nil, fmt.Errorf("cannot read its dependencies at the hub: %w", err)
			}
		}
		for _, ref := range refs {
			switch meta, err := h.hub.Meta(ctx, ref); {
			case err != nil && !unavailable(err):
				return nil, fmt.Errorf("cannot read its dependencies at the hub: %w", err)
			case err == nil && !meta.GetDeleting():
				sources = append(sources, transport.Source{Key: ref.Key(), Digest: meta.GetDigest()})
			}
		}
	}
	return sources, nil
}

// Schema implements transport.Transport.
func (h hubReader) Schema(ctx context.Context, d *event.Decision) ([]byte, error) {
	subject := d.GetSubject().GetRef()
	if api.IsEnvelope(subject.GroupKind()) {
		return nil, nil // The hub fills in no defaults there.
	}
	crd, err := h.hub.Get(ctx, (&event.Resource{Ref: subject}).CRD())
	if err != nil && !errors.Is(err, kube.ErrAbsent) {
		return nil, fmt.Errorf("cannot read its CRD at the hub: %w", err)
	}
	for _, version := range gjson.GetBytes(crd, "spec.versions").Array() {
		if version.Get("name").Str == cmp.Or(d.GetWork().GetRenderSpec().GetVersion(), subject.GetVersion()) {
			return []byte(version.Get("schema.openAPIV3Schema").Raw), nil
		}
	}
	return nil, nil
}

// Retain implements transport.Transport. The webhook is shown nothing but the work's own object.
func (h hubReader) Retain(ctx context.Context, d *event.Decision, desired, observed []byte) ([]byte, error) {
	ref := d.GetSubject().GetRef()
	for _, raw := range [][]byte{desired, observed} {
		gvk := schema.FromAPIVersionAndKind(gjson.GetBytes(raw, "apiVersion").Str, gjson.GetBytes(raw, "kind").Str)
		if d.GetWork().GetRetentionWebhook() == nil || gvk.GroupKind() != ref.GroupKind() ||
			kube.KeyOf(ref, raw) != ref.Key() {
			return nil, errNotOwn
		}
	}
	return h.webhooks.Script(ctx, d.GetWork().GetRetentionWebhook(), api.Retain)(desired, observed)
}

// find returns the objects at the hub that a prerequisite names or selects.
func (h hubReader) find(ctx context.Context, need *event.Prerequisite) (refs []*object.Ref, err error) {
	ref := need.GetRef()
	if ref.GetName() != "" {
		if _, err := h.hub.Get(ctx, ref); err != nil {
			return nil, err
		}
		return []*object.Ref{ref}, nil
	}
	selected := kube.Query{Collection: ref, Labels: need.GetSelector(), MetadataOnly: true}
	_, err = h.hub.List(ctx, selected, func(raw []byte) error {
		key := kube.KeyOf(ref, raw)
		refs = append(refs, ref.At(key.Namespace, key.Name))
		return nil
	})
	return refs, err
}

// render makes a copy that the log must not or cannot hold, from the template and the policies at the hub.
// It reads the versions that the work was decided on, so that the digest on the copy is true of its content.
func (h hubReader) render(ctx context.Context, d *event.Decision) ([]byte, error) {
	spec := d.GetWork().GetRenderSpec()
	read, err := h.reader(ctx, spec.GetSnapshot())
	if err != nil {
		return nil, fmt.Errorf("cannot read its earlier revision at the hub: %w", err)
	}
	template, err := read(ctx, d.GetSubject())
	if err == nil && spec.GetVersion() != "" {
		template, err = h.convert(ctx, d.GetSubject().GetRef(), template, spec.GetVersion())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read it at the hub: %w", err)
	}
	if hook := spec.GetRevisionWebhook(); hook != nil {
		template, err = h.webhooks.Script(ctx, hook, api.ReviseReplica)(template, fmt.Append(nil, spec.GetReplicas()))
		if err != nil {
			return nil, fmt.Errorf("its share of the replicas cannot be set: %w", err)
		}
		spec = proto.CloneOf(spec)
		spec.Replicas = nil
	}
	var policies []*render.Policy
	for _, override := range spec.GetOverrides() {
		assumed := override.GetPolicy()
		raw, err := read(ctx, assumed)
		if err != nil {
			return nil, fmt.Errorf("cannot read its override policy at the hub: %w", err)
		}
		policies = append(policies, render.ParsePolicy(&object.Meta{Ref: assumed.GetRef(), Uid: assumed.GetUid()}, raw))
	}
	return render.Object(template, spec, policies)
}

// reader returns what reads the objects of a render spec: from a snapshot's Secret or, given none, from the hub.
func (h hubReader) reader(
	ctx context.Context, snapshot *object.Ref,
) (func(context.Context, *event.Assumption) ([]byte, error), error) {
	if snapshot == nil {
		return h.hub.GetVersion, nil
	}
	if snapshot.GetName() == "" {
		return nil, errors.New("the copy is too large for a work, and its snapshot has no Secret")
	}
	objects, err := h.hub.ReadSnapshot(ctx, snapshot)
	return func(_ context.Context, assumed *event.Assumption) ([]byte, error) {
		ref := assumed.GetRef()
		for _, o := range objects {
			if o.Get("kind").Str == ref.GetKind() && kube.KeyOf(ref, []byte(o.Raw)) == ref.Key() {
				return []byte(o.Raw), nil
			}
		}
		return nil, fmt.Errorf("%s is not in its snapshot", api.Title(ref.Key()))
	}, err
}

// convert returns a template in another API version. Only the hub can convert it, and only as it is now.
func (h hubReader) convert(ctx context.Context, ref *object.Ref, template []byte, version string) ([]byte, error) {
	const revision = "metadata.resourceVersion"
	other := ref.At(ref.GetNamespace(), ref.GetName())
	other.Version = version
	converted, err := h.hub.Get(ctx, other)
	if err == nil && gjson.GetBytes(converted, revision).Str != gjson.GetBytes(template, revision).Str {
		return nil, fmt.Errorf("it has %w", kube.ErrStale)
	}
	return converted, err
}
