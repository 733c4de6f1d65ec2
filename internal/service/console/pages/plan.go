package pages

import (
	"context"
	"net/http"
	"strings"

	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/httpapi"
	"github.com/swell-io/swell/internal/query/manifest"
	"github.com/swell-io/swell/internal/query/plan"
)

type planView struct {
	// Manifest and Delete are as they were sent, so that nothing typed is lost.
	Manifest string
	Delete   bool
	// One of these is set once the form has been sent.
	Plan    *plan.Plan
	Problem string
	// More counts the templates that are not shown.
	More int
}

// planPage takes the manifest in the request's body, and not in its URL, since it may hold a Secret.
func planPage(ctx context.Context, f *Frame) (v planView, _ error) {
	f.Title = "Plan"
	if f.request.Method != http.MethodPost {
		return v, nil
	}
	if err := f.request.ParseForm(); err != nil {
		return v, httpapi.BodyError(err)
	}
	v.Manifest, v.Delete = f.request.PostFormValue("manifest"), f.request.PostFormValue("delete") != ""
	f.Namespace = strings.TrimSpace(f.request.PostFormValue("namespace"))
	manifests, err := manifest.ReadTexts([]manifest.Text{{Name: "the text", Content: strings.NewReader(v.Manifest)}})
	if err == nil {
		v.Plan, err = f.querier.Plan(ctx, query.PlanRequest{
			Manifests: manifests, Delete: v.Delete, Namespace: f.Namespace, At: f.at,
		})
	}
	if err != nil {
		v.Problem = err.Error()
		return v, nil //nolint:nilerr // It is shown beside the text that has caused it.
	}
	const mostShown = 200
	all := v.Plan.Templates
	v.Plan.Templates, v.More = all[:min(len(all), mostShown)], max(len(all)-mostShown, 0)
	return v, nil
}
