// Package status turns what members report of their copies into the status of a binding and of its template.
//
// A copy is called applied or healthy only if it is of the current template, and its member still answers. The
// template's status is written so that kstatus and kubectl, reading it at the hub, say what they would say of the
// member that has come least far.
//
// Every result depends on the arguments alone, and is canonical JSON. The times in it are the members' or the log's.
package status

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// The values of an entry's health.
const (
	Healthy   = "Healthy"
	Unhealthy = "Unhealthy"
	Unknown   = "Unknown"
)

// generationAnnotation tells Karmada's rules which generation of the template a copy was made from.
const generationAnnotation = "resourcetemplate.karmada.io/generation"

// A Template is the object at the hub whose copies are judged.
type Template struct {
	Kind       object.Kind
	Generation int64
	Body       []byte
	// Wrapped says that Kind and Body are those of the object in an envelope, which is what members get.
	Wrapped bool
	// CustomStatus is set for a custom kind that has the status subresource.
	CustomStatus bool
	// Scaled asks for progress against the template's own count, in place of sums.
	Scaled bool
	Rules  Rules
	// Rollout is nil unless a staged rollout of it has not ended well. It is then not done, whatever its members say.
	Rollout *Rollout
}

// A Rollout says what a staged rollout waits for, or why it has failed.
type Rollout struct {
	Message string
	Failed  bool
}

func (r *Rollout) failed() bool { return r != nil && r.Failed }

// sentence returns the message as a whole sentence, for a condition.
func (r *Rollout) sentence() string { return "Its rollout: " + r.Message + "." }

// Rules holds a kind's Lua rules. Where one is nil, the built-in rule is used.
type Rules struct{ Reflect, Aggregate, Health interpret.Script }

// A Copy is what is known of a template in one member.
type Copy struct {
	Cluster string
	// Applied is set if the member has the copy as the current template asks, and Message says why it has not.
	Applied bool
	Message string
	// Behind is set if the member has another version, and has not refused the current one.
	Behind bool
	// SilentSince is when the member stopped answering; zero if it answers. The copy then has no status.
	SilentSince time.Time
	// Unknown says of a silent member's copy that it may be applied.
	Unknown bool

	// Generation, Replicas and Status are the copy's own. Any may be missing.
	Generation int64
	Replicas   *int32
	Status     []byte
	// Share is the member's part of a divided template: a Job's completions, or replicas. Nil stands for the whole.
	Share *int32
	// Object is the copy as it was rendered or, failing that, the template.
	Object []byte
}

// A Member is a copy that has been judged.
type Member struct {
	// Entry is its line in the binding's status.
	Entry api.ClusterStatus
	*observed
}

// Judge returns a copy's entry. That is of use even with an error: it then lacks the status, or has the health Unknown.
func (t *Template) Judge(c Copy) (Member, error) {
	if !gjson.ParseBytes(c.Status).IsObject() {
		c.Status = nil
	}
	m := Member{
		Entry:    api.ClusterStatus{ClusterName: c.Cluster, Applied: c.Applied, AppliedMessage: c.Message, Health: Unknown},
		observed: &observed{Copy: c, templateGeneration: t.Generation},
	}
	if !c.Applied && !c.Behind && c.Status == nil {
		return m, nil
	}
	if !c.Applied {
		m.templateGeneration = t.earlierGeneration()
	}
	status, reflectErr := m.reflect(builtins[t.Kind], t.Rules.Reflect)
	if len(status) > len("{}") {
		m.Entry.Status = &runtime.RawExtension{Raw: status}
	}
	var healthErr error
	if c.Applied {
		m.Entry.Health, healthErr = t.health(m.observed)
	}
	return m, cmp.Or(reflectErr, healthErr)
}

// earlierGeneration stands for any version but the current one.
func (t *Template) earlierGeneration() int64 { return max(t.Generation-1, 0) }

// ReadsSpec reports whether a copy is judged by more of its spec than its replicas, so that Copy.Object should be the
// rendered copy.
func (t *Template) ReadsSpec() bool {
	return t.Rules.Reflect != nil || t.Rules.Health != nil || builtins[t.Kind].readsSpec
}

// observed is a copy with the template's generation that it follows. A copy does not record that, since a
// new generation must not cause a write: one that is not applied counts as one generation behind.
type observed struct {
	Copy
	templateGeneration int64
}

