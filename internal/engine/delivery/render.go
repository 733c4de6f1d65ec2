package delivery

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"

	"github.com/swell-io/swell/internal/engine/rollout"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A Cache remembers how recent renderings ended, since a template is planned again at each report from a member.
// It only saves work.
type Cache struct {
	renders *lru.Cache[string, cachedRender] // By the digest of the inputs.
}

type cachedRender struct {
	digest string
	err    error
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	renders, _ := lru.New[string, cachedRender](4096) // Only a size below one fails.
	return &Cache{renders}
}

// Digest returns the digest of a rendered object.
func Digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// A renderer makes the copies of one template. Members with the same inputs share one rendering.
type renderer struct {
	in     *Input
	shares map[string]*event.RenderSpec
	// source and overrides are the template's or, where there is one, the snapshot's.
	source    []byte
	overrides []*render.Policy
	snapshot  *rollout.Snapshot
	// template stands for the template's content among the inputs.
	template string
	// bodies has the first renderings, by the digest of the inputs, until they take maxKept bytes.
	bodies map[string][]byte
	kept   int
}

// maxKept keeps a verdict small where each of many members has a large copy of its own.
const maxKept = 16 << 20

// newRenderer is for a snapshot or, given none, for the template as it is.
func newRenderer(in *Input, snapshot *rollout.Snapshot) *renderer {
	r := &renderer{in: in, shares: in.Lookup.Shares(), snapshot: snapshot, bodies: map[string][]byte{}}
	meta, digest := in.Template.Meta, in.Template.Meta.GetDigest()
	if snapshot == nil {
		r.source, r.overrides = in.Template.Body, in.Lookup.Overrides()
	} else {
		r.source, r.overrides, digest = snapshot.Template.Body(), snapshot.Policies, snapshot.Template.Digest
	}
	r.template = fmt.Sprintf("%q%q%q%q", in.Key.Kind, meta.GetRef().GetVersion(), digest, bind.OtherMarks(meta))
	return r
}

// render gives a copy its render spec and digest. The digest is of the rendered object, so that an edit which
// changes nothing in a member writes nothing there. Where the log lacks an input, as for a Secret, it is of the
// inputs' digests. Both are stored formats: a change to either would rewrite every copy.
func (r *renderer) render(c *Copy, cluster *api.Member) error {
	c.RenderSpec = r.shares[cluster.Name]
	if c.RenderSpec == nil {
		c.RenderSpec = &event.RenderSpec{}
	}
	spec, body, inputs := c.RenderSpec, r.source, []byte(r.template)
	if r.snapshot != nil {
		r.holdBack(spec)
	}
	if spec.Restart = r.restart(c); spec.GetRestart() != 0 {
		inputs = fmt.Appendf(inputs, "s%d", spec.GetRestart())
	}
	if spec.Replicas != nil {
		spec.Revision, spec.RevisionWebhook = r.in.Rules.Revision, r.in.Rules.Webhooks[api.ReviseReplica]
		inputs = append(fmt.Appendf(inputs, "r%d%q", spec.GetReplicas(), spec.GetRevision()), spec.GetRevisionWebhook()...)
	}
	spec.PreservedLabels = failover.PreservedLabels(r.in.Bindings.Desired, cluster.Name)
	if spec.PreservedLabels != nil {
		inputs = fmt.Appendf(inputs, "p%q", spec.GetPreservedLabels())
	}
	if spec.Completions != nil {
		inputs = fmt.Appendf(inputs, "c%d", spec.GetCompletions())
	}
	var policies []*render.Policy
	inLog := r.in.Key.Kind != object.Secret && len(body) > 0 && spec.GetRevisionWebhook() == nil
	for _, p := range r.overrides {
		rules := p.Rules(cluster)
		if len(rules) == 0 {
			continue
		}
		spec.Overrides = append(spec.Overrides, &event.Override{Policy: event.Assume(p.Meta), Rules: rules})
		if p.Fault != nil {
			return fmt.Errorf("%v: %w", p, p.Fault)
		}
		policies, inLog = append(policies, p), inLog && !p.MayTargetSecret
		inputs = fmt.Appendf(inputs, "o%q%q%d%v", p.Meta.GetUid(), p.Meta.GetDigest(), p.Meta.GetGeneration(), rules)
		inputs = appendAnnotations(inputs, spec, p, rules, cluster)
	}
	id := Digest(inputs)
	if !inLog {
		c.Digest = id
		return nil
	}
	if r.snapshot != nil {
		id += r.snapshot.Content // A mark that members get is in no digest, and the snapshot may have another.
	}

	renderBody := func() ([]byte, error) { return r.body(id, spec, policies) }
	cached, ok := r.in.Cache.renders.Get(id)
	if !ok {
		rendered, err := renderBody()
		cached = cachedRender{Digest(rendered), err}
		r.in.Cache.renders.Add(id, cached)
	}
	if c.Observed.Live() && c.Observed.GetDigest() != cached.digest && r.keepsReformatted(c, id, policies) {
		return nil
	}
	if cached.err == nil {
		c.Digest, c.render = cached.digest, renderBody
	}
	return cached.err
}

// appendAnnotations adds what a policy's annotations bring to a copy's inputs, and gives the spec its variables.
// It adds nothing for a policy that makes no use of them, so that its copies keep their digests.
func appendAnnotations(inputs []byte, spec *event.RenderSpec, p *render.Policy, rules []uint32, m *api.Member) []byte {
	if p.AllContainers {
		inputs = append(inputs, 'a')
	}
	values, uses := p.Variables(rules, m)
	if !uses {
		return inputs
	}
	if spec.Variables == nil {
		spec.Variables = map[string]string{}
	}
	maps.Copy(spec.Variables, values)
	return fmt.Appendf(inputs, "v%q", values) // A map is printed in the order of its keys.
}

// keepsReformatted leaves a member the copy that the first release's fieldOverrider made from the same inputs,
// if it may stay. The next change of any input replaces it.
func (r *renderer) keepsReformatted(c *Copy, id string, policies []*render.Policy) bool {
	spec, key := c.RenderSpec, "reformatted "+id
	if len(policies) == 0 {
		return false
	}
	renderBody := func() ([]byte, error) { return render.Reformatted(r.source, spec, policies), nil }
	cached, ok := r.in.Cache.renders.Get(key)
	if !ok {
		if body, _ := renderBody(); body != nil {
			cached.digest = Digest(body)
		}
		r.in.Cache.renders.Add(key, cached)
	}
	if cached.digest == "" || cached.digest != c.Observed.GetDigest() {
		return false
	}
	c.Digest, c.render = cached.digest, renderBody
	return true
}

func (r *renderer) body(id string, spec *event.RenderSpec, policies []*render.Policy) ([]byte, error) {
	if body, ok := r.bodies[id]; ok {
		return body, nil
	}
	body, err := render.Object(r.source, spec, policies)
	if err == nil && r.kept < maxKept {
		r.bodies[id], r.kept = body, r.kept+len(body)
	}
	return body, err
}
