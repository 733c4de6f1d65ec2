package settings

import (
	"errors"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/yamlsize"
)

func TestAliasesInTheFileAreBounded(t *testing.T) {
	text := "skipped-propagating-apis: [&a " + strings.Repeat("x", 200_000) + strings.Repeat(", *a", 20_000) + "]"
	if err := (verbatim{}).Decode([]byte(text), map[string]any{}); !errors.Is(err, yamlsize.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
