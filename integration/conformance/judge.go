package conformance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// judge waits until every case has come right and stayed right through a second with no write.
// It marks the cases that do not. An error is a fault that no one case can be blamed for.
func (r *run) judge(ctx context.Context, cases []*Case, step int) error {
	var wrong map[*Case]string
	right := func() bool {
		wrong = map[*Case]string{}
		v := &view{client: r.client, lists: map[string][]object{}, firstIDs: r.firstIDs}
		for _, c := range cases {
			if d := v.compare(ctx, c, step); d != "" {
				wrong[c] = d
			}
		}
		return len(wrong) == 0
	}
	var noise error
	eventually(ctx, r.Patience, func() bool {
		if !right() {
			return false
		}
		noise = r.silence(ctx, time.Second)
		return right() && noise == nil
	})
	if len(wrong) == 0 {
		return noise
	}
	// The others have not been through a silent second yet.
	var rest []*Case
	for _, c := range cases {
		if d, ok := wrong[c]; ok {
			c.Failure = fmt.Sprintf("after step %d, %s", step+1, d)
		} else {
			rest = append(rest, c)
		}
	}
	return r.judge(ctx, rest, step)
}

func (v *view) compare(ctx context.Context, c *Case, step int) string {
	if c.recording != nil {
		state, err := v.state(ctx, c)
		if err != nil {
			return err.Error()
		}
		return difference("", c.recording[step], state, false)
	}
	for _, o := range c.Steps[step] {
		if d := v.verify(ctx, c.name, o); d != "" {
			return d
		}
	}
	return ""
}

// silence waits, and fails if anyone wrote to the hub meanwhile.
func (c *client) silence(ctx context.Context, length time.Duration) error {
	before, err := c.writes(ctx)
	if err != nil {
		return err
	}
	time.Sleep(length)
	after, err := c.writes(ctx)
	if err == nil && after != before {
		return errors.New("the writes to the hub do not stop")
	}
	return err
}

// eventually calls done until it holds or time is up. A call under way is never cut short.
func eventually(ctx context.Context, limit time.Duration, done func() bool) bool {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		return done(), nil
	}) == nil
}
