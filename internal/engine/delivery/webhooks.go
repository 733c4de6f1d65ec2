package delivery

import (
	"errors"
	"slices"

	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// errUnanswered is the result of a webhook's rule until a binder has logged the answer.
var errUnanswered = errors.New("its webhook has yet to answer")

// A judge judges a template's copies. Where a webhook does that, it uses the answers in the log, and collects the
// questions that have none.
type judge struct {
	*status.Template
	in        *Input
	questions []*event.Question
}

// of returns the template with the rules for one member's copy.
func (j *judge) of(cluster string) *status.Template {
	if len(j.in.Rules.Webhooks) == 0 {
		return j.Template
	}
	t := *j.Template
	j.substitute(&t.Rules.Reflect, api.InterpretStatus, "/"+cluster)
	j.substitute(&t.Rules.Health, api.InterpretHealth, "/"+cluster)
	return &t
}

// whole returns the template with the rule for its own status.
func (j *judge) whole() *status.Template {
	t := *j.Template
	j.substitute(&t.Rules.Aggregate, api.AggregateStatus, "")
	return &t
}

// substitute puts an operation's webhook, if it has one, in a rule's place. The log keeps one answer for each suffix.
func (j *judge) substitute(rule *interpret.Script, op api.Operation, suffix string) {
	webhook := j.in.Rules.Webhooks[op]
	if webhook == nil {
		return
	}
	*rule = func(arguments ...[]byte) ([]byte, error) {
		q := &event.Question{
			Operation: string(op) + suffix, Webhook: webhook, Arguments: arguments,
			Id: Digest(slices.Concat(append([][]byte{webhook}, arguments...)...)),
		}
		if answer := j.in.Lookup.Answer(q.GetOperation()); answer.GetId() == q.GetId() {
			return answer.GetResult(), nil
		}
		j.questions = append(j.questions, q)
		return nil, errUnanswered
	}
}