func (o *observed) reflect(b builtin, rule interpret.Script) (status []byte, err error) {
	switch {
	case rule != nil:
		status, err = o.run(rule)
		if err != nil {
			return nil, fmt.Errorf("the ReflectStatus rule: %w", err)
		}
	case b.reflect != nil:
		return b.reflect(o)
	case o.Status == nil:
		return nil, nil
	default:
		status = o.Status
	}
	return object.Canonical(jsontext.Value(status))
}

// health asks the kind's Lua rule, or else its built-in rule, or else the conventions for any kind.
func (t *Template) health(o *observed) (string, error) {
	if t.Rules.Health == nil {
		if healthy := builtins[t.Kind].healthy; healthy != nil {
			return healthOf(healthy(o)), nil
		}
		return t.conventionalHealth(o), nil
	}
	verdict, err := o.run(t.Rules.Health)
	switch {
	case err == nil:
		return healthOf(string(verdict) == "true"), nil
	case !o.hasStatus():
		return Unknown, nil // Rules read fields that the member's controller has yet to write.
	}
	return Unknown, fmt.Errorf("the InterpretHealth rule: %w", err)
}

func healthOf(healthy bool) string {
	if healthy {
		return Healthy
	}
	return Unhealthy
}

// run gives a rule the member's object, as far as it is known: what was sent, with the copy's own numbers and status.
func (o *observed) run(rule interpret.Script) ([]byte, error) {
	doc, err1 := sjson.SetBytes(o.Object, "metadata.generation", o.Generation)
	doc, err2 := sjson.SetBytes(doc, "metadata.annotations."+gjson.Escape(generationAnnotation),
		strconv.FormatInt(o.templateGeneration, 10))
	err := errors.Join(err1, err2)
	if err == nil && o.Replicas != nil {
		doc, err = sjson.SetBytes(doc, "spec.replicas", *o.Replicas)
	}
	if err == nil && o.Status != nil {
		doc, err = sjson.SetRawBytes(doc, "status", o.Status)
	}
	if err != nil {
		return nil, err
	}
	return rule(doc)
}

// field reads the copy's status.
func (o *observed) field(path string) gjson.Result { return gjson.GetBytes(o.Status, path) }

func (o *observed) hasStatus() bool { return len(o.Status) > len("{}") }

// condition returns the copy's condition of a type, which may not exist.
func (o *observed) condition(name string) gjson.Result {
	return o.field(`conditions.#(type=="` + name + `")`)
}

// is reports whether the copy has a condition with this status.
func (o *observed) is(name, status string) bool { return o.condition(name).Get("status").Str == status }

// current reports whether the copy's status is about the current template: it is applied, and the member's
// controller has seen that.
func (o *observed) current() bool {
	return o.Applied && o.field(observedGeneration).Int() >= o.Generation
}

// Status returns the template's status, or nil if its kind gets none. There is a Member for each cluster that should
// have a copy. A writer passes the result through [Over] and [Stamp].
func (t *Template) Status(members []Member) ([]byte, error) {
	f := aggregation{Template: t, members: sorted(members)}
	switch sum := builtins[t.Kind].sum; {
	case t.Rules.Aggregate != nil:
		return f.aggregate(t.Rules.Aggregate)
	case t.Wrapped:
		return sumEnvelope(f)
	case sum != nil:
		return sum(f)
	case t.Scaled && t.CustomStatus:
		return sumCustom(f)
	}
	return nil, nil
}

// An aggregation is a template and its members, in order of name.
type aggregation struct {
	*Template
	members []Member
}

// aggregate gives the rule nil, and no empty list, for a template that is placed nowhere.
func (f aggregation) aggregate(rule interpret.Script) ([]byte, error) {
	items, err := json.Marshal(entriesOf(f.members), json.FormatNilSliceAsNull(true), omitLikeKubernetes)
	if err != nil {
		return nil, err
	}
	template, err := sjson.SetBytes(f.Body, "metadata.generation", f.Generation)
	if err != nil {
		return nil, err
	}
	result, err := rule(template, items)
	if err != nil {
		return nil, fmt.Errorf("the AggregateStatus rule: %w", err)
	}
	if status := gjson.GetBytes(result, "status"); status.IsObject() {
		return object.Canonical(jsontext.Value(status.Raw))
	}
	return nil, nil
}

func sorted(members []Member) []Member {
	return slices.SortedFunc(slices.Values(members), func(a, b Member) int { return cmp.Compare(a.Cluster, b.Cluster) })
}

func entriesOf(members []Member) (entries []api.ClusterStatus) {
	for _, m := range members {
		entries = append(entries, m.Entry)
	}
	return entries
}
