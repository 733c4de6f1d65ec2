// Package pages renders the console's HTML from the answers of a query.Querier.
//
// Every page is whole as the server sends it, and has a URL that says all that it shows. assets/console.js only adds
// to that: it fetches the same URL again to keep the page live, and adds the time slider and some keys.
//
// Users' and members' text reaches a page through html/template alone, which escapes it. The package decides nothing
// about rights: what a Querier refuses or leaves out is not on the page.
package pages

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/httpapi"
)

// A Site is the pages of one Querier.
type Site struct {
	Querier query.Querier
	// Viewer says who is looking.
	Viewer func(*http.Request) Viewer
}

// A Viewer is named at the top of each page.
type Viewer struct {
	Name       string
	CanSignOut bool
}

// Register adds the pages and their assets to mux. Guard wraps each page's handler, and is told its name.
func (s Site) Register(mux *http.ServeMux, guard func(name string, h http.Handler) http.Handler) {
	const object = "/{namespace}/{kind}/{name}"
	for pattern, p := range map[string]route{
		"GET /{$}":              page("fleet", fleetPage),
		"GET /objects" + object: page("object", objectPage),
		"GET /history" + object: page("history", historyPage),
		"GET /logs" + object:    page("logs", logsPage),
		"GET /members":          page("members", membersPage),
		"GET /policies":         page("policies", policiesPage),
		"GET /timeline":         page("timeline", timelinePage),
		"GET /engine":           page("engine", enginePage),
		"GET /plan":             page("plan", planPage),
		"POST /plan":            page("plan", planPage),
	} {
		mux.Handle(pattern, guard(p.name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			p.serve(s, w, r)
		})))
	}
	RegisterAssets(mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		Error(w, r, fmt.Errorf("%w: the console has no page %s", httpapi.ErrNoRoute, r.URL.Path))
	})
}

type route struct {
	name  string
	serve func(Site, http.ResponseWriter, *http.Request)
}

// page makes a route of a function that gathers what the template of that name shows.
func page[T any](name string, gather func(context.Context, *Frame) (T, error)) route {
	return route{name, func(s Site, w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, httpapi.MaxBodyBytes)
		f := newFrame(r, name)
		f.querier, f.Viewer = s.Querier, s.Viewer(r)
		if err := f.open(r.Context()); err != nil {
			f.fail(w, err)
			return
		}
		// An age such as 10m would be another moment at each visit.
		if fixed := f.About.Time.Format(momentLayout); f.IsPast() && r.Method == http.MethodGet && f.needsFixing(fixed) {
			http.Redirect(w, r, f.With("at", fixed), http.StatusSeeOther)
			return
		}
		body, err := gather(r.Context(), f)
		if err != nil {
			f.fail(w, cmp.Or(context.Cause(r.Context()), err))
			return
		}
		render(w, http.StatusOK, name, view[T]{f, body})
	}}
}

// A view is what a template gets.
type view[T any] struct {
	*Frame
	Body T
}

//go:embed templates assets
var files embed.FS

// templates has each page's template, together with those that all share.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/shared/*.html"))
	all := map[string]*template.Template{}
	names, _ := fs.Glob(files, "templates/*.html") // The pattern is valid.
	for _, name := range names {
		page := strings.TrimSuffix(path.Base(name), ".html")
		all[page] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return all
})

func render[T any](w http.ResponseWriter, status int, name string, v view[T]) {
	var text bytes.Buffer
	if err := templates()[name].ExecuteTemplate(&text, "layout", v); err != nil {
		slog.Error("a page cannot be rendered", "page", name, "error", err)
		http.Error(w, "The page cannot be rendered. The console's log says why.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = text.WriteTo(w) // The browser has gone.
}

// assetsPath changes with the assets, so that a browser may keep them for good.
var assetsPath = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "assets/*") // The pattern is valid.
	for _, name := range names {
		content, _ := files.ReadFile(name) // It is embedded.
		sum.Write(content)
	}
	return fmt.Sprintf("/assets/%x/", sum.Sum(nil)[:6])
})

// RegisterAssets adds the script, the styles and the icon, which anyone may fetch.
func RegisterAssets(mux *http.ServeMux) {
	mux.HandleFunc("GET /assets/{version}/{name}", func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, assetsPath()) {
			w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		http.ServeFileFS(w, r, files, "assets/"+r.PathValue("name"))
	})
}
