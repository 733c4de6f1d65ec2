package membership

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// An Inheritance is what one member holds of a former hub.
type Inheritance struct {
	Cluster string
	// Copies counts them, and Orphans those that have no template at this hub.
	Copies, Orphans int
	// Recorded says that the Cluster names the former hub already.
	Recorded bool
	// Unread says why there may be more copies than were counted.
	Unread error
}

// Due reports whether Inherit has anything to do.
func (i Inheritance) Due() bool { return !i.Recorded && (i.Copies > 0 || i.Unread != nil) }

// A tally counts one hub's copies in one member.
type tally struct {
	copies, orphans int
	// matched counts those that have a template here, other than Namespaces, whose names unrelated hubs often share.
	matched int
}

// A census is what one member holds of other hubs.
type census struct {
	name   string
	former []string // The hubs that its Cluster names.
	byHub  map[string]tally
	unread error
}

// FindInheritance looks for a former hub's copies in the named members, or in all. If from is empty it finds that
// hub's ID, and refuses where it might pick a hub that only shares the members.
func (r *Registry) FindInheritance(ctx context.Context, names []string, from string) (string, []Inheritance, error) {
	own, err := r.hub.ID(ctx)
	switch {
	case err != nil:
		return "", nil, err
	case own == "":
		return "", nil, errors.New("this hub's ID is not known: " +
			"let the user in --kubeconfig get the namespace kube-system")
	case own == from:
		return "", nil, errors.New("--from is this hub's own ID")
	}
	all, err := r.takeCensuses(ctx, names, own)
	if err != nil {
		return "", nil, err
	}
	if from == "" {
		from, err = onlyFormerHub(all)
		if err != nil {
			return "", nil, err
		}
	}
	var found []Inheritance
	for _, c := range all {
		found = append(found, Inheritance{
			Cluster: c.name, Copies: c.byHub[from].copies, Orphans: c.byHub[from].orphans,
			Recorded: slices.Contains(c.former, from), Unread: c.unread,
		})
	}
	if !slices.ContainsFunc(found, func(i Inheritance) bool { return i.Recorded || i.Due() }) {
		return "", nil, fmt.Errorf("no member has a copy of the hub %s; other hubs found: %s", from, describe(all))
	}
	return from, found, nil
}

// Inherit records on a Cluster that a former hub's copies there are this hub's own.
func (r *Registry) Inherit(ctx context.Context, name, from string) error {
	return retryOnRace(func() error {
		m, err := r.get(ctx, name)
		if err != nil {
			return err
		}
		if m == nil {
			return errors.New("it is no member any more")
		}
		former, err := api.ParseFormerHubs(m.Annotations[api.FormerHubsAnnotation])
		if err != nil {
			return err
		}
		var p patch
		value := api.FormatFormerHubs(append(former, from))
		p.Metadata.Annotations = map[string]*string{api.FormerHubsAnnotation: &value}
		_, err = r.patch(ctx, m, p)
		return err
	})
}

// onlyFormerHub counts a hub that was inherited from earlier, so that a second run does not go on to a neighbour.
func onlyFormerHub(all []census) (string, error) {
	plausible := map[string]bool{}
	for _, c := range all {
		if c.unread != nil {
			return "", fmt.Errorf("%s cannot be searched in full (%w): name only other members, or give --from; "+
				"other hubs found: %s", c.name, c.unread, describe(all))
		}
		for id, t := range c.byHub {
			plausible[id] = plausible[id] || t.matched > 0
		}
		for _, id := range c.former {
			plausible[id] = true
		}
	}
	switch ids := slices.Collect(maps.Keys(plausible)); {
	case len(ids) == 0:
		return "", errors.New("no member has a copy of another hub, so there is nothing to inherit")
	case len(ids) > 1:
		return "", fmt.Errorf("the members have copies of several hubs: choose one with --from: %s", describe(all))
	case !plausible[ids[0]]:
		return "", fmt.Errorf("this hub has none of the other hub's templates, so that may be a hub which only "+
			"shares the members: apply the templates first, or confirm it with --from: %s", describe(all))
	default:
		return ids[0], nil
	}
}

// describe lists the other hubs, each with its copies in each member.
func describe(all []census) string {
	places := map[string][]string{}
	for _, c := range all {
		for id, t := range c.byHub {
			place := fmt.Sprintf("%d in %s, %d without a template here", t.copies, c.name, t.orphans)
			places[id] = append(places[id], place)
		}
		for _, id := range c.former {
			places[id] = append(places[id], "inherited in "+c.name)
		}
	}
	var hubs []string
	for _, id := range slices.Sorted(maps.Keys(places)) {
		hubs = append(hubs, fmt.Sprintf("%s (%s)", id, strings.Join(places[id], "; ")))
	}
	if hubs == nil {
		return "none"
	}
	return strings.Join(hubs, ", ")
}

// searchers is how many members are searched at once, and how many kinds in each.
const searchers = 8

