package interpret

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// A Rulebook chooses who interprets a kind: a Lua rule at the hub, a webhook, a Lua rule from a file or a
// built-in rule, in that order. Add the rules in order of name, and before the first question.
// It is for one goroutine.
type Rulebook struct {
	hub, files []luaRule
	webhooks   []api.Webhook
	compile    func(api.Operation, string) Func

	chosen   map[choice]*Interpreter
	delivery map[schema.GroupVersionKind]*DeliveryRules
}

type luaRule struct {
	name string
	spec api.CustomizationSpec
}

func (r luaRule) target() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(r.spec.Target.APIVersion, r.spec.Target.Kind)
}

type choice struct {
	gvk schema.GroupVersionKind
	op  api.Operation
}

// An Interpreter does one operation for one kind. It has either Run or Webhook.
type Interpreter struct {
	// Name is for messages. Package redact knows a rule's failure by it.
	Name string
	Run  Func
	// Webhook is the configuration of the webhook to ask, as JSON.
	Webhook []byte
	Builtin bool
	// Missing stands for a rule that Karmada has built in and Swell lacks. Its Run only fails.
	Missing bool
}

// DeliveryRules are a kind's rules for delivery. Each is zero where the kind has none.
type DeliveryRules struct {
	// Revision and Retention are source text, since they run outside the matcher.
	Revision, Retention        string
	Reflect, Aggregate, Health Script
	// Webhooks has the configuration, as JSON, of the webhook for each operation that one does in place of a Lua rule.
	Webhooks map[api.Operation][]byte
}

// Retains reports whether the kind has a rule or a webhook for Retain.
func (r *DeliveryRules) Retains() bool { return r.Retention != "" || r.Webhooks[api.Retain] != nil }

// Judges reports whether it has one for InterpretHealth.
func (r *DeliveryRules) Judges() bool {
	return r.Health != nil || r.Webhooks[api.InterpretHealth] != nil
}

var deliveryOperations = []api.Operation{
	api.ReviseReplica, api.Retain, api.InterpretStatus, api.AggregateStatus, api.InterpretHealth,
}

// NewRulebook returns one with only the built-in rules. With priorityClass, Lua rules keep a pod's priority class.
func NewRulebook(priorityClass bool) *Rulebook {
	b := &Rulebook{compile: Lua, chosen: map[choice]*Interpreter{}, delivery: map[schema.GroupVersionKind]*DeliveryRules{}}
	if priorityClass {
		b.compile = LuaWithPriorityClass
	}
	return b
}

// AddObject reads a customization or a webhook configuration. Their schemas rule out one that cannot be read.
func (b *Rulebook) AddObject(key object.Key, body []byte) {
	var doc struct {
		Spec     api.CustomizationSpec `json:"spec"`
		Webhooks []api.Webhook         `json:"webhooks"`
	}
	if json.Unmarshal(body, &doc) != nil {
		return
	}
	if key.Kind == api.Customization {
		b.hub = append(b.hub, luaRule{key.Name, doc.Spec})
	}
	b.webhooks = append(b.webhooks, doc.Webhooks...)
}

// AddFile reads the spec of a customization that was loaded from a file.
func (b *Rulebook) AddFile(name string, spec []byte) {
	r := luaRule{name: name}
	if err := json.Unmarshal(spec, &r.spec); err == nil {
		b.files = append(b.files, r)
	}
}

// Covers reports whether an object that was added has a rule for a kind.
func (b *Rulebook) Covers(gvk schema.GroupVersionKind) bool {
	operations := []api.Operation{api.InterpretReplica, api.InterpretComponent, api.InterpretDependency}
	operations = append(operations, deliveryOperations...)
	return slices.ContainsFunc(b.hub, targets(gvk.GroupKind())) ||
		slices.ContainsFunc(operations, func(op api.Operation) bool { return b.webhook(op, gvk) != nil })
}

// Scripted reports whether there is a Lua rule for a kind. Unlike a built-in one, it may read any field.
func (b *Rulebook) Scripted(kind object.Kind) bool {
	return slices.ContainsFunc(slices.Concat(b.hub, b.files), targets(kind))
}

func targets(kind object.Kind) func(luaRule) bool {
	return func(r luaRule) bool { return r.target().GroupKind() == kind }
}

