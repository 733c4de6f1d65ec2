package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/inspect"
)

// CopyStates are the values that ListRequest.States takes.
var CopyStates = []string{
	string(delivery.Applied), string(delivery.Sending), string(delivery.Waiting), string(delivery.Suspended),
	string(delivery.Failed), string(delivery.Conflict), string(delivery.Finished), string(delivery.Leaving),
	string(delivery.Held), string(delivery.Kept), string(delivery.Evicting), string(delivery.Behind),
}

var sets = []inspect.Set{
	inspect.Templates, inspect.WaitingTemplates, inspect.Bindings, inspect.Policies, inspect.Work, inspect.Clusters,
}

// A ListRequest says what to list. Only Set is required.
type ListRequest struct {
	Set inspect.Set
	// Namespace is empty for the default one. AllNamespaces adds the others, and what is cluster-scoped.
	Namespace     string
	AllNamespaces bool
	// Labels is a Kubernetes label selector.
	Labels string
	// Kind keeps the templates of one kind, or their bindings or work. It is any name that kubectl takes.
	Kind string
	// Policy keeps what one policy has claimed: NAME, NAMESPACE/NAME, pp/NAME or cpp/NAME.
	// For work it also takes an override policy: op/NAME or cop/NAME.
	Policy string
	// Cluster keeps one member, or its work. States keeps the work that is in one of them.
	Cluster string
	States  []string
	// Health keeps the items that have one of these levels.
	Health []string
	// Bodies asks for the objects themselves.
	Bodies bool
	At     Moment
}

// A ListResult is the items in kubectl's order.
type ListResult struct {
	// Selection is the request with its names resolved.
	Selection inspect.Selection `json:"selection"`
	Items     []inspect.Item    `json:"items"`
	// Now is the time that the items' ages count up to.
	Now time.Time `json:"-"`
	// Behind says which partitions have not caught up, and why.
	Behind []string `json:"behind,omitempty"`
	// Incomplete, if set, says which partitions' items are missing.
	Incomplete error `json:"-"`
}

// Validate finds the mistakes that need no log to find.
func (r ListRequest) Validate() error {
	for _, state := range r.States {
		if !slices.Contains(CopyStates, state) {
			return fmt.Errorf("work has no state %q: want %s", state, strings.Join(CopyStates, ", "))
		}
	}
	switch set := r.Set; {
	case set == "":
		return errors.New("say what to list: templates, waiting, bindings, policies, work or clusters " +
			"(--kind narrows templates)")
	case !slices.Contains(sets, set):
		return fmt.Errorf("there is no list of %q", set)
	case set == inspect.WaitingTemplates && r.Policy != "":
		return errors.New("no policy holds what is waiting: " +
			"`swell why pp/NAME` shows what a policy selects and does not hold")
	case (set == inspect.Policies || set == inspect.Clusters) && r.Kind != "":
		return fmt.Errorf("--kind narrows templates, bindings and work, not %s", set)
	case set == inspect.Clusters && r.Policy != "":
		return errors.New("no policy holds a cluster: " +
			"`swell get work --policy NAME` shows where a policy's templates go")
	case set != inspect.Work && (r.States != nil || set != inspect.Clusters && r.Cluster != ""):
		return fmt.Errorf("--cluster and --state narrow work, not %s", set)
	}
	_, labelsErr := inspect.Selection{Labels: r.Labels}.Selector()
	_, healthErr := parseLevels(r.Health)
	return cmp.Or(labelsErr, healthErr)
}

// parseLevels returns nil for none.
func parseLevels(words []string) (levels []health.Level, _ error) {
	for _, word := range words {
		level, err := health.Parse(word)
		if err != nil {
			return nil, err
		}
		levels = append(levels, level)
	}
	return levels, nil
}

// List lists templates, bindings, policies, work or clusters, each with its state.
func (s *Service) List(ctx context.Context, r ListRequest) (*ListResult, error) {
	return serve(ctx, s, func(c *call) (*ListResult, error) {
		if err := r.Validate(); err != nil {
			return nil, err
		}
		client, selection, err := c.resolveList(ctx, r)
		if err != nil {
			return nil, err
		}
		list, gaps := c.list(ctx, client, selection, c.listLimit())
		if most := c.listLimit(); most > 0 && len(list.Items) > most || errors.Is(gaps, errListTooLarge) {
			return nil, errListTooLarge
		}
		if len(list.Items) == 0 && gaps == nil {
			if err := c.checkEmptyList(ctx, client, selection); err != nil {
				return nil, err
			}
		}
		now, err := r.At.time(ctx, c.log)
		return &ListResult{
			Selection: selection, Items: list.Items, Now: now, Behind: list.Behind, Incomplete: gaps,
		}, err
	})
}