func (r *Registry) takeCensuses(ctx context.Context, names []string, own string) ([]census, error) {
	members, err := r.List(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(members, func(m *api.Member) bool { return m.Name == name }) {
			return nil, fmt.Errorf("no cluster has joined as %q: `kubectl get clusters` lists them", name)
		}
	}
	members = slices.DeleteFunc(members, func(m *api.Member) bool {
		return len(names) > 0 && !slices.Contains(names, m.Name)
	})
	if len(members) == 0 {
		return nil, errors.New("no cluster has joined this hub: run `swell join` for each member first")
	}
	served, err := r.hub.Discover(ctx)
	if err != nil {
		return nil, err
	}
	templates := &templateNames{hub: r.hub, served: served, byKind: map[object.Kind]map[object.Key]bool{}}
	all := make([]census, len(members))
	var group errgroup.Group
	group.SetLimit(searchers)
	for i, m := range members {
		group.Go(func() (err error) {
			all[i], err = r.takeCensus(ctx, m, own, templates)
			return err
		})
	}
	return all, group.Wait()
}

func (r *Registry) takeCensus(ctx context.Context, m *api.Member, own string, t *templateNames) (census, error) {
	former, err := api.ParseFormerHubs(m.Annotations[api.FormerHubsAnnotation])
	if err != nil {
		return census{}, fmt.Errorf("%s: %w", m.Name, err)
	}
	creators, unread := r.findForeignCopies(ctx, m, own)
	c := census{name: m.Name, former: former, byHub: map[string]tally{}, unread: unread}
	for key, hub := range creators {
		has, err := t.has(ctx, key)
		if err != nil {
			return c, fmt.Errorf("listing %s at the hub: %w", key.Kind, err)
		}
		count := c.byHub[hub]
		count.copies++
		if !has {
			count.orphans++
		} else if key.Kind != api.Namespace {
			count.matched++
		}
		c.byHub[hub] = count
	}
	return c, nil
}

// findForeignCopies returns the hub that made each copy which this hub did not. With an error it returns a part.
func (r *Registry) findForeignCopies(ctx context.Context, m *api.Member, own string) (map[object.Key]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	client, err := r.connect(ctx, m)
	if err != nil {
		return nil, err
	}
	served, err := client.Discover(ctx)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	creators := map[object.Key]string{}
	var group errgroup.Group
	group.SetLimit(searchers)
	for _, kind := range served.Kinds {
		visit := func(raw []byte) error {
			key := kube.KeyOf(kind.Collection, raw)
			text := gjson.GetBytes(raw, "metadata.annotations."+gjson.Escape(api.CopyAnnotation)).Str
			// Controllers pass marks on, as from a Deployment to its ReplicaSets.
			mark, err := api.ParseCopyMark(text)
			if err == nil && mark.Of == key.String() && api.CheckHubID(mark.Creator(own)) == nil {
				mu.Lock()
				defer mu.Unlock()
				creators[key] = mark.Creator(own)
			}
			return nil
		}
		group.Go(func() error {
			marked := kube.Query{Collection: kind.Collection, Labels: api.HubLabel, MetadataOnly: true}
			_, err := client.List(ctx, marked, visit)
			// What these credentials may not list, they cannot deliver either.
			if err != nil && !apierrors.IsForbidden(err) {
				return fmt.Errorf("listing %s: %w", kind.Collection.GroupKind(), err)
			}
			return nil
		})
	}
	return creators, group.Wait()
}

// connect reaches a member as its courier does.
func (r *Registry) connect(ctx context.Context, m *api.Member) (*kube.Client, error) {
	if m.Pulled() {
		return nil, errors.New("it is pulled, so its copies cannot be counted from here")
	}
	access, err := r.AccessTo(ctx, m)
	if err != nil {
		return nil, err
	}
	if access.Endpoint == "" {
		return nil, errors.New("its Cluster has no spec.apiEndpoint")
	}
	client, err := kube.NewMember(ctx, access.Config(), kube.Limits{})
	if err != nil {
		// The error of a certificate's parser may quote it.
		return nil, errors.New("its Secret's caBundle, tls.crt or tls.key is not valid")
	}
	return client, nil
}

// templateNames lists each kind at the hub once, when it is first asked for. It is safe for concurrent use.
type templateNames struct {
	hub    *kube.Client
	served kube.Served

	mu     sync.Mutex
	byKind map[object.Kind]map[object.Key]bool
}

func (t *templateNames) has(ctx context.Context, key object.Key) (bool, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	kind, served := t.served.Find(key.Kind)
	if served && t.byKind[key.Kind] == nil {
		keys := map[object.Key]bool{}
		_, err := t.hub.List(ctx, kube.Query{Collection: kind.Collection, MetadataOnly: true}, func(raw []byte) error {
			keys[kube.KeyOf(kind.Collection, raw)] = true
			return nil
		})
		if err != nil {
			return false, err
		}
		t.byKind[key.Kind] = keys
	}
	return t.byKind[key.Kind][key], nil
}
