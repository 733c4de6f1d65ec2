// Package status turns what members report of their copies into the status of a binding and of its template.
//
// Every result depends on the arguments alone, and is canonical JSON. The times in it are the members' own.
package status

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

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

// A Copy is what is known of a template in one member.
type Copy struct {
	Cluster string
	// Applied is set if the member accepted it, and Message says why it did not.
	Applied bool
	Message string
	// Current is set if it runs the wanted digest.
	Current bool
	// Generation, Replicas and Status are the copy's own. Any may be missing.
	Generation int64
	Replicas   *int32
	Status     []byte
	// Object is the copy as it was rendered or, failing that, the template.
	Object []byte
}

// Rules holds a kind's Lua rules. Where one is nil, the built-in rule is used.
type Rules struct{ Reflect, Aggregate, Health interpret.Script }

// Entry returns a copy's line in its binding's status. The entry is of use even with an error:
// it then lacks the status, or has the health Unknown.
func Entry(kind object.Kind, c Copy, templateGeneration int64, r Rules) (api.ClusterStatus, error) {
	entry := api.ClusterStatus{ClusterName: c.Cluster, Applied: c.Applied, AppliedMessage: c.Message, Health: Unknown}
	if !gjson.ParseBytes(c.Status).IsObject() {
		c.Status = nil
	}
	if !c.Applied && c.Status == nil {
		return entry, nil
	}
	o := &observed{Copy: c, templateGeneration: templateGeneration}
	if !c.Current {
		o.templateGeneration = max(templateGeneration-1, 0)
	}
	status, reflectErr := o.reflect(builtins[kind], r.Reflect)
	if len(status) > len("{}") {
		entry.Status = &runtime.RawExtension{Raw: status}
	}
	if !c.Applied {
		return entry, reflectErr
	}
	healthy, healthErr := o.healthy(builtins[kind], r.Health)
	switch {
	case healthErr == nil && healthy:
		entry.Health = Healthy
	case healthErr == nil:
		entry.Health = Unhealthy
	case len(c.Status) <= len("{}"):
		// Rules read fields that the member's controller has yet to write.
		healthErr = nil
	}
	return entry, cmp.Or(reflectErr, healthErr)
}

// observed is a copy with the template's generation that it follows. A copy does not record that, since a
// new generation must not cause a write: one that is not current counts as one generation behind.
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

// healthy is true for a kind that has neither a rule nor a built-in check.
func (o *observed) healthy(b builtin, rule interpret.Script) (bool, error) {
	if rule == nil {
		return b.healthy == nil || b.healthy(o), nil
	}
	verdict, err := o.run(rule)
	if err != nil {
		return false, fmt.Errorf("the InterpretHealth rule: %w", err)
	}
	return string(verdict) == "true", nil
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

// Sum returns a template's status, or nil if its kind has no sum. There is an entry for each member
// that should have a copy. A writer passes the result through [Over].
//
// A workload's observedGeneration is the template's only when every copy is applied, current and observed by its
// member, and is one less until then. So `kubectl rollout status` at the hub ends when it would in every member.
func Sum(template *object.Meta, body []byte, entries []api.ClusterStatus, r Rules) ([]byte, error) {
	f := aggregation{generation: template.GetGeneration(), template: body, entries: sorted(entries)}
	if r.Aggregate != nil {
		return f.aggregate(r.Aggregate)
	}
	if sum := builtins[template.Key().Kind].sum; sum != nil {
		return sum(f)
	}
	return nil, nil
}

// An aggregation is a template and its entries, in order of name.
type aggregation struct {
	generation int64
	template   []byte
	entries    []api.ClusterStatus
}

// aggregate gives the rule nil, and no empty list, for a template that is placed nowhere.
func (f aggregation) aggregate(rule interpret.Script) ([]byte, error) {
	items, err := json.Marshal(f.entries, json.FormatNilSliceAsNull(true), omitLikeKubernetes)
	if err != nil {
		return nil, err
	}
	template, err := sjson.SetBytes(f.template, "metadata.generation", f.generation)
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

func sorted(entries []api.ClusterStatus) []api.ClusterStatus {
	return slices.SortedFunc(slices.Values(entries), func(a, b api.ClusterStatus) int {
		return cmp.Compare(a.ClusterName, b.ClusterName)
	})
}