var errListTooLarge = fmt.Errorf("%w: the list has more than %d items or %d MiB; "+
	"narrow it by namespace, kind, labels or health", ErrTooCostly, maxListed, maxListedMiB)

// list is inspect.Client.List, less what the caller may not see. Hidden items do not count towards the limit.
func (c *call) list(ctx context.Context, from *inspect.Client, s inspect.Selection, limit int) (inspect.List, error) {
	listing, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var size atomic.Int64
	list, err := from.ListWhere(listing, s, limit, func(item inspect.Item) bool {
		if !c.access.mayList(ctx, item.Object) {
			return false
		}
		if c.budget != nil && size.Add(int64(item.Size())) > maxListedMiB<<20 {
			stop(errListTooLarge)
		}
		return true
	})
	if errors.Is(context.Cause(listing), errListTooLarge) {
		return inspect.List{}, errListTooLarge
	}
	for i := range list.Items {
		c.access.hideCounts(ctx, list.Items[i].Object, &list.Items[i].Summary)
	}
	return list, err
}

// checkEmptyList returns an error if a list is empty because the request was mistaken.
func (c *call) checkEmptyList(ctx context.Context, client *inspect.Client, s inspect.Selection) error {
	switch {
	case s.Cluster != "":
		return c.checkCluster(ctx, client, s.Cluster)
	case s.Set == inspect.Work, s.Set == inspect.Clusters:
		return c.checkDelivery(ctx)
	}
	return nil
}

// resolveList resolves the request's names, and returns a client of only the partitions that the list needs.
func (c *call) resolveList(ctx context.Context, r ListRequest) (*inspect.Client, inspect.Selection, error) {
	s, err := c.selection(ctx, r)
	if err != nil {
		return nil, s, err
	}
	// Some right is required before the client, which may take a replay.
	var candidates []object.Key
	if r.Policy == "" {
		err = c.admitList(ctx, s)
	} else if candidates, err = c.policyCandidates(ctx, r); err == nil {
		err = c.access.require(ctx, getting(candidates[0]))
	}
	if err != nil {
		return nil, s, err
	}
	// A cluster policy's claims are in every partition.
	needed := s.Namespace
	if s.Set == inspect.Policies || r.Policy != "" {
		needed = ""
	}
	client, err := c.client(ctx, needed, r.At)
	if err == nil && s.Namespace != "" {
		err = c.log.Covers(s.Namespace)
	}
	if err != nil {
		return nil, s, err
	}
	if r.Policy != "" {
		policy, err := c.findPolicy(ctx, client, candidates)
		if err != nil {
			return nil, s, err
		}
		s.Policy = inspect.NameOf(policy)
		if policy.Namespace != "" || r.Namespace == "" {
			s.Namespace = policy.Namespace
		}
		if err := c.admitList(ctx, s); err != nil {
			return nil, s, err
		}
	}
	if s.Namespace != "" && s.Set != inspect.Policies {
		client = client.Of(s.Namespace)
	}
	if !s.Kind.IsZero() {
		client = client.OfKind(s.Kind.Key().Kind)
	}
	return client, s, nil
}

// selection resolves all of a request but its policy.
func (c *call) selection(ctx context.Context, r ListRequest) (inspect.Selection, error) {
	s := inspect.Selection{Set: r.Set, Labels: r.Labels, Cluster: r.Cluster, Bodies: r.Bodies}
	s.Health, _ = parseLevels(r.Health) // Validate has seen them.
	for _, state := range r.States {
		s.States = append(s.States, delivery.CopyState(state))
	}
	if !r.AllNamespaces && r.Set != inspect.Clusters {
		s.Namespace = c.namespaceOrDefault(r.Namespace)
	}
	if r.Kind == "" {
		return s, nil
	}
	resource, err := c.findKind(ctx, r.Kind)
	if err != nil {
		return s, err
	}
	s.Kind = selectionOf(resource).Kind
	if s.Kind.IsZero() {
		return s, fmt.Errorf("a %s is no template: use `swell get policies`, `bindings` or `clusters`",
			resource.Kind().Kind)
	}
	if !resource.GetNamespaced() {
		s.Namespace = ""
	}
	return s, nil
}

