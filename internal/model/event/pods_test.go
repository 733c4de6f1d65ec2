package event

import (
	"math"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestATrimmedTroubleCanBeStoredAndShown(t *testing.T) {
	trouble := &PodTrouble{Message: "x" + strings.Repeat("é", 1000), Since: math.MaxInt64}
	trouble.Trim()
	if text := trouble.GetMessage(); len(text) > 512 || !utf8.ValidString(text) || trouble.GetSince() != 0 {
		t.Errorf("got %v", trouble)
	}
}
