package core

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/interpret"
	"github.com/swell-io/swell/internal/object"
	"github.com/swell-io/swell/internal/status"
)

var operations = []api.Operation{api.InterpretReplica, api.InterpretComponent, api.InterpretDependency}

// A rulebook holds every way to interpret a kind, each list in order of name.
type rulebook struct {
	hub, files []rule
	webhooks   []api.Webhook
	chosen     map[choice]*interpreter
	delivering map[schema.GroupVersionKind]*deliveryRules
	compile    func(api.Operation, string) interpret.Func
	// results holds what built-in rules said lately, as a template is decided before and after each write.
	results *lru.Cache[asked, interpret.Result]
	// sizes holds the same as bindings have it, which spares the encoding.
	sizes *lru.Cache[asked, *api.Binding]
}

type asked struct {
	in     *interpreter
	key    object.Key
	digest string
}

type rule struct {
	name string
	spec api.CustomizationSpec
}

type choice struct {
	gvk schema.GroupVersionKind
	op  api.Operation
}

// An interpreter does one operation for one kind: by a function, or else by a webhook's logged answer.
type interpreter struct {
	name    string // Package redact knows a rule's failure by it.
	run     interpret.Func
	webhook []byte
	builtin bool
	missing bool // It stands for a rule that Karmada has built in, and only fails.
}

// add reads a customization or a webhook configuration. Their schemas rule out one that cannot be read.
func (b *rulebook) add(kind object.Kind, name string, body []byte) {
	var doc struct {
		Spec     api.CustomizationSpec `json:"spec"`
		Webhooks []api.Webhook         `json:"webhooks"`
	}
	if json.Unmarshal(body, &doc) != nil {
		return
	}
	if kind == api.Customization {
		b.hub = append(b.hub, rule{name, doc.Spec})
	}
	b.webhooks = append(b.webhooks, doc.Webhooks...)
}

func (r rule) target() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(r.spec.Target.APIVersion, r.spec.Target.Kind)
}

func (b *rulebook) covers(r *event.Resource) bool {
	return slices.ContainsFunc(b.hub, func(rule rule) bool { return rule.target().GroupKind() == r.Kind() }) ||
		slices.ContainsFunc(operations, func(op api.Operation) bool { return b.webhook(op, r.GetRef().GVK()) != nil })
}

func (c *Core) rulebook() *rulebook {
	if c.rules != nil {
		return c.rules
	}
	c.rules = &rulebook{
		chosen: map[choice]*interpreter{}, delivering: map[schema.GroupVersionKind]*deliveryRules{},
		compile: interpret.Lua, results: newCache[asked, interpret.Result](recentCache), sizes: newCache[asked, *api.Binding](recentCache),
	}
	if c.catalog.GetSettings().GetResourceQuotaEstimate() {
		c.rules.compile = interpret.LuaWithPriorityClass
	}
	for _, kind := range []object.Kind{api.Customization, api.WebhookConfiguration} {
		for r := range c.Index.Records(kind) {
			c.rules.add(kind, r.GetMeta().Key().Name, c.Index.Body(r.GetMeta().Key()))
		}
	}
	for _, file := range c.catalog.GetSettings().GetRules() {
		if r := (rule{name: file.GetName()}); json.Unmarshal(file.GetSpec(), &r.spec) == nil {
			c.rules.files = append(c.rules.files, r)
		}
	}
	return c.rules
}

// interpreter returns who does an operation for a kind; nil if nobody does.
func (b *rulebook) interpreter(op api.Operation, gvk schema.GroupVersionKind) *interpreter {
	in, ok := b.chosen[choice{gvk, op}]
	if !ok {
		in = b.choose(op, gvk)
		b.chosen[choice{gvk, op}] = in
	}
	return in
}

func (b *rulebook) choose(op api.Operation, gvk schema.GroupVersionKind) *interpreter {
	exact := func(r rule) bool { return r.target() == gvk }
	if in := b.script(b.hub, op, exact); in != nil {
		return in
	}
	if in := b.webhook(op, gvk); in != nil {
		return in
	}
	if in := b.script(b.files, op, exact); in != nil {
		return in
	}
	if run := interpret.Builtin(op, gvk); run != nil {
		return &interpreter{name: "the built-in rule", run: run, builtin: true}
	}
	// Better a rule for another version than a binding that loses its replicas when a CRD moves on.
	if in := b.script(slices.Concat(b.hub, b.files), op, func(r rule) bool { return r.target().GroupKind() == gvk.GroupKind() }); in != nil {
		return in
	}
	if interpret.NeedsRule(op, gvk.GroupKind()) {
		return &interpreter{name: gvk.GroupKind().String(), missing: true, run: func([]byte) (interpret.Result, error) {
			return interpret.Result{}, fmt.Errorf("this kind needs a rule for %s: add a ResourceInterpreterCustomization or use --interpreter-rules", op)
		}}
	}
	return nil
}

