package debug_test

import (
	"testing"

	"github.com/swell-io/swell/internal/testing/logtest"
)

// A Deployment goes while Swell is down. The next list shows that, and the log is trimmed up to it.
func TestAnUnseenDeletionAndATrimmedLog(t *testing.T) {
	h := settled(t)
	h.Lose(logtest.Deployment("shop", "basket"))
	start := h.Relist()
	h.Settle()
	logs := map[string]string{"$WHOLE": h.Export(1), "$TRIMMED": h.Export(start)}
	transcript{"testdata/trimmed.txt", func(args []string) result {
		args[len(args)-1] = logs[args[len(args)-1]]
		return swell(t, "", args...)
	}}.check(t)
}