// Interpreter returns who does an operation for a kind, the same one each time; nil if nobody does.
func (b *Rulebook) Interpreter(op api.Operation, gvk schema.GroupVersionKind) *Interpreter {
	in, ok := b.chosen[choice{gvk, op}]
	if !ok {
		in = b.choose(op, gvk)
		b.chosen[choice{gvk, op}] = in
	}
	return in
}

func (b *Rulebook) choose(op api.Operation, gvk schema.GroupVersionKind) *Interpreter {
	exact := func(r luaRule) bool { return r.target() == gvk }
	if in := b.script(b.hub, op, exact); in != nil {
		return in
	}
	if in := b.webhook(op, gvk); in != nil {
		return in
	}
	if in := b.script(b.files, op, exact); in != nil {
		return in
	}
	if run := Builtin(op, gvk); run != nil {
		return &Interpreter{Name: "the built-in rule", Run: run, Builtin: true}
	}
	// A rule for another version is better than a binding that loses its replicas when a CRD moves on.
	if in := b.script(slices.Concat(b.hub, b.files), op, targets(gvk.GroupKind())); in != nil {
		return in
	}
	if NeedsRule(op, gvk.GroupKind()) {
		return &Interpreter{Name: gvk.GroupKind().String(), Missing: true, Run: func([]byte) (Result, error) {
			return Result{}, fmt.Errorf(
				"this kind needs a rule for %s: add a ResourceInterpreterCustomization or use --interpreter-rules", op)
		}}
	}
	return nil
}

// script takes the first rule that fits. For dependencies it takes all that have the first's target, as Karmada does.
func (b *Rulebook) script(rules []luaRule, op api.Operation, fits func(luaRule) bool) *Interpreter {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r luaRule) bool { return r.spec.Script(op) == "" || !fits(r) })
	if len(rules) == 0 {
		return nil
	}
	first := rules[0]
	rules = slices.DeleteFunc(rules, func(r luaRule) bool { return r.target() != first.target() })
	if op != api.InterpretDependency || len(rules) == 1 {
		return &Interpreter{Name: "rule " + first.name, Run: b.compile(op, first.spec.Script(op))}
	}
	parts := make([]Named, len(rules))
	for i, r := range rules {
		parts[i] = Named{Name: "rule " + r.name, Run: b.compile(op, r.spec.Script(op))}
	}
	return &Interpreter{Name: "the rules for " + first.target().Kind, Run: MergeDependencies(parts)}
}

func (b *Rulebook) webhook(op api.Operation, gvk schema.GroupVersionKind) *Interpreter {
	for _, hook := range b.webhooks {
		if config, err := json.Marshal(hook); err == nil && hook.Handles(op, gvk) {
			return &Interpreter{Name: "webhook " + hook.Name, Webhook: config}
		}
	}
	return nil
}

// Delivery prefers, for each operation, the hub's rule for this version to a webhook, and that to a file's.
// A rule for another version comes last. No webhook is sent a Secret for these operations.
func (b *Rulebook) Delivery(gvk schema.GroupVersionKind) *DeliveryRules {
	if b.delivery[gvk] != nil {
		return b.delivery[gvk]
	}
	webhooks := map[api.Operation][]byte{}
	for _, op := range deliveryOperations {
		atHub := func(r luaRule) bool { return r.target() == gvk && r.spec.Script(op) != "" }
		if in := b.webhook(op, gvk); in != nil && !slices.ContainsFunc(b.hub, atHub) && gvk.GroupKind() != object.Secret {
			webhooks[op] = in.Webhook
		}
	}
	source := func(op api.Operation) (script string) {
		if webhooks[op] != nil {
			return ""
		}
		for _, r := range slices.Concat(b.hub, b.files) {
			if r.target() == gvk && r.spec.Script(op) != "" {
				return r.spec.Script(op)
			} else if r.target().GroupKind() == gvk.GroupKind() {
				script = cmp.Or(script, r.spec.Script(op))
			}
		}
		return script
	}
	compile := func(op api.Operation) Script { return Compile(op, source(op)) }
	b.delivery[gvk] = &DeliveryRules{
		Revision: source(api.ReviseReplica), Retention: source(api.Retain),
		Reflect: compile(api.InterpretStatus), Aggregate: compile(api.AggregateStatus), Health: compile(api.InterpretHealth),
		Webhooks: webhooks,
	}
	return b.delivery[gvk]
}
