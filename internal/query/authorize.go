package query

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
)

// An Authorizer decides what the caller, whom it finds in ctx, may read. An error fails the whole call.
// It must be safe for concurrent use. Within one call it is asked each question once.
//
// Every method of a Service needs Discover, and:
//
//	About, Namespaces    Nothing more.
//	Why, History         Get on the object. Near misses, namesakes and events of other objects are left out unless
//	                     the caller may get those. A policy's templates are filtered as in List.
//	List, Names          Each item is left out unless the caller may list its kind in its namespace. With a Budget, List
//	                     on the kind that is asked for, or on ResourceBindings if there is none.
//	Overview, Timeline,  List on ResourceBindings in the namespace, or in all if there is none. That is called seeing
//	Status               it. Objects are filtered as in List, from the counts too. Only who sees all namespaces gets
//	                     the status of the engine itself.
//	Tail                 Watch on ResourceBindings likewise, or on its one object's kind. Each entry needs Watch too.
//	Plan                 Get on each manifest's object. The templates that would change are filtered as in List.
//	Diff                 List on every kind in the namespace.
//	Replay, Verify,      List on every kind in every namespace.
//	Export
//	Logs, Warnings       Get on the object, and Get on the log of Pods or List on Events in its namespace.
//
// Counts that span namespaces are hidden from a caller who may not see them all.
//
// The right to read an object includes its verdict. That names the policies, clusters and dependencies which
// it rests on, and shows the object as rendered for each member.
type Authorizer interface {
	Authorize(ctx context.Context, access Access) (allowed bool, err error)
}

// AllowAll is the Authorizer for a caller who can read the log itself, as the command line does.
type AllowAll struct{}

// Authorize implements Authorizer.
func (AllowAll) Authorize(context.Context, Access) (bool, error) { return true, nil }

// A Verb is a way to read, as in Kubernetes' RBAC.
type Verb string

// The verbs.
const (
	// Discover is to use the service at all, and to learn the hub's kinds and how far the log reaches.
	Discover Verb = "discover"
	Get      Verb = "get"
	List     Verb = "list"
	Watch    Verb = "watch"
)

// An Access is one question to an Authorizer.
type Access struct {
	Verb Verb
	// Kind is zero for every kind.
	Kind object.Kind
	// Namespace is empty for a cluster-scoped kind, and for every namespace.
	Namespace string
	// Name is set only for Get. Without one, Get is for every object of the kind.
	Name string
	// Subresource is empty for the object itself, and "log" for a Pod's log.
	Subresource string
}

func (a Access) String() string {
	what, where := "every kind", "every namespace"
	if a.Kind != (object.Kind{}) {
		what = a.Kind.String()
	}
	if a.Namespace != "" {
		where = "namespace " + a.Namespace
	}
	switch {
	case a.Verb == Discover:
		return "query Swell"
	case a.Subresource != "":
		return fmt.Sprintf("%s the %s of a %s in %s", a.Verb, a.Subresource, what, where)
	case a.Verb == Get:
		return "get " + api.Title(object.Key{Kind: a.Kind, Namespace: a.Namespace, Name: a.Name})
	default:
		return fmt.Sprintf("%s %s in %s", a.Verb, what, where)
	}
}

var listEverything = Access{Verb: List}

// seeing is the right to an overview of a namespace or, given none, of all.
func seeing(namespace string) Access {
	return Access{Verb: List, Kind: api.ResourceBinding, Namespace: namespace}
}

func getting(key object.Key) Access {
	return Access{Verb: Get, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}
}

// An accessChecker remembers the Authorizer's answers during one call. It is safe for concurrent use.
type accessChecker struct {
	authorizer Authorizer

	mu      sync.Mutex
	answers map[Access]bool
	err     error
}

func newAccessChecker(authorizer Authorizer) *accessChecker {
	return &accessChecker{authorizer: authorizer, answers: map[Access]bool{}}
}

// allows denies everything once the authorizer has failed.
func (a *accessChecker) allows(ctx context.Context, access Access) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.err != nil {
		return false
	}
	if allowed, known := a.answers[access]; known {
		return allowed
	}
	allowed, err := a.authorizer.Authorize(ctx, access)
	if err != nil {
		a.err = &Error{ErrUnavailable, fmt.Errorf("checking whether you may %v: %w", access, err)}
		return false
	}
	a.answers[access] = allowed
	return allowed
}

// failure returns the authorizer's first error.
func (a *accessChecker) failure() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.err
}

func (a *accessChecker) require(ctx context.Context, access Access) error {
	if a.allows(ctx, access) {
		return nil
	}
	if err := a.failure(); err != nil {
		return err
	}
	return fmt.Errorf("%w: you may not %v", ErrForbidden, access)
}

func (a *accessChecker) mayGet(ctx context.Context, name inspect.Name) bool {
	return a.allows(ctx, getting(name.Key()))
}

// mayList reports whether the caller may list the kind and namespace that name is in.
func (a *accessChecker) mayList(ctx context.Context, name inspect.Name) bool {
	// The first question spares whoever may list everywhere one for each namespace.
	return a.allows(ctx, Access{Verb: List, Kind: name.Key().Kind}) ||
		a.allows(ctx, Access{Verb: List, Kind: name.Key().Kind, Namespace: name.Namespace})
}

// visibleMisses drops the policies that the caller may not get.
func (a *accessChecker) visibleMisses(ctx context.Context, misses []inspect.Miss) []inspect.Miss {
	return slices.DeleteFunc(misses, func(m inspect.Miss) bool { return !a.mayGet(ctx, m.Policy) })
}

// hideCounts removes what a cluster-scoped policy or a Cluster says of other namespaces.
func (a *accessChecker) hideCounts(ctx context.Context, name inspect.Name, s *inspect.Summary) {
	hasCounts := name.Namespace == "" && (s.Holds != nil || s.Member != nil)
	if !hasCounts || a.allows(ctx, seeing("")) {
		return
	}
	s.Holds = nil
	if s.Member != nil {
		s.Member.Bindings, s.Member.Copies, s.Member.CountsHidden = 0, 0, true
	}
}