// script takes the first rule that fits. For dependencies it takes all that have the first's target, as Karmada does.
func (b *rulebook) script(rules []rule, op api.Operation, fits func(rule) bool) *interpreter {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return r.spec.Script(op) == "" || !fits(r) })
	if len(rules) == 0 {
		return nil
	}
	first := rules[0]
	rules = slices.DeleteFunc(rules, func(r rule) bool { return r.target() != first.target() })
	if op != api.InterpretDependency || len(rules) == 1 {
		return &interpreter{name: "rule " + first.name, run: b.compile(op, first.spec.Script(op))}
	}
	parts := make([]interpret.Named, len(rules))
	for i, r := range rules {
		parts[i] = interpret.Named{Name: "rule " + r.name, Run: b.compile(op, r.spec.Script(op))}
	}
	return &interpreter{name: "the rules for " + first.target().Kind, run: interpret.MergeDependencies(parts)}
}

func (b *rulebook) webhook(op api.Operation, gvk schema.GroupVersionKind) *interpreter {
	for _, hook := range b.webhooks {
		if config, err := json.Marshal(hook); err == nil && hook.Handles(op, gvk) {
			return &interpreter{name: "webhook " + hook.Name, webhook: config}
		}
	}
	return nil
}

// deliveryRules are a kind's Lua rules for delivery. Couriers run the two that are kept as source.
type deliveryRules struct {
	revision, retention string
	status.Rules
}

// delivery prefers, for each operation, the hub's rule to a file's, and one for this version to one for another.
func (b *rulebook) delivery(gvk schema.GroupVersionKind) *deliveryRules {
	if b.delivering[gvk] != nil {
		return b.delivering[gvk]
	}
	source := func(op api.Operation) (script string) {
		for _, r := range slices.Concat(b.hub, b.files) {
			if r.target() == gvk && r.spec.Script(op) != "" {
				return r.spec.Script(op)
			} else if r.target().GroupKind() == gvk.GroupKind() {
				script = cmp.Or(script, r.spec.Script(op))
			}
		}
		return script
	}
	compile := func(op api.Operation) interpret.Script { return interpret.Compile(op, source(op)) }
	b.delivering[gvk] = &deliveryRules{source(api.ReviseReplica), source(api.Retain), status.Rules{
		Reflect: compile(api.InterpretStatus), Aggregate: compile(api.AggregateStatus), Health: compile(api.InterpretHealth),
	}}
	return b.delivering[gvk]
}

// errAsked says that a result has to wait for a webhook.
var errAsked = errors.New("it waits for an answer")

// interpret does an operation on the template. Where a webhook has yet to answer, it notes the question.
func (d *decider) interpret(op api.Operation, in *interpreter) (result interpret.Result, err error) {
	if in.run != nil {
		return d.run(in)
	}
	id := event.QuestionID(d.template.GetDigest(), d.template.GetRef().GetVersion(), in.webhook)
	if answer := d.Index.Answer(d.Key, op); answer.GetId() == id {
		err := json.Unmarshal(answer.GetResult(), &result)
		return result, err
	}
	d.questions = append(d.questions, &event.Question{Operation: string(op), Id: id, Webhook: in.webhook})
	return result, errAsked
}

// run returns a result that must not be changed.
func (d *decider) run(in *interpreter) (interpret.Result, error) {
	question := asked{in, d.Key, d.template.GetDigest()}
	if result, ok := d.rulebook().results.Get(question); ok {
		return result, nil
	}
	body := d.Index.Body(d.Key)
	if len(body) == 0 {
		return interpret.Result{}, errors.New("the object is too large for the log")
	}
	result, err := in.run(body)
	// A script may also read the marks, which the digest does not cover.
	if err == nil && in.builtin && len(body) <= 4*smallBody {
		d.rulebook().results.Add(question, result)
	}
	return result, err
}
