package core

import (
	"encoding/json"
	"errors"

	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var ruleKinds = []object.Kind{api.Customization, api.WebhookConfiguration}

// rulebook returns the rules at the hub and those from files.
func (c *Core) rulebook() *interpret.Rulebook {
	if c.rules != nil {
		return c.rules
	}
	c.rules = interpret.NewRulebook(c.settings().GetResourceQuotaEstimate())
	for _, kind := range ruleKinds {
		for r := range c.Index.Records(kind) {
			c.rules.AddObject(r.GetMeta().Key(), c.Index.Body(r.GetMeta().Key()))
		}
	}
	for _, file := range c.settings().GetRules() {
		c.rules.AddFile(file.GetName(), file.GetSpec())
	}
	return c.rules
}

// Rules returns the customizations and webhook configurations at the hub that have a rule for a kind.
func (c *Core) Rules(kind object.Kind) []object.Key {
	var keys []object.Key
	for _, ruleKind := range ruleKinds {
		for r := range c.Index.Records(ruleKind) {
			key, book := r.GetMeta().Key(), interpret.NewRulebook(false)
			book.AddObject(key, c.Index.Body(key))
			if book.Covers(c.Resource(kind).GetRef().GVK()) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// Scripted reports whether there is a Lua rule for a kind, or a webhook for its delivery. Unlike a built-in rule, these
// may read any field.
func (c *Core) Scripted(kind object.Kind) bool {
	return c.rulebook().Scripted(kind) || len(c.rulebook().Delivery(c.Resource(kind).GetRef().GVK()).Webhooks) > 0
}

// isWorkload reports whether a template's kind has replicas.
func (c *Core) isWorkload(template *object.Meta) bool {
	return c.rulebook().Interpreter(api.InterpretReplica, template.GetRef().GVK()) != nil
}

// An interpretation is one rule's reading of one version of a template. A new rulebook has new interpreters,
// so what is cached under it never outlives its rule.
type interpretation struct {
	by     *interpret.Interpreter
	key    object.Key
	digest string
}

// interpret does an operation on a template, and returns a result that must not be changed.
// Where a webhook has yet to answer, it returns the question instead.
func (c *Core) interpret(
	template *object.Meta, op api.Operation, in *interpret.Interpreter,
) (result interpret.Result, question *event.Question, err error) {
	if in.Run != nil {
		result, err = c.runRule(template, in)
		return result, nil, err
	}
	id := event.QuestionID(template.GetDigest(), template.GetRef().GetVersion(), in.Webhook)
	if answer := c.Index.Answer(template.Key(), op); answer.GetId() == id {
		err = json.Unmarshal(answer.GetResult(), &result)
		return result, nil, err
	}
	return result, &event.Question{Operation: string(op), Id: id, Webhook: in.Webhook}, nil
}

func (c *Core) runRule(template *object.Meta, in *interpret.Interpreter) (interpret.Result, error) {
	id := interpretation{in, template.Key(), template.GetDigest()}
	if result, ok := c.results.Get(id); ok {
		return result, nil
	}
	body := c.Index.Body(id.key)
	if len(body) == 0 {
		return interpret.Result{}, errors.New("the object is too large for the log")
	}
	result, err := in.Run(body)
	// A script may also read the marks, which the digest does not cover.
	if err == nil && in.Builtin && len(body) <= 4*smallBody {
		c.results.Add(id, result)
	}
	return result, err
}
