package binder

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// ask answers the decision's questions: it calls interpreter webhooks, or checks Karmada's Work or a
// rebalancer's bindings. The subject must be
// as the decision saw it, but for the decision's own writes.
func (a *attempt) ask(ctx context.Context) error {
	d := a.decision
	if len(d.GetQuestions()) == 0 {
		return nil
	}
	expected := cmp.Or(a.version, d.GetSubject().GetResourceVersion())
	raw, err := a.hub.Get(ctx, d.GetSubject().GetRef())
	if err == nil && gjson.GetBytes(raw, "metadata.resourceVersion").Str != expected {
		raw, err = a.hub.GetAssumed(ctx, d.GetSubject())
	}
	if err != nil {
		return err
	}
	if q := d.WorksCheck(); q != nil {
		err = a.checkWorks(ctx, q, raw)
		if err == nil {
			a.outcome.Answers = append(a.outcome.Answers, &event.Answer{Operation: q.GetOperation(), Id: q.GetId()})
		}
		return err
	}
	return a.answerAll(ctx, raw)
}

// askAboutStatus reads nothing at the hub, since each question has its own arguments.
func (a *attempt) askAboutStatus(ctx context.Context) error { return a.answerAll(ctx, nil) }

func (a *attempt) answerAll(ctx context.Context, subject []byte) error {
	for _, q := range a.decision.GetQuestions() {
		result, err := a.answer(ctx, q, subject)
		if err != nil {
			a.outcome.Reason = event.FailureReason(q.Op())
			return err
		}
		answer := &event.Answer{Operation: q.GetOperation(), Id: q.GetId(), Result: result}
		a.outcome.Answers = append(a.outcome.Answers, answer)
	}
	return nil
}

func (a *attempt) answer(ctx context.Context, q *event.Question, subject []byte) ([]byte, error) {
	if q.GetOperation() == event.CheckRebalancer {
		return a.checkRebalancer(ctx, subject)
	}
	if q.GetArguments() != nil {
		return a.webhooks.Script(ctx, q.GetWebhook(), q.Op())(q.GetArguments()...)
	}
	var hook api.Webhook
	if err := json.Unmarshal(q.GetWebhook(), &hook); err != nil {
		return nil, err
	}
	result, err := a.webhooks.Ask(ctx, hook, q.Op(), subject)
	switch {
	case err != nil && a.decision.Key().Kind == object.Secret:
		return nil, fmt.Errorf("webhook %s failed (its words are left out, as they may quote the Secret)", hook.Name)
	case err != nil:
		// Not wrapped, or isTransient would take a missing Service or a refused connection for a race at the hub.
		return nil, fmt.Errorf("webhook %s: %s", hook.Name, err.Error())
	}
	return json.Marshal(result)
}
