package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/swell-io/swell/internal/query/replay"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// verifyLog has `swell replay --verify` repeat every decision in the running engine's log.
func (e *engine) verifyLog(ctx context.Context) error {
	if e.peer != nil {
		return nil
	}
	var stderr bytes.Buffer
	cmd := testhub.Command(ctx, e.program, "replay", "--verify", "--data-dir", e.dataDir, "-o", "json")
	cmd.Stderr = &stderr
	report, err := cmd.Output()
	if err == nil {
		err = checkVerification(report)
	}
	if err != nil {
		return fmt.Errorf("swell replay --verify: %w\n%s%s", err, &stderr, report)
	}
	return nil
}

// checkVerification refuses a success that rests on skipping. A suite's log is whole, so nothing needs an excuse.
func checkVerification(report []byte) error {
	var v struct {
		Agreed, Differing int
		Skipped           []struct {
			Count int
			Why   replay.SkipReason
		}
	}
	if err := json.Unmarshal(report, &v); err != nil {
		return err
	}
	for _, s := range v.Skipped {
		if s.Why != replay.IsNotice {
			return fmt.Errorf("%d decisions were skipped: %s", s.Count, s.Why)
		}
	}
	if v.Agreed == 0 || v.Differing > 0 {
		return fmt.Errorf("%d decisions are the same and %d differ", v.Agreed, v.Differing)
	}
	return nil
}
