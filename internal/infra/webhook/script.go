package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/model/api"
)

// maxResult is the most that a result may take, which is also the most that an API server stores.
const maxResult = 3 << 19

// Script returns a webhook's part in one of delivery's operations, with the arguments and the result of a Lua rule's.
// The configuration is an api.Webhook, as JSON. For AggregateStatus the result has nothing but the status.
//
// Its errors wrap nothing, so that a caller does not take the webhook's trouble for the hub's or a member's.
func (c *Client) Script(ctx context.Context, configuration []byte, op api.Operation) interpret.Script {
	return func(args ...[]byte) ([]byte, error) {
		var hook api.Webhook
		if err := json.Unmarshal(configuration, &hook); err != nil {
			return nil, err
		}
		result, err := c.run(ctx, hook, op, args)
		if err == nil && len(result) > maxResult {
			err = fmt.Errorf("its result has more than %d bytes", maxResult)
		}
		if err != nil {
			return nil, fmt.Errorf("webhook %s: %s", hook.Name, err.Error())
		}
		return result, nil
	}
}

func (c *Client) run(ctx context.Context, hook api.Webhook, op api.Operation, args [][]byte) ([]byte, error) {
	args = append(args, nil, nil) // A missing one is then refused like any that is no JSON.
	r := &request{Operation: op, Object: args[0]}
	switch op {
	case api.ReviseReplica:
		r.Replicas = int32(gjson.ParseBytes(args[1]).Int())
	case api.Retain:
		r.Observed = args[1]
	case api.AggregateStatus:
		r.Statuses = args[1]
	}
	raw, err := c.call(ctx, hook, r)
	if err != nil {
		return nil, err
	}
	var response struct {
		Patch     []byte          `json:"patch"`
		PatchType string          `json:"patchType"`
		Status    json.RawMessage `json:"rawStatus"`
		Healthy   *bool           `json:"healthy"`
	}
	if err := json.Unmarshal(raw, &response); err != nil {
		return nil, fmt.Errorf("the answer is invalid: %w", err)
	}
	switch {
	case op == api.InterpretHealth && response.Healthy == nil:
		return nil, errors.New("an answer to InterpretHealth must have healthy")
	case op == api.InterpretHealth:
		return json.Marshal(*response.Healthy)
	case op == api.InterpretStatus && !gjson.ParseBytes(response.Status).IsObject():
		return nil, errors.New("an answer to InterpretStatus must have an object as rawStatus")
	case op == api.InterpretStatus:
		return response.Status, nil
	case len(response.Patch) > 0 && response.PatchType != "JSONPatch":
		return nil, errors.New("its patchType is not JSONPatch")
	}
	result, err := applyPatch(r.Object, response.Patch)
	if err == nil && op == api.AggregateStatus {
		return []byte(gjson.GetBytes(result, "{status}").Raw), nil
	}
	return result, err
}

func applyPatch(object, text []byte) ([]byte, error) {
	if len(text) == 0 {
		return object, nil
	}
	patch, err := jsonpatch.DecodePatch(text)
	if err == nil {
		options := jsonpatch.NewApplyOptions()
		options.AccumulatedCopySizeLimit = maxResult
		object, err = patch.ApplyWithOptions(object, options)
	}
	if err == nil && !gjson.ParseBytes(object).IsObject() {
		err = errors.New("it leaves no object")
	}
	if err != nil {
		return nil, fmt.Errorf("its patch cannot be applied: %w", err)
	}
	return object, nil
}
