package status

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

func TestABindingOfThousandsOfMembersCanBeStored(t *testing.T) {
	const small = `{"phase":"Running"}`
	filler := strings.Repeat("x", 30<<10)
	for name, c := range map[string]struct {
		kind    object.Kind
		members int
		copy    Copy
		// kept is a gjson path in an entry that is cut, and want its value.
		kept, want string
	}{
		"large statuses": {
			object.Kind{Group: "example.com", Kind: "Widget"}, 1000,
			Copy{Applied: true, Status: []byte(`{"conditions":[{"type":"Ready","status":"True"}],"log":"` + filler + `"}`)}, "health", Healthy,
		},
		"long messages": {object.Secret, 3000, Copy{Message: filler[:512]}, "appliedMessage", filler[:64]},
		"finished Jobs": {
			api.Job, 1000, Copy{Applied: true, Status: []byte(`{"conditions":[{"type":"Complete","status":"True","message":"` + filler + `"}]}`)},
			"status.conditions.0.type", "Complete",
		},
	} {
		t.Run(name, func(t *testing.T) {
			template, members := &Template{Kind: c.kind}, make([]Member, c.members)
			for i := range members {
				one := c.copy
				one.Cluster = fmt.Sprintf("member-%04d", i)
				if i == 0 {
					one.Applied, one.Status = true, []byte(small)
				}
				members[i], _ = template.Judge(one)
			}
			status, err := Binding(&api.Binding{}, nil, members)
			if err != nil || len(status) > 1<<20 {
				t.Fatalf("it has %d bytes: %v", len(status), err)
			}
			entries := gjson.GetBytes(status, "aggregatedStatus").Array()
			if got := entries[1].Get(c.kept).String(); len(entries) != c.members || got != c.want {
				t.Errorf("there are %d entries, and %s is %q", len(entries), c.kept, got)
			}
			if name == "large statuses" && entries[0].Get("status").Raw != small {
				t.Errorf("the small status has gone: %s", entries[0].Raw)
			}
		})
	}
}
