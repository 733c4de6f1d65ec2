package delivery

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/swell-io/swell/internal/engine/rollout"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// createOnlyPrefix begins the digest of a create-only copy.
const createOnlyPrefix = "once-"

// writeOptions returns what an agent has to know of a template beside its rendering. The snapshot is nil for the
// template as it is.
func writeOptions(in *Input, s *rollout.Snapshot) (*event.WriteOptions, error) {
	meta := in.Template.Meta
	digest, body, marks := meta.GetDigest(), in.Template.Body, meta.GetMarks()
	if s != nil {
		digest, body, marks = s.Template.Digest, s.Template.Body(), s.Template.Options
	}
	o := &event.WriteOptions{Source: digest, Needed: isDependency(in.Bindings.Desired), Identity: identityOf(in)}
	if in.Key.Kind == object.Service {
		o.Allocated = allocated(meta, body)
	}
	switch value, set := marks[api.CreateOnlyAnnotation]; {
	case value == "true":
		o.CreateOnly, o.Source = true, "" // Nothing must wait for an edit that never comes.
	case set && value != "false":
		return nil, fmt.Errorf(`its annotation %s is %q, and has to be "true" or "false"`, api.CreateOnlyAnnotation, value)
	}
	var err error
	o.LeaveAlone, err = leaveAlone(marks[api.LeaveAloneAnnotation])
	return o, err
}

// identityOf returns the marks by which Karmada's users tell where a copy comes from; nil for one without a binding.
func identityOf(in *Input) *event.Identity {
	b := in.Bindings.Desired
	if b == nil {
		return nil
	}
	marks, scope := api.Marks{}.Clone(), b.Scope()
	marks.SetClaim(b.Metadata.Claim())
	marks.Labels[scope.BindingIDLabel] = b.Metadata.Labels[scope.BindingIDLabel]
	marks.Annotations[api.TemplateUIDAnnotation] = in.Template.Meta.GetUid()
	marks.Annotations[scope.BindingNameAnnotation] = b.Metadata.Name
	if b.Metadata.Namespace != "" {
		marks.Annotations[api.BindingNamespaceAnnotation] = b.Metadata.Namespace
	}
	return &event.Identity{Labels: marks.Labels, Annotations: marks.Annotations}
}

func isDependency(b *api.Binding) bool { return b != nil && len(b.Spec.RequiredBy) > 0 }

// mostLeftAlone bounds the list, which is repeated on each copy.
const mostLeftAlone = 32

// leaveAlone reads the annotation's list of JSON pointers.
func leaveAlone(annotation string) (pointers []string, err error) {
	for entry := range strings.FieldsFuncSeq(annotation, func(r rune) bool { return r == ',' || r == '\n' }) {
		pointer := strings.TrimSpace(entry)
		steps := strings.Split(pointer, "/")[1:]
		switch {
		case pointer == "":
			continue
		case pointer[0] != '/' || slices.Contains(steps, "") || strings.ContainsAny(pointer, " \t"):
			err = fmt.Errorf("has %q, which is no path such as /spec/replicas", pointer)
		case namesIdentity(steps):
			err = fmt.Errorf("has %q, which covers the copy's name, kind or marks", pointer)
		case len(pointers) == mostLeftAlone:
			err = fmt.Errorf("has more than %d paths", mostLeftAlone)
		}
		if err != nil {
			return nil, fmt.Errorf("its annotation %s %w", api.LeaveAloneAnnotation, err)
		}
		pointers = append(pointers, pointer)
	}
	return pointers, nil
}

// namesIdentity reports whether a path covers more of the object's header than its labels and annotations.
func namesIdentity(steps []string) bool {
	if steps[0] == "metadata" {
		return len(steps) == 1 || steps[1] != "labels" && steps[1] != "annotations"
	}
	return slices.Contains([]string{"*", "apiVersion", "kind"}, steps[0])
}

// allocated returns the values in a Service that the hub chose.
func allocated(meta *object.Meta, body []byte) *event.Allocated {
	chosen := func(path string) gjson.Result {
		if slices.Contains(meta.GetWritten(), path) {
			return gjson.Result{}
		}
		return gjson.GetBytes(body, path)
	}
	a := &event.Allocated{IpFamilyPolicy: chosen("spec.ipFamilyPolicy").Str}
	for _, family := range chosen("spec.ipFamilies").Array() {
		a.IpFamilies = append(a.IpFamilies, family.Str)
	}
	ports := []gjson.Result{chosen("spec.healthCheckNodePort")}
	for i := range gjson.GetBytes(body, "spec.ports.#").Int() {
		ports = append(ports, chosen(fmt.Sprintf("spec.ports.%d.nodePort", i)))
	}
	for _, port := range ports {
		if port.Exists() {
			a.NodePorts = append(a.NodePorts, int32(port.Int()))
		}
	}
	for i, ip := range gjson.GetBytes(body, "spec.clusterIPs").Array() {
		written := !chosen("spec.clusterIPs").Exists() || i == 0 && !chosen("spec.clusterIP").Exists()
		if written && ip.Str != "None" {
			a.WrittenClusterIps = append(a.WrittenClusterIps, ip.Str)
		}
	}
	return a
}

// VersionFor returns the version in which a member gets a kind: the one that Swell watches or, failing that, the hub's
// most preferred among those that the member serves. It is "" if there is none.
func VersionFor(m *api.Member, r *event.Resource) string {
	if m.Serves(r.GetRef().GVK()) {
		return r.GetRef().GetVersion()
	}
	return m.ServedVersion(r.Kind(), r.GetVersions())
}

// versionFor is VersionFor, and reports whether that differs from the version that Swell watches.
func (p *planner) versionFor(m *api.Member) (version string, converted bool) {
	if len(p.Resource.GetVersions()) <= 1 {
		return "", false
	}
	version = VersionFor(m, p.Resource)
	return version, version != p.Resource.GetRef().GetVersion()
}

// addOptions completes a rendered copy with how it is written. Whatever is unusual about that goes into its digest, so
// that a change of it reaches the member.
func (p *planner) addOptions(c *Copy, cluster *api.Member) error {
	if c.options = p.options[c.Pin.Snapshot]; c.options == nil {
		o, err := writeOptions(&p.Input, c.Pin.Snapshot)
		if err != nil {
			return err
		}
		if p.options == nil {
			p.options, p.identity = map[*rollout.Snapshot]*event.WriteOptions{}, o.GetIdentity().Hash()
		}
		c.options, p.options[c.Pin.Snapshot] = o, o
	}
	if c.Pin.Revision != nil {
		c.options = proto.CloneOf(c.options)
		c.options.Ordered = true
	}
	if version, converted := p.versionFor(cluster); converted {
		c.RenderSpec.Version = version
	}
	if version, paths := c.RenderSpec.GetVersion(), c.options.GetLeaveAlone(); version != "" || paths != nil {
		c.Digest = Digest(fmt.Appendf(nil, "%s%q%q", c.Digest, version, paths))
	}
	if c.options.GetCreateOnly() {
		c.Digest = createOnlyPrefix + c.Digest
	}
	return nil
}

// createdOnce reports whether a create-only copy exists, and is marked as one.
func (c *Copy) createdOnce() bool {
	return c.options.GetCreateOnly() && strings.HasPrefix(c.Observed.GetDigest(), createOnlyPrefix)
}
