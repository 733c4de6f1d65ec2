package interpret

import (
	"slices"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/api"
)

func TestTheResultsOfManyRulesAreBoundedTogether(t *testing.T) {
	rule := Named{"rule", Lua(api.InterpretDependency,
		`function GetDependencies() return {{apiVersion = "v1", kind = "Secret", name = ("x"):rep(1e6)}} end`)}
	if _, err := MergeDependencies([]Named{rule, rule})([]byte("{}")); err != nil {
		t.Errorf("two rules: %v", err)
	}
	_, err := MergeDependencies(slices.Repeat([]Named{rule}, 100))([]byte("{}"))
	if err == nil || !strings.Contains(err.Error(), "limit of 4 MiB") {
		t.Errorf("100 rules: %v", err)
	}
}
