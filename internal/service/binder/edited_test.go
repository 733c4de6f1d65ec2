package binder_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/service/binder"
	"github.com/swell-io/swell/internal/testing/testhub"
)

func TestAClaimOnAnEditedTemplate(t *testing.T) {
	hub := rig.Wrap(t, testhub.Start(t))
	front := hub.Front()
	config, err := clientcmd.BuildConfigFromFlags("", front.Kubeconfig)
	rig.Must(t, err)
	client, err := kube.New(config, kube.Limits{})
	rig.Must(t, err)
	log := binder.RunBinder(t, config.Host)
	b := binder.New(client, log, nil, binder.Config{})
	rig.Eventually(t, func() error { return rig.Want("the log is writable", log.Writable(), true) })

	idLabel := api.ScopeOf("default").PolicyIDLabel
	rival := `metadata: {labels: {` + idLabel + `: other}}`
	for name, c := range map[string]struct {
		// before is an edit before the binder begins, and during one right before its last request.
		before, during string
		want           event.Outcome_Result
	}{
		"edited":           {`data: {key: b}`, `data: {key: c}`, event.Outcome_RESULT_DONE},
		"relabelled":       {`metadata: {labels: {a: b}}`, `metadata: {labels: {a: c}}`, event.Outcome_RESULT_DONE},
		"claimed":          {rival, `{}`, event.Outcome_RESULT_STALE},
		"claimed-late":     {`metadata: {labels: {a: b}}`, rival, event.Outcome_RESULT_STALE},
		"first-label-late": {`data: {key: b}`, `metadata: {labels: {a: b}}`, event.Outcome_RESULT_STALE},
	} {
		t.Run(name, func(t *testing.T) {
			hub, path := hub.For(t), "default/"+name
			ref := (&object.Ref{Version: "v1", Kind: "ConfigMap", Resource: "configmaps"}).At("default", name)
			read := func() *object.Meta {
				raw, err := client.Get(t.Context(), ref)
				rig.Must(t, err)
				meta, _, err := object.Read(ref, raw, nil)
				rig.Must(t, err)
				return meta
			}
			hub.Create(rig.ConfigMap("default", name))
			decidedOn := read()
			hub.Patch("ConfigMap", path, c.before)
			atClaim := read()
			front.Use(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if strings.Contains(r.Header.Get("Content-Type"), "json-patch") {
					hub.Patch("ConfigMap", path, c.during)
				}
				server.ServeHTTP(w, r)
			})
			claim := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q},"labels":{%q:"id"}}}`,
				api.LazyAnnotation, api.Versioned(decidedOn.GetDigest()), idLabel)
			o := binder.CarryOut(b, t.Context(), event.Order{Decision: &event.Decision{
				Subject: event.Assume(decidedOn), Ownership: event.Ownership(decidedOn),
				Writes: []*event.Write{{Verb: event.Write_VERB_PATCH, Target: event.Assume(decidedOn), Body: claim}},
			}}, time.Now())

			after, done := read(), c.want == event.Outcome_RESULT_DONE
			if o.GetResult() != c.want || done != (after.GetLabels()[idLabel] == "id") {
				t.Fatalf("the outcome is %v, and the labels are %v", o, after.GetLabels())
			}
			if lazy := after.GetMarks()[api.LazyAnnotation]; done && lazy != api.Versioned(atClaim.GetDigest()) {
				t.Errorf("an edit from before the claim activates the lazy policy: the mark is %s", lazy)
			}
		})
	}
}
