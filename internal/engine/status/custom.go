package status

import (
	"fmt"
	"slices"
	"strconv"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/swell-io/swell/internal/model/object"
)

// These rules are for kinds that have none of their own. They rest on conventions: observedGeneration, and the
// conditions Ready, Available, Reconciling and Stalled.

// kstatus returns its verdict on a copy's status, which is Unknown for one that it cannot read.
// It reads the clock only for a Pod, and that has a built-in rule.
func (o *observed) kstatus(kind object.Kind) kstatus.Status {
	status := o.Status
	if status == nil {
		status = []byte("{}")
	}
	// Some controllers write the generation as text.
	if seen := o.field(observedGeneration); seen.Type == gjson.String {
		if n, err := strconv.ParseInt(seen.Str, 10, 64); err == nil {
			status, _ = sjson.SetBytes(status, observedGeneration, n) // The path is valid.
		}
	}
	var u unstructured.Unstructured
	doc := fmt.Appendf(nil, `{"kind":"K","metadata":{"generation":%d},"status":%s}`, o.Generation, status)
	if u.UnmarshalJSON(doc) != nil {
		return kstatus.UnknownStatus
	}
	u.SetGroupVersionKind(kind.WithVersion("v1"))
	if o.Generation == 0 {
		unstructured.RemoveNestedField(u.Object, "metadata", generation)
	}
	result, err := kstatus.Compute(&u)
	if err != nil {
		return kstatus.UnknownStatus
	}
	return result.Status
}

// conventionalHealth is Unknown where a controller is expected to say how the copy is, and has not.
func (t *Template) conventionalHealth(o *observed) string {
	if !o.hasStatus() && t.Kind != definition {
		if t.CustomStatus {
			return Unknown
		}
		return Healthy // Nothing acts on a ConfigMap or a Role, so to have it is all.
	}
	verdict := o.kstatus(t.Kind)
	if verdict != kstatus.CurrentStatus && verdict != kstatus.UnknownStatus {
		return Unhealthy
	}
	told := false
	for _, name := range []string{ready, available} {
		c := o.condition(name)
		if !c.Exists() {
			continue
		}
		if c.Get("status").Str != isTrue || o.outdates(c) {
			return Unhealthy
		}
		told = true
	}
	switch {
	case told:
	case verdict == kstatus.UnknownStatus, t.CustomStatus && !o.field(observedGeneration).Exists():
		return Unknown
	}
	return Healthy
}

// outdates reports whether a status, or one of its conditions, says that it is about an earlier version of the copy.
func (o *observed) outdates(statement gjson.Result) bool {
	seen := statement.Get(observedGeneration)
	n, err := strconv.ParseInt(seen.String(), 10, 64)
	return err == nil && n < o.Generation
}

// A stage is how far a copy of a custom kind has come. The hub shows the member with the lowest.
type stage int

const (
	stalled stage = iota
	notReady
	// unconfirmed is not applied, or its status says nothing of the current template.
	unconfirmed
	finished
)

// stages judges each member, by name. A copy of unknown health is finished unless another member's tells more, since
// many kinds never get a status.
func (f aggregation) stages() map[string]stage {
	judged := names(f.members, func(m Member) bool { return m.Entry.Health != Unknown }) != nil
	stages := map[string]stage{}
	for _, m := range f.members {
		switch health := m.Entry.Health; {
		case !m.Applied, health == Unknown && judged, m.outdates(gjson.ParseBytes(m.Status)):
			stages[m.Cluster] = unconfirmed
		case health != Unhealthy:
			stages[m.Cluster] = finished
		case m.is("Stalled", isTrue):
			stages[m.Cluster] = stalled
		default:
			stages[m.Cluster] = notReady
		}
	}
	return stages
}

