package pages

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/httpapi"
)

// The paths to which the forms for signing in and out are posted.
const (
	SignInPath  = "/sign-in"
	SignOutPath = "/sign-out"
)

// These are the two ways in which a browser can come without credentials.
var (
	ErrSignIn = &query.Error{Class: httpapi.ErrUnauthenticated, Cause: errors.New("sign in")}
	ErrNoKey  = &query.Error{Class: httpapi.ErrUnauthenticated, Cause: errors.New("this address lacks its key")}
)

type noSignIn struct{}

// WithoutSignIn marks the requests of a console whose credentials are not the browser's.
func WithoutSignIn(ctx context.Context) context.Context {
	return context.WithValue(ctx, noSignIn{}, true)
}

// ReturnPath says where a browser goes once it has signed in. That is always a page of this console.
func ReturnPath(r *http.Request) string {
	text := r.URL.RequestURI()
	if r.URL.Path == SignInPath {
		text = r.PostFormValue("return")
	}
	u, err := url.Parse(text)
	if err != nil {
		return "/"
	}
	return (&url.URL{Path: path.Clean("/" + u.Path), RawQuery: u.RawQuery}).String()
}

// A problem is a page that says why another cannot be shown, and what to do.
type problem struct {
	Heading, Message, Advice string
	// Return is set on the page for signing in.
	Return string
	// Choose offers to choose a namespace, such as one of the Namespaces.
	Choose     bool
	Namespaces []string
}

// Error answers with a page about an error that came before any question was asked.
func Error(w http.ResponseWriter, r *http.Request, err error) { newFrame(r, "problem").fail(w, err) }

func (f *Frame) fail(w http.ResponseWriter, err error) {
	ctx, status := f.request.Context(), httpapi.StatusOf(err)
	p := problem{Heading: "That cannot be shown", Message: sentence(err.Error())}
	f.Refresh = 0
	switch status {
	case http.StatusUnauthorized:
		p.Heading = "Sign in"
		switch {
		case errors.Is(err, ErrNoKey):
			p.Advice = "Open the whole address that `swell ui` has printed."
		case ctx.Value(noSignIn{}) != nil:
			p.Advice = "Renew the credentials in your kubeconfig, and run `swell ui` again."
		case errors.Is(err, ErrSignIn):
			p.Message, p.Return = "", ReturnPath(f.request)
		default:
			p.Return = ReturnPath(f.request)
		}
	case http.StatusForbidden:
		p.Heading, p.Message = "You may not see this", sentence(strings.TrimPrefix(err.Error(), "forbidden: "))
		p.Advice = "The hub's RBAC decides. Ask its administrator for the role `view` in the namespace, " +
			"or for `view` and `swell-fleet-view` in all."
		if p.Choose = f.About != nil && !f.About.Fleet; p.Choose {
			p.Namespaces, _ = f.querier.Namespaces(ctx) // The form still takes a name.
		}
		if f.Namespace == "" && slices.Contains([]string{"fleet", "policies", "timeline"}, f.Page) && p.Choose {
			f.chooseNamespace(w, p)
			return
		}
	case http.StatusServiceUnavailable:
		p.Heading = "Swell does not answer"
		p.Advice = "This page tries again by itself. `swell doctor` looks for the cause."
		f.Refresh = 2
	case http.StatusTooManyRequests:
		p.Heading, p.Advice, f.Refresh = "Too many requests", "This page tries again by itself.", 2
	case http.StatusUnprocessableEntity:
		p.Heading, p.Advice = "That would cost too much", "Narrow the question, or choose an earlier moment."
	case http.StatusNotFound:
		p.Heading = "There is no such page"
	}
	if f.request.Method != http.MethodGet {
		f.Refresh = 0
	}
	f.Title = p.Heading
	render(w, status, "problem", view[problem]{f, p})
}

// chooseNamespace is for a viewer who may not see all namespaces, and has named none.
func (f *Frame) chooseNamespace(w http.ResponseWriter, p problem) {
	if len(p.Namespaces) == 1 {
		http.Redirect(w, f.request, f.With("namespace", p.Namespaces[0]), http.StatusSeeOther)
		return
	}
	p.Heading, p.Message = "Choose a namespace", "Your rights at the hub do not cover all namespaces."
	f.Title = p.Heading
	render(w, http.StatusOK, "problem", view[problem]{f, p})
}
