package webhook

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/swell-io/swell/internal/model/api"
)

func TestDeliveryOperations(t *testing.T) {
	var body, sent atomic.Pointer[string]
	s := serve(t, func(w http.ResponseWriter, r *http.Request) { sent.Store(new(reply(w, r, *body.Load()))) })
	configuration, err := json.Marshal(s.hook)
	if err != nil {
		t.Fatal(err)
	}
	patch := func(text string) string {
		return `"patchType":"JSONPatch","patch":"` + base64.StdEncoding.EncodeToString([]byte(text)) + `"`
	}
	client := New(nil)
	defer client.Close()
	for _, c := range []struct {
		op                            api.Operation
		argument, request, body, want string
	}{
		{api.ReviseReplica, "5", `"replicas":5`, patch(`[{"op":"replace","path":"/spec/size","value":5}]`), `"spec":{"size":5}`},
		{api.Retain, `{"seen":1}`, `"observedObject":{"seen":1}`, `"patch":null`, widget},
		{api.AggregateStatus, `[{"clusterName":"a"}]`, `"aggregatedStatus":[{"clusterName":"a"}]`,
			patch(`[{"op":"add","path":"/status","value":{"ready":1}},{"op":"remove","path":"/spec"}]`), `{"status":{"ready":1}}`},
		{api.InterpretHealth, "", "", `"healthy":false`, "false"},
		{api.InterpretStatus, "", "", `"rawStatus":{"ready":1}`, `{"ready":1}`},
		{api.InterpretHealth, "", "", `"replicas":1`, "must have healthy"},
		{api.InterpretStatus, "", "", `"rawStatus":[]`, "must have an object as rawStatus"},
		{api.Retain, "{}", "", patch(`[{"op":"remove","path":"/none"}]`), "its patch cannot be applied"},
		{api.Retain, "{}", "", strings.Replace(patch(`{}`), "JSONPatch", "Merge", 1), "its patchType is not JSONPatch"},
	} {
		body.Store(new(success(c.body)))
		result, err := client.Script(t.Context(), configuration, c.op)([]byte(widget), []byte(c.argument))
		got := string(result)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || !strings.Contains(*sent.Load(), c.request) {
			t.Errorf("%s: sent %s and got %s; want %s and %s", c.op, *sent.Load(), got, c.request, c.want)
		}
	}
}