// sumCustom gives the template the status of the member that has come least far, since Swell knows neither the kind's
// schema nor which numbers add up. Unless that status itself says that the template is not ready, Swell adds so.
func sumCustom(f aggregation) ([]byte, error) {
	stages := f.stages()
	var shown *Member
	for i, m := range f.members {
		if m.hasStatus() && (shown == nil || stages[m.Cluster] < stages[shown.Cluster]) {
			shown = &f.members[i]
		}
	}
	reason, message := f.waiting(func(m Member) bool { return stages[m.Cluster] == finished })
	s := customStatus{Rest: map[string]jsontext.Value{}}
	if shown != nil {
		if conditions := shown.field("conditions"); conditions.Exists() && !conditions.IsArray() {
			return object.Canonical(jsontext.Value(shown.Status)) // It follows none of the conventions.
		}
		s = f.translate(*shown)
		at := stages[shown.Cluster]
		speaks := at == notReady && reason != reasonSilent && shown.kstatus(f.Kind) == kstatus.InProgressStatus
		if at == stalled || speaks {
			return encode(s)
		}
	}
	if reason != "" {
		if err := s.doubt(reason, message); err != nil {
			return nil, err
		}
	}
	return encode(s)
}

// sumEnvelope says only whether the wrapped object is applied in every member, and unhealthy in none.
func sumEnvelope(f aggregation) ([]byte, error) {
	c := newCondition(ready, isTrue, "ReadyInMembers", "It is ready in every member.")
	switch reason, message := f.waiting(func(m Member) bool { return m.Entry.Health != Unhealthy }); reason {
	case reasonSilent:
		c = newCondition(ready, isUnknown, reason, message)
	case reasonWaiting:
		c = newCondition(ready, isFalse, reason, message)
	}
	return encode(workloadStatus{Conditions: []condition{c}, Counts: counts{observedGeneration: f.Generation}})
}

type customStatus struct {
	Conditions []jsontext.Value          `json:"conditions,omitempty"`
	Rest       map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // The linter does not know this option.
}

// translate returns a member's status, with the template's generations in place of the copy's.
func (f aggregation) translate(m Member) customStatus {
	generationOf := func(statement gjson.Result) jsontext.Value {
		n := f.Generation
		if !m.Applied || m.outdates(statement) {
			n = f.earlierGeneration()
		}
		if statement.Get(observedGeneration).Type == gjson.String {
			return fmt.Appendf(nil, `"%d"`, n)
		}
		return fmt.Appendf(nil, "%d", n)
	}
	whole := gjson.ParseBytes(m.Status)
	s := customStatus{Rest: map[string]jsontext.Value{}}
	for name, value := range whole.ForEach {
		if name.Str != "conditions" {
			s.Rest[name.Str] = jsontext.Value(value.Raw)
		}
	}
	// Where the schema allows it, this makes kstatus wait from the moment of the next edit.
	s.Rest[observedGeneration] = generationOf(whole)
	for _, c := range m.field("conditions").Array() {
		raw := []byte(c.Raw)
		if c.Get(observedGeneration).Exists() {
			raw, _ = sjson.SetRawBytes(raw, observedGeneration, generationOf(c)) // The path is valid.
		}
		s.Conditions = append(s.Conditions, raw)
	}
	return s
}

// doubt sets the condition Ready to Unknown, and Available too if that is true.
func (s *customStatus) doubt(reason, message string) error {
	doubted := []string{ready}
	s.Conditions = slices.DeleteFunc(s.Conditions, func(c jsontext.Value) bool {
		name := gjson.GetBytes(c, "type").Str
		if name == available && gjson.GetBytes(c, "status").Str == isTrue {
			doubted = append(doubted, available)
		}
		return slices.Contains(doubted, name)
	})
	for _, name := range doubted {
		c, err := encode(newCondition(name, isUnknown, reason, message))
		if err != nil {
			return err
		}
		s.Conditions = append(s.Conditions, c)
	}
	return nil
}

// Fallback is for a status that the hub has refused as invalid. One that has nothing from any member, but only Swell's
// own condition or not even that, may lack fields that a custom kind's schema requires. Fallback then returns the
// hub's current status with just its conditions replaced, or nil if the hub has none. Otherwise ok is false.
func Fallback(current, refused []byte) (status []byte, ok bool) {
	var s, before customStatus
	if json.Unmarshal(refused, &s) != nil || len(s.Rest) > 0 {
		return nil, false
	}
	for _, c := range s.Conditions {
		if reason := gjson.GetBytes(c, "reason").Str; reason != reasonSilent && reason != reasonWaiting {
			return nil, false
		}
	}
	if json.Unmarshal(current, &before) != nil || len(before.Rest) == 0 {
		return nil, true
	}
	s.Rest = before.Rest
	status, err := encode(s)
	return status, err == nil
}
