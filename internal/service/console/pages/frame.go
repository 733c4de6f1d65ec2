package pages

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A Frame is what every page has around its content, and makes its links. A link keeps the moment that is shown.
type Frame struct {
	// Page is the template's name, and Title the browser's.
	Page, Title string
	Viewer      Viewer
	// About is nil on a page that says why nothing can be shown.
	About *query.About
	// Namespace is the one that is shown; empty for all.
	Namespace string
	// Refresh is how many seconds the script waits at least before it fetches the page again; 0 for never.
	Refresh int
	// RefreshAtOnce says that the next fetch has more to show.
	RefreshAtOnce bool
	// Cautions say what is missing from the page, or may be out of date.
	Cautions []string

	querier    query.Querier
	request    *http.Request
	parameters url.Values
	at         query.Moment
}

// momentLayout is how a moment stands in a URL.
const momentLayout = "2006-01-02T15:04:05.000Z"

// noNamespace stands in a path for the cluster scope.
const noNamespace = "-"

func newFrame(r *http.Request, page string) *Frame {
	f := &Frame{Page: page, request: r, parameters: r.URL.Query()}
	maps.DeleteFunc(f.parameters, func(name string, _ []string) bool { return f.Parameter(name) == "" })
	return f
}

// open finds the moment and the namespace.
func (f *Frame) open(ctx context.Context) (err error) {
	if text := f.Parameter("at"); text != "" && text != "now" {
		if f.at, err = query.ParseMoment(text, time.UTC); err != nil {
			return fmt.Errorf("%q is no moment: %w", text, err)
		}
	}
	if f.About, err = f.querier.About(ctx, query.AboutRequest{At: f.at}); err != nil {
		return err
	}
	f.Namespace = strings.TrimPrefix(cmp.Or(f.request.PathValue("namespace"), f.Parameter("namespace")), noNamespace)
	if f.Namespace == "" && !f.About.Fleet {
		f.Namespace = f.About.Namespace
	}
	return nil
}

// needsFixing reports whether the moment is given neither by position nor in its fixed form.
func (f *Frame) needsFixing(fixed string) bool {
	return f.at.String() != fixed && strings.Trim(f.at.String(), "0123456789") != ""
}

// live has the page kept up to date, unless it is of the past or of an export.
func (f *Frame) live(seconds int) {
	if f.IsNow() {
		f.Refresh = seconds
	}
}

func (f *Frame) caution(behind []string, incomplete error) {
	if incomplete != nil {
		f.Cautions = append(f.Cautions, "Some objects are missing here: "+incomplete.Error())
	}
	f.Cautions = append(f.Cautions, behind...)
}

// IsPast reports whether a moment was chosen.
func (f *Frame) IsPast() bool { return !f.at.IsZero() }

// IsNow reports whether the page shows the present of a running engine.
func (f *Frame) IsNow() bool { return f.About.Live && !f.IsPast() }

// At returns the chosen moment as it stands in the URL.
func (f *Frame) At() string { return f.at.String() }

// Parameter returns one of the URL's, without the spaces that come with pasting.
func (f *Frame) Parameter(name string) string { return strings.TrimSpace(f.parameters.Get(name)) }

// Except returns the URL's parameters but some, for a form that sets those and keeps the rest.
func (f *Frame) Except(names ...string) url.Values {
	rest := maps.Clone(f.parameters)
	for _, name := range append(names, "after", "columns", "until") {
		delete(rest, name)
	}
	return rest
}

// With returns this page's URL with some parameters changed, given as names and values. An empty value removes one.
// Any change but of the columns goes back to the first rows.
func (f *Frame) With(pairs ...string) string {
	parameters := f.Except()
	if len(pairs) > 0 && pairs[0] == "columns" {
		parameters["after"] = f.parameters["after"]
	}
	return address(f.request.URL.EscapedPath(), parameters, pairs...)
}

// To returns another page's URL, in the same namespace and at the same moment unless the pairs say otherwise.
func (f *Frame) To(path string, pairs ...string) string {
	return address(path, url.Values{}, append([]string{"namespace", f.Namespace, "at", f.At()}, pairs...)...)
}

// Of returns the URL of an object's page in a section: objects, history or logs.
func (f *Frame) Of(section string, name inspect.Name, pairs ...string) string {
	kind, _, _ := strings.Cut(name.Short(), "/")
	path := fmt.Sprintf("/%s/%s/%s/%s", section,
		url.PathEscape(cmp.Or(name.Namespace, noNamespace)), url.PathEscape(kind), url.PathEscape(name.Name))
	return address(path, url.Values{}, append([]string{"at", f.At()}, pairs...)...)
}

func address(path string, parameters url.Values, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		parameters.Set(pair[0], pair[1])
		if pair[1] == "" {
			parameters.Del(pair[0])
		}
	}
	return strings.TrimSuffix(path+"?"+parameters.Encode(), "?")
}

// A Link leads to an object's page.
type Link struct {
	inspect.Name
	URL string
}

// Link returns one to an object.
func (f *Frame) Link(name inspect.Name) Link { return Link{name, f.Of("objects", name)} }

// Member returns the URL of a member's page or, for who may not see members, of their own objects in it.
func (f *Frame) Member(cluster string) string {
	if !f.About.Members {
		return f.To("/", "cluster", cluster)
	}
	return f.Of("objects", inspect.NameOf(object.Key{Kind: api.Cluster, Name: cluster}))
}

// Age says how long before the page's moment something was.
func (f *Frame) Age(t time.Time) string { return duration.HumanDuration(max(f.About.Time.Sub(t), 0)) }

// object returns the one that the URL's path names.
func (f *Frame) object() query.ObjectRef {
	return query.ObjectRef{Kind: f.request.PathValue("kind"), Name: f.request.PathValue("name"), Namespace: f.Namespace}
}

// A Tab is an entry of the navigation.
type Tab struct {
	Name, URL string
	Current   bool
}

// Tabs leaves out the pages that the viewer may not see.
func (f *Frame) Tabs() (tabs []Tab) {
	add := func(shown bool, name, path string) {
		if shown {
			tabs = append(tabs, Tab{name, f.To(path), strings.EqualFold(name, f.Page)})
		}
	}
	add(true, "Fleet", "/")
	add(f.About.Members && f.About.Delivers, "Members", "/members")
	add(true, "Policies", "/policies")
	add(true, "Timeline", "/timeline")
	add(f.About.Fleet, "Engine", "/engine")
	add(true, "Plan", "/plan")
	return tabs
}