// selectionOf returns the list that has a kind's objects.
func selectionOf(r *event.Resource) inspect.Selection {
	switch kind := r.Kind(); {
	case api.IsPolicy(kind), api.IsOverride(kind):
		return inspect.Selection{Set: inspect.Policies}
	case api.IsBinding(kind):
		return inspect.Selection{Set: inspect.Bindings}
	case kind == api.Cluster:
		return inspect.Selection{Set: inspect.Clusters}
	default:
		return inspect.Selection{Set: inspect.Templates, Kind: inspect.Name{Group: kind.Group, Kind: kind.Kind}}
	}
}

// findPolicy returns the first of the candidates that exists.
func (c *call) findPolicy(ctx context.Context, client *inspect.Client, candidates []object.Key) (object.Key, error) {
	var missing []string
	for _, key := range candidates {
		if err := c.access.require(ctx, getting(key)); err != nil {
			return key, err
		}
		if c.log.Namespace != "" && key.Namespace == "" {
			// An export of one namespace has the cluster policies, but not the partition that can explain them.
			return key, nil
		}
		if err := c.log.Covers(key.Namespace); err != nil {
			return key, err
		}
		e, err := client.Explain(ctx, key)
		if err != nil || e.Exists {
			return key, err
		}
		missing = append(missing, api.Title(key))
	}
	return object.Key{}, fmt.Errorf("there is no %s: name one in another namespace as NAMESPACE/NAME",
		strings.Join(missing, " and no "))
}

// policyCandidates takes a bare name for a PropagationPolicy first, and then for a ClusterPropagationPolicy.
func (c *call) policyCandidates(ctx context.Context, r ListRequest) ([]object.Key, error) {
	namespace := c.namespaceOrDefault(r.Namespace)
	qualifier, name, qualified := strings.Cut(r.Policy, "/")
	if !qualified {
		return []object.Key{
			{Kind: api.PropagationPolicy, Namespace: namespace, Name: r.Policy},
			{Kind: api.ClusterPropagationPolicy, Name: r.Policy},
		}, nil
	}
	kinds, err := c.kinds(ctx)
	if err != nil {
		return nil, err
	}
	takesOverride := r.Set == inspect.Work || r.Set == inspect.Policies
	resource, _ := kinds.find(qualifier) // A qualifier that is not a kind is a namespace.
	if api.IsPolicy(resource.Kind()) || takesOverride && api.IsOverride(resource.Kind()) {
		key, err := kinds.Resolve(ObjectRef{Kind: qualifier, Name: name, Namespace: namespace})
		return []object.Key{key}, err
	}
	return []object.Key{{Kind: api.PropagationPolicy, Namespace: qualifier, Name: name}}, nil
}

// A NamesRequest asks for the names of a kind's objects, to complete what a user types.
type NamesRequest struct {
	// Kind is any name that kubectl takes. Namespace is empty for the default one.
	Kind, Namespace string
	// Limit is roughly how many names each partition gives; 0 for all.
	Limit int
}

// Names returns the names that it could get. A partition that does not answer is no error.
func (s *Service) Names(ctx context.Context, r NamesRequest) ([]string, error) {
	return serve(ctx, s, func(c *call) ([]string, error) {
		resource, err := c.findKind(ctx, r.Kind)
		if err != nil {
			return nil, err
		}
		selection := selectionOf(resource)
		if resource.GetNamespaced() {
			selection.Namespace = c.namespaceOrDefault(r.Namespace)
		}
		if err := c.admit(ctx, Access{Verb: List, Kind: resource.Kind(), Namespace: selection.Namespace}); err != nil {
			return nil, err
		}
		client, err := c.client(ctx, selection.Namespace, Moment{})
		if err != nil {
			return nil, err
		}
		list, _ := c.list(ctx, client.Of(selection.Namespace), selection, c.capped(r.Limit))
		var names []string
		for _, item := range list.Items {
			if item.Object.Key().Kind == resource.Kind() {
				names = append(names, item.Object.Name)
			}
		}
		return names, nil
	})
}
