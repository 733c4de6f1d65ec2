package pages

import (
	"fmt"
	"html"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/export"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/testing/logtest"
)

func TestSigningInReturnsOnlyToThisConsole(t *testing.T) {
	for given, want := range map[string]string{
		"/objects/shop/deploy/web?at=7": "/objects/shop/deploy/web?at=7", "https://example.com/a": "/a", "//example.com": "/",
		"///example.com": "/example.com", `/\example.com`: "/%5Cexample.com", "javascript:alert(1)": "/", "": "/",
	} {
		form := strings.NewReader(url.Values{"return": {given}}.Encode())
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, SignInPath, form)
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if got := ReturnPath(r); got != want {
			t.Errorf("%q: got %q, want %q", given, got, want)
		}
	}
}

func TestAWideGridShowsTheWorstMembersAndCountsTheRest(t *testing.T) {
	var row inspect.Row
	for i := range 40 {
		row.Cells = append(row.Cells, inspect.Cell{Cluster: fmt.Sprintf("m%02d", i), Level: health.Healthy})
	}
	row.Cells[30].Level, row.Cells[35].Level = health.Unknown, health.Unhealthy
	first := gridOf([]inspect.Row{row}, "", 0)
	if got := fmt.Sprint(first.Columns[:3], first.Rows[0].Others[0].Count, first.Later()); got != "[m35 m30 m00] 2416" {
		t.Errorf("the first columns, the count of the others and the next start are %s", got)
	}
	if last := gridOf([]inspect.Row{row}, "", 32); len(last.Columns) != 8 || last.Later() != "" || last.Earlier() != "16" {
		t.Errorf("the last columns are %v, before %q and after %q", last.Columns, last.Later(), last.Earlier())
	}
}

var links = regexp.MustCompile(`href="(/[^"]*)"`)

// TestEveryLinkLeadsToAPage crawls logs that have objects in every state, since a template fails only on the data that
// reaches its fault.
func TestEveryLinkLeadsToAPage(t *testing.T) {
	for name, h := range map[string]*logtest.Hub{"with members": logtest.Fleet(t), "without": logtest.Shop(t)} {
		h.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "<b>odd:?#&+ name"}}`)
		h.Settle()
		file, err := export.Open(h.Export(1))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		mux := http.NewServeMux()
		Site{
			Querier: query.ForExport(file, query.AllowAll{}).WithBudget(query.NewBudget(math.MaxUint64)),
			Viewer:  func(*http.Request) Viewer { return Viewer{} },
		}.Register(mux, func(_ string, h http.Handler) http.Handler { return h })

		queue, seen := []string{"/", "/?search=odd", "/?search=a"}, map[string]bool{}
		for ; len(queue) > 0; queue = queue[1:] {
			w := httptest.NewRecorder()
			mux.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, queue[0], nil))
			if body := w.Body.String(); w.Code != http.StatusOK || strings.Contains(body, "<b><b>odd:") {
				t.Fatalf("%s: %s has status %d:\n%s", name, queue[0], w.Code, body)
			}
			for _, match := range links.FindAllStringSubmatch(w.Body.String(), -1) {
				// One visit for each path and set of parameters is enough, and the past leads nowhere new.
				link, _ := url.Parse(html.UnescapeString(match[1]))
				id := fmt.Sprint(link.Path, slices.Sorted(maps.Keys(link.Query())))
				if !seen[id] && !strings.Contains(queue[0], "at=") {
					seen[id], queue = true, append(queue, link.String())
				}
			}
		}
		if !seen["/objects/-/clusterrole.rbac.authorization.k8s.io/<b>odd:?#&+ name[]"] || len(seen) < 40 {
			t.Errorf("%s: the crawl has seen only %v", name, slices.Sorted(maps.Keys(seen)))
		}
	}
}
